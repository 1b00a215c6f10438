"""Infer from a sample of records what their column names leave open, or get wrong."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from kelma.errors import KelmaError, Message
from kelma.formats.column_content import (
    DATE_SAMPLE_SIZE,
    DOMINANCE_RATIO,
    find_text_columns,
    is_date_column,
    measure_prose,
)
from kelma.formats.column_mapping import ColumnHints, ColumnMapping, is_ignored, map_columns
from kelma.formats.column_names import (
    AMBIGUOUS_AUTHOR_NAMES,
    COMMENT_TEXT_NAMES,
    NAMES_BY_ROLE,
    PARENT_NAME_PARTS,
    STANDARD_NAMES,
)
from kelma.formats.columns import ColumnSpec, is_blank
from kelma.formats.dates import AmbiguousDateError, join_date_parts, parse_date
from kelma.formats.paths import FieldPath, format_path, get_path_value, list_leaf_paths, normalize_path
from kelma.formats.platforms import is_tweet_id
from kelma.formats.post_ids import TWEET_LINK, UNIQUE_ID, TweetLinkRegistry, clean_post_id, resolve_post_url

Samples = Mapping[FieldPath, Sequence[Any]]  # the non-blank values of each path

DATE_NAME = re.compile("date|time|created|posted|published|^at$|تاريخ|وقت")
# The date of something other than the post's creation.
OTHER_DATE_NAME = re.compile(
    "updat|edit|modif|scrap|crawl|collect|fetch|quer|export|import|insert|download|retriev|index|annotat|expir|delet|"
    "join|birth|since|user|account|author|owner|profile|page|channel|repl|respon|answer|retweet|quot|parent|video|last|"
    "تعديل|تحديث|ميلاد|انضمام|جمع"
)
AUTHOR_NAME = re.compile(
    r"(?:author|auteur|commenter|reviewer|sender|username|screenname|handle|nickname|كاتب|مستخدم|صاحب\w{1,20})(?:s?name)?$"
)
OTHER_AUTHOR_NAME = re.compile("repl|retweet|quot|mention|parent|original|^is|^has|likedby|video")
OTHER_NAMES = {"created_at": OTHER_DATE_NAME, "author": OTHER_AUTHOR_NAME}
# The id or link of something other than the post.
OTHER_KEY_NAME = re.compile("user|author|account|owner|repl|retweet|quot|parent|conversation|thread|shared|media")
# Prose that describes an author or a place.
OTHER_PROSE_NAME = re.compile("(?:user|author|profile|owner).{0,20}(?:description|signature)|bio$|location|address")
TIME_OF_DAY = re.compile(r"\d\d?:\d\d(?::\d\d(?:\.\d+)?)? ?\D{0,8}(?:[+-][\d:]{2,5})?")
NOT_PROSE = re.compile(r"https?://\S+|[\d.,-]+|true|false", re.I)
MIN_ROWS_FOR_VARIETY = 5
MAX_SHARED_LINK_FRACTION = 0.1


@dataclass(frozen=True)
class Inference:
    """The hints for a file, its mapping over all sampled paths, and the paths that resemble a field but are unused."""

    hints: ColumnHints
    mapping: ColumnMapping
    used_paths: Mapping[str, FieldPath]  # by role
    unused_paths: Mapping[str, Sequence[FieldPath]]  # by role
    has_shared_links: bool  # the links are to what the rows comment on or quote, so they identify no row


def infer_columns(records: Sequence[Mapping[str, Any]], columns: ColumnSpec) -> Inference:
    """Return what the values of `records` show about their columns. Raises KelmaError if two could be the text."""
    samples: dict[FieldPath, list[Any]] = {}
    for fields in records:
        for path in list_leaf_paths(fields):
            value = get_path_value(fields, path)
            samples.setdefault(path, []).extend([] if is_blank(value) else [value])
    paths = list(samples)
    named = map_columns(paths, columns, ColumnHints())
    samples = {path: values for path, values in samples.items() if not is_ignored(path, named.platform)}
    if named.platform and named.platform.page_text:
        samples = {path: [*itertools.filterfalse(named.platform.is_null, values)] for path, values in samples.items()}
    preferred: dict[str, FieldPath] = {}
    excluded: set[FieldPath] = set()

    def map_with_hints() -> ColumnMapping:
        return map_columns(paths, columns, ColumnHints(preferred, frozenset(excluded)))

    if "text" not in columns.overrides and (text_path := _infer_text_path(samples, named)):
        preferred["text"] = text_path
        excluded |= set(named.paths.get("text", ()))
        if _get_name(text_path) in COMMENT_TEXT_NAMES or any(map(_is_parent_path, excluded)):
            excluded |= _find_parent_paths(samples, named, text_path)
            preferred |= _find_comment_fields(samples, text_path)
        if named.standard_paths is None and map_with_hints().standard_paths is None:
            preferred = _find_tweet_key_paths(samples, named, excluded) | preferred
    elif (text_path := _find_used_path("text", named, samples)) and _get_name(text_path) in COMMENT_TEXT_NAMES:
        # The id column stays, as it is the key of posts that are already stored.
        preferred |= {role: path for role, path in _find_comment_fields(samples, text_path).items() if role != "id"}
        if any(_is_parent_path(path) and measure_prose(samples[path]).is_prose for path in samples):
            excluded |= set(filter(_is_parent_path, samples)) - {text_path, *named.paths.get("id", ())}
            excluded -= set(named.paths.get("url", ()))
    named = map_with_hints()
    excluded |= _find_unfit_paths(samples, named)
    named, unused_paths = map_with_hints(), {}
    for role in OTHER_NAMES:
        optional_path, unused_paths[role] = _choose_optional_path(role, samples, named, excluded)
        if optional_path and role not in columns.overrides:
            preferred[role] = optional_path
    mapping = map_with_hints()
    used_paths = {role: used for role in mapping.paths if (used := _find_used_path(role, mapping, samples))}
    if "time" in used_paths and not _adds_time_of_day(used_paths, samples):
        used_paths = {role: path for role, path in used_paths.items() if role not in ("time", "time_zone")}
    hints = ColumnHints(preferred, frozenset(excluded))
    return Inference(hints, mapping, used_paths, unused_paths, _has_shared_links(records, used_paths))


def _has_shared_links(records: Sequence[Mapping[str, Any]], used_paths: Mapping[str, FieldPath]) -> bool:
    """Return whether many of the `records` that link to a tweet have the link of an earlier one with another text."""
    if "url" not in used_paths or "text" not in used_paths:
        return False
    registry = TweetLinkRegistry()
    claims = [
        registry.claim_tweet_id(match[1], str(get_path_value(fields, used_paths["text"]) or ""))
        for fields in records
        if (match := TWEET_LINK.match(resolve_post_url(str(get_path_value(fields, used_paths["url"]))) or ""))
    ]
    return claims.count(False) > MAX_SHARED_LINK_FRACTION * len(claims)


def _choose_optional_path(
    role: str, samples: Samples, named: ColumnMapping, excluded: set[FieldPath]
) -> tuple[FieldPath | None, list[FieldPath]]:
    """Return the path to prefer for the `role` of author or date, if any, and the other paths that resemble it."""
    used_paths = {_find_used_path(used_role, named, samples) for used_role in named.paths if used_role != "time"}
    candidates = [path for path in samples if path not in used_paths and _resembles_role(role, path, samples[path])]
    own_paths = [
        path for path in candidates if not OTHER_NAMES[role].search(_get_name(path)) and _is_beside_text(path, named)
    ]
    used_path = _find_used_path(role, named, samples)
    if used_path and (role == "author" or any(map(_is_readable_date, samples[used_path][:DATE_SAMPLE_SIZE]))):
        # A record with a top-level text is mapped by its top-level keys, which do not show a nested path.
        is_hidden = len(used_path) > 1 and used_path[:1] not in (named.standard_paths or {}).get(role, ())
        return used_path if is_hidden else None, own_paths
    fit_paths = [path for path in named.paths.get(role, ()) if path in own_paths][:1] or [
        path for path in own_paths if path not in excluded
    ]
    if len(fit_paths) == 1:
        return fit_paths[0], [path for path in own_paths if path != fit_paths[0]]
    return None, candidates


def _adds_time_of_day(used_paths: Mapping[str, FieldPath], samples: Samples) -> bool:
    """Return whether the time column of `used_paths` completes its date column."""
    date = samples[used_paths["created_at"]][0] if "created_at" in used_paths else None
    return date is not None and join_date_parts(date, samples[used_paths["time"]][0], None) is not date


def _find_used_path(role: str, mapping: ColumnMapping, samples: Samples) -> FieldPath | None:
    """Return the most preferred path of `role` in `mapping` that has values in `samples`."""
    return next((path for path in mapping.paths.get(role, ()) if samples.get(path)), None)


def _get_name(path: FieldPath) -> str:
    return "".join(normalize_path(path))


def _infer_text_path(samples: Samples, named: ColumnMapping) -> FieldPath | None:
    """Return the path of the text, or None if the names in `named` are right or nothing better is found."""
    named_paths = [path for path in named.paths.get("text", ()) if samples.get(path)]
    if named.platform and "text" in named.platform.paths:
        return _find_comment_path(samples, named_paths[0]) if named_paths and len(named_paths[0]) == 1 else None
    if named_paths and not all(NOT_PROSE.fullmatch(str(value)) for value in samples[named_paths[0]]):
        return _find_comment_path(samples, named_paths[0])
    other_roles = {path for role, paths in named.paths.items() if role != "text" for path in paths}
    candidates = _find_prose_paths({path: values for path, values in samples.items() if path not in other_roles})
    if "text" in named.paths:  # A named column that is blank, or has only numbers or links, yields only to prose.
        candidates = [path for path in candidates if measure_prose(samples[path]).is_prose]
    if len(candidates) > 1:
        raise KelmaError(
            Message(
                "Both {first!r} and {second!r} could be the text. Name one with {option}.",
                first=format_path(candidates[0]),
                second=format_path(candidates[1]),
                option="--text-column",
            )
        )
    return candidates[0] if candidates else None


def _find_comment_path(samples: Samples, text_path: FieldPath) -> FieldPath | None:
    """Return the path of the comments, if each row has one beside its parent post's text at `text_path`."""
    if _get_name(text_path) in COMMENT_TEXT_NAMES:
        return None
    parent_count, is_parent = _count_distinct(samples[text_path]), _is_parent_path(text_path)
    for path in samples:
        is_nested_reply = any(isinstance(key, int) for key in path)  # which is read as a post of its own
        if path != text_path and _get_name(path) in COMMENT_TEXT_NAMES and not is_nested_reply:
            comment_count = measure_prose(samples[path]).value_count
            if comment_count > parent_count or (comment_count == parent_count and is_parent):
                return path
    if is_parent and DOMINANCE_RATIO * parent_count <= len(samples[text_path]):
        return next(
            (
                path
                for path in _find_prose_paths(samples)
                if measure_prose(samples[path]).is_prose and path != text_path
            ),
            None,
        )
    return None


