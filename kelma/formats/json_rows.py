"""Read JSON Lines, and JSON documents of any size."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import IO, Any

import ijson

from kelma.errors import KelmaError, Message
from kelma.formats.columns import ColumnSpec, Problem, Row
from kelma.formats.decoding import (
    DECODING_ERROR,
    UNDECODABLE_BYTE,
    format_line_location,
    has_undecodable_byte,
    iter_numbered_lines,
)
from kelma.formats.empty_cell_limits import BlankBudget
from kelma.formats.json_columns import transpose_cells
from kelma.formats.json_layout import (
    ROW_LIST_KEYS,
    TELEGRAM_ACCOUNT_KEYS,
    JsonLayout,
    KeyPath,
    detect_json_layout,
    is_row_object,
)
from kelma.formats.json_size import TOO_MANY_VALUES, check_json_size
from kelma.formats.limits import MAX_JSON_DEPTH, MAX_ROW_LENGTH, MAX_ROW_VALUES
from kelma.formats.post_ids import UNIQUE_ID

TELEGRAM_CHAT_PATHS = {(key, "list", "item") for key in TELEGRAM_ACCOUNT_KEYS}
ROW_PATHS = {
    ("item",),
    *((*path, "messages", "item") for path in TELEGRAM_CHAT_PATHS),
    *((name, "item") for name in ROW_LIST_KEYS),
}
KEYED_ITEM_DEPTHS = {"lists": 0, "keyed_rows": 1, "columns": 2}
MAX_PAGE_TWEETS = 500  # in one response of X's API
CHUNK_LENGTH = 2**16
STRING_OR_NON_FINITE = re.compile(r'("[^"\\]*+(?:\\.[^"\\]*+)*+"?)|NaN|-?Infinity', re.S)
BARE_WORD = re.compile(r"[\w.+-]*")
# Text that may surround JSON: the X archive's assignment, a comment, or a Markdown code fence.
JSON_WRAPPER = re.compile(r"\s*+(?:window\.YTD\.[\w.]+\s*=|//.*|```\w*\s*$)")
JSON_START = re.compile(rf"(?:{JSON_WRAPPER.pattern})*+\s*(?:\{{\s*[\"}}]|\[\s*(?:[{{\]]|\"[^\"\n]*\"\s*[,\]]))", re.M)


def read_json_rows(text: IO[str], head: str, columns: ColumnSpec, has_jsonl_suffix: bool) -> Iterator[Row | Problem]:
    """Return the rows of `text`, as JSON Lines or as one document, depending on its `head`.

    `has_jsonl_suffix` decides only if the first line is invalid, since .json files often contain lines, and .jsonl
    files an array.
    """
    stripped_lines = (line.strip() for line in head.split("\n"))
    first_line = next((line for line in stripped_lines if line and not JSON_WRAPPER.fullmatch(line)), "")
    has_second_object = bool(first_line) and head.partition(first_line)[2].lstrip("\n").startswith("{")
    is_one_document = first_line == "{" or not (has_jsonl_suffix or has_second_object)
    document_head = head[head.find(first_line) :][:CHUNK_LENGTH]
    layout = detect_json_layout(_replace_non_finite(document_head), columns) if is_one_document else None
    if layout or first_line.startswith(("[", "window.")) or first_line == "{":
        return _read_document_rows(text, columns, layout or JsonLayout())
    try:
        value = json.loads(check_json_size(first_line))
    except (ValueError, RecursionError, KelmaError):
        is_jsonl = has_jsonl_suffix
    else:
        is_jsonl = not _has_row_list(value, columns)
    return _read_jsonl_rows(text, columns) if is_jsonl else _read_document_rows(text, columns, JsonLayout())


def _has_row_list(value: Any, columns: ColumnSpec) -> bool:
    """Return whether `value` is a wrapper object around a list of rows.

    A page from X's API is not one, because its tweets refer to its `includes`.
    """
    if not isinstance(value, dict) or "includes" in value or is_row_object(value, columns):
        return False
    has_chats = any(key in value for key in TELEGRAM_ACCOUNT_KEYS)
    list_keys = [name for name in ROW_LIST_KEYS if isinstance(value.get(name), list)]
    is_post_without_replies = list_keys == ["comments"] and not value["comments"]
    return has_chats or (bool(list_keys) and not is_post_without_replies)


def _read_jsonl_rows(text: IO[str], columns: ColumnSpec) -> Iterator[Row | Problem]:
    """Yield a row or a problem for each JSON line in `text`."""
    decode = json.JSONDecoder(strict=False).raw_decode  # constructing a decoder takes as long as parsing a line
    for number, line in iter_numbered_lines(text):
        location = format_line_location(number)
        if has_undecodable_byte(line):
            yield Problem(location, DECODING_ERROR)
        elif line[0] == "{" or (line.strip() and not JSON_WRAPPER.fullmatch(line.strip())):
            try:
                content = check_json_size(line).strip()
                value, end = decode(content)
                if end < len(content) and content[end:].lstrip() != ",":
                    raise json.JSONDecodeError("Extra data", content, end)
                yield Row(location, value) if type(value) is dict else _build_row(location, value, columns)
            except KelmaError as error:
                yield Problem(location, str(error))
            except (ValueError, RecursionError) as error:
                reason = getattr(error, "msg", Message("too long or nested too deep"))
                yield Problem(location, Message("It is not valid JSON: {reason}.", reason=reason))


def _build_row(location: str, value: Any, columns: ColumnSpec) -> Row | Problem:
    """Return the JSON `value` as a row at `location`. A string is the main column, and a non-object is a problem."""
    if isinstance(value, str):
        return Row(location, {columns.main_role: value})
    return Row(location, value) if isinstance(value, dict) else Problem(location, Message("It is not a JSON object."))


@dataclass(slots=True)
class DocumentItem:
    """A value of a JSON document that is a row, or a cell if the document is stored by column."""

    line: int
    value: Any
    has_decoding_error: bool
    path: KeyPath = ()
    is_private: bool = False


def _read_document_rows(text: IO[str], columns: ColumnSpec, layout: JsonLayout) -> Iterator[Row | Problem]:
    """Yield the rows of the JSON document in `text`. Raises KelmaError at the first syntax error."""
    parser = JsonEventParser(text)
    try:
        items = _iter_document_items(parser, columns, layout)
        if layout.kind == "columns":
            cells = ((item.path[0], item.path[1], item.value) for item in items if len(item.path) == 2)
            for number, (key, fields) in enumerate(transpose_cells(cells), 1):
                yield Row(Message("row {number}", number=number), _add_key_as_id(fields, key), section=layout)
            return
        for number, item in enumerate(_join_tweet_pages(items), 1):
            location = Message("line {line}, item {number}", line=item.line, number=number)
            row = (
                Problem(location, DECODING_ERROR)
                if item.has_decoding_error
                else _build_row(location, item.value, columns)
            )
            if isinstance(row, Row):
                row.is_private = item.is_private
                if layout.kind == "keyed_rows" and item.path:
                    row.fields = _add_key_as_id(row.fields, item.path[0])
            yield row
    except (ijson.JSONError, ValueError) as error:
        reason = re.sub(r" at \d+$|: line \d+.*", "", str(error)[:200])[:80]
        message = Message(
            "It is not valid JSON at line {line}: {reason}. The rest was not read.",
            line=parser.line_number,
            reason=reason,
        )
        raise KelmaError(message) from error


def _add_key_as_id(fields: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    """Return `fields` with the row's `key` as its id, unless that is only a row number."""
    return {**fields, "id": key} if "id" not in fields and UNIQUE_ID.match(key) else fields


