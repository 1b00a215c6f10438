"""Detect a file's format from its content, and read its rows."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TypeVar

from kelma.errors import KelmaError, Message
from kelma.formats.archives import CORRUPTION_ERRORS, InputFile, unpack_file
from kelma.formats.columns import ColumnSpec, Problem, Row
from kelma.formats.decoding import detect_encoding, iter_numbered_lines, open_text
from kelma.formats.delimited import read_delimited_rows
from kelma.formats.json_rows import JSON_START, read_json_rows
from kelma.formats.limits import MAX_ROW_LENGTH
from kelma.formats.whatsapp import is_whatsapp_chat, read_whatsapp_rows
from kelma.formats.xml_rows import read_xml_rows

T = TypeVar("T")

HEAD_LENGTH = 2**16
JSONL_SUFFIXES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab")
READ_ERRORS = (KelmaError, UnicodeError, *CORRUPTION_ERRORS)


def read_members(file: InputFile, read_member: Callable[[InputFile], Iterator[T | Problem]]) -> Iterator[T | Problem]:
    """Yield the results of `read_member` for each file unpacked from `file`.

    A read error becomes a problem, and ends only the member that raised it.
    """
    try:
        for member in unpack_file(file):
            try:
                for item in read_member(member):
                    yield replace(item, file=member.name) if isinstance(item, Problem) else item
            except READ_ERRORS as error:
                yield Problem(None, _format_read_error(error), member.name)
    except READ_ERRORS as error:
        yield Problem(None, _format_read_error(error), file.name)


def _format_read_error(error: Exception) -> str:
    """Return the user-facing message for the read `error`."""
    if isinstance(error, KelmaError):
        return str(error)
    reason = str(getattr(error, "strerror", None) or error)
    return Message("The file is corrupt or truncated, or can't be opened: {reason}.", reason=reason)


def read_rows(
    file: InputFile,
    columns: ColumnSpec,
    encoding: str | None = None,
    report_ambiguous_quotes: Callable[[str], object] = lambda location: None,
) -> Iterator[Row | Problem]:
    """Return the rows of one unpacked `file`, whose main column `columns` identifies.

    `encoding` is detected if it is None. `report_ambiguous_quotes` is as for `read_delimited_rows`.
    """
    rows = _read_detected_format(file, columns, encoding, report_ambiguous_quotes)
    return (replace(row, is_private=True) if isinstance(row, Row) else row for row in rows) if file.is_private else rows


def _read_detected_format(
    file: InputFile, columns: ColumnSpec, encoding: str | None, report_ambiguous_quotes: Callable[[str], object]
) -> Iterator[Row | Problem]:
    signature = file.read_head(5)
    if signature in (b"PAR1\x15", b"PAR1\x00"):
        from kelma.formats.parquet import read_parquet_rows  # pyarrow is slow to import

        yield from read_parquet_rows(file, columns)
        return
    if signature.startswith(b"PK\x03\x04"):
        from kelma.formats.workbooks import read_workbook_rows  # openpyxl is slow to import

        yield from read_workbook_rows(file, columns)
        return
    text_encoding = encoding or detect_encoding(file)
    with open_text(file, text_encoding) as text:
        head = text.read(HEAD_LENGTH)
        # only a whole line distinguishes JSON Lines from a document
        if head.startswith("{") and "\n" not in head:
            head += text.readline(MAX_ROW_LENGTH)
    if len(head) < HEAD_LENGTH and not head.strip():
        raise KelmaError(Message("It is empty."))
    if re.match(r"\s*<(!doctype html|html)", head, re.I):
        raise KelmaError(Message("It is a web page. Export the posts as JSON or CSV."))
    if file.suffix == ".xml" or re.match(r"\s*<(\?xml|\w[^<>]*+>\s*<\w)", head):
        yield from read_xml_rows(file, columns, encoding)
        return
    with open_text(file, text_encoding) as text:
        if file.suffix in (".json", ".js", *JSONL_SUFFIXES) or JSON_START.match(head):
            yield from read_json_rows(text, head, columns, file.suffix in JSONL_SUFFIXES)
        elif columns.main_role == "text" and is_whatsapp_chat(head[:HEAD_LENGTH]):
            yield from read_whatsapp_rows(iter_numbered_lines(text))
        else:
            is_table = file.suffix in TABLE_SUFFIXES
            yield from read_delimited_rows(text, head[:HEAD_LENGTH], columns, is_table, report_ambiguous_quotes)
