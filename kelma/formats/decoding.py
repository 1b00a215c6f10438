"""Decode bytes into lines of text."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

import chardet

from kelma.errors import KelmaError, Message
from kelma.formats.archives import UNSUPPORTED_FORMAT, InputFile
from kelma.formats.empty_cell_limits import BlankBudget
from kelma.formats.limits import MAX_ROW_LENGTH

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1256"]
# One damaged byte makes a UTF-8 file "valid" Windows-1256, with a confidence near zero.
MIN_CONFIDENCE = 0.002
UNDECODABLE_BYTE = re.compile("[\udc80-\udcff]")
DECODING_ERROR = Message(
    "It has bytes that are not text in the file's encoding. Name the encoding with {option}.", option="--encoding"
)
# The names in the "Save as" dialogs of Arabic Windows.
ENCODING_ALIASES = {"ansi": "cp1256", "unicode": "utf-16"}


def resolve_encoding(name: str) -> str:
    """Return Python's name for the text encoding `name`. Raises KelmaError if there is none."""
    try:
        encoding = codecs.lookup(ENCODING_ALIASES.get(name.strip().lower(), name)).name
        io.TextIOWrapper(io.BytesIO(), encoding, "surrogateescape").read()  # refuses codecs such as hex and idna
    except (LookupError, ValueError):
        raise KelmaError(
            Message("{name!r} is not an encoding. Try utf-8, utf-16 or windows-1256.", name=name[:40])
        ) from None
    return encoding


def detect_encoding(file: InputFile) -> str:
    """Return the detected encoding of `file`, or UTF-8 if confidence is low. Raises KelmaError for binary data."""
    head = file.read_head(chardet.DEFAULT_MAX_BYTES + 1)
    result = chardet.detect(head, include_encodings=ENCODINGS, no_match_encoding=None)
    if (result["encoding"] or "").lower() in ("cp1256", "windows-1256") and _is_iso_arabic(head):
        return "iso8859-6"
    if result["encoding"] is None and result["confidence"]:
        raise KelmaError(UNSUPPORTED_FORMAT)
    return result["encoding"] if result["encoding"] and result["confidence"] > MIN_CONFIDENCE else "utf-8"


def _is_iso_arabic(head: bytes) -> bool:
    """Return whether `head` is ISO 8859-6, whose و and ي are è and ê in Windows-1256, where ي is 0xED."""
    is_valid = "\ufffd" not in head.decode("iso8859-6", "replace")
    return is_valid and len(re.findall(rb"[\xc1-\xe6][\xe8\xea]", head)) > head.count(b"\xed")


def open_text(file: InputFile, encoding: str) -> IO[str]:
    """Open `file` as text in `encoding`, with universal newlines.

    An invalid byte becomes a surrogate that `UNDECODABLE_BYTE` matches, so only its row is rejected.
    """
    return io.TextIOWrapper(file.open(), "utf-8-sig" if encoding == "utf-8" else encoding, "surrogateescape")


def has_undecodable_byte(text: str) -> bool:
    """Return whether `text` from `open_text` has an invalid byte. Encoding it is faster than a search."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


def format_line_location(number: int) -> Message:
    """Return the translatable location of line `number`."""
    return Message("line {number}", number=number)


def iter_numbered_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    """Yield each line of `text` with its 1-based number. Raises KelmaError for a line over MAX_ROW_LENGTH."""
    blank_budget = BlankBudget()
    for number, line in enumerate(iter(lambda: text.readline(MAX_ROW_LENGTH + 1), ""), 1):
        if len(line) > MAX_ROW_LENGTH:
            raise KelmaError(
                Message("Line {number} is over {limit:,} characters long.", number=number, limit=MAX_ROW_LENGTH)
            )
        blank_budget.record_line(line)
        yield number, line
