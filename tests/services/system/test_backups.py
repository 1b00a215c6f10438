import io
import json
import os
import shutil
import stat
import zipfile
from concurrent.futures import ThreadPoolExecutor
from importlib import resources
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from sqlalchemy import func, select, text

from kelma.cli import main
from kelma.db import migrate
from kelma.db.engine import get_engine, transaction
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.system import dump
from kelma.db.system.model_state import store_calibration
from kelma.db.system.worker_connections import WORKER_APPLICATION_NAME
from kelma.errors import KelmaError
from kelma.records import Post
from kelma.services.accounts.management import create_token, find_token_account
from kelma.services.posts.editing import delete_post
from kelma.services.posts.ingest import ingest_posts
from kelma.services.reviews import decisions
from kelma.services.system import backups
from tests.support.backups import create_backup, dump_all_tables, restore_from_bytes
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts
from tests.support.fake_detector import run_until_idle
from tests.support.queries import find_stored_post, get_stored_term
from tests.support.recount import assert_counts_match_recount

WORD = "زغبوطش"
COPY_METACHARACTER_TEXT = "سطر\n\\.\n\\N\t'\" %s\r\n😀"
pytestmark = pytest.mark.slow

LATER_MIGRATION = """
from alembic import op
revision, down_revision = "9999", "{}"
def upgrade():
    op.execute("ALTER TABLE posts ADD length integer; UPDATE posts SET length = char_length(text)")
"""


def run_command(*arguments, **options):
    return CliRunner().invoke(main, list(map(str, arguments)), **options)


def rewrite_member(backup, member, transform):
    with zipfile.ZipFile(io.BytesIO(backup)) as source, zipfile.ZipFile(stream := io.BytesIO(), "w") as destination:
        for name in source.namelist():
            destination.writestr(name, transform(source.read(name)) if name == member else source.read(name))
    return stream.getvalue()


@pytest.fixture
def token(worker):
    """An admin token for a database that has baseline, labelled, queued and deleted posts, and a decision."""
    add_labelled_posts(make_posts("قديم", 5), baseline=True)
    add_labelled_posts(
        [*make_posts(WORD, 5), Post(COPY_METACHARACTER_TEXT, "escaped", "author1")], evidence={WORD: NOVEL_EVIDENCE}
    )
    run_until_idle(worker)
    ingest_posts([Post("منتظر", "queued", "author2"), Post("محذوف", "deleted")])
    delete_post("api", "deleted")
    token = create_token("admin", "admin")
    decisions.cast_votes(find_token_account(token), [Vote(Target(get_term_id(WORD)), "novel", None, None)], False)
    with transaction() as db:
        store_calibration(db, bytes(range(256)), version=0)
    return token


def test_backup_command_writes_private_file_with_every_table(token, tmp_path):
    path = tmp_path / "kelma.backup"
    assert "12 posts" in run_command("backup", path).output
    assert (stat.S_IMODE(path.stat().st_mode), list(tmp_path.iterdir())) == (0o600, [path])
    assert {f"{name}.tsv" for name in dump_all_tables()} < set(zipfile.ZipFile(path).namelist())


def test_restore_command_reproduces_every_table(token, reset_services):
    expected_tables, backup = dump_all_tables(), create_backup()
    reset_services()
    assert run_command("restore", "-", input=backup).exit_code == 0
    assert dump_all_tables() == expected_tables
    assert (find_token_account(token).name, find_stored_post("escaped").text) == ("admin", COPY_METACHARACTER_TEXT)


def test_restored_database_accepts_and_labels_new_posts(token, reset_services, worker):
    backup = create_backup()
    reset_services()
    restore_from_bytes(backup)
    assert ingest_posts([Post("محذوف", "deleted"), Post(WORD, "new", "author2")]).accepted == 1
    assert find_stored_post("new").id > find_stored_post("queued").id + 1, "the deleted post's id was reused"
    run_until_idle(worker)
    assert (get_stored_term(WORD).uses, get_stored_term(WORD).verdict) == (6, "novel")
    assert_counts_match_recount()


def test_backup_excludes_concurrent_writes(token, monkeypatch):
    expected_tables, original_save_table = dump_all_tables(), backups.save_table

    def save_table_after_write(db, table, archive):
        if table in ("posts", "uses", "words"):
            with ThreadPoolExecutor() as pool:
                pool.submit(add_labelled_posts, make_posts(WORD, 1), ranked=False).result(60)
        return original_save_table(db, table, archive)

    monkeypatch.setattr(backups, "save_table", save_table_after_write)
    restore_from_bytes(create_backup())
    assert dump_all_tables() == expected_tables


