"""Distinguish a quoted cell that has line breaks from rows that two stray quotes have joined. Both are valid CSV."""

import collections
import contextlib
import csv
import functools
import io
import itertools
import re
from collections.abc import Sequence
from typing import Literal

RecordKind = Literal["record", "joined_rows", "ambiguous"]

CELL_TYPE = re.compile(
    r"(?P<blank>)|(?P<id>\d{10,})|(?P<number>[-+]?\d[\d.]*)|(?P<date>(?=.*\d[-/:]\d\d?\D).{5,40})|(?P<link>https?:\S+)"
    r"|(?P<token>@?[A-Za-z0-9][!-~]*)|(?P<latin_name>[A-Za-z]\S*(?: \S+){1,2})|(?P<name>\w\S*(?: \S+){0,2})"
)
# The evidence that a line break is between two rows. A comma in prose is often beside a cell of a weak type.
WEAK_CELL_TYPES = ("name", "latin_name", "prose")
WEAK_SCORE = 1
DISTINCTIVE_SCORE = 2  # of a known value, a tab, or a type such as a date or a handle
# The score that splits a record, by whether the file's other quotes are escaped. None: that is unknown.
MIN_SCORE_BY_ESCAPING = {True: 4, None: 2, False: 0}
MIN_ROWS_PER_LABEL = 5
MAX_SAMPLED_CELLS = 100


class ColumnProfile:
    """The values and cell types in a sample of one column."""

    def __init__(self, cells: Sequence[str] = ()) -> None:
        self.values = {cell.strip() for cell in cells}
        self.types = set(map(_get_cell_type, self.values))
        self.is_padded = any(cell != cell.strip() for cell in cells)
        self.has_repeats = len(self.values) < len(cells)
        self.is_categorical = 0 < MIN_ROWS_PER_LABEL * len(self.values) <= len(cells)

    def score_cell(self, cell: str, record_cell: str | None) -> int | None:
        """Return the evidence that `cell` is in this column, which also has `record_cell`, or None if it is not."""
        value = cell.strip()
        if value != cell and not self.is_padded:
            return None
        cell_type = _get_cell_type(value)
        if value and (value in self.values or value == record_cell):
            return DISTINCTIVE_SCORE if self.has_repeats or cell_type != "number" else WEAK_SCORE
        if cell_type not in self.types and (record_cell is None or cell_type != _get_cell_type(record_cell.strip())):
            return None
        if cell_type in WEAK_CELL_TYPES:
            return None if self.is_categorical else WEAK_SCORE
        if cell_type == "number":  # A text may have a numbered list, but it fills no gap in the row numbers.
            is_gap = value.isdecimal() and {str(int(value) + step) for step in (-1, 1)} <= self.values
            return DISTINCTIVE_SCORE if is_gap else WEAK_SCORE
        return 0 if not value else WEAK_SCORE if self.is_categorical else DISTINCTIVE_SCORE


class StrayQuoteDetector:
    """Classifies the multi-line records of one table, by the records in its `head`, which it parses on demand."""

    def __init__(self, head: str, delimiter: str) -> None:
        self.head, self.delimiter = head, delimiter

    def classify_record(self, cells: Sequence[str]) -> RecordKind:
        """Return whether `cells`, of which one has line breaks, are one record or several rows.

        They are rows if most line breaks have the table's last columns before them, and its first columns after them.
        """
        text_index = next((index for index, cell in enumerate(cells) if "\n" in cell), 0)
        if len(cells) > 1 and self.delimiter not in cells[text_index]:
            return "record"
        lines = [line for line in cells[text_index].split("\n") if line.strip()]
        scores = [self._score_line_break(*pair, cells, text_index) for pair in itertools.pairwise(lines)]
        matching_scores = [score for score in scores if score is not None]
        if 2 * len(matching_scores) <= len(scores):
            return "record"
        if sum(matching_scores) >= MIN_SCORE_BY_ESCAPING[self._is_escaped]:
            return "joined_rows"
        return "record" if self._is_escaped and sum(matching_scores) < DISTINCTIVE_SCORE else "ambiguous"

    def _score_line_break(self, before: str, after: str, cells: Sequence[str], text_index: int) -> int | None:
        """Return the evidence that the line `before` ends a row and `after` starts one, or None if they cannot."""
        width = max(len(self._columns) or len(cells), text_index + 1)
        *first_cells, next_text = after.split(self.delimiter, text_index)
        text, *last_cells = before.rsplit(self.delimiter, width - text_index - 1)
        if len(first_cells) + len(last_cells) < width - 1:
            return None
        if width == 1:
            return 0
        record_cells = cells if len(cells) == width else [None] * width
        scores = [
            (self._columns[index] if index < len(self._columns) else ColumnProfile()).score_cell(
                cell, record_cells[index]
            )
            for index, cell in (*enumerate(first_cells), *enumerate(last_cells, text_index + 1))
        ]
        matching_scores = [score for score in scores if score is not None]
        if self.delimiter == "\t":  # A text seldom has one.
            return DISTINCTIVE_SCORE if matching_scores else WEAK_SCORE
        if 3 * len(matching_scores) < 2 * len(scores) or not (text and next_text and any(matching_scores)):
            return None
        characters = first_cells[-1][-1:] + next_text[0] if first_cells else text[-1] + last_cells[0][:1]
        is_in_number = width == 2 and characters.isdecimal()  # as in 1,500
        return WEAK_SCORE if is_in_number else sum(matching_scores)

    @functools.cached_property
    def _head_records(self) -> list[list[str]]:
        records: list[list[str]] = []
        with contextlib.suppress(csv.Error):
            records.extend(filter(any, csv.reader(io.StringIO(self.head), delimiter=self.delimiter)))
        return records

    @functools.cached_property
    def _columns(self) -> list[ColumnProfile]:
        """The profile of each column in the records of the usual width, without the first, which may be a header."""
        widths = collections.Counter(map(len, reversed(self._head_records))).most_common(1)
        rows = [cells for cells in self._head_records if len(cells) == widths[0][0]]
        return [ColumnProfile(column[1:]) for column in zip(*rows, strict=True)]

    @functools.cached_property
    def _is_escaped(self) -> bool | None:
        """Whether most of the one-line cells that need quotes have them, or None if there is no majority."""
        cells = (
            cell
            for cell in itertools.chain.from_iterable(self._head_records)
            if "\n" not in cell and ('"' in cell or "," in cell or self.delimiter in cell)
        )
        balance = 0
        for cell in itertools.islice(cells, MAX_SAMPLED_CELLS):
            if '"' + cell.replace('"', '""') + '"' in self.head:
                balance += 1
            elif '"' in cell and cell in self.head:
                balance -= 1
        return balance > 0 if balance else None


def _get_cell_type(cell: str) -> str:
    match = CELL_TYPE.fullmatch(cell)
    return str(match.lastgroup) if match else "prose"
