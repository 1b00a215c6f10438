"""Optimistic concurrency for terms, so that a worker can compute on them without holding the counts lock.

Every change to a term's uses, words, votes or evidence updates its row, and so changes its row version.
"""

from collections.abc import Collection, Mapping

from sqlalchemy import Connection, Text, cast, literal_column, select

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.tables.terms import terms

ROW_VERSION = cast(literal_column("xmin"), Text)  # the id of the transaction that last wrote the row


def get_row_versions(db: Connection, term_ids: Collection[int]) -> dict[int, str]:
    """Return the row version of each of `term_ids`. Read them in the same snapshot as the terms' data."""
    return dict(db.execute(select(terms.c.id, ROW_VERSION).where(build_any_condition(terms.c.id, term_ids))).all())


def find_changed_terms(db: CountsConnection, row_versions: Mapping[int, str]) -> list[int]:
    """Return the ids of the terms that were updated since their `row_versions` were read."""
    current_versions = get_row_versions(db, row_versions)
    return [term_id for term_id, version in row_versions.items() if current_versions.get(term_id) != version]
