"""Dump and load tables in Postgres's COPY text format, which every Postgres version reads."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import IO, Any, Literal

from sqlalchemy import Connection, exists, func, inspect, select, text
from sqlalchemy.dialects import postgresql

from kelma.db.tables import metadata

quote_identifier = postgresql.dialect().identifier_preparer.quote_identifier
# These override the server's settings, so that values are written losslessly and no timeout interrupts a dump.
DUMP_SETTINGS = {
    "datestyle": "ISO",
    "intervalstyle": "postgres",
    "extra_float_digits": "3",
    "statement_timeout": "0",
    "idle_in_transaction_session_timeout": "0",
}
FOREIGN_KEYS = text("""
    SELECT conrelid::regclass::text, conname, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE contype = 'f' AND conparentid = 0 AND conrelid = ANY(CAST(:tables AS regclass[]))
""")


def apply_dump_settings(db: Connection) -> None:
    """Apply `DUMP_SETTINGS` until the transaction ends."""
    db.execute(select(*(func.set_config(name, value, True) for name, value in DUMP_SETTINGS.items())))


def get_table_names(db: Connection) -> set[str]:
    """Return the names of the database's tables, except Alembic's."""
    return set(inspect(db).get_table_names()) - {"alembic_version"}


def list_stored_columns(db: Connection, table: str) -> list[str]:
    """Return the sorted column names of `table`, without generated columns."""
    return sorted(column["name"] for column in inspect(db).get_columns(table) if "computed" not in column)


def dump_table(db: Connection, table: str, columns: Sequence[str], stream: IO[bytes]) -> int:
    """Write the `columns` of `table` to `stream`, and return the row count."""
    return _execute_copy(
        db,
        f"COPY (SELECT {', '.join(map(quote_identifier, columns))} FROM {quote_identifier(table)}) TO STDOUT",
        stream,
    )


def load_table(db: Connection, table: str, columns: Sequence[str], stream: IO[bytes]) -> int:
    """Read the `columns` of `table` from `stream`, and return the row count."""
    return _execute_copy(
        db, f"COPY {quote_identifier(table)} ({', '.join(map(quote_identifier, columns))}) FROM STDIN", stream
    )


def _execute_copy(db: Connection, statement: str, stream: IO[bytes]) -> int:
    """Execute the COPY `statement` on `stream`, and return the row count."""
    cursor: Any = db.connection.cursor()
    cursor.copy_expert(statement, stream, size=2**20)
    return cursor.rowcount


def get_sequence_values(db: Connection, table: str, columns: Sequence[str]) -> dict[str, int]:
    """Return the last value of the sequence of each of `columns` that has a used one.

    A restore needs them so that the id of a deleted row is not reused.
    """
    last_values = (func.pg_sequence_last_value(_build_sequence_reference(table, column)) for column in columns)
    return {
        column: value for column, value in zip(columns, db.execute(select(*last_values)).one(), strict=True) if value
    }


def set_sequence_values(db: Connection, table: str, last_values: dict[str, int]) -> None:
    """Set the sequences of `table` to `last_values`, which is keyed by column name."""
    for column, value in last_values.items():
        db.execute(select(func.setval(_build_sequence_reference(table, column), value)))


def _build_sequence_reference(table: str, column: str) -> Any:
    """Build the expression for the sequence that `column` of `table` owns."""
    return func.pg_get_serial_sequence(quote_identifier(table), column).cast(postgresql.REGCLASS)


def lock_tables(db: Connection, mode: Literal["SHARE", "EXCLUSIVE"]) -> None:
    """Lock all tables. The `mode` SHARE blocks only a restore or a migration, and EXCLUSIVE blocks all access."""
    db.exec_driver_sql(f"LOCK TABLE {', '.join(map(quote_identifier, metadata.tables))} IN ACCESS {mode} MODE")


def has_data(db: Connection) -> bool:
    """Return whether any table has rows, except the singleton tables, which a new database fills too."""
    tables = (table for table in metadata.tables.values() if not table.info.get("one_row"))
    return any(db.scalar(select(exists().select_from(table))) for table in tables)


def drop_tables(db: Connection) -> None:
    """Drop all of kelma's tables, and Alembic's."""
    metadata.drop_all(db)
    db.exec_driver_sql("DROP TABLE alembic_version")


@contextlib.contextmanager
def prepare_bulk_load(db: Connection, tables: Sequence[str]) -> Iterator[None]:
    """Truncate `tables`, and drop their foreign keys for the block, so that rows may be loaded in any order.

    The keys are restored, and so validated, when the block ends.
    """
    quoted_names = list(map(quote_identifier, tables))
    foreign_keys = db.execute(FOREIGN_KEYS, {"tables": quoted_names}).all()
    for table, name, _ in foreign_keys:
        db.exec_driver_sql(f"ALTER TABLE {table} DROP CONSTRAINT {quote_identifier(name)}")
    db.exec_driver_sql(f"TRUNCATE {', '.join(quoted_names)}")
    yield
    db.exec_driver_sql(f"ANALYZE {', '.join(quoted_names)}")
    for table, name, definition in foreign_keys:
        db.exec_driver_sql(f"ALTER TABLE {table} ADD CONSTRAINT {quote_identifier(name)} {definition}")