def _find_prose_paths(samples: Samples) -> list[FieldPath]:
    """Return the paths in `samples` that could be the text, other than those named as an author or a profile."""
    return find_text_columns(
        {
            path: values
            for path, values in samples.items()
            if not (_is_author_path(path) or OTHER_PROSE_NAME.search(_get_name(path)))
        }
    )


def _is_parent_path(path: FieldPath) -> bool:
    """Return whether `path` is named as a field of the post that a comment is under."""
    name = _get_name(path)
    return any(part in name for part in PARENT_NAME_PARTS) and not name.startswith(("posted", "poster", "comment"))


def _find_parent_paths(samples: Samples, named: ColumnMapping, comment_path: FieldPath) -> set[FieldPath]:
    """Return the paths of the parent post's fields, whose text `named` maps.

    If a plain `id` repeats as that text does, so that it is the parent's, so are the author and date that repeat.
    """
    parent_paths = set(filter(_is_parent_path, samples))
    parent_text_path = _find_used_path("text", named, samples)
    parent_count = _count_distinct(samples[parent_text_path]) if parent_text_path else 0
    repeated_paths = {path for path in samples if 0 < _count_distinct(samples[path]) <= parent_count} - parent_paths
    if parent_count < _count_distinct(samples[comment_path]) and repeated_paths & set(named.paths.get("id", ())):
        parent_paths |= repeated_paths & {path for paths in named.paths.values() for path in paths}
        parent_paths -= set(named.paths.get("source", ()))
    return parent_paths


