"""Back up and restore the database. A backup is a zip file with one member per table, and a manifest."""

import contextlib
import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from typing import IO, Any

import psycopg2
from sqlalchemy import Connection, Row, exc

from kelma.db import migrate
from kelma.db.accounts import credentials
from kelma.db.accounts.revocations import apply_revocations, preserve_rows
from kelma.db.engine import snapshot, transaction
from kelma.db.locks import acquire_lock, lock_counts
from kelma.db.posts.deletions import reapply_deletions
from kelma.db.revisions import list_revisions
from kelma.db.system import dump
from kelma.db.system.worker_connections import AUXILIARY_WORKER_APPLICATION_NAME, is_worker_connected
from kelma.db.tables import metadata
from kelma.errors import Conflict, KelmaError
from kelma.services.accounts.management import ROLE_PERMISSIONS, revoke_sessions_and_links

MANIFEST_FILENAME = "kelma-backup.json"
MAX_MANIFEST_BYTES = 2**20
CORRUPT_BACKUP_MESSAGE = "The file is not a complete backup made by `kelma backup`. Nothing was changed."
# The errors that a corrupt or forged file causes: in decompression, in parsing the manifest, and in loading rows.
CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, EOFError, RuntimeError),
    *(AttributeError, KeyError, TypeError, ValueError),
    *(psycopg2.DataError, psycopg2.IntegrityError, exc.DataError, exc.IntegrityError, exc.ProgrammingError),
)


@dataclass(frozen=True)
class TableManifest:
    columns: list[str]
    rows: int
    last_ids: dict[str, int]


@dataclass(frozen=True)
class Manifest:
    version: str  # the kelma version
    revision: str  # the schema revision
    created_at: str
    tables: dict[str, TableManifest]

    @property
    def post_count(self) -> int:
        return self.tables["posts"].rows


def write_backup(stream: IO[bytes]) -> Manifest:
    """Write a snapshot of every table to `stream`, without blocking writers, and return its manifest."""
    with snapshot() as db, zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        dump.lock_tables(db, "SHARE")
        dump.apply_dump_settings(db)
        # Otherwise a scheduled job with the wrong home would silently write empty backups.
        if not dump.has_data(db):
            raise KelmaError("The database is empty, so there is nothing to save. Check KELMA_HOME and DATABASE_URL.")
        revision, now = migrate.get_stored_revision(db), datetime.now(UTC).isoformat(timespec="seconds")
        tables = {table: save_table(db, table, archive) for table in metadata.tables}
        manifest = Manifest(version("kelma"), str(revision), now, tables)
        archive.writestr(MANIFEST_FILENAME, json.dumps(asdict(manifest), indent=1))
    return manifest


def save_table(db: Connection, table: str, archive: zipfile.ZipFile) -> TableManifest:
    """Write the rows of `table` to `archive`, and return its manifest entry."""
    columns = dump.list_stored_columns(db, table)
    member: Any = archive.open(f"{table}.tsv", "w", force_zip64=True)
    with io.BufferedWriter(member, 2**20) as buffered:  # COPY writes one row at a time.
        if metadata.tables[table].info.get("excluded_from_backup"):
            return TableManifest(columns, 0, {})
        row_count = dump.dump_table(db, table, columns, buffered)
        return TableManifest(columns, row_count, dump.get_sequence_values(db, table, columns))


def restore_backup(stream: IO[bytes], replace: bool = False) -> Manifest:
    """Restore the backup in `stream`, and return its manifest. `replace` permits discarding existing data.

    One transaction creates the tables at the backup's revision, loads them and migrates them, so a restore is atomic.
    """
    with _translate_corruption_errors():
        archive = zipfile.ZipFile(stream)
        manifest = read_manifest(archive)
    with transaction() as db:
        dump.apply_dump_settings(db)
        acquire_lock(db, "migrate")
        _lock_for_restore(db, replace)
        previous_accounts = credentials.list_active_accounts(db)
        with preserve_rows(db):
            _replace_tables(db, manifest, archive)
        _restrict_accounts(db, previous_accounts)
        apply_revocations(db)
        reapply_deletions(lock_counts(db))
    return manifest


