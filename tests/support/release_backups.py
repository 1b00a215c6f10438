"""Backups that released versions saved, and what their API returned. See tests/data/README.md."""

import json
import zipfile
from pathlib import Path

from kelma.db.engine import transaction
from kelma.db.migrate import upgrade_schema
from kelma.db.system import dump
from kelma.services.system import backups

DATA_DIRECTORY = Path(__file__).parents[1] / "data"
RELEASED_REVISIONS = sorted(path.stem.removeprefix("backup-") for path in DATA_DIRECTORY.glob("backup-*.zip"))


def get_backup_path(revision):
    return DATA_DIRECTORY / f"backup-{revision}.zip"


def read_recording(revision):
    return json.loads((DATA_DIRECTORY / f"backup-{revision}.json").read_text(encoding="utf-8"))


def load_unmigrated_database(revision):
    """Replace the database with the backup of `revision`, without migrating it."""
    with zipfile.ZipFile(get_backup_path(revision)) as archive, transaction() as db:
        manifest = backups.read_manifest(archive)
        db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
        upgrade_schema(db, revision)
        with dump.prepare_bulk_load(db, list(manifest.tables)):
            for table, table_manifest in manifest.tables.items():
                backups.load_table(db, table, table_manifest, archive)
