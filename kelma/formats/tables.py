"""Convert cells to rows: find a table's header, and key each cell by its column name."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from kelma.errors import KelmaError, Message
from kelma.formats.columns import ColumnSpec, Problem, Row, format_cell, is_blank
from kelma.formats.empty_cell_limits import BlankBudget
from kelma.formats.headers import infer_table_start, is_data_row
from kelma.formats.limits import HEADER_SEARCH_ROWS

LocatedCells = tuple[str, Sequence[Any]]  # a row's location and its cells
MAX_LIST_TITLE_ROWS = 3


def _parse_header(cells: Sequence[Any]) -> list[str]:
    """Return the column names in the header `cells`. A blank or duplicate name is replaced by its column number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        names[f"#{number}" if is_blank(cell) or format_cell(cell) in names else format_cell(cell)] = None
    return list(names)


def compute_header_score(cells: Sequence[Any], columns: ColumnSpec) -> int:
    """Return the number of roles of `columns` that `cells` name, or 0 if they do not name the main role."""
    names_by_role = columns.match_names(_parse_header(cells))
    named_roles = [role for role in names_by_role if not columns.overrides.get(role, "").isdecimal()]
    return len(named_roles) if columns.main_role in names_by_role else 0


def read_table_rows(
    table: Iterable[LocatedCells | Problem], columns: ColumnSpec, is_sheet: bool = False
) -> Iterator[Row | Problem]:
    """Yield the data rows of `table`, skipping titles above the header, blank rows and repeated headers.

    A cell beyond the last column is ignored if `is_sheet` is set. In a text file it is the rest of a split cell.
    """
    non_blank_rows = (row for row in table if isinstance(row, Problem) or not _is_blank_row(row[1]))
    first_rows = list(itertools.islice(non_blank_rows, HEADER_SEARCH_ROWS))
    if not first_rows:
        return
    start, names = find_header([() if isinstance(row, Problem) else row[1] for row in first_rows], columns)
    header = first_rows[start - 1] if start else None
    header_cells = header[1] if isinstance(header, tuple) else None
    blank_budget, width = BlankBudget(), len(names)
    for row in itertools.chain(first_rows[start:], non_blank_rows):
        if isinstance(row, Problem):
            yield row
        elif len(row[1]) == width:
            if row[1] != header_cells:
                yield Row(row[0], dict(zip(names, row[1], strict=False)), "cells", names)
        elif not is_sheet and not all(map(is_blank, row[1][width:])):
            yield Problem(
                row[0],
                Message(
                    "It has more cells than the table's {count} columns. Put its text in quotes.", count=len(names)
                ),
            )
        elif row[1] != header_cells and not all(map(is_blank, row[1][:width])):
            blank_budget.record_missing_cells(width - len(row[1]))
            yield Row(row[0], dict(itertools.zip_longest(names, row[1][:width])), "cells", names)


def _is_blank_row(cells: Sequence[Any]) -> bool:
    # Most rows start with a string that is not blank, which is quick to test.
    return not (cells and type(cells[0]) is str and cells[0].strip()) and all(map(is_blank, cells))


def _is_post(rows: Sequence[Sequence[Any]], index: int, columns: ColumnSpec) -> bool:
    """Return whether the row at `index` is a post, although one of its cells names the main role of `columns`."""
    names = _parse_header(rows[index])
    return is_data_row(rows[index], names.index(columns.match_names(names)[columns.main_role][0]), rows[index + 1 :])


def find_header(first_rows: Sequence[Sequence[Any]], columns: ColumnSpec) -> tuple[int, list[str]]:
    """Return the index of the first data row in `first_rows`, and the column names.

    Raises KelmaError if a required role of `columns` has no column.
    """
    width = max(map(len, first_rows))
    used_columns = {index for cells in first_rows for index, cell in enumerate(cells) if not is_blank(cell)}
    # In a single-column list, a word such as كلمة or رسالة after the first few rows is data, not a header.
    scores = [
        compute_header_score(cells, columns)
        for cells in (first_rows if len(used_columns) > 1 else first_rows[: MAX_LIST_TITLE_ROWS + 1])
    ]
    is_inferred = columns.infers_main_column and columns.main_role not in columns.overrides
    if is_inferred:
        scores = [
            0 if score == 1 and _is_post(first_rows, index, columns) else score for index, score in enumerate(scores)
        ]
    if max(scores):
        # A title of one cell, such as "Tweets", may score as high as the header under it.
        ranks = [
            (score, is_inferred and sum(not is_blank(cell) for cell in cells) > 1)
            for score, cells in zip(scores, first_rows, strict=False)
        ]
        start = ranks.index(max(ranks)) + 1
        names = _parse_header(first_rows[start - 1])
    elif is_inferred and len(used_columns) > 1:
        start, has_header = infer_table_start(first_rows)
        # The widest rows of a table without a header may have a delimiter in their text.
        usual_width = collections.Counter(map(len, first_rows[start:])).most_common(1)
        names = _parse_header(first_rows[start - 1] if has_header else [None] * max(usual_width[0][0], 2))
    else:
        start, names = 0, _parse_header([None] * width)
        if len(used_columns) == 1 and not columns.overrides:  # a single column needs no header
            names[used_columns.pop()] = columns.main_role
    for role in [*([] if is_inferred else [columns.main_role]), *columns.overrides]:
        if role not in columns.match_names(names):
            widest_row = max(first_rows, key=lambda cells: sum(not is_blank(cell) for cell in cells))
            raise KelmaError(columns.format_missing_error(role, names if start else _parse_header(widest_row)))
    return start, names