@pytest.fixture
def backup_path(database, tmp_path):
    """The path of a backup that lacks the database's post `later`."""
    ingest_posts([Post("اقدم", "earlier")])
    (path := tmp_path / "kelma.backup").write_bytes(create_backup())
    ingest_posts([Post("احدث", "later")])
    return path


def test_backup_requires_replace_to_overwrite_file(backup_path):
    expected_content = backup_path.read_bytes()
    assert "--replace" in run_command("backup", backup_path).output
    assert backup_path.read_bytes() == expected_content


def test_restore_requires_replace_to_discard_data(backup_path):
    assert "--replace" in run_command("restore", backup_path).output
    assert find_stored_post("later")
    assert (run_command("restore", backup_path, "--replace").exit_code, find_stored_post("later")) == (0, None)


def test_restore_is_rejected_while_worker_is_connected(backup_path):
    with transaction() as worker_db:
        worker_db.execute(select(func.set_config("application_name", WORKER_APPLICATION_NAME, True)))
        assert "Stop it first" in run_command("restore", backup_path, "--replace").output
    assert find_stored_post("later")


def test_failed_backup_keeps_existing_file(backup_path, tmp_path, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(28, "No space left on device")

    expected_content = backup_path.read_bytes()
    monkeypatch.setattr(dump, "get_sequence_values", raise_disk_full)
    assert "No space left" in run_command("backup", backup_path, "--replace").output
    assert (backup_path.read_bytes(), list(tmp_path.iterdir())) == (expected_content, [backup_path])


def test_empty_database_does_not_overwrite_backup(database, tmp_path):
    (file := tmp_path / "kelma.backup").write_bytes(b"previous backup")
    result = run_command("backup", file, "--replace")
    assert (result.exit_code, "KELMA_HOME" in result.output, file.read_bytes()) == (1, True, b"previous backup")


def test_corrupt_or_incompatible_backup_is_rejected_without_changes(token):
    valid_backup, expected_tables = create_backup(), dump_all_tables()
    posts_offset = zipfile.ZipFile(io.BytesIO(valid_backup)).getinfo("posts.tsv").header_offset + 100

    def rewrite_manifest(**changes):
        return rewrite_member(
            valid_backup, backups.MANIFEST_FILENAME, lambda content: json.dumps(json.loads(content) | changes)
        )

    cases = [
        *(
            (file, "not a complete backup")
            for file in (b"", b"text,author\n", b"PK\5\6" + bytes(18), valid_backup[:-40])
        ),
        (valid_backup[:posts_offset] + b"broken" + valid_backup[posts_offset + 6 :], "not a complete backup"),
        (rewrite_member(valid_backup, backups.MANIFEST_FILENAME, lambda _: "[]"), "not a complete backup"),
        (rewrite_member(valid_backup, "uses.tsv", lambda rows: rows.partition(b"\n")[2]), "not a complete backup"),
        (rewrite_member(valid_backup, "posts.tsv", lambda _: "a\tb\n"), "not a complete backup"),
        (rewrite_manifest(revision="9999", version="9.0"), r"newer kelma \(9.0\)"),
        (
            rewrite_manifest(tables={"posts": {"columns": ["id"], "rows": 0, "last_ids": {}}}),
            "not those of any version",
        ),
    ]
    for file, message in cases:
        with pytest.raises(KelmaError, match=message):
            restore_from_bytes(file)
    assert dump_all_tables() == expected_tables


def test_restore_migrates_older_backup(token, tmp_path, monkeypatch):
    old_backup = create_backup()
    migrations_directory = shutil.copytree(resources.files("kelma.migrations"), tmp_path / "migrations")
    (migrations_directory / "versions" / "9999_later.py").write_text(
        LATER_MIGRATION.format(migrate.list_revisions()[-1])
    )
    for module in ("migrate", "revisions"):
        monkeypatch.setattr(f"kelma.db.{module}.resources", SimpleNamespace(files=lambda _: migrations_directory))
    get_engine().dispose()  # The later version would be a separate process, with its own connections.
    monkeypatch.setenv("DATABASE_URL", os.environ["DATABASE_URL"] + "&application_name=later")
    migrate.migrate_database()
    restore_from_bytes(old_backup)
    with transaction() as db:
        assert migrate.get_stored_revision(db) == "9999"
        assert db.scalar(text("SELECT length FROM posts WHERE external_id = 'escaped'")) == len(COPY_METACHARACTER_TEXT)
