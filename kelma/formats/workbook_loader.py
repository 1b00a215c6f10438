"""Open a workbook's worksheets, and refuse any part that would take openpyxl too much memory."""

import io
import zipfile
from typing import IO, Any
from xml.parsers import expat

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.stylesheet import apply_stylesheet
from openpyxl.worksheet._read_only import ReadOnlyWorksheet
from openpyxl.xml.constants import SHEET_MAIN_NS

from kelma.errors import KelmaError, Message
from kelma.formats.archives import EXPANSION_TOO_LARGE
from kelma.formats.limits import MAX_ROW_LENGTH, MAX_XML_NODES

MAX_TOKEN_BYTES = 2**20  # in one tag or comment, which expat scans again for each chunk. A cell holds 32,767 characters
RECORD_COUNT_ALLOWANCE = 100_000  # beyond these, a real row or distinct string takes over half a compressed byte
MAX_PASSES = 4  # over a sheet: for its dimensions, its header and its rows, plus one extra
PART_TOO_LARGE = Message("The workbook has a cell, a row or a part that is too large to read. Save it as CSV.")


def load_worksheets(stream: IO[bytes], max_unpacked_bytes: int) -> list[Any]:
    """Return the read-only worksheets in `stream`. Charts, links, themes and properties are never loaded."""
    reader = ExcelReader(stream, read_only=True, data_only=True, keep_links=False)
    archive = reader.archive = BoundedArchive(stream, MAX_PASSES * max_unpacked_bytes)
    reader.read_manifest()
    archive.record_tag = f"{SHEET_MAIN_NS} si"
    reader.read_strings()
    reader.read_workbook()
    apply_stylesheet(archive, reader.wb)
    archive.record_tag = f"{SHEET_MAIN_NS} row"
    part_names = set(archive.namelist())
    return [
        ReadOnlyWorksheet(reader.wb, sheet.name, relation.target, reader.shared_strings)
        for sheet, relation in reader.parser.find_sheets()
        if relation.target in part_names and "chartsheet" not in relation.Type
    ]


class BoundedArchive:
    """The methods of ZipFile that openpyxl calls. It streams what it opens, and builds a tree of what it reads."""

    def __init__(self, stream: IO[bytes], byte_budget: int) -> None:
        self.zip_file, self.byte_budget = zipfile.ZipFile(stream), byte_budget
        self.record_tag: str | None = None  # the element that openpyxl discards once it has read it
        self.namelist = self.zip_file.namelist

    def open(self, name: str) -> "BoundedPart":
        return BoundedPart(self, name, self.record_tag)

    def read(self, name: str) -> bytes:
        with BoundedPart(self, name, None) as part:
            return part.readall()


class BoundedPart(io.RawIOBase):
    """Passes XML through, counting the bytes and elements that are outside its finished records."""

    def __init__(self, archive: BoundedArchive, name: str, record_tag: str | None) -> None:
        self.archive, self.record_tag = archive, record_tag
        self.stream = archive.zip_file.open(name)
        self.record_budget = RECORD_COUNT_ALLOWANCE + 2 * archive.zip_file.getinfo(name).compress_size
        self.byte_count = self.discarded_bytes = self.element_count = 0
        self.open_records: list[tuple[int, int]] = []  # the bytes and elements that were retained when each began
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.StartElementHandler, self.parser.EndElementHandler = self.start_element, self.end_element
        self.parser.StartDoctypeDeclHandler = self.reject_doctype

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self.stream.read(len(buffer))
        self.byte_count += len(data)
        self.archive.byte_budget -= len(data)
        if self.archive.byte_budget < 0:
            raise KelmaError(EXPANSION_TOO_LARGE)
        self.parser.Parse(data)
        if (
            self.byte_count - self.discarded_bytes > MAX_ROW_LENGTH
            or self.byte_count - self.parser.CurrentByteIndex > MAX_TOKEN_BYTES
            or self.element_count > MAX_XML_NODES
            or self.record_budget < 0
        ):
            raise KelmaError(PART_TOO_LARGE)
        buffer[: len(data)] = data
        return len(data)

    def start_element(self, tag: str, attributes: object) -> None:
        """Count the element `tag`, and save the counters if it starts a record."""
        if tag == self.record_tag:
            self.open_records.append((self.parser.CurrentByteIndex - self.discarded_bytes, self.element_count))
        self.element_count += 1

    def end_element(self, tag: str) -> None:
        """Restore the counters if `tag` ends a record, which openpyxl then discards."""
        if tag == self.record_tag:
            retained_bytes, self.element_count = self.open_records.pop()
            self.discarded_bytes = self.parser.CurrentByteIndex + len("</row>") - retained_bytes
            self.record_budget -= 1

    def reject_doctype(self, *declaration: object) -> None:
        """Raise ValueError for any DOCTYPE `declaration`, since a DTD can define entities."""
        raise ValueError("A part of a workbook has a DTD.")
