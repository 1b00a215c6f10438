"""Find the header of a table whose column names are unknown, by how it differs from the rows under it."""

import collections
import re
from collections.abc import Sequence
from typing import Any

from kelma.formats.column_content import count_arabic_words, find_text_columns, is_date
from kelma.formats.column_names import NAMES_BY_ROLE, normalize_dotted_name
from kelma.formats.columns import is_blank

Cells = Sequence[Any]

MAX_NAME_WORDS = 3
MAX_TITLE_ROWS = 8
NUMBER = re.compile(r"[-+]?\d[\d.,]*")
KNOWN_NAMES = frozenset(name for names in NAMES_BY_ROLE.values() for name in names)


def infer_table_start(rows: Sequence[Cells]) -> tuple[int, bool]:
    """Return the index of the first data row in the non-blank `rows`, and whether the row before it is a header."""
    filled_counts = [sum(not is_blank(cell) for cell in cells) for cells in rows]
    usual_count = collections.Counter(reversed(filled_counts)).most_common(1)[0][0]
    # A title is shorter than the rows of its table.
    start = next(index for index, count in enumerate(filled_counts) if count >= usual_count or count > 2)
    start = start if start <= MAX_TITLE_ROWS else 0
    columns = {
        index: [cells[index] for cells in rows[start + 1 :] if index < len(cells) and not is_blank(cells[index])]
        for index in range(len(rows[start]))
    }
    text_indexes = find_text_columns(columns)
    if _is_header(rows[start], columns, text_indexes):
        return start + 1, True
    # Without a header, a short row that has a text is data, unless it is the only such row.
    has_title = min(filled_counts[start:]) > 1 and all(count == 1 for count in filled_counts[:start])
    return start if has_title else 0, False


def _is_header(cells: Cells, columns: dict[int, list[Any]], text_indexes: Sequence[int]) -> bool:
    """Return whether `cells` name `columns`, of which those at `text_indexes` have Arabic text."""
    names = {index: str(cell).strip() for index, cell in enumerate(cells) if not is_blank(cell)}
    if list(names.values()) == list(map(str, range(len(names)))):  # pandas numbers unnamed columns
        return bool(text_indexes)
    if any(_is_number_or_date(cells[index]) or cells[index] in columns[index] for index in names):
        return False
    word_counts = [count_arabic_words(names.get(index)) for index in text_indexes or names]
    if not any(word_counts):
        return all(len(names.get(index, "").split()) <= MAX_NAME_WORDS for index in text_indexes)
    has_typed_column = any(columns[index] and all(map(_is_number_or_date, columns[index])) for index in names)
    if has_typed_column or sum(normalize_dotted_name(name) in KNOWN_NAMES for name in names.values()) > 0:
        return has_typed_column or max(word_counts) <= MAX_NAME_WORDS
    # An Arabic name is much shorter than every text under it.
    return bool(text_indexes) and max(word_counts) <= 2 < min(map(count_arabic_words, columns[text_indexes[0]])) - 1


def _is_number_or_date(cell: Any) -> bool:
    return bool(NUMBER.fullmatch(str(cell).strip())) or is_date(cell)


def is_data_row(cells: Cells, name_index: int, following_rows: Sequence[Cells]) -> bool:
    """Return whether `cells` are a post whose cell at `name_index` only resembles a column name, such as "comment"."""
    return any(count_arabic_words(cell) > MAX_NAME_WORDS for cell in cells) and not any(
        count_arabic_words(row[name_index]) > 1 for row in following_rows if name_index < len(row)
    )