def _join_tweet_pages(items: Iterator[DocumentItem]) -> Iterator[DocumentItem]:
    """Yield `items`, with the tweets of a page from X's API joined to its `includes`, which follows them."""
    pending: list[DocumentItem] = []
    try:
        for item in items:
            if item.path == ("data", "item") and isinstance(item.value, dict) and "author_id" in item.value:
                pending.append(item)
                if len(pending) > MAX_PAGE_TWEETS or item.has_decoding_error or len(str(item.value)) > CHUNK_LENGTH:
                    yield from pending
                    pending = []
            elif item.path == ("includes",):
                page = {"data": [tweet.value for tweet in pending], "includes": item.value}
                yield from [DocumentItem(pending[0].line, page, item.has_decoding_error)] if pending else ()
                pending = []
            else:
                yield from [*pending, item]
                pending = []
    except (ijson.JSONError, ValueError, KelmaError):
        yield from pending
        raise
    yield from pending


def _iter_document_items(parser: "JsonEventParser", columns: ColumnSpec, layout: JsonLayout) -> Iterator[DocumentItem]:
    """Yield each item of the document's row lists, and then its `includes` if it has any.

    A document that is itself one row is yielded whole.
    """
    outer, item, item_depth, line, has_list = ijson.ObjectBuilder(), None, 0, 0, False
    is_single_row = None  # decided once for each document, at its first list
    path: list[str] = []  # the current key of each open object, and "item" for each open array
    value_count = outer_value_count = 0
    chat_type = None  # of the current chat in Telegram's export of a whole account
    for event, value in parser.iter_events():
        if not path:
            outer, has_list, line = ijson.ObjectBuilder(), event == "start_array", parser.line_number
            is_single_row, value_count = None, 0
        if event == "map_key":
            path[-1] = value
            if item is None and len(path) <= KEYED_ITEM_DEPTHS[layout.kind]:
                continue
        elif event.startswith("end_"):
            path.pop()
        else:
            if item is None and _is_item_path(tuple(path), layout):
                if is_single_row is None and len(path) > 1 and layout.kind == "lists":
                    is_single_row = is_row_object(outer.value, columns)
                if len(path) == 1 or not is_single_row:
                    item, item_depth, line, has_list = ijson.ObjectBuilder(), len(path), parser.line_number, True
                    outer_value_count = value_count
            elif item is None and tuple(path[:3]) in TELEGRAM_CHAT_PATHS and path[3:] in ([], ["type"]):
                chat_type = value
            if event.startswith("start_"):
                path.append("item")
            value_count += 1
            _check_item_size(len(path), value_count, parser.line_number)
        if item or layout.kind == "lists":
            (item or outer).event(event, value)
        if item and len(path) == item_depth:
            is_private = tuple(path[:3]) in TELEGRAM_CHAT_PATHS and not str(chat_type).startswith("public_")
            row_value = (
                _name_cells(item.value, outer.value)
                if isinstance(item.value, list) and layout.kind == "lists"
                else item.value
            )
            yield DocumentItem(line, row_value, parser.finish_row(), tuple(path), is_private)
            item, value_count = None, outer_value_count
        elif not path and layout.kind == "lists":
            if not has_list and not _has_row_list(outer.value, columns):
                yield DocumentItem(line, outer.value, parser.finish_row())
            elif isinstance(outer.value, dict) and "includes" in outer.value:
                yield DocumentItem(line, outer.value["includes"], parser.finish_row(), ("includes",))


