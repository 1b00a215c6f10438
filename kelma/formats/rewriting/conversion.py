"""Write corrected rows in another format than that of their files."""

import csv
import json
from collections.abc import Iterable, Mapping
from typing import IO, Any

from kelma.errors import KelmaError
from kelma.formats.rewriting.changes import TextRow, replace_path_value
from kelma.formats.spreadsheets import escape_formula

CONVERSION_SUFFIXES = (".jsonl", ".ndjson", ".csv", ".tsv")


def convert_rows(rows: Iterable[TextRow], suffix: str, output: IO[str], escapes_formulas: bool) -> None:
    """Write `rows` to `output` in the format of `suffix`, which is one of `CONVERSION_SUFFIXES`.

    `escapes_formulas` is for a table whose cells were not in a delimited file before.
    """
    if suffix in (".jsonl", ".ndjson"):
        output.writelines(_encode_value(_get_corrected_fields(row)) + "\n" for row in rows)
        return
    writer, names = csv.writer(output, delimiter="\t" if suffix == ".tsv" else ","), None
    for row in rows:
        fields = _get_corrected_fields(row)
        if names is None:
            names = list(fields)
            output.write("\ufeff")  # without it, Excel misreads UTF-8
            writer.writerow(_format_cell(name, escapes_formulas) for name in names)
        if extra_names := [name for name in fields if name not in names]:
            raise KelmaError(
                f"At {row.row.location}, the column {extra_names[0]!r} is not among those of the first row. "
                "Name the output *.jsonl, or a directory."
            )
        writer.writerow(_format_cell(fields.get(name), escapes_formulas) for name in names)


def _get_corrected_fields(row: TextRow) -> Mapping[str, Any]:
    fields = dict(row.row.fields)
    for path, corrected in row.changes.items():
        fields = replace_path_value(fields, path, corrected.text)
    return {name: line.removesuffix("\n") for name, line in fields.items()} if row.row.kind == "line" else fields


def _encode_value(value: Any) -> str:
    """Return `value` as JSON. NaN and infinity, which JSON lacks, become null."""
    finite = json.loads(json.dumps(value, default=str), parse_constant=lambda _: None)
    return json.dumps(finite, ensure_ascii=False)


def _format_cell(value: Any, escapes_formulas: bool) -> Any:
    if isinstance(value, dict | list):
        value = _encode_value(value)
    return escape_formula(value) if escapes_formulas and isinstance(value, str) else value
