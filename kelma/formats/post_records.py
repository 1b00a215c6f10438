"""Find the posts in a file's rows: each row itself, the replies nested in it, or the items of a page."""

import collections
import functools
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.column_content import measure_prose
from kelma.formats.column_inference import Inference, infer_columns
from kelma.formats.column_mapping import ColumnHints, ColumnMapping, map_columns
from kelma.formats.column_names import (
    ANNOTATION_LABEL_KEYS,
    ANNOTATOR_NOTE_KEYS,
    PAGE_KEYS,
    REPLY_KEYS,
    WRAPPER_KEYS,
    normalize_dotted_name,
)
from kelma.formats.columns import ColumnSpec, Problem, Row
from kelma.formats.limits import MAX_JSON_DEPTH
from kelma.formats.paths import FieldPath, format_path, get_path_value, list_leaf_paths, normalize_path
from kelma.formats.platforms import PLATFORM_KEYS, extract_platform_posts

SAMPLE_SIZE_ROWS = 100
SAMPLE_SIZE_CHARACTERS = 500_000
MAX_CACHED_SHAPES = 256
REPLY_NAME = re.compile("comment|replies")
CONTAINER_KEYS = REPLY_KEYS | PAGE_KEYS | WRAPPER_KEYS


@dataclass(slots=True)
class PostRecord:
    """The raw values of one post, and where they are in their row."""

    row: Row
    values: dict[str, Any]  # by role
    fields: Mapping[str, Any]  # the object that has them: that of `row`, or one nested in it
    mapping: ColumnMapping | None  # None for a tweet or a Telegram message, which `platforms` has assembled
    prefix: FieldPath = ()  # the path of `fields` in `row`

    @property
    def text_path(self) -> FieldPath | None:
        """The path of the raw text in `row.fields`, or None if no single value holds it."""
        if isinstance(get_path_value(self.row.fields, self.prefix), str):
            return self.prefix
        if self.mapping:
            path = self.mapping.find_path(self.fields, "text")
        else:
            paths = list_leaf_paths(self.fields)
            path = next((path for path in paths if get_path_value(self.fields, path) == self.values["text"]), None)
        return path and (*self.prefix, *path)


class RecordExtractor:
    """Extracts the posts of rows, with one mapping for each set of keys."""

    def __init__(
        self, columns: ColumnSpec, hints: ColumnHints, report_annotator_comments: Callable[[int], object]
    ) -> None:
        self.columns, self.hints, self.report_annotator_comments = columns, hints, report_annotator_comments
        self._map_paths = functools.lru_cache(MAX_CACHED_SHAPES)(lambda paths: map_columns(paths, columns, hints))
        self._inspect_keys = functools.lru_cache(MAX_CACHED_SHAPES)(self._inspect_keys_uncached)

    def _inspect_keys_uncached(self, keys: tuple[str, ...]) -> tuple[ColumnMapping, bool, bool]:
        """Return the mapping of `keys` alone, and whether it is complete and whether a key may hold more posts."""
        mapping = self._map_paths(tuple((key,) for key in keys))
        is_complete = all(role in mapping.paths for role in self.columns.overrides)
        has_containers = any(
            name in CONTAINER_KEYS or REPLY_NAME.search(name) for name in map(normalize_dotted_name, keys)
        )
        return mapping, is_complete, has_containers or not PLATFORM_KEYS.isdisjoint(map(str.lower, keys))

    def extract_records(self, row: Row, fields: Mapping[str, Any], prefix: FieldPath = ()) -> list[PostRecord]:
        """Return the records in the object `fields`, which is at `prefix` in `row`.

        An object that has neither text nor posts inside gives a record without text, unless it is a known notice.
        """
        mapping, is_complete, has_containers = self._inspect_keys(tuple(fields))
        if has_containers and "text" not in self.columns.overrides:
            platform_fields = {key.lower(): value for key, value in fields.items()} if row.kind == "cells" else fields
            platform_posts = extract_platform_posts(platform_fields)
            if platform_posts is not None:
                return [self._complete_platform_post(row, post, fields, prefix) for post in platform_posts]
        values = mapping.extract_values(fields)
        if not (is_complete and type(values.get("text")) is str) and row.kind != "cells":
            mapping = self._map_paths(list_leaf_paths(fields))
            values = mapping.extract_values(fields)
        has_text = "text" in values
        records = [PostRecord(row, values, fields, mapping, prefix)]
        if has_text and (not has_containers or row.kind == "cells"):
            return records
        lists = list(_find_lists(fields, REPLY_KEYS if has_text else REPLY_KEYS | PAGE_KEYS, prefix))
        text_path = mapping.find_path(fields, "text") or ()
        if any(isinstance(key, int) for key in text_path) and not mapping.platform:  # It is an item's text.
            lists = list(_find_lists(fields, REPLY_KEYS | PAGE_KEYS, prefix))
            has_text = not lists
        for path, items in lists:
            if items and _is_annotator_comments(fields, path[len(prefix) :], items):
                self.report_annotator_comments(len(items))
                lists = [(list_path, list_items) for list_path, list_items in lists if list_path != path]
        if lists and not (has_text or any(items for _, items in lists)) and measure_prose([*fields.values()]).is_prose:
            lists = []  # It is not an empty page, but a post without replies whose text has an unknown name.
        if not has_text and (lists or (mapping.platform and mapping.platform.skips_empty)):
            records = []
        for path, items in lists:
            for index, item in enumerate(items):
                child = {"text": item} if isinstance(item, str) else item
                if isinstance(child, dict):
                    child_records = self.extract_records(row, child, (*path, index))
                    records += [record for record in child_records if "text" in record.values]
        return records

    def _complete_platform_post(
        self, row: Row, values: dict[str, Any], fields: Mapping[str, Any], prefix: FieldPath
    ) -> PostRecord:
        """Return the record of the platform's `values`. A tweet in a table has its author and date in named columns."""
        is_flat_tweet = values["source"] == "x" and (row.kind == "cells" or not values["author"])
        if is_flat_tweet or (self.columns.overrides and values["source"] == "x"):
            mapping = self._map_paths(list_leaf_paths(fields))
            roles = [*self.columns.overrides, *(("author", "created_at") if is_flat_tweet else ())]
            values |= {role: value for role, value in mapping.extract_values(fields).items() if role in roles}
        return PostRecord(row, values, fields, None, prefix)


