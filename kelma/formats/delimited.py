"""Read CSV, TSV and plain text."""

import collections
import csv
import io
import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO

from kelma.errors import Message
from kelma.formats.columns import ColumnSpec, Problem, Row
from kelma.formats.decoding import (
    DECODING_ERROR,
    format_line_location,
    has_undecodable_byte,
    iter_numbered_lines,
)
from kelma.formats.limits import HEADER_SEARCH_ROWS, MAX_COLUMNS, MAX_ROW_VALUES
from kelma.formats.quoting import split_loosely
from kelma.formats.stray_quotes import StrayQuoteDetector
from kelma.formats.tables import LocatedCells, compute_header_score, read_table_rows

DELIMITERS = "\t,;|؛"
NO_DELIMITER = "\x1f"  # for one column: a comma is part of the text, and quoted cells may still span lines
MIN_TABLE_ROW_FRACTION = 0.6
MAX_LABEL_WORDS = 2
FASTTEXT_LABELS = re.compile(r"\A(?:__label__\S++\s++)++")
# Excel's `sep=` declaration, and a Markdown code fence in text that was copied from a chat.
IGNORED_LINE = re.compile(r"(sep=.|```\w*)\s*", re.I)


def read_delimited_rows(
    text: IO[str], head: str, columns: ColumnSpec, is_table: bool, report_ambiguous_quotes: Callable[[str], object]
) -> Iterator[Row | Problem]:
    """Return the rows of `text`, whose delimiter is detected from its `head`.

    `is_table` means that the file extension is a table's. Any other file is a table only if it starts with a header or
    its lines have the same columns, and otherwise has one row per line. `report_ambiguous_quotes` is called with
    the location of each record that may be several rows.
    """
    delimiter = _detect_delimiter(head, columns, is_table)
    lines = iter_numbered_lines(text)
    if not delimiter:
        return _read_plain_text_rows(lines, columns)
    return read_table_rows(_split_records(lines, head, delimiter, report_ambiguous_quotes), columns)


def _detect_delimiter(head: str, columns: ColumnSpec, is_table: bool) -> str | None:
    """Return the delimiter that gives `head` the best header score, or else the most rows of equal width.

    Returns None if the text is not a table.
    """
    is_table = is_table or bool(columns.overrides)

    def score_delimiter(delimiter: str) -> tuple[int, int, int]:
        """Return the best header score, that header's width, and the largest number of rows of equal width."""
        first_rows = _split_first_rows(head, delimiter)
        score, width = max(((compute_header_score(cells, columns), len(cells)) for cells in first_rows), default=(0, 0))
        if not is_table and not (
            first_rows and compute_header_score(first_rows[0], columns) + (delimiter == "\t" and width > 1) > 1
        ):
            return 0, 0, 0
        widths = collections.Counter(len(cells) for cells in first_rows if len(cells) > 1)
        return score, width * bool(score), max(widths.values(), default=0)

    best_delimiter = max(DELIMITERS, key=score_delimiter)
    score, width, _ = score_delimiter(best_delimiter)
    if not score and columns.infers_main_column and columns.main_role not in columns.overrides:
        return _infer_delimiter(head, is_table)
    if is_table and (width == 1 or score_delimiter(best_delimiter) == (0, 0, 0)):
        return NO_DELIMITER
    return best_delimiter if is_table or score else None


def _split_first_rows(head: str, delimiter: str) -> list[Sequence[str]]:
    records = _split_records(enumerate(io.StringIO(head)), head, delimiter)
    rows = (record[1] for record in records if not isinstance(record, Problem) and record[1])
    return list(itertools.islice(rows, HEADER_SEARCH_ROWS))


