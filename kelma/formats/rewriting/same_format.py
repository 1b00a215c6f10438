"""Copy a file in its own format, with its texts corrected."""

import codecs
import contextlib
import io
from collections.abc import Iterable, Iterator
from typing import IO, Literal

from kelma.formats.archives import InputFile
from kelma.formats.columns import ColumnSpec, Row
from kelma.formats.decoding import detect_encoding, open_text
from kelma.formats.rewriting.changes import TextRow
from kelma.formats.rewriting.json_strings import rewrite_json
from kelma.formats.rewriting.lines import rewrite_lines
from kelma.formats.rows import HEAD_LENGTH, read_rows

FileFormat = Literal["lines", "json", "xlsx", "parquet", "xml"]

BYTE_ORDER_CODECS = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}


def detect_format(file: InputFile, columns: ColumnSpec, encoding: str | None) -> FileFormat:
    """Return the format that `read_rows` reads the unpacked `file` in. Raises KelmaError if it is unreadable."""
    first_row = next((row for row in read_rows(file, columns, encoding) if isinstance(row, Row)), None)
    if (signature := file.read_head(4)) in (b"PAR1", b"PK\x03\x04"):
        return "parquet" if signature == b"PAR1" else "xlsx"
    if not first_row or first_row.kind != "record":
        return "lines"
    with open_text(file, encoding or detect_encoding(file)) as text:
        return "xml" if text.read(HEAD_LENGTH).lstrip("\ufeff \t\n").startswith("<") else "json"


def rewrite_file(
    file: InputFile, file_format: FileFormat, encoding: str | None, rows: Iterable[TextRow], output: IO[bytes]
) -> None:
    """Copy the unpacked `file` to `output` with the changes of `rows`. `file_format` is any but xml."""
    if file_format == "parquet":
        from kelma.formats.rewriting.parquet import rewrite_parquet  # pyarrow is slow to import

        rewrite_parquet(file, rows, output)
    elif file_format == "xlsx":
        from kelma.formats.rewriting.workbooks import rewrite_workbook  # openpyxl is slow to import

        rewrite_workbook(file, rows, output)
    else:
        codec = _choose_codec(file, encoding or detect_encoding(file))
        with (
            io.TextIOWrapper(file.open(), codec, "surrogateescape", newline="") as source,
            wrap_as_text(output, codec, "surrogateescape") as text_output,
        ):
            (rewrite_json if file_format == "json" else rewrite_lines)(source, rows, text_output)


def _choose_codec(file: InputFile, encoding: str) -> str:
    """Return the variant of `encoding` that copies the byte order mark of `file` like any other character."""
    name, head = codecs.lookup(encoding).name.removesuffix("-sig"), file.read_head(4)
    matches = (codec for mark, codec in BYTE_ORDER_CODECS.items() if head.startswith(mark) and codec.startswith(name))
    return next(matches, name)


@contextlib.contextmanager
def wrap_as_text(stream: IO[bytes], encoding: str, errors: str) -> Iterator[IO[str]]:
    """Yield a text stream that writes to `stream` without translating newlines, and leaves it open."""
    wrapper = io.TextIOWrapper(stream, encoding, errors, newline="")
    try:
        yield wrapper
    finally:
        wrapper.detach()
