"""Bulk inserts."""

import pytest

from kelma.db.bulk import copy_rows
from kelma.db.engine import transaction
from kelma.db.tables.posts import tombstones


def test_row_generator_error_is_not_reported_as_outage(database):
    rows = (("api", 1000 // divisor) for divisor in range(300, -1, -300))
    with pytest.raises(ZeroDivisionError), transaction() as db:
        copy_rows(db, tombstones, ["source", "external_id"], rows)