def _replace_tables(db: Connection, manifest: Manifest, archive: zipfile.ZipFile) -> None:
    """Replace kelma's tables with those in `archive`, and migrate them."""
    dump.drop_tables(db)
    unrelated_tables = dump.get_table_names(db)
    migrate.upgrade_schema(db, manifest.revision)
    created_tables = dump.get_table_names(db) - unrelated_tables
    if {name: dump.list_stored_columns(db, name) for name in created_tables} != _get_table_columns(manifest):
        raise KelmaError("The backup's tables are not those of any version of kelma. Nothing was changed.")
    with _translate_corruption_errors(), dump.prepare_bulk_load(db, list(manifest.tables)):
        for table, table_manifest in manifest.tables.items():
            load_table(db, table, table_manifest, archive)
    migrate.upgrade_to_latest(db)


def _restrict_accounts(db: Connection, previous_accounts: Sequence[Row]) -> None:
    """End every session. An account that is in `previous_accounts` keeps its secret, and gains no permission."""
    previous_by_identity = {(row.kind, row.normalized_name, row.created_at): row for row in previous_accounts}
    for restored in credentials.list_active_accounts(db):
        revoke_sessions_and_links(db, restored.id)
        if previous := previous_by_identity.get((restored.kind, restored.normalized_name, restored.created_at)):
            gains_permission = not ROLE_PERMISSIONS[restored.role] <= ROLE_PERMISSIONS[previous.role]
            role = previous.role if gains_permission else restored.role
            secret_hash = previous.secret_hash or restored.secret_hash
            credentials.update_account(db, restored.id, role=role, secret_hash=secret_hash)


@contextlib.contextmanager
def _translate_corruption_errors() -> Iterator[None]:
    """Convert any of `CORRUPTION_ERRORS` raised in the block to a KelmaError."""
    try:
        yield
    except CORRUPTION_ERRORS as error:
        raise KelmaError(CORRUPT_BACKUP_MESSAGE) from error


def read_manifest(archive: zipfile.ZipFile) -> Manifest:
    """Return the manifest of `archive`, and verify every member's checksum before any lock is taken."""
    with archive.open(MANIFEST_FILENAME) as member:
        manifest_json = json.loads(member.read(MAX_MANIFEST_BYTES))
    if manifest_json["revision"] not in list_revisions():
        raise KelmaError(
            f"The backup is from a newer kelma ({manifest_json['version']!s:.20}). Upgrade kelma, and try again."
        )
    if archive.testzip():
        raise KelmaError(CORRUPT_BACKUP_MESSAGE)
    tables = {name: TableManifest(**fields) for name, fields in manifest_json["tables"].items()}
    return Manifest(**manifest_json | {"tables": tables})


def _get_table_columns(manifest: Manifest) -> dict[str, list[str]]:
    """Return the column names of each table in `manifest`."""
    return {name: table_manifest.columns for name, table_manifest in manifest.tables.items()}


def _lock_for_restore(db: Connection, replace: bool) -> None:
    """Lock all tables. Raise Conflict if a worker is connected, or if there is data and `replace` is false."""
    if is_worker_connected(db) or is_worker_connected(db, AUXILIARY_WORKER_APPLICATION_NAME):
        raise Conflict("A worker is running, and would keep the model state of the old data. Stop it first.")
    dump.lock_tables(db, "EXCLUSIVE")
    if dump.has_data(db) and not replace:
        raise Conflict("The database is not empty. To discard its contents, add --replace.")


def load_table(db: Connection, table: str, table_manifest: TableManifest, archive: zipfile.ZipFile) -> None:
    """Load `table` from `archive`, and check its row count against `table_manifest`."""
    with archive.open(f"{table}.tsv") as member:
        if dump.load_table(db, table, table_manifest.columns, member) != table_manifest.rows:
            raise KelmaError(CORRUPT_BACKUP_MESSAGE)
    dump.set_sequence_values(db, table, table_manifest.last_ids)
