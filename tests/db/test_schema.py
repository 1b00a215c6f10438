"""Migrations produce the declared schema, and reject unsuitable databases."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from kelma.db.engine import get_engine, transaction
from kelma.db.migrate import migrate_database
from kelma.db.tables import metadata
from kelma.errors import KelmaError
from kelma.services.system.status import get_status

SCHEMA_DEFINITIONS_SQL = """
    SELECT indexdef FROM pg_indexes WHERE schemaname = 'public' AND tablename <> 'alembic_version'
    UNION ALL SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint
        WHERE connamespace = 'public'::regnamespace AND conname NOT LIKE 'alembic%%'
    UNION ALL SELECT concat_ws(' ', table_name, column_name, udt_name, is_nullable, column_default, collation_name)
        FROM information_schema.columns WHERE table_schema = 'public' AND table_name <> 'alembic_version'
"""


def recreate_public_schema(db):
    db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")


def test_migrated_schema_matches_metadata(database):
    with transaction() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []
        migrated_definitions = set(db.exec_driver_sql(SCHEMA_DEFINITIONS_SQL).scalars())
        recreate_public_schema(db)
        metadata.create_all(db)
        assert migrated_definitions == set(db.exec_driver_sql(SCHEMA_DEFINITIONS_SQL).scalars())


def test_concurrent_migrations_succeed(database):
    with transaction() as db:
        recreate_public_schema(db)
    with ThreadPoolExecutor(3) as executor:
        list(executor.map(lambda _: migrate_database(), range(3)))
    assert get_status().idle


def test_unknown_revision_is_rejected(database):
    with transaction() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = 'later'")
    with pytest.raises(KelmaError, match="another version of kelma"):
        migrate_database()


def test_conflicting_table_is_reported_and_unchanged(database):
    with transaction() as db:
        recreate_public_schema(db)
        db.exec_driver_sql("CREATE TABLE posts AS SELECT 'theirs' AS title")
    with pytest.raises(KelmaError, match="another program's table, posts"):
        migrate_database()
    with transaction() as db:
        assert db.exec_driver_sql("SELECT title FROM posts").scalar_one() == "theirs"


def test_non_utf8_database_is_rejected(database, monkeypatch):
    with get_engine().execution_options(isolation_level="AUTOCOMMIT").connect() as db:
        db.exec_driver_sql("CREATE DATABASE latin TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'")
    monkeypatch.setenv("DATABASE_URL", os.environ["DATABASE_URL"].replace("/test?", "/latin?"))
    with pytest.raises(KelmaError, match="is in LATIN1"):
        migrate_database()


def test_unsupported_postgres_version_is_rejected(database, monkeypatch):
    monkeypatch.setattr("kelma.db.migrate.MIN_POSTGRES_VERSION", 99)
    with pytest.raises(KelmaError, match="needs 99 or newer"):
        migrate_database()


def test_url_session_options_are_preserved(database, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", os.environ["DATABASE_URL"] + "&options=-csearch_path%3Dwords")
    with transaction() as db:
        assert [db.exec_driver_sql(f"SHOW {name}").scalar() for name in ("search_path", "jit")] == ["words", "off"]
