"""Choose a model and check that it is available, without importing torch."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    get_session,
    hf_hub_download,
    hf_hub_url,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError, HFValidationError

from kelma.errors import ModelError

DEFAULT_MODEL = "UBC-NLP/MARBERT"
FALLBACK_MODEL = "FacebookAI/xlm-roberta-base"
REFUSAL_STATUS_CODES = (401, 403, 404)
CONFIG_FILENAME = "config.json"


class ModelRefusedError(ModelError):
    """The hub responded with one of `REFUSAL_STATUS_CODES`."""


@dataclass(frozen=True)
class ModelChoice:
    name: str
    notice: str | None = None
    revision: str | None = None  # The commit hash on the hub. None for a local directory.


def choose_model(requested_name: str | None, revision: str | None = None) -> ModelChoice:
    """Return the model `requested_name` at `revision`, or else the default model.

    `revision` defaults to the cached one. Only a refusal of the default model selects the fallback. A network error
    does so only after an earlier refusal.
    """
    name, notice = (resolve_model_name(requested_name, revision), None) if requested_name else _resolve_default_model()
    return ModelChoice(name, notice, revision or find_cached_revision(name))


def _resolve_default_model() -> tuple[str, str | None]:
    """Return the name of the default model, or that of the fallback with a notice."""
    refusal_marker = Path(constants.HF_ASSETS_CACHE, "kelma", "default-model-refused")
    try:
        return resolve_model_name(DEFAULT_MODEL), None
    except ModelRefusedError:
        with contextlib.suppress(OSError):
            refusal_marker.parent.mkdir(parents=True, exist_ok=True)
            refusal_marker.touch()
    except ModelError:
        if not refusal_marker.exists():
            raise
    return resolve_model_name(FALLBACK_MODEL), f"The hub refuses {DEFAULT_MODEL}, so kelma uses {FALLBACK_MODEL}."


def resolve_model_name(name: str, revision: str | None = None) -> str:
    """Return a form of `name` that is valid from any working directory. A cached model needs no hub request."""
    directory = Path(name).expanduser()
    if (directory / CONFIG_FILENAME).is_file():
        return str(directory.resolve())
    if not find_snapshot(name, revision):
        check_hub(name, revision)
        with _translate_hub_errors(name):
            hf_hub_download(name, CONFIG_FILENAME, revision=revision)
    return name


def find_snapshot(name: str, revision: str | None = None) -> Path | None:
    """Return the cache directory of the hub model `name` at `revision`, if there is one. It may be incomplete."""
    with contextlib.suppress(HFValidationError):
        if isinstance(path := try_to_load_from_cache(name, CONFIG_FILENAME, revision=revision), str):
            return Path(path).parent
    return None


def find_cached_revision(name: str) -> str | None:
    """Return the commit hash that the cache has for the main branch of `name`."""
    snapshot = find_snapshot(name)
    return snapshot.name if snapshot else None


def check_hub(name: str, revision: str | None) -> None:
    """Raise `ModelError` unless the hub serves `name`. Unlike a download, this has a timeout and no retries."""
    with _translate_hub_errors(name):
        get_hf_file_metadata(hf_hub_url(name, CONFIG_FILENAME, revision=revision))


def enable_request_timeout() -> None:
    """Give a timeout to the hub client's requests that have none, such as the file listings that transformers makes."""
    hooks = get_session().event_hooks["request"]
    if _set_missing_timeouts not in hooks:
        hooks.append(_set_missing_timeouts)


def _set_missing_timeouts(request: Any) -> None:
    timeouts = request.extensions.get("timeout", {})
    request.extensions["timeout"] = {
        phase: seconds or constants.HF_HUB_DOWNLOAD_TIMEOUT for phase, seconds in timeouts.items()
    }


@contextlib.contextmanager
def _translate_hub_errors(name: str) -> Iterator[None]:
    """Convert the hub client's exceptions for the model `name` to `ModelError`."""
    try:
        yield
    except HFValidationError:
        raise ModelError(
            f"The model {name!r} is neither a directory with a config.json nor a name on the hub."
        ) from None
    except Exception as error:  # The hub client also passes on the exceptions of its HTTP library.
        causes = (error, error.__cause__)
        response = next((cause.response for cause in causes if isinstance(cause, HfHubHTTPError)), None)
        if response is not None and response.status_code in REFUSAL_STATUS_CODES:
            raise ModelRefusedError(
                f"The hub refuses the model {name!r} ({response.status_code}). Check its name, or set HF_TOKEN."
            ) from error
        raise ModelError(
            f"Can't reach the hub for the model {name!r}. Check the network, or name a local directory."
        ) from error