def _infer_delimiter(head: str, is_table: bool) -> str | None:
    """Return the delimiter of `head`, which has no known header, or None if it is plain text.

    Prose has commas too, so one of the columns must be of labels, ids or other values that are not prose.
    """

    def score_delimiter(delimiter: str) -> tuple[int, int]:
        """Return the number of rows of the usual width and that width, or zeros if they are not a table."""
        rows = [cells for cells in _split_first_rows(head, delimiter) if "".join(cells).strip()]
        split_rows = [cells for cells in rows if sum(bool(cell.strip()) for cell in cells) > 1]
        if not split_rows:
            return 0, 0
        width, row_count = collections.Counter(map(len, split_rows)).most_common(1)[0]
        table_columns = list(zip(*(cells for cells in split_rows if len(cells) == width), strict=True))
        has_values = any(_is_value_column(cells) for cells in table_columns)
        if is_table:
            is_split = len(split_rows) >= MIN_TABLE_ROW_FRACTION * (len(rows) - 1) and (
                has_values or delimiter == "\t" or row_count >= max(len(rows) - 1, 2)
            )
        else:
            is_split = row_count >= max(MIN_TABLE_ROW_FRACTION * len(rows), 2 - (delimiter == "\t")) and (
                has_values or (delimiter == "\t" and row_count >= len(rows) - 1)
            )
        return (row_count, width) if is_split else (0, 0)

    scores = {delimiter: score_delimiter(delimiter) for delimiter in DELIMITERS}
    best_delimiter = max(DELIMITERS, key=scores.__getitem__)
    return best_delimiter if any(scores[best_delimiter]) else NO_DELIMITER if is_table else None


def _is_value_column(cells: Sequence[str]) -> bool:
    """Return whether `cells`, of which the first may be a header, are single ASCII words or labels that repeat."""
    values = cells[1:] or cells
    if all(value.isascii() and len(value.split()) == 1 for value in values):
        return True
    return len(set(cells)) < len(cells) and all(
        1 <= len(value.split()) <= (MAX_LABEL_WORDS if value.isascii() else 1) for value in values
    )


def _split_records(
    lines: Iterable[tuple[int, str]],
    head: str,
    delimiter: str,
    report_ambiguous_quotes: Callable[[str], object] = lambda location: None,
) -> Iterator[LocatedCells | Problem]:
    """Yield the location and cells of each record in `lines`, which start with `head`, split at `delimiter`.

    An unclosed or stray quote is treated as literal text, so that it does not consume the following rows.
    """
    replayed_lines: collections.deque[tuple[int, str]] = collections.deque()
    record_lines: list[tuple[int, str]] = []
    line_iterator, delimiter_count = iter(lines), 0

    def read_line() -> str | None:
        """Return the next line of the current record, or None to end the input of the CSV reader."""
        nonlocal delimiter_count
        if record_lines and replayed_lines:
            return None  # an open quote has already failed on these lines, and would fail again
        line = replayed_lines.popleft() if replayed_lines else next(line_iterator, None)
        if line is None:
            return None
        record_lines.append(line)
        delimiter_count += line[1].count(delimiter)
        if delimiter_count > MAX_ROW_VALUES:
            raise csv.Error
        return line[1]

    reader, detector = None, StrayQuoteDetector(head, delimiter)
    while True:
        record_lines.clear()
        delimiter_count = 0
        reader = reader or csv.reader(iter(read_line, None), delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
            if len(record_lines) > 1 and (kind := detector.classify_record(cells)) != "record":
                if kind == "joined_rows":
                    raise csv.Error
                report_ambiguous_quotes(format_line_location(record_lines[0][0]))
        except StopIteration:
            return
        except csv.Error:
            replayed_lines.extendleft(reversed(record_lines[1:]))
            cells, reader = split_loosely(record_lines[0][1], delimiter), None
        number, line = record_lines[0]
        if len(cells) > MAX_COLUMNS:
            yield Problem(format_line_location(number), Message("It has over {limit:,} cells.", limit=MAX_COLUMNS))
        elif has_undecodable_byte("".join(cells)):
            yield Problem(format_line_location(number), DECODING_ERROR)
        elif len(cells) > 2 or not IGNORED_LINE.fullmatch(line):
            yield format_line_location(number), cells


def _read_plain_text_rows(lines: Iterable[tuple[int, str]], columns: ColumnSpec) -> Iterator[Row | Problem]:
    """Yield each non-blank line of `lines` as a row whose only column is the main role of `columns`."""
    for number, line in lines:
        if has_undecodable_byte(line):
            yield Problem(format_line_location(number), DECODING_ERROR)
        elif line.strip() and not IGNORED_LINE.fullmatch(line):
            yield Row(format_line_location(number), {columns.main_role: FASTTEXT_LABELS.sub("", line)}, "line")
