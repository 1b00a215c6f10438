"""Detect where a JSON document keeps its rows, from its beginning."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import ijson

from kelma.formats.column_content import count_arabic_words
from kelma.formats.columns import ColumnSpec
from kelma.formats.limits import MAX_JSON_DEPTH
from kelma.formats.paths import get_path_value, list_leaf_paths

# The keys under which a document keeps its list of rows.
ROW_LIST_KEYS = (
    "posts",
    "tweets",
    "statuses",
    "messages",
    "comments",
    "data",
    "items",
    "results",
    "records",
    "rows",
    "terms",
)
TELEGRAM_ACCOUNT_KEYS = ("chats", "left_chats")
# A whole-account export may start with these, whose lists are private and are not posts.
TELEGRAM_SECTION_KEYS = {*TELEGRAM_ACCOUNT_KEYS, "personal_information", "contacts", "frequent_contacts", "stories"}
MAX_LIST_DEPTH = 3
MIN_TEXT_WORDS = 3

KeyPath = tuple[str, ...]


@dataclass(frozen=True)
class JsonLayout:
    """A document with lists of rows, an object of rows by key, or an object of columns by name."""

    kind: Literal["lists", "keyed_rows", "columns"] = "lists"
    # For lists under unknown keys: the object that has them, and those of its keys whose lists have no text.
    list_parent: KeyPath | None = None
    skipped_keys: frozenset[str] = frozenset()


def detect_json_layout(head: str, columns: ColumnSpec) -> JsonLayout | None:
    """Return the layout of the document that starts with `head`, or None if it is a row or has a known list."""
    document = _parse_prefix(head)
    if not isinstance(document, dict) or not document or "includes" in document:
        return None
    if any(isinstance(document.get(key), list) for key in ROW_LIST_KEYS) or document.keys() & TELEGRAM_SECTION_KEYS:
        return None
    values = list(document.values())
    if all(isinstance(value, list) and value and not isinstance(value[0], dict | list) for value in values):
        return JsonLayout("columns")
    if all(isinstance(value, dict) and value for value in values):
        first_keys = [next(iter(value)) for value in values]
        has_rows = any(columns.main_role in columns.match_names(value) for value in values)
        if len(set(first_keys)) == 1 and not has_rows and all(re.search(r"\d", key) for key in values[0]):
            return JsonLayout("columns")
        if len(set(first_keys)) == 1 and len(values) > 1:
            is_by_column = not has_rows and columns.main_role in columns.match_names(document)
            return JsonLayout("columns" if is_by_column else "keyed_rows")
    if all(re.search(r"\d", key) for key in document) and len(set(map(type, values))) == 1:
        is_row = isinstance(values[0], str) and not all(key.isdecimal() for key in document)
        if not is_row and isinstance(values[0], dict | str):
            return JsonLayout("keyed_rows")
    return _find_row_lists(document, columns)


def is_row_object(fields: Mapping[str, Any], columns: ColumnSpec) -> bool:
    """Return whether the object `fields` is itself a row, that is, its main column has non-ASCII text.

    A post may contain a list of its own, while the `"message": "ok"` beside an API's list is not a post.
    """
    return not str(columns.extract_values(fields).get(columns.main_role, "")).isascii()


def _parse_prefix(head: str) -> Any:
    """Return as much of the document as `head` has, or None if it has more than one document."""
    builder, depth, is_finished = ijson.ObjectBuilder(), 0, False
    events = ijson.get_backend("python").basic_parse(head.encode(errors="replace"), multiple_values=True)
    with contextlib.suppress(ijson.JSONError, ValueError, ArithmeticError):
        for event, value in events:
            if is_finished or depth > MAX_JSON_DEPTH:
                return None
            builder.event(event, value)
            depth += event.startswith("start_") - event.startswith("end_")
            is_finished = not depth
    document = getattr(builder, "value", None)
    if isinstance(document, dict) and not is_finished and len(document) > 1 and not list(document.values())[-1]:
        document.popitem()  # `head` ends at the start of this value
    return document


def _find_row_lists(document: dict[str, Any], columns: ColumnSpec) -> JsonLayout | None:
    """Return the layout for the outermost object in `document` that has a list of objects with text."""
    objects = sorted(_iter_objects(document, ()), key=lambda item: len(item[0]))
    if any(is_row_object(value, columns) for _, value in objects):  # The document is one post, and its replies.
        return None
    for path, parent in objects:
        lists = {key: value for key, value in parent.items() if isinstance(value, list)}
        skipped_keys = frozenset(key for key, items in lists.items() if not any(map(_has_prose, items)))
        if len(skipped_keys) < len(lists):
            return JsonLayout("lists", path, skipped_keys)
    return None


def _iter_objects(value: dict[str, Any], path: KeyPath) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    yield path, value
    for key, child in value.items() if len(path) < MAX_LIST_DEPTH else ():
        if isinstance(child, dict):
            yield from _iter_objects(child, (*path, key))


def _has_prose(item: Any) -> bool:
    values = [get_path_value(item, path) for path in list_leaf_paths(item)] if isinstance(item, dict) else [item]
    return any(count_arabic_words(value) >= MIN_TEXT_WORDS for value in values)
