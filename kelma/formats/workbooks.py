"""Read XLSX."""

import itertools
import warnings
from collections.abc import Iterator, Sequence
from typing import Any
from xml.parsers.expat import ExpatError

from openpyxl.utils.escape import unescape

from kelma.errors import KelmaError, Message
from kelma.formats.archives import InputFile
from kelma.formats.column_content import count_arabic_words
from kelma.formats.columns import ColumnSpec, Problem, Row, is_blank
from kelma.formats.empty_cell_limits import EMPTY_SHEET_ROW_COST_CELLS, BlankBudget
from kelma.formats.headers import infer_table_start
from kelma.formats.limits import HEADER_SEARCH_ROWS, MAX_SHEET_ROWS
from kelma.formats.tables import LocatedCells, compute_header_score, read_table_rows
from kelma.formats.workbook_loader import load_worksheets

MAX_COVER_SHEET_ROWS = 10  # a longer sheet without a header is reported, not skipped silently

# openpyxl warns about styles and extensions that it would drop on saving, but nothing is saved here.
warnings.filterwarnings("ignore", module="openpyxl")


def read_workbook_rows(file: InputFile, columns: ColumnSpec) -> Iterator[Row | Problem]:
    """Yield the rows of each sheet in `file` that has a header, or of every sheet if none has one."""
    blank_budget = BlankBudget()
    try:
        with file.open() as stream:
            sheets = load_worksheets(stream, file.max_unpacked_bytes)
            sheets_with_header = {sheet for sheet in sheets if _has_header(sheet, columns, blank_budget)}
            if not sheets_with_header and columns.infers_main_column:
                sheets_with_header = {sheet for sheet in sheets if _has_unknown_header(sheet, blank_budget)}
            for sheet in sheets:
                if sheet in sheets_with_header or not sheets_with_header:
                    yield from read_table_rows(_iter_sheet_cells(sheet, blank_budget), columns, is_sheet=True)
                elif sum(map(any, _read_first_rows(sheet, blank_budget))) > MAX_COVER_SHEET_ROWS:
                    yield Problem(
                        Message("sheet {title}", title=sheet.title),
                        Message("It has no header as the others do, so it was not read."),
                    )
    except (KeyError, IndexError, TypeError, ValueError, SyntaxError, ExpatError) as error:
        raise KelmaError(Message("The workbook is damaged. Open it in a spreadsheet and save it again.")) from error


def _has_header(sheet: Any, columns: ColumnSpec, blank_budget: BlankBudget) -> bool:
    """Return whether one of the first rows of `sheet` names the main role of `columns`."""
    return any(compute_header_score(cells, columns) for cells in _read_first_rows(sheet, blank_budget))


def _has_unknown_header(sheet: Any, blank_budget: BlankBudget) -> bool:
    """Return whether `sheet` has several columns under a header, and Arabic text in one."""
    rows = [cells for cells in _read_first_rows(sheet, blank_budget) if not all(map(is_blank, cells))]
    if not any(sum(not is_blank(cell) for cell in cells) > 1 for cells in rows):
        return False
    start, has_header = infer_table_start(rows)
    return has_header and any(count_arabic_words(cell) for cells in rows[start:] for cell in cells)


def _read_first_rows(sheet: Any, blank_budget: BlankBudget) -> Iterator[Sequence[Any]]:
    return (cells for _, cells in itertools.islice(_iter_sheet_cells(sheet, blank_budget), HEADER_SEARCH_ROWS))


def _iter_sheet_cells(sheet: Any, blank_budget: BlankBudget) -> Iterator[LocatedCells]:
    """Yield the location and cells of each row in `sheet`. `blank_budget` is shared by a workbook's sheets."""
    sheet.reset_dimensions()  # many programs write them wrong, which would hide rows
    for number, cells in enumerate(sheet.iter_rows(values_only=True), 1):
        if number > MAX_SHEET_ROWS:
            raise KelmaError(
                Message(
                    "Sheet {title} has over {limit:,} rows, which no spreadsheet writes.",
                    title=sheet.title,
                    limit=MAX_SHEET_ROWS,
                )
            )
        if not cells and number > HEADER_SEARCH_ROWS:  # openpyxl fills each gap in the row numbers with these
            blank_budget.charge_cells(EMPTY_SHEET_ROW_COST_CELLS)
            continue
        blank_budget.record_missing_cells(cells.count(None))
        location = Message("sheet {title}, row {number}", title=sheet.title, number=number)
        # Excel writes a carriage return as _x000D_.
        yield location, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]