def _find_lists(
    fields: Mapping[str, Any], list_keys: frozenset[str], prefix: FieldPath, is_under_list_key: bool = False
) -> Iterator[tuple[FieldPath, list[Any]]]:
    """Yield the path and items of each list under one of `list_keys`, such as `replies` or `comments.data`."""
    for key, value in fields.items() if len(prefix) < 2 * MAX_JSON_DEPTH else ():
        if isinstance(value, dict | list):
            name = normalize_dotted_name(key)
            is_list_key = name in list_keys or (is_under_list_key and name in PAGE_KEYS)
            has_reply_objects = (
                isinstance(value, list)
                and all(isinstance(item, dict) for item in value[:1])
                and REPLY_NAME.search(name)
            )
            if isinstance(value, list) and (is_list_key or has_reply_objects):
                yield (*prefix, key), value
            elif isinstance(value, dict) and (is_list_key or name in WRAPPER_KEYS):
                yield from _find_lists(value, list_keys, (*prefix, key), name in REPLY_KEYS)


def _is_annotator_comments(fields: Mapping[str, Any], path: FieldPath, items: Sequence[Any]) -> bool:
    """Return whether `items`, at `path` in `fields`, are notes on a labelled example. See post_columns.toml."""
    if normalize_path(path) != ("comments",):
        return False
    names = set(map(normalize_dotted_name, fields))
    item_names = {normalize_dotted_name(key) for item in items if isinstance(item, dict) for key in item}
    return "id" in names and bool(names & ANNOTATION_LABEL_KEYS) and item_names <= ANNOTATOR_NOTE_KEYS


def iter_post_records(
    rows: Iterable[Row | Problem],
    columns: ColumnSpec,
    report_inference: Callable[[Inference], object],
    report_annotator_comments: Callable[[int], object],
) -> Iterator[PostRecord | Problem]:
    """Yield the records and problems of `rows`. The columns of each table are inferred from its first rows.

    Raises KelmaError if a table has no text column, or two.
    """
    lookahead = RowLookahead(rows)
    extractor, section, missing_roles = None, None, []
    for row in lookahead:
        if isinstance(row, Problem):
            yield row
            continue
        if extractor is None or row.section is not section:
            inference = infer_columns(_select_sample(lookahead.peek_section(row), columns), columns)
            extractor, section = RecordExtractor(columns, inference.hints, report_annotator_comments), row.section
            missing_roles = [role for role in ("text", *columns.overrides) if role not in inference.mapping.paths]
            if missing_roles and section is not None and extract_platform_posts(row.fields) is None:
                raise KelmaError(columns.format_missing_error(missing_roles[0], row.fields))
            if row.kind in ("record", "cells"):
                report_inference(inference)
        for record in extractor.extract_records(row, row.fields):
            mapping = record.mapping
            if mapping and (missing_roles or "text" not in mapping.paths):
                if not missing_roles and inference.mapping.platform and inference.mapping.platform.skips_empty:
                    continue
                role = next((role for role in ("text", *missing_roles) if role not in mapping.paths), None)
                if role:
                    names = map(format_path, list_leaf_paths(record.fields))
                    yield Problem(row.location, columns.format_missing_error(role, names))
                    continue
            yield record


def _select_sample(rows: Sequence[Row], columns: ColumnSpec) -> list[Mapping[str, Any]]:
    """Return the objects in `rows` to infer columns from: the outermost that have a named text, or else the rows."""
    extractor = RecordExtractor(columns, ColumnHints(), lambda count: None)
    records = [record for row in rows for record in extractor.extract_records(row, row.fields)]
    depth = min((len(record.prefix) for record in records), default=0)
    sample = (record for record in records if len(record.prefix) == depth and (record.mapping or record.row.section))
    return [record.fields for record in itertools.islice(sample, SAMPLE_SIZE_ROWS)] or [
        row.fields for row in rows if row.section
    ]


class RowLookahead:
    """Iterates over rows, and can read some ahead. An error in reading ahead is raised when its turn comes."""

    def __init__(self, rows: Iterable[Row | Problem]) -> None:
        self.rows = iter(rows)
        self.pending: collections.deque[Row | Problem | Exception] = collections.deque()

    def __iter__(self) -> Iterator[Row | Problem]:
        for row in self.rows:
            yield row
            while self.pending:
                item = self.pending.popleft()
                if isinstance(item, Exception):
                    raise item
                yield item

    def peek_section(self, first_row: Row) -> list[Row]:
        """Return `first_row` and the rows of its section that follow it, up to the sample size."""
        try:
            size = len(str(first_row.fields))
            while size < SAMPLE_SIZE_CHARACTERS and len(self.pending) < SAMPLE_SIZE_ROWS:
                if (row := next(self.rows, None)) is None:
                    break
                self.pending.append(row)
                size += len(str(row.fields)) if isinstance(row, Row) else 0
        except RecursionError:  # a row that is nested too deep to measure ends the sample
            pass
        except Exception as error:
            self.pending.append(error)
        return [first_row, *(row for row in self.pending if isinstance(row, Row) and row.section is first_row.section)]
