"""Map the paths of a record to the fields of a post, by their names."""

import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from kelma.formats.column_names import (
    METADATA_KEYS,
    NAMES_BY_ROLE,
    PLATFORMS,
    STANDARD_NAMES,
    USER_HANDLE_KEYS,
    USER_KEYS,
    WRAPPER_KEYS,
    Platform,
    normalize_dotted_name,
)
from kelma.formats.columns import ColumnSpec, is_blank
from kelma.formats.paths import FieldPath, get_path_value, normalize_path

PathsByRole = Mapping[str, Sequence[FieldPath]]

PLACEHOLDER = re.compile(r"\{([\w.]+)(:basename)?\}")
HASHED_ROLES = ("author", "created_at", "url")


@dataclass(frozen=True)
class ColumnHints:
    """What a sample of a file's values shows, beyond its column names."""

    preferred: Mapping[str, FieldPath] = field(default_factory=dict)  # by role
    excluded: frozenset[FieldPath] = frozenset()


@dataclass(frozen=True)
class ColumnMapping:
    """The paths that supply each role, in order of preference, for the records that have one set of paths."""

    paths: PathsByRole
    # The columns with standard names, if the text is one of them. A post's content hash covers only these.
    standard_paths: PathsByRole | None = None
    platform: Platform | None = None
    templates: Mapping[str, tuple[str, Mapping[str, FieldPath]]] = field(default_factory=dict)  # by role

    @functools.cached_property
    def standard_mapping(self) -> "ColumnMapping":
        return ColumnMapping(self.standard_paths or {})

    @functools.cached_property
    def has_nonstandard_fields(self) -> bool:
        """Whether the columns with standard names give another author, date or link than the mapping does."""
        standard = self.standard_paths
        return standard is not None and bool(
            self.platform
            or "time" in self.paths
            or any(self.paths.get(role) != standard.get(role) for role in HASHED_ROLES)
        )

    @functools.cached_property
    def _flat_columns(self) -> list[tuple[str, Any]] | None:
        """Return (role, key) pairs with each role's preferred key last, or None unless keys are all that is needed."""
        pairs = [(role, path) for role, paths in self.paths.items() for path in reversed(paths)]
        is_flat = not self.platform and all(len(path) == 1 for _, path in pairs)
        return [(role, path[0]) for role, path in pairs] if is_flat else None

    def extract_values(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return each role's value in `fields`, from its most preferred path that is not blank."""
        if self._flat_columns is not None:
            return {
                role: value
                for role, key in self._flat_columns
                if ((value.strip()) if type(value := fields[key]) is str else not is_blank(value))
            }
        values = {role: get_path_value(fields, path) for role in self.paths if (path := self.find_path(fields, role))}
        page_text = self.platform.page_text if self.platform else None
        if page_text and type(values.get("text")) is str and self.find_path(fields, "text") != self.paths["text"][0]:
            values["text"] = page_text.sub("", values["text"].strip())
        for role, (template, paths) in self.templates.items():
            if text := _fill_template(template, {name: get_path_value(fields, path) for name, path in paths.items()}):
                values[role] = text
        if self.platform and self.platform.source and self.standard_paths is None:
            values["source"] = self.platform.source
        return values

    def find_path(self, fields: Mapping[str, Any], role: str) -> FieldPath | None:
        """Return the path in `fields` that supplies `role`, if any."""
        for path in self.paths.get(role, ()):
            if not (
                is_blank(value := get_path_value(fields, path)) or (self.platform and self.platform.is_null(value))
            ):
                return path
        return None


def _fill_template(template: str, values: Mapping[str, Any]) -> str | None:
    """Return `template` with `values` for its placeholders, or None if one is missing or is already a full link."""
    if any(not isinstance(value, str | int) or not value or str(value).startswith("http") for value in values.values()):
        return None
    return PLACEHOLDER.sub(
        lambda match: str(values[match[1]]).rpartition("/")[2] if match[2] else str(values[match[1]]), template
    )


def map_columns(paths: Sequence[FieldPath], columns: ColumnSpec, hints: ColumnHints) -> ColumnMapping:
    """Return the mapping for a record with `paths`.

    The order of precedence is the overrides of `columns`, `hints`, a platform's paths, and then names.
    """
    top_level_keys = dict.fromkeys(str(path[0]) for path in paths)
    standard: PathsByRole = {
        role: [(name,) for name in names] for role, names in columns.match_names(top_level_keys).items()
    }
    index = _index_paths(paths)
    platform, roots = _find_platform(index)
    overridden = {
        role: [path for path in standard.get(role, ()) if path in paths]
        or _select_paths(index, [""], [normalize_dotted_name(name)])
        for role, name in columns.overrides.items()
    }
    reserved = {path for role_paths in overridden.values() for path in role_paths}
    index = _index_paths(
        path for path in paths if not (path in hints.excluded or path in reserved or is_ignored(path, platform))
    )

    def select_role_paths(role: str, named_paths: list[FieldPath]) -> list[FieldPath]:
        if role in overridden:
            return overridden[role]
        hint = hints.preferred.get(role)
        hinted_paths = [hint] if hint and hint[0] in top_level_keys else []
        platform_paths = _select_paths(index, roots, platform.paths.get(role, ())) if platform else []
        if role == "text" and platform and platform.skips_empty and "text" in platform.paths:
            return platform_paths
        return list(dict.fromkeys([*hinted_paths, *platform_paths, *named_paths]))

    mapped = {"text": select_role_paths("text", _find_named_text_paths(index))}
    # The other fields are beside the text, or in an object that encloses it.
    text_names = normalize_path(mapped["text"][0]) if mapped["text"] else ()
    scopes = ["".join(text_names[:length]) for length in reversed(range(max(len(text_names), 1)))]
    scopes += [*sorted(METADATA_KEYS)]
    for role, names in NAMES_BY_ROLE.items():
        if role != "text":
            named_paths = _select_paths(index, scopes, names)
            if role == "author":  # `user.name` has the comparison key of `username`, but is a display name.
                named_paths.sort(key=_is_user_handle_path, reverse=True)
            mapped[role] = select_role_paths(role, [path for path in named_paths if path not in mapped["text"]])
    mapped["url"] = [path for path in mapped["url"] if normalize_path(path) != ("link",)] or mapped["url"]
    mapped["time"] = [path for path in mapped["time"] if path not in mapped["created_at"][:1]][:1]
    if not (mapped["time"] and mapped["created_at"]):  # A zone without a time of day is that of a user's profile.
        mapped["time"] = mapped["time_zone"] = []
    is_standard = bool(set(mapped["text"][:1]) & set(standard.get("text", ())))
    if is_standard:  # The id and source are a post's key, which a look-alike of a standard name must not change.
        mapped["id"] = [
            path
            for path in mapped["id"]
            if path in (*standard.get("id", ()), *reserved) or normalize_path(path)[-1] not in STANDARD_NAMES["id"]
        ]
        mapped["source"] = list(standard.get("source", ()))
    return ColumnMapping(
        {role: role_paths for role, role_paths in mapped.items() if role_paths},
        standard if is_standard else None,
        platform,
        _resolve_templates(platform, roots, index, skipped_roles=overridden) if platform else {},
    )


def _is_user_handle_path(path: FieldPath) -> bool:
    """Return whether `path` is the handle in a user object, such as `user.screen_name`."""
    names = normalize_path(path)
    return len(names) > 1 and names[-2] in USER_KEYS and names[-1] in USER_HANDLE_KEYS


def is_ignored(path: FieldPath, platform: Platform | None) -> bool:
    """Return whether `path` holds the bookkeeping of `platform`, and no field of a post."""
    return bool(platform and platform.ignores and "".join(normalize_path(path)[:1]) in platform.ignores)


def _index_paths(paths: Iterable[FieldPath]) -> dict[str, FieldPath]:
    """Return the first of `paths` for each comparison key."""
    index: dict[str, FieldPath] = {}
    for path in paths:
        index.setdefault("".join(normalize_path(path)), path)
    return index


def _select_paths(index: Mapping[str, FieldPath], prefixes: Iterable[str], names: Sequence[str]) -> list[FieldPath]:
    """Return the paths in `index` that are one of `prefixes` followed by one of `names`, in that order."""
    return [index[prefix + name] for prefix in prefixes for name in names if prefix + name in index]


def _find_platform(index: Mapping[str, FieldPath]) -> tuple[Platform | None, list[str]]:
    """Return the first platform whose required paths are in `index`, and the roots that they are under."""
    for platform in PLATFORMS:
        roots = [root for root in platform.roots if all(root + name in index for name in platform.requires)]
        if roots and (not platform.requires_any or _select_paths(index, roots, platform.requires_any)):
            return platform, roots
    return None, []


def _find_named_text_paths(index: Mapping[str, FieldPath]) -> list[FieldPath]:
    """Return the paths in `index` that are named as the text, under the fewest wrapper keys."""
    if paths := _select_paths(index, [""], NAMES_BY_ROLE["text"]):
        return paths
    parents = dict.fromkeys(normalize_path(path)[:-1] for path in index.values())
    prefixes = ["".join(names) for names in sorted(parents, key=len) if WRAPPER_KEYS.issuperset(names)]
    return _select_paths(index, prefixes, NAMES_BY_ROLE["text"])


def _resolve_templates(
    platform: Platform, roots: Sequence[str], index: Mapping[str, FieldPath], skipped_roles: Iterable[str]
) -> dict[str, tuple[str, dict[str, FieldPath]]]:
    """Return each template of `platform` with the paths of its placeholders, if `index` has them all."""
    templates = {}
    for role, template in platform.templates.items():
        keys = {match[1]: roots[0] + normalize_dotted_name(match[1]) for match in PLACEHOLDER.finditer(template)}
        if role not in skipped_roles and all(key in index for key in keys.values()):
            templates[role] = template, {name: index[key] for name, key in keys.items()}
    return templates