def _find_tweet_key_paths(samples: Samples, named: ColumnMapping, excluded: set[FieldPath]) -> dict[str, FieldPath]:
    """Return the one path of distinct tweet ids and the one of tweet links, by role, where `named` has none."""
    is_match_by_role = {
        "id": lambda value: is_tweet_id(clean_post_id(str(value))),
        "url": lambda value: TWEET_LINK.match(resolve_post_url(str(value)) or ""),
    }
    candidates = [
        path
        for path, values in samples.items()
        if _count_distinct(values) == len(values) > 1
        and not (path in excluded or OTHER_KEY_NAME.search(_get_name(path)) or DATE_NAME.search(_get_name(path)))
    ]
    paths_by_role = {
        role: [path for path in candidates if all(map(is_match, samples[path]))]
        for role, is_match in is_match_by_role.items()
        if role not in named.paths
    }
    return {role: paths[0] for role, paths in paths_by_role.items() if len(paths) == 1}


def _count_distinct(values: Sequence[Any]) -> int:
    return len(set(map(str, values)))


def _find_comment_fields(samples: Samples, text_path: FieldPath) -> dict[str, FieldPath]:
    """Return the paths that are named as a field of the comment at `text_path`, such as `comment_id`, by role."""
    is_reply = _get_name(text_path).startswith(("repl", "رد"))
    paths_by_name = {
        _get_name(path): path for path in samples if samples[path] and all(isinstance(key, str) for key in path)
    }
    return {
        role: path
        for role in ("id", "author", "created_at")
        for name in reversed(NAMES_BY_ROLE[role])
        for prefix in ("comments", "commenter", "comment", *(("replies", "reply") if is_reply else ()))
        if (path := paths_by_name.get(prefix + name))
    }


