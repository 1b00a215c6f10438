"""Bulk inserts and updates, and access to singleton (one-row) tables."""

import csv
import io
import json
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import psycopg2
from sqlalchemy import (
    REAL,
    ColumnElement,
    Connection,
    Row,
    Table,
    Text,
    TypeDecorator,
    any_,
    cast,
    column,
    exc,
    func,
    literal,
    literal_column,
    select,
)
from sqlalchemy.dialects.postgresql import ARRAY, JSON, Insert, insert
from sqlalchemy.sql.selectable import TableValuedAlias

RowValues = Mapping[str, Any]
COPY_CHUNK_ROWS = 250
MIN_REAL_MAGNITUDE = 1.2e-38
MAX_REAL_MAGNITUDE = 3.4e38


def clamp_to_real(value: float | None) -> float | None:
    """Return `value` within the range of a REAL column. Postgres rejects one that underflows or overflows it."""
    if not value:
        return value
    if (magnitude := abs(value)) < MIN_REAL_MAGNITUDE:
        return 0.0
    return math.copysign(MAX_REAL_MAGNITUDE, value) if magnitude > MAX_REAL_MAGNITUDE else value


def _clamp_real_columns(table: Table, rows: Sequence[RowValues]) -> Sequence[RowValues]:
    """Return `rows` with the value of each REAL column of `table` within range."""
    real_names = {table_column.name for table_column in table.c if _is_real_type(table_column.type)}
    names = [name for name in (rows[0] if rows else ()) if name in real_names]
    return [{**row, **{name: clamp_to_real(row.get(name)) for name in names}} for row in rows] if names else rows


def _is_real_type(column_type: object) -> bool:
    return isinstance(column_type.impl if isinstance(column_type, TypeDecorator) else column_type, REAL)


def build_recordset(table: Table, rows: Sequence[RowValues]) -> TableValuedAlias:
    """Build a selectable of `rows`, with the column types of `table`.

    The rows are sent as one JSON value, which both Python and Postgres process in C.
    """
    document = json.dumps(_clamp_real_columns(table, rows), ensure_ascii=False, default=_serialize_value)
    records = func.json_populate_recordset(literal_column(f"NULL::{table.name}"), cast(literal(document, Text), JSON))
    columns = (column(table_column.name, table_column.type) for table_column in table.c)
    return records.table_valued(*columns, name="recordset")


def _serialize_value(value: object) -> str:
    """Return the Postgres text input for a `value` that JSON has no type for."""
    return rf"\x{value.hex()}" if isinstance(value, bytes) else str(value)


def build_bulk_insert(table: Table, rows: Sequence[RowValues]) -> Insert:
    """Build one INSERT of `rows` into `table`. `rows` must not be empty, and all must have the same keys."""
    source = build_recordset(table, rows)
    return insert(table).from_select(list(rows[0]), select(*(source.c[name] for name in rows[0])))


@dataclass
class CsvStream:
    """A file-like source for COPY. It formats rows lazily, so Postgres stores one chunk while the next is built."""

    rows: Iterator[Any]
    format_rows: Callable[[Iterable[Any]], str]
    error: BaseException | None = None  # psycopg2 would report it as a connection error

    def read(self, size: int) -> bytes:
        """Return the next `COPY_CHUNK_ROWS` rows as CSV, whatever `size` is."""
        try:
            return self.format_rows(islice(self.rows, COPY_CHUNK_ROWS)).encode()
        except BaseException as error:
            self.error = error
            raise


def _format_csv(rows: Iterable[Iterable[object]]) -> str:
    """Return `rows` as lines of CSV."""
    buffer = io.StringIO()
    csv.writer(buffer).writerows(rows)
    return buffer.getvalue()


def copy_rows(
    db: Connection,
    table: Table,
    column_names: Sequence[str],
    rows: Iterable[Any],
    format_rows: Callable[[Iterable[Any]], str] = _format_csv,
) -> None:
    """Insert `rows` into the `column_names` of `table` with COPY, the fastest method.

    The rows must not conflict with stored ones. An empty string is stored as null. `format_rows` converts a chunk of
    rows to CSV.
    """
    quoted_names = ", ".join(map(db.dialect.identifier_preparer.quote, column_names))
    statement = f"COPY {table.name} ({quoted_names}) FROM STDIN CSV"
    stream = CsvStream(iter(rows), format_rows)
    try:
        db.connection.cursor().copy_expert(statement, stream)
    except psycopg2.Error as error:  # SQLAlchemy has no COPY, and callers detect outages by its errors.
        raise stream.error or exc.DBAPIError.instance(statement, None, error, psycopg2.Error) from error


def quote_csv_field(text: str | None) -> str:
    """Return `text` as a quoted CSV field. None and an empty string give the field that COPY reads as null."""
    return '"' + text.replace('"', '""') + '"' if text else ""


def build_upsert(statement: Insert, column_names: Iterable[str]) -> Insert:
    """Make `statement` overwrite the `column_names` of a stored row that has the same primary key."""
    replacements = {name: statement.excluded[name] for name in column_names}
    return statement.on_conflict_do_update(index_elements=statement.table.primary_key, set_=replacements)


def build_any_condition(value: ColumnElement[Any], choices: Iterable[Any]) -> ColumnElement[bool]:
    """Build `value = ANY(choices)`. Unlike IN, it has one parameter for any number of `choices`."""
    element_type = Text() if isinstance(value.type, Text) else value.type
    return value == any_(literal(list(choices), ARRAY(element_type)))


def get_singleton_row(db: Connection, table: Table, *columns: ColumnElement[Any]) -> Row:
    """Return the `columns` of the singleton `table`, or all of its columns if none are given."""
    return db.execute(select(*columns or table.c)).one()


def update_singleton_row(db: Connection, table: Table, **values: Any) -> None:
    """Set `values` in the row of the singleton `table`."""
    db.execute(table.update().values(values))
