"""Copy an XLSX workbook, replacing the corrected cells. Styles, formulas, charts and other sheets are kept."""

import itertools
import re
import shutil
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO
from xml.sax.saxutils import escape

from openpyxl.utils import column_index_from_string

from kelma.formats.archives import InputFile, open_seekable
from kelma.formats.rewriting.changes import TextRow
from kelma.formats.workbook_loader import load_worksheets

CHUNK_BYTES = 2**16
ROW_START = re.compile(rb"<(?:\w+:)?row(?=[\s/>])")
ROW_NUMBER = re.compile(rb"[^>]*?\sr=[\"'](\d+)")
CELL = re.compile(rb"<(?P<prefix>\w+:|)c(?P<attributes>\s[^>]*?|)(?:/>|>(?P<content>.*?)</(?P=prefix)c>)", re.S)
COLUMN_LETTERS = re.compile(rb"\sr=[\"']([A-Z]+)")
TYPE_ATTRIBUTE = re.compile(rb"\st=[\"']\w*[\"']")
FORMULA = re.compile(rb"<(?:\w+:)?f[\s/>]")
# XML cannot hold these characters, so Excel writes them as _xHHHH_. It does the same to text of that form.
ESCAPED_CHARACTER = re.compile("[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


def rewrite_workbook(file: InputFile, rows: Iterable[TextRow], output: IO[bytes]) -> None:
    """Copy `file` to `output` with the changes of `rows`."""
    with (
        open_seekable(file) as stream,
        zipfile.ZipFile(stream) as source,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as target,
    ):
        sheet_paths = {sheet.title: sheet._worksheet_path for sheet in load_worksheets(stream, file.max_unpacked_bytes)}

        def open_target(path: str) -> IO[bytes]:
            return target.open(path, "w", force_zip64=source.getinfo(path).file_size > zipfile.ZIP64_LIMIT // 4)

        changed_rows = (row for row in rows if row.changes)
        for title, sheet_rows in itertools.groupby(changed_rows, lambda row: row.row.location.values["title"]):  # type: ignore[attr-defined]
            with source.open(sheet_paths[title]) as part, open_target(sheet_paths[title]) as copy:
                copy.writelines(_rewrite_sheet(part, sheet_rows))
        rewritten_paths = set(target.namelist())
        for path in source.namelist():
            if path not in rewritten_paths:
                with source.open(path) as part, open_target(path) as copy:
                    shutil.copyfileobj(part, copy)


def _rewrite_sheet(part: IO[bytes], rows: Iterator[TextRow]) -> Iterator[bytes]:
    """Yield the XML of the sheet `part` with the changes of `rows`."""
    row, number = next(rows, None), 0
    for xml in _split_before_rows(part):
        if ROW_START.match(xml):
            number = int(match[1]) if (match := ROW_NUMBER.match(xml)) else number + 1
            if row and row.number == number:
                xml, row = _rewrite_row(xml, row), next(rows, None)
        yield xml


def _split_before_rows(part: IO[bytes]) -> Iterator[bytes]:
    remainder = b""
    while chunk := part.read(max(CHUNK_BYTES, len(remainder))):
        xml = remainder + chunk
        offsets = [0, *(match.start() for match in ROW_START.finditer(xml))]
        yield from (xml[start:end] for start, end in itertools.pairwise(offsets))
        remainder = xml[offsets[-1] :]
    yield remainder


def _rewrite_row(xml: bytes, row: TextRow) -> bytes:
    """Return `xml` with an inline string in each changed cell of `row`, since other cells may use a shared string."""
    texts = {number: row.changes.get((name,)) for number, name in enumerate(row.row.fields, 1)}
    column_number = 0

    def replace_cell(cell: re.Match[bytes]) -> bytes:
        nonlocal column_number
        letters = COLUMN_LETTERS.search(cell["attributes"])
        column_number = column_index_from_string(letters[1].decode()) if letters else column_number + 1
        if not (text := texts.get(column_number)) or FORMULA.search(cell["content"] or b""):
            return cell[0]
        content = escape(ESCAPED_CHARACTER.sub(lambda match: f"_x{ord(match[0]):04X}_", text))
        prefix, attributes = cell["prefix"].decode(), TYPE_ATTRIBUTE.sub(b"", cell["attributes"]).decode()
        string = f'<{prefix}is><{prefix}t xml:space="preserve">{content}</{prefix}t></{prefix}is>'
        return f'<{prefix}c{attributes} t="inlineStr">{string}</{prefix}c>'.encode()

    return CELL.sub(replace_cell, xml)
