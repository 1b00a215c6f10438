"""A command leaves a database of a newer version alone."""

import pytest

from kelma.db.engine import transaction
from kelma.db.migrate import ALEMBIC_VERSION, migrate_database
from kelma.db.session_settings import lock_timeout_seconds
from kelma.errors import KelmaError


def test_newer_schema_is_refused_without_locking_its_tables(database):
    with transaction() as db:
        db.execute(ALEMBIC_VERSION.update().values(version_num="9999"))
    context_token = lock_timeout_seconds.set(1)
    try:
        with transaction() as reader, pytest.raises(KelmaError, match=r"9999.*Upgrade kelma"):
            reader.exec_driver_sql("TABLE posts")
            migrate_database()
    finally:
        lock_timeout_seconds.reset(context_token)