def _is_item_path(path: KeyPath, layout: JsonLayout) -> bool:
    """Return whether the value at `path` is a row, or a cell, of a document with `layout`."""
    if layout.kind != "lists":
        return len(path) == KEYED_ITEM_DEPTHS[layout.kind]
    return path in ROW_PATHS or (
        len(path) > 1 and path[:-2] == layout.list_parent and path[-1] == "item" and path[-2] not in layout.skipped_keys
    )


def _name_cells(cells: list[Any], document: Any) -> dict[str, Any]:
    """Return the array `cells` as a row, named by the `columns` of `document` as pandas writes them, or by number."""
    if cells and all(isinstance(cell, dict) for cell in cells):
        return {"items": cells}
    names = document.get("columns") if isinstance(document, dict) else None
    if not isinstance(names, list) or len(names) != len(cells):
        names = [f"#{number}" for number in range(1, len(cells) + 1)]
    return dict(zip(map(str, names), cells, strict=True))


def _check_item_size(depth: int, value_count: int, line: int) -> None:
    """Raise KelmaError if `depth` or `value_count` of the item at `line` exceeds its limit."""
    if depth > MAX_JSON_DEPTH:
        raise KelmaError(
            Message("Its JSON is nested over {limit} deep at line {line}.", limit=MAX_JSON_DEPTH, line=line)
        )
    if value_count > MAX_ROW_VALUES:
        raise KelmaError(TOO_MANY_VALUES)


