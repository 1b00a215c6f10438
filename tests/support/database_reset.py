"""Return the test database to its freshly migrated state."""

import contextlib

import sqlalchemy

from kelma.db.engine import get_engine

DATABASE_NAME = "test"
FIRST_USER_OID = 16384
# This changes with any DDL statement, and with ANALYZE.
CATALOG_CHECKSUM_QUERY = f"""
SELECT sum(xmin::text::bigint) FROM (
    SELECT xmin FROM pg_depend WHERE objid >= {FIRST_USER_OID}
    UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid >= {FIRST_USER_OID}
    UNION ALL SELECT xmin FROM pg_statistic WHERE starelid >= {FIRST_USER_OID}
    UNION ALL SELECT xmin FROM pg_db_role_setting
) AS catalog_rows
"""
CONNECTION_COUNT_QUERY = f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{DATABASE_NAME}'"
USER_TABLES = f"pg_class WHERE oid >= {FIRST_USER_OID} AND relkind = 'r'"
USED_TABLES_QUERY = f"SELECT relname FROM {USER_TABLES} AND pg_relation_size(oid) > 0"


class DatabaseResetter:
    """Resets the database that DATABASE_URL names to a copy of the one at `template_url`.

    Deleting the rows is ten times faster than copying the template, and keeps the pooled connections' catalog caches.
    """

    def __init__(self, template_url):
        self.template_name = template_url.database
        self.admin = sqlalchemy.create_engine(template_url.set(database="template1"), isolation_level="AUTOCOMMIT")
        self.catalog_checksum = self.restore_statements = None
        with self.admin.connect() as db:
            for setting in ("fsync", "full_page_writes", "autovacuum"):
                db.exec_driver_sql(f"ALTER SYSTEM SET {setting} = off")
            db.exec_driver_sql("SELECT pg_reload_conf()")

    def reset(self):
        if not self._try_delete_rows():
            self._copy_template()

    def _try_delete_rows(self):
        """Restore the initial rows and return true, unless a test left a connection open or changed the catalog."""
        if not self.restore_statements or get_engine().pool.checkedout():
            return False
        with contextlib.suppress(sqlalchemy.exc.DBAPIError), _connect_with_autocommit() as db:
            if (
                db.exec_driver_sql(CONNECTION_COUNT_QUERY).scalar() != get_engine().pool.checkedin() + 1
                or db.exec_driver_sql(CATALOG_CHECKSUM_QUERY).scalar() != self.catalog_checksum
            ):
                return False
            tables = db.exec_driver_sql(USED_TABLES_QUERY).scalars().all()
            deletions = "".join(f'DELETE FROM "{table}";' for table in tables)
            db.exec_driver_sql(f"SET LOCAL session_replication_role = replica; {deletions}")  # no foreign key checks
            db.exec_driver_sql('VACUUM "' + '", "'.join(tables) + '"')  # so that rows are stored in insertion order
            db.exec_driver_sql(self.restore_statements, execution_options={"no_parameters": True})
            return True
        return False

    def _copy_template(self):
        get_engine().dispose()
        with self.admin.connect() as db:
            db.exec_driver_sql(f"DROP DATABASE IF EXISTS {DATABASE_NAME} WITH (FORCE)")
            db.exec_driver_sql(f"CREATE DATABASE {DATABASE_NAME} TEMPLATE {self.template_name}")
        with _connect_with_autocommit() as db:
            self.catalog_checksum = db.exec_driver_sql(CATALOG_CHECKSUM_QUERY).scalar()
            self.restore_statements = self.restore_statements or _build_restore_statements(db)


def _connect_with_autocommit():
    return get_engine().connect().execution_options(isolation_level="AUTOCOMMIT")


def _build_restore_statements(db):
    """Return the SQL that restores the current rows, sequences and row estimates, after all rows have been deleted."""
    unvacuumed_oids = db.exec_driver_sql(f"SELECT array_agg(oid)::text FROM {USER_TABLES} AND reltuples < 0").scalar()
    statements = [
        "SELECT setval(seqrelid, seqstart, false) FROM pg_sequence",
        f"UPDATE pg_class SET reltuples = -1 WHERE oid = ANY('{unvacuumed_oids}') AND reltuples >= 0",
    ]
    for table in db.exec_driver_sql(USED_TABLES_QUERY).scalars().all():
        rows = db.exec_driver_sql(f'SELECT quote_nullable(json_agg(t)) FROM "{table}" AS t').scalar()
        statements.append(f'INSERT INTO "{table}" SELECT * FROM json_populate_recordset(NULL::"{table}", {rows})')
    return ";".join(statements)
