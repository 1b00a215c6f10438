"""Split the lines of a table whose writer did not escape its quotes."""

import re
from collections.abc import Sequence

from kelma.formats.limits import MAX_COLUMNS

MAX_DELIMITERS_IN_CELL = 50


def split_loosely(line: str, delimiter: str) -> list[str]:
    """Return the cells of `line`, which is not valid CSV. A quoted cell may have unescaped quotes inside."""
    parts = line.rstrip("\n").split(delimiter, MAX_COLUMNS)
    if len(parts) > MAX_COLUMNS:
        return parts
    cells, start = [], 0
    while start < len(parts):
        end = _find_cell_end(parts, start, 1 if delimiter == "\t" else MAX_DELIMITERS_IN_CELL)
        cells.append(_unquote_cell(delimiter.join(parts[start:end])))
        start = end
    return cells


def _find_cell_end(parts: Sequence[str], start: int, max_part_count: int) -> int:
    """Return the index after the part that closes the cell at `start`, where its quotes are balanced."""
    if parts[start].lstrip().startswith('"'):
        quote_count = 0
        for index, part in enumerate(parts[start : start + max_part_count], start):
            quote_count += part.count('"')
            if quote_count % 2 == 0 and part.rstrip().endswith('"'):
                return index + 1
    return start + 1


def _unquote_cell(cell: str) -> str:
    """Return `cell` without its enclosing quotes, unless they belong to two quotations: "yes" or "no"."""
    text = cell.strip()
    if len(text) < 2 or text[0] != '"' or text[-1] != '"':
        return cell
    inner = text[1:-1]
    if '"' not in inner.replace('""', ""):
        return inner.replace('""', '"')
    if inner.count('"') % 2 == 0 and re.match(r'[^"]*[^\s"\\:(]"\s', inner):
        return cell
    return inner.replace('\\"', '"')
