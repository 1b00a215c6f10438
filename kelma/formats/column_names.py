"""Load the names and paths of post_columns.toml in normalized form."""

import re
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

from kelma.formats.paths import normalize_path


@dataclass(frozen=True)
class Platform:
    """Where one platform or tool keeps the fields of a post. post_columns.toml describes the attributes."""

    name: str
    source: str | None
    roots: list[str]
    requires: list[str]
    requires_any: list[str]
    ignores: list[str]
    paths: Mapping[str, list[str]]
    templates: Mapping[str, str]
    null_values: tuple[str, ...]
    skips_empty: bool
    page_text: re.Pattern[str] | None

    def is_null(self, value: Any) -> bool:
        """Return whether `value` is a placeholder, or only text from around a post."""
        return value in self.null_values or bool(
            self.page_text and isinstance(value, str) and self.page_text.fullmatch(value.strip())
        )


def normalize_dotted_name(name: str) -> str:
    """Return the comparison key of the column name or dotted path `name`."""
    return "".join(normalize_path((name,)))


def _split_names(names: str) -> list[str]:
    return [name.strip() for name in names.split(",") if name]


def _parse_names(names: str) -> list[str]:
    return list(map(normalize_dotted_name, _split_names(names)))


def _parse_platform(entry: Mapping[str, Any]) -> Platform:
    return Platform(
        name=entry["name"],
        source=entry.get("source"),
        roots=list(map(normalize_dotted_name, entry.get("roots", [""]))),
        requires=_parse_names(entry["requires"]),
        requires_any=_parse_names(entry.get("requires_any", "")),
        ignores=_parse_names(entry.get("ignores", "")),
        paths={role: _parse_names(names) for role, names in entry.get("paths", {}).items()},
        templates=entry.get("templates", {}),
        null_values=tuple(entry.get("null_values", ())),
        skips_empty=entry.get("skips_empty", False),
        page_text=re.compile(entry["page_text"]) if "page_text" in entry else None,
    )


_TABLE = tomllib.loads(files(__package__).joinpath("post_columns.toml").read_text("utf-8"))
STANDARD_ALIASES = {role: _split_names(names) for role, names in _TABLE["standard"].items()}
STANDARD_NAMES = {role: _parse_names(names) for role, names in _TABLE["standard"].items()}
ADDITIONAL_NAMES = {role: _parse_names(names) for role, names in _TABLE["additional"].items()}
WRAPPER_KEYS, METADATA_KEYS, REPLY_KEYS, PAGE_KEYS = (
    frozenset(_parse_names(_TABLE[name])) for name in ("wrappers", "metadata_keys", "reply_keys", "page_keys")
)
USER_KEYS, USER_HANDLE_KEYS, USER_NAME_KEYS, AMBIGUOUS_AUTHOR_NAMES = (
    _parse_names(_TABLE["users"][name]) for name in ("keys", "handles", "names", "ambiguous")
)
OWN_LINK_NAMES = _parse_names(_TABLE["links"]["own"])
COMMENT_TEXT_NAMES, PARENT_NAME_PARTS = (_parse_names(_TABLE["comments"][name]) for name in ("text", "parent"))
ANNOTATION_LABEL_KEYS, ANNOTATOR_NOTE_KEYS = (
    frozenset(_parse_names(_TABLE["annotations"][name])) for name in ("labels", "note_keys")
)
PLATFORMS = list(map(_parse_platform, _TABLE["platforms"]))

# All the names of each role. A handle precedes a user id, and a display name follows it.
NAMES_BY_ROLE = {
    role: [*STANDARD_NAMES.get(role, ()), *ADDITIONAL_NAMES.get(role, ())] for role in STANDARD_NAMES | ADDITIONAL_NAMES
}
NAMES_BY_ROLE["url"] = [*OWN_LINK_NAMES, *ADDITIONAL_NAMES["url"], *STANDARD_NAMES["url"]]
NAMES_BY_ROLE["author"] = [
    *(name for name in STANDARD_NAMES["author"] if not name.endswith(("id", "authorname"))),
    *(user + key for key in USER_HANDLE_KEYS for user in USER_KEYS),
    *(name for name in STANDARD_NAMES["author"] if name.endswith(("id", "authorname"))),
    *(user + key for key in USER_NAME_KEYS for user in USER_KEYS),
    *ADDITIONAL_NAMES["author"],
    *(user + "id" for user in USER_KEYS),
]
