"""Write CSV and XLSX tables in which a spreadsheet evaluates no cell as a formula."""

import codecs
import csv
import io
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.control_characters import replace_control_characters
from kelma.formats.limits import MAX_SHEET_ROWS

Table = Iterable[Sequence[Any]]

# Where the list separator is a semicolon, as in much of the Arab world, Excel may also start a cell after one.
# A run of over 100 blanks counts as a formula too, which keeps the scan linear.
FORMULA_START = r"(?=[\s'\"]{0,100}+[\s'\"=+\-@＝＋－＠])"
FORMULA = re.compile(rf"(^|[;\t\n\r]){FORMULA_START}")
ESCAPED_FORMULA = re.compile(rf"(^|[;\t\n\r])'{FORMULA_START}")
CHUNK_BYTES = 2**16


def write_csv(table: Table) -> Iterator[bytes]:
    """Yield `table` as UTF-8 CSV, with formulas escaped."""
    yield codecs.BOM_UTF8  # without it, Excel misreads UTF-8
    for row in table:
        line = io.StringIO()
        csv.writer(line).writerow(escape_formula(cell) if isinstance(cell, str) else cell for cell in row)
        yield replace_control_characters(line.getvalue()).encode()


def escape_formula(cell: str) -> str:
    """Insert an apostrophe wherever a formula could start in `cell`."""
    return FORMULA.sub(r"\1'", cell)


def unescape_formula(cell: str) -> str:
    """Remove the apostrophes that `escape_formula` inserted in `cell`."""
    return ESCAPED_FORMULA.sub(r"\1", cell)


def write_xlsx(table: Table, title: str) -> Iterator[bytes]:
    """Yield `table` as an XLSX workbook with one sheet named `title`.

    A zip file is complete only at its end, so the workbook is built on disk and then streamed.
    """
    import xlsxwriter  # slow to import, and `unescape_formula` does not need it

    with tempfile.TemporaryDirectory(prefix="kelma-") as directory:
        path = Path(directory, "book.xlsx")
        with xlsxwriter.Workbook(path, {"constant_memory": True, "tmpdir": directory, "use_zip64": True}) as workbook:
            _fill_sheet(workbook, workbook.add_worksheet(title), table)
        with path.open("rb") as file:
            yield from iter(lambda: file.read(CHUNK_BYTES), b"")


def _fill_sheet(workbook: Any, sheet: Any, table: Table) -> None:
    """Write `table` to `sheet`, with a bold, frozen and filterable header row."""
    bold, column_count, row_index = workbook.add_format({"bold": True}), 0, 0
    for row_index, row in enumerate(table):
        if row_index == MAX_SHEET_ROWS:
            raise KelmaError(f"A sheet holds {MAX_SHEET_ROWS:,} rows at most. Export CSV or JSON Lines.")
        column_count = len(row)
        for column_index, cell in enumerate(row):
            if isinstance(cell, str):
                # XlsxWriter takes <r>…</r> for its own rich text, and would write it out as markup.
                text = f"{cell} " if cell.endswith("</r>") else cell
                sheet.write_string(row_index, column_index, text, None if row_index else bold)
            elif cell is not None:
                sheet.write_number(row_index, column_index, cell)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, row_index, column_count - 1)
    sheet.set_column(0, column_count - 1, 16)
