"""Advisory locks, each held until its transaction ends."""

import contextlib
import zlib
from collections.abc import Iterator
from typing import NewType

from sqlalchemy import Connection, func, select

from kelma.db.engine import transaction

# A connection whose transaction holds the counts lock. Whatever writes uses, words, terms or rankings requires one.
# Every batch touches the same frequent words, so writers wait for each other anyway. One lock rules out deadlocks.
CountsConnection = NewType("CountsConnection", Connection)


def acquire_lock(db: Connection, name: str) -> None:
    """Wait for the lock called `name`."""
    db.execute(select(func.pg_advisory_xact_lock(zlib.crc32(name.encode()))))


def try_acquire_lock(db: Connection, name: str) -> bool:
    """Take the lock called `name` if it is free, and return whether it was."""
    return db.execute(select(func.pg_try_advisory_xact_lock(zlib.crc32(name.encode())))).scalar_one()


def lock_counts(db: Connection) -> CountsConnection:
    """Wait for the counts lock in the open transaction of `db`, which must not have locked any counted row."""
    acquire_lock(db, "counts")
    return CountsConnection(db)


@contextlib.contextmanager
def counts_transaction() -> Iterator[CountsConnection]:
    """Open a transaction that holds the counts lock from its start."""
    with transaction() as db:
        yield lock_counts(db)
