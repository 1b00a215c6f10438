"""Read Parquet."""

import contextlib
import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import pyarrow
from pyarrow import parquet

from kelma.errors import KelmaError, Message
from kelma.formats.archives import EXPANSION_TOO_LARGE, InputFile, open_seekable
from kelma.formats.columns import ColumnSpec, Row, is_blank
from kelma.formats.limits import HEADER_SEARCH_ROWS, MAX_COLUMNS, MAX_ROW_LENGTH, MAX_ROW_VALUES
from kelma.formats.tables import find_header

MAX_BATCH_ROWS = 256
MAX_BATCH_BYTES = 128 * 2**20
READ_BUFFER_BYTES = 2**16
ROW_TOO_LARGE = Message("It has a row that is too large to read.")
# The names that pandas, Polars, Arrow, DuckDB, Spark and R give to a column without a header.
PLACEHOLDER_NAME = re.compile(r"\s*|(?:_*(?:unnamed|duplicated)[:_ ]*|column[_ ]?|_c|[fvx]|\.\.\.)?\d+", re.I)
PANDAS_INDEX_NAME = re.compile(r"__index_level_\d+__")


def read_parquet_rows(file: InputFile, columns: ColumnSpec) -> Iterator[Row]:
    """Yield the rows of `file`, with their fields in the order of its schema.

    A sheet with a title keeps its header in a row when it is converted. That header then names the fields.
    """
    rows = _read_stored_rows(file)
    first_rows = list(itertools.islice(rows, 1))
    stored_names = list(first_rows[0].fields) if first_rows else []
    if len(stored_names) == 1 or any(map(PLACEHOLDER_NAME.fullmatch, stored_names)):
        first_rows += itertools.islice(rows, HEADER_SEARCH_ROWS - 2)
        if header := _find_header_row(first_rows, columns):
            start, names = header
            for row in itertools.chain(first_rows[start:], rows):
                if row.fields != first_rows[start - 1].fields:
                    yield Row(row.location, dict(zip(names, row.fields.values(), strict=True)), row.kind, row.section)
            return
    yield from itertools.chain(first_rows, rows)


def _find_header_row(first_rows: Sequence[Row], columns: ColumnSpec) -> tuple[int, list[str]] | None:
    """Return the index of the first data row and the column names, or None if no row of `first_rows` is a header."""
    stored_names = list(first_rows[0].fields)
    table = [
        [
            None if PLACEHOLDER_NAME.fullmatch(name) or PANDAS_INDEX_NAME.fullmatch(name) else name
            for name in stored_names
        ],
        *(
            [None if PANDAS_INDEX_NAME.fullmatch(name) else cell for name, cell in row.fields.items()]
            for row in first_rows
        ),
    ]
    if not all(isinstance(cell, str) or is_blank(cell) for cell in table[1]):
        return None  # A header in a row makes every column one of strings.
    title_count = int(any(table[0]))
    try:
        start, names = find_header(table[1 - title_count :], columns)
    except KelmaError:  # An option may name a stored column.
        return None
    return (start - title_count, names) if start > title_count else None


def _read_stored_rows(file: InputFile) -> Iterator[Row]:
    """Yield the non-blank rows of `file`, in batches whose size is bounded by its metadata."""
    with open_seekable(file) as stream:
        try:
            reader = parquet.ParquetFile(stream, buffer_size=READ_BUFFER_BYTES, pre_buffer=False)
            batch_size = _compute_batch_size(reader.metadata, file.max_unpacked_bytes)
            is_nested = any(map(pyarrow.types.is_nested, reader.schema_arrow.types))
            kind: Literal["record", "cells"] = "record" if is_nested else "cells"
            section, row_count, byte_count = object(), 0, 0
            for batch in reader.iter_batches(batch_size, use_threads=False):
                byte_count += batch.nbytes
                if byte_count > file.max_unpacked_bytes:
                    raise KelmaError(EXPANSION_TOO_LARGE)
                if batch.nbytes > MAX_ROW_LENGTH * batch.num_rows:
                    raise KelmaError(ROW_TOO_LARGE)
                for fields in _cast_columns(batch).to_pylist():
                    row_count += 1
                    if not all(map(is_blank, fields.values())):
                        yield Row(Message("row {number}", number=row_count), fields, kind, section)
        except (pyarrow.ArrowException, ValueError, OverflowError, LookupError) as error:
            raise OSError(str(error).partition("\n")[0][:100].rstrip(".")) from error


def _compute_batch_size(metadata: Any, max_unpacked_bytes: int) -> int:
    """Return the number of rows to read at once. Raises KelmaError if the declared sizes exceed a limit."""
    total_bytes, max_row_bytes = 0, 1
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        chunks = list(map(group.column, range(min(group.num_columns, MAX_COLUMNS + 1))))
        value_count = sum(chunk.num_values for chunk in chunks)
        if len(chunks) > MAX_COLUMNS or value_count > MAX_ROW_VALUES * max(group.num_rows, 1):
            raise KelmaError(ROW_TOO_LARGE)
        group_bytes = sum(chunk.total_uncompressed_size for chunk in chunks)
        total_bytes += max(group_bytes, value_count)
        # With dictionary encoding, each row may repeat a value that is as large as its whole column.
        max_row_bytes = max(max_row_bytes, group_bytes + 100 * value_count // max(group.num_rows, 1))
    if total_bytes > max_unpacked_bytes:
        raise KelmaError(EXPANSION_TOO_LARGE)
    return max(1, min(MAX_BATCH_ROWS, MAX_BATCH_BYTES // max_row_bytes))


def _cast_columns(batch: Any) -> Any:
    """Return `batch` with its timestamps in microseconds, which `datetime` can hold, and UTF-8 bytes as strings."""
    for index, column in enumerate(batch.schema):
        if pyarrow.types.is_timestamp(column.type) and column.type.unit == "ns":
            values = batch.column(index).cast(pyarrow.timestamp("us", column.type.tz), safe=False)
            batch = batch.set_column(index, column.name, values)
        elif pyarrow.types.is_binary(column.type):
            with contextlib.suppress(pyarrow.ArrowInvalid):
                batch = batch.set_column(index, column.name, batch.column(index).cast(pyarrow.string()))
    return batch
