"""The metadata, and the column types and constructors that many tables share."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    ColumnElement,
    DateTime,
    ForeignKey,
    LargeBinary,
    MetaData,
    TypeDecorator,
    false,
    func,
)

metadata = MetaData(
    naming_convention={
        "pk": "%(table_name)s_pkey",
        "fk": "%(table_name)s_%(column_0_N_name)s_fkey",
        "uq": "%(table_name)s_%(column_0_N_name)s_key",
        "ix": "%(table_name)s_%(column_0_N_name)s_idx",
    }
)

Timestamp = DateTime(timezone=True)

# For frequently updated tables. By default, autovacuum waits until 20% of the rows are dead.
FREQUENT_VACUUM_OPTIONS = {"autovacuum_vacuum_scale_factor": 0.05, "autovacuum_vacuum_insert_scale_factor": 0.05}
# Free space in each page allows heap-only (HOT) updates of counters, which write no index entries.
HOT_UPDATE_OPTIONS = FREQUENT_VACUUM_OPTIONS | {"fillfactor": 70}


class SparseReal(TypeDecorator[float]):
    """A REAL whose zero may be stored as null, which takes no space. Null is read as zero."""

    impl, cache_ok = REAL, True

    def column_expression(self, column: ColumnElement[float]) -> ColumnElement[float]:
        return func.coalesce(column, 0)


class Probabilities(TypeDecorator[Sequence[float]]):
    """A vector of probabilities, stored as one byte each on a logarithmic scale."""

    impl, cache_ok = LargeBinary, True
    STEPS_PER_NAT = 25  # a relative error of at most 2%, down to a probability of 0.00004

    def process_result_value(self, value: bytes | None, dialect: object) -> list[float] | None:
        return [math.exp(-step / self.STEPS_PER_NAT) for step in value] if value else None

    @classmethod
    def format_input(cls, probabilities: Sequence[float] | None) -> str | None:
        """Return `probabilities` in the text form that COPY and JSON records accept."""
        steps = (round(-cls.STEPS_PER_NAT * math.log(probability + 1e-9)) for probability in probabilities or ())
        return rf"\x{bytes(min(step, 255) for step in steps).hex()}" if probabilities else None


def build_timestamp_column(name: str, **options: Any) -> Column[datetime]:
    """Build a non-null timestamp column `name` that defaults to now."""
    return Column(name, Timestamp, nullable=False, server_default=func.now(), **options)


def build_counter_column(name: str) -> Column[int]:
    """Build a non-null BIGINT column `name` that defaults to 0."""
    return Column(name, BigInteger, nullable=False, server_default="0")


def build_flag_column(name: str, **options: Any) -> Column[bool]:
    """Build a non-null boolean column `name` that defaults to false."""
    return Column(name, Boolean, nullable=False, server_default=false(), **options)


def build_cascade_key(name: str, target: str, nullable: bool = False, **options: Any) -> Column[int]:
    """Build a foreign key column `name` that references `target` with ON DELETE CASCADE."""
    return Column(name, ForeignKey(target, ondelete="CASCADE"), nullable=nullable, **options)
