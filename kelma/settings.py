"""Settings from environment variables."""

import contextlib
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs

from kelma.errors import KelmaError
from kelma.records import DEPTHS, LIVE_SOURCES, Depth

DEFAULT_JETSTREAM_URL = "wss://jetstream2.us-east.bsky.network/subscribe"
DEFAULT_X_DAILY_LIMIT = 1000  # posts
DEFAULT_YOUTUBE_URL = "https://youtube.googleapis.com"
DEFAULT_YOUTUBE_DAILY_LIMIT = 10_000  # quota units, as many as a new Google Cloud project gets


@dataclass(frozen=True)
class Settings:
    home: Path
    model: str | None  # None if KELMA_MODEL is unset
    host: str
    port: int
    depth: Depth
    max_backlog: int  # queued live posts above which the API returns 429
    database_url: str | None
    redis_url: str | None


@dataclass(frozen=True)
class ListenerSettings:
    url: str | None  # kelma's API, or None for the web process that runs in KELMA_HOME
    token: str | None = field(repr=False)
    x_token: str | None = field(repr=False)
    x_url: str
    x_daily_limit: int  # posts per UTC day
    youtube_key: str | None = field(repr=False)
    youtube_url: str
    youtube_daily_limit: int  # quota units per day in Pacific Time
    bluesky_url: str
    spool_bytes: int
    enabled: tuple[str, ...]  # the sources named in KELMA_LISTEN


def read_settings() -> Settings:
    """Read and validate the settings. An empty variable counts as unset."""
    port = os.getenv("KELMA_PORT") or "8000"
    depth = os.getenv("KELMA_DEPTH") or "fast"
    database_url = os.getenv("DATABASE_URL") or None
    redis_url = os.getenv("REDIS_URL") or None
    if not (port.isdecimal() and 0 < int(port) < 65536):
        raise KelmaError(f"KELMA_PORT is {port!r}. Set it to a number from 1 to 65535.")
    if depth not in DEPTHS:
        raise KelmaError(f"KELMA_DEPTH is {depth!r}. Set it to fast or full.")
    if not re.fullmatch("[1-9][0-9]{0,17}", max_backlog := os.getenv("KELMA_MAX_BACKLOG") or "100000"):
        raise KelmaError(f"KELMA_MAX_BACKLOG is {max_backlog!r}. Set it to a number of posts, in digits alone.")
    _validate_connection_url("DATABASE_URL", database_url, ("postgresql", "postgres", "postgresql+psycopg2"))
    _validate_connection_url("REDIS_URL", redis_url, ("redis", "rediss", "unix"))
    return Settings(
        home=Path(os.getenv("KELMA_HOME") or _get_default_home()).expanduser().absolute(),
        model=os.getenv("KELMA_MODEL") or None,
        host=os.getenv("KELMA_HOST") or "127.0.0.1",
        port=int(port),
        depth=depth,
        max_backlog=int(max_backlog),
        # Hosting providers give postgres:// URLs, and SQLAlchemy needs the driver's name.
        database_url=database_url and re.sub(r"^postgres(ql)?://", "postgresql+psycopg2://", database_url),
        redis_url=redis_url,
    )


def read_parameters_directory() -> Path | None:
    """Return the directory that KELMA_PARAMETERS names, or None if the variable is unset."""
    if not (value := os.getenv("KELMA_PARAMETERS")):
        return None
    if not (directory := Path(value).expanduser()).is_dir():
        raise KelmaError(f"KELMA_PARAMETERS is {value!r}. Set it to a directory that `kelma fit` wrote.")
    return directory


def read_listener_settings() -> ListenerSettings:
    """Read and validate the listener's settings, separately so that an invalid one stops only a listener."""
    get_variable = {name: value.strip() for name, value in os.environ.items() if value.strip()}.get
    enabled = tuple(get_variable("KELMA_LISTEN", "").replace(",", " ").lower().split())
    if set(enabled) - set(LIVE_SOURCES):
        raise KelmaError(
            f"KELMA_LISTEN is {get_variable('KELMA_LISTEN')!r}. Set it to any of {','.join(LIVE_SOURCES)}."
        )
    for variable in ("KELMA_TOKEN", "KELMA_X_TOKEN", "KELMA_YOUTUBE_KEY"):
        if not re.fullmatch("[!-~]*", get_variable(variable, "")):
            raise KelmaError(f"{variable} holds a space, or a character that no token has. Set it to the token alone.")
    url = get_variable("KELMA_URL")
    return ListenerSettings(
        url=url and _parse_service_url("KELMA_URL", url, "http").removesuffix("/api/v1"),
        token=get_variable("KELMA_TOKEN"),
        x_token=get_variable("KELMA_X_TOKEN"),
        x_url=_parse_service_url("KELMA_X_URL", get_variable("KELMA_X_URL", "https://api.x.com"), "http"),
        x_daily_limit=_read_positive_integer("KELMA_X_DAILY_LIMIT", DEFAULT_X_DAILY_LIMIT, "posts"),
        youtube_key=get_variable("KELMA_YOUTUBE_KEY"),
        youtube_url=_parse_service_url(
            "KELMA_YOUTUBE_URL", get_variable("KELMA_YOUTUBE_URL", DEFAULT_YOUTUBE_URL), "http"
        ),
        youtube_daily_limit=_read_positive_integer("KELMA_YOUTUBE_DAILY_LIMIT", DEFAULT_YOUTUBE_DAILY_LIMIT, "units"),
        bluesky_url=_parse_service_url(
            "KELMA_BLUESKY_URL", get_variable("KELMA_BLUESKY_URL", DEFAULT_JETSTREAM_URL), "ws"
        ),
        spool_bytes=_read_positive_integer("KELMA_SPOOL_MB", 1024, "megabytes") * 2**20,
        enabled=enabled,
    )


def _read_positive_integer(variable: str, default: int, unit: str) -> int:
    """Return the number of `unit` in `variable`, or `default` if it is unset. Raises KelmaError unless positive."""
    value = os.getenv(variable, "").strip() or str(default)
    if not re.fullmatch("0*[1-9][0-9]{0,17}", value):
        raise KelmaError(f"{variable} is {value!r}. Set it to a whole number of {unit}, 1 or more.")
    return int(value)


def _parse_service_url(variable: str, url: str, scheme: str) -> str:
    """Return `url` without a trailing slash, or raise KelmaError naming `variable` if it is not a `scheme` URL."""
    with contextlib.suppress(ValueError):
        parts = urlsplit(url)
        if parts.scheme in (scheme, f"{scheme}s") and parts.hostname and parts.port != 0:
            return url.rstrip("/")
    raise KelmaError(f"{variable} is not a URL that starts with {scheme}s:// or {scheme}://.")


def _validate_connection_url(variable: str, url: str | None, schemes: tuple[str, ...]) -> None:
    """Raise KelmaError unless `url` has one of `schemes`. The message omits `url`, which may hold a password."""
    if url is None:
        return
    with contextlib.suppress(ValueError):
        if urlsplit(url).port != 0 and url.partition("://")[0] in schemes and "://" in url:
            return
    example = f"{schemes[0]}://USER:PASSWORD@HOST:PORT/DATABASE"
    raise KelmaError(f"{variable} is not of the form {example}, with any / ? # or @ in the password percent-encoded.")


def _get_default_home() -> Path:
    """Return the default KELMA_HOME. Under root, Postgres runs as another user, who cannot access /root."""
    return Path("/var/lib/kelma") if os.geteuid() == 0 else platformdirs.user_data_path("kelma")