def _find_unfit_paths(samples: Samples, named: ColumnMapping) -> set[FieldPath]:
    """Return the paths that `named` maps to a role that their values do not fit. A standard name is trusted."""
    fit_paths: set[FieldPath] = set()
    unfit_paths: set[FieldPath] = set()
    for role in ("id", "author", "created_at", "time", "url"):
        for path in named.paths.get(role, ()):
            name, values = normalize_path(path)[-1:], samples.get(path, ())
            if role == "url":
                is_fit = named.platform is not None or any(resolve_post_url(str(value)) for value in values)
                is_fit |= len(named.paths["url"]) == 1 and (
                    bool(values) or ("link",) not in map(normalize_path, samples)
                )
            elif not values or "".join(name) in STANDARD_NAMES.get(role, ()):
                is_fit = True
            elif role == "id":  # A short id adds nothing to the content hash.
                is_fit = named.platform is not None or (
                    all(UNIQUE_ID.match(str(value)) for value in values) and _has_variety(values)
                )
            elif role == "author":
                is_fit = _get_name(path) not in AMBIGUOUS_AUTHOR_NAMES or _has_variety(values)
            elif role == "time":
                is_fit = bool(TIME_OF_DAY.fullmatch(str(values[0]).strip())) or isinstance(values[0], datetime)
            else:
                is_fit = named.platform is not None or is_date_column(values, allow_number=True)
            (fit_paths if is_fit else unfit_paths).add(path)
    return unfit_paths - fit_paths


def _has_variety(values: Sequence[Any]) -> bool:
    """Return whether at least a fifth of `values` are distinct, or they are too few to tell."""
    return MIN_ROWS_FOR_VARIETY * _count_distinct(values) > len(values)


def _resembles_role(role: str, path: FieldPath, values: Sequence[Any]) -> bool:
    """Return whether the column at `path`, with `values`, could be the `role` of author or date."""
    if role == "author":
        return bool(values) and _is_author_path(path)
    return is_date_column(values, allow_number=bool(DATE_NAME.search(_get_name(path))))


def _is_author_path(path: FieldPath) -> bool:
    name = _get_name(path)
    return name in NAMES_BY_ROLE["author"] or bool(AUTHOR_NAME.search(name))


def _is_beside_text(path: FieldPath, named: ColumnMapping) -> bool:
    """Return whether `path` is in the object that has the text, or in one that encloses it."""
    parent = path[:-1]
    return any(text_path[: len(parent)] == parent for text_path in named.paths.get("text", ()))


def _is_readable_date(value: Any) -> bool:
    try:
        parse_date(value)
    except KelmaError as error:
        return isinstance(error, AmbiguousDateError)
    return True