def _replace_non_finite(text: str) -> str:
    """Return the JSON `text` with null for each NaN and Infinity, which Python writes but ijson refuses."""
    return STRING_OR_NON_FINITE.sub(lambda match: match[1] or "null", text)


class JsonEventParser:
    """Feeds ijson one line at a time, so that the line number of each item and error is known."""

    def __init__(self, text: IO[str]) -> None:
        self.text = text
        self.line_number = 0
        self.row_length = 0
        self.is_line_start = True
        self.has_decoding_error = False
        self.in_string = False
        self.pending_backslash = ""
        self.blank_budget = BlankBudget()

    def iter_events(self) -> Iterator[tuple[str, Any]]:
        """Yield ijson's (event, value) pairs for the text."""
        parsed = ijson.sendable_list()
        # The C backend fails on a lone surrogate, which truncated posts often end in. `parse_coro` would build each
        # event's whole path, which is quadratic in the depth.
        coroutine = ijson.get_backend("python").basic_parse_coro(parsed, multiple_values=True, use_float=True)
        try:
            for chunk in iter(lambda: self.text.readline(CHUNK_LENGTH), ""):
                coroutine.send(self._prepare_chunk(chunk))
                yield from parsed
                parsed.clear()
                if self.is_line_start and self.in_string:
                    raise ValueError("Unterminated string")  # the parser would scan it again for each further line
            coroutine.close()
        except (ijson.JSONError, ValueError):
            yield from parsed  # the events before the error, on the same line
            raise
        finally:
            with contextlib.suppress(ijson.JSONError):  # raised if the document is incomplete
                coroutine.close()

    def _prepare_chunk(self, chunk: str) -> bytes:
        """Update the line and length counters for `chunk`, and return it as UTF-8 without any wrapper text."""
        self.blank_budget.record_line(chunk)
        self.row_length += len(chunk)
        if self.row_length > MAX_ROW_LENGTH:
            raise KelmaError(
                Message(
                    "The item at line {line} is over {limit:,} characters long.",
                    line=self.line_number,
                    limit=MAX_ROW_LENGTH,
                )
            )
        wrapper = JSON_WRAPPER.match(chunk) if self.is_line_start else None
        self.line_number, self.is_line_start = self.line_number + self.is_line_start, chunk.endswith("\n")
        chunk, invalid_byte_count = UNDECODABLE_BYTE.subn("\ufffd", chunk[wrapper.end() :] if wrapper else chunk)
        self.has_decoding_error |= bool(invalid_byte_count)
        if "NaN" in chunk or "Infinity" in chunk:
            prefix = '"' * self.in_string + self.pending_backslash  # the state in which the chunk starts
            chunk = _replace_non_finite(prefix + chunk)[len(prefix) :]
        self._track_strings(chunk)
        if len(chunk) == CHUNK_LENGTH and not self.in_string and BARE_WORD.fullmatch(chunk):
            raise ValueError("Number too long")
        return chunk.encode() or b" "

    def _track_strings(self, chunk: str) -> None:
        """Update `in_string` from the unescaped quotes in `chunk`."""
        unescaped = (self.pending_backslash + chunk).replace("\\\\", "").replace('\\"', "")
        self.in_string ^= unescaped.count('"') % 2 == 1
        self.pending_backslash = "\\" if unescaped.endswith("\\") else ""

    def finish_row(self) -> bool:
        """Reset the per-row state, and return whether the row had a decoding error."""
        has_decoding_error, self.has_decoding_error, self.row_length = self.has_decoding_error, False, 0
        return has_decoding_error
