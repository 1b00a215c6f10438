"""Limit the blank rows and missing cells of a file, which take time to read and produce no result."""

from kelma.errors import KelmaError, Message

# Costs are in units of the time that one missing cell takes.
INITIAL_BUDGET_CELLS = 25_000_000  # covers a CSV file that Excel filled with blank rows up to its row limit
BLANK_LINE_COST_CELLS = 20
EMPTY_SHEET_ROW_COST_CELLS = 2
NON_BLANK_LINE_CREDIT_CELLS = 5 * BLANK_LINE_COST_CELLS
FREE_MISSING_CELLS_PER_ROW = 256
BLANK_LINE_CHARACTERS = ' \t\n\r\f\v\xa0,;|؛"`'  # whitespace, delimiters, quotes and code fences
TOO_MANY_BLANKS = Message("It has millions of blank lines or cells. Delete the unused rows and columns.")


class BlankBudget:
    """The remaining budget of one pass over a file. Each method raises KelmaError once it is exceeded."""

    def __init__(self) -> None:
        self.remaining_cells = INITIAL_BUDGET_CELLS

    def record_line(self, line: str) -> None:
        """Charge for `line` if it is blank, and otherwise increase the budget."""
        if line.strip(BLANK_LINE_CHARACTERS):
            self.remaining_cells += NON_BLANK_LINE_CREDIT_CELLS
        else:
            self.charge_cells(BLANK_LINE_COST_CELLS)

    def record_missing_cells(self, cell_count: int) -> None:
        """Charge for a row that is padded with `cell_count` cells, unless an ordinary table could need as many."""
        if cell_count > FREE_MISSING_CELLS_PER_ROW:
            self.charge_cells(cell_count - FREE_MISSING_CELLS_PER_ROW)

    def charge_cells(self, cell_count: int) -> None:
        """Subtract `cell_count` from the budget."""
        self.remaining_cells -= cell_count
        if self.remaining_cells < 0:
            raise KelmaError(TOO_MANY_BLANKS)
