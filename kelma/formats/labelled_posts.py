"""Read labelled or unlabelled texts for a tagger. Every row is kept, in any language, duplicates included."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.archives import InputFile
from kelma.formats.column_names import STANDARD_ALIASES
from kelma.formats.columns import ColumnSpec, Problem, Row, format_scalar, is_blank, normalize_name
from kelma.formats.platforms import extract_platform_posts
from kelma.formats.rows import read_members, read_rows
from kelma.formats.spreadsheets import unescape_formula

LABEL_ALIASES = (
    "label, labels, gold_label, class, class_label, target, tag, sentiment, polarity, category, emotion, stance, "
    "topic, التصنيف, الوسم, الفئة, الصنف, التسمية, المشاعر, الشعور, القطبية, الموقف, الموضوع, النوع"
)
COLUMN_ALIASES = {"text": STANDARD_ALIASES["text"], "label": LABEL_ALIASES.split(", ")}
# What R, pandas and spreadsheets write for an empty cell. "None" and "NA" may be labels.
NULL_LABELS = {"nan", "<na>", "#n/a", "null"}
TOTAL_ROW_KEYS = {
    normalize_name(word) for word in ("total", "totals", "grand total", "الإجمالي", "الإجمالي الكلي", "المجموع")
}
NUMERIC_CELL = re.compile(r"[-+\d.,٫٬%\s]+")


@dataclass(frozen=True, slots=True)
class TextRow:
    """A text from a file, with its label if it has one."""

    location: str
    text: str
    label: Any = None  # the raw value: text, a number or a boolean
    column: str | None = None  # name of the file's label column


def read_texts(file: InputFile, column: str | None = None, encoding: str | None = None) -> Iterator[TextRow | Problem]:
    """Return the unlabelled texts in `file`. `column` overrides the name or number of the text column."""
    columns = ColumnSpec({"text": COLUMN_ALIASES["text"]}, {"text": column} if column else {}, "--text-column")

    def read_member(member: InputFile) -> Iterator[TextRow | Problem]:
        for row in read_rows(member, columns, encoding):
            yield from [row] if isinstance(row, Problem) else _extract_texts(row, columns)

    return read_members(file, read_member)


def read_labelled_texts(
    file: InputFile, overrides: Mapping[str, str], encoding: str | None = None
) -> Iterator[TextRow | Problem]:
    """Return the labelled texts in `file`. A row without a label has the label None.

    `overrides` has the user-specified `text` and `label` columns.
    """
    columns = ColumnSpec(COLUMN_ALIASES, overrides, "--text-column")
    return read_members(
        file, lambda member: _extract_labelled_texts(list(read_rows(member, columns, encoding)), columns)
    )


def _extract_texts(row: Row, columns: ColumnSpec) -> Iterator[TextRow | Problem]:
    """Yield the texts in `row`, which has several if it is a page from a platform's API."""
    if row.is_private:
        return
    platform_fields = None if "text" in columns.overrides else extract_platform_posts(row.fields)
    if platform_fields is None and "text" not in columns.match_names(row.fields):
        yield Problem(row.location, columns.format_missing_error("text", row.fields))
        return
    for fields in [columns.extract_values(row.fields)] if platform_fields is None else platform_fields:
        text = format_scalar(fields.get("text"))
        yield TextRow(row.location, text) if text else Problem(row.location, "It has no text.")


def _extract_labelled_texts(rows: list[Row | Problem], columns: ColumnSpec) -> Iterator[TextRow | Problem]:
    """Yield the labelled texts in `rows`.

    All labels come from one column: an empty `label` never falls back to an adjacent `category`.
    """
    names = list(dict.fromkeys(name for row in rows if isinstance(row, Row) for name in row.fields))
    names_by_role = columns.match_names(names)
    if names and "label" not in names_by_role:
        raise KelmaError(ColumnSpec({}, columns.overrides, "--label-column").format_missing_error("label", names))
    label_columns = [name for name in names if normalize_name(name) == normalize_name(names_by_role["label"][0])]
    for row in rows:
        if isinstance(row, Problem):
            yield row
            continue
        if _is_total_row(row):
            yield TextRow(row.location, "", None, label_columns[0])
            continue
        label = _parse_label(next((row.fields[name] for name in label_columns if name in row.fields), None))
        if isinstance(label, dict | list):
            yield Problem(row.location, "Its label is a list or an object. A tagger gives each post one label.")
            continue
        for item in _extract_texts(row, columns):
            yield TextRow(item.location, item.text, label, label_columns[0]) if isinstance(item, TextRow) else item


def _is_total_row(row: Row) -> bool:
    """Return whether `row` is a spreadsheet's summary row: a word such as Total, followed only by numbers."""
    first_cell, *other_cells = [str(cell).strip() for cell in row.fields.values() if not is_blank(cell)] or [""]
    return normalize_name(first_cell) in TOTAL_ROW_KEYS and all(NUMERIC_CELL.fullmatch(cell) for cell in other_cells)


def _parse_label(cell: Any) -> Any:
    """Return the label in `cell`, or None if it is blank. A list of one item is unwrapped."""
    if isinstance(cell, list) and len(cell) < 2:
        cell = cell[0] if cell else None
    if is_blank(cell) or str(cell).strip().casefold() in NULL_LABELS:
        return None
    return unescape_formula(cell) if isinstance(cell, str) else cell
