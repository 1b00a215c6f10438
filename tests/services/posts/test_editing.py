"""The deletion of an author's posts, and the locks that bulk removals take."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner
from sqlalchemy import text

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.tables.posts import posts
from kelma.records import Post
from kelma.services.posts.editing import delete_author_posts, move_import_posts, remove_import_posts
from kelma.services.posts.ingest import ingest_posts
from tests.support.factories import add_labelled_posts
from tests.support.labelling_queue import create_empty_import
from tests.support.processes import wait_until
from tests.support.queries import select_column


@pytest.fixture
def author_posts(database, monkeypatch):
    monkeypatch.setattr("kelma.cli.commands.authors.process_pending_work", lambda *_: None)
    add_labelled_posts(
        [Post("كلام", "1", "author"), Post("كلام", "2", "author", source="x"), Post("كلام", "3", "other")]
    )


def run_delete_command(*arguments, stdin=None):
    """Run `kelma authors delete` with `arguments`, and return its exit code and the remaining post ids."""
    result = CliRunner().invoke(main, ["authors", "delete", *arguments], input=stdin)
    return result.exit_code, sorted(select_column(posts.c.external_id))


def test_author_deletion_requires_confirmation(author_posts):
    assert run_delete_command("author", stdin="n") == (1, ["1", "2", "3"])


@pytest.mark.parametrize("arguments", [["Author"], ["author", "--source="]])
def test_author_deletion_fails_without_exact_match(author_posts, arguments):
    assert run_delete_command(*arguments, "--yes") == (1, ["1", "2", "3"])


def test_author_deletion_is_limited_to_source_option(author_posts):
    assert run_delete_command("author", "--source", "x", stdin="y") == (0, ["1", "3"])


def test_author_deletion_covers_all_sources_by_default(author_posts):
    assert run_delete_command("author", "--yes") == (0, ["3"])


@pytest.mark.parametrize("removal", ["author", "import", "move"])
def test_posts_are_accepted_while_removal_waits_for_counts_lock(database, removal):
    add_labelled_posts([Post("كلام", "old", "author")], import_id=(import_id := create_empty_import()))
    removals = {
        "author": lambda: delete_author_posts("author"),
        "import": lambda: remove_import_posts(import_id),
        "move": lambda: move_import_posts(import_id, baseline=True),
    }
    with ThreadPoolExecutor() as pool:
        with transaction() as db:
            lock_counts(db)
            future = pool.submit(removals[removal])
            wait_until(lambda: db.scalar(text("SELECT bool_or(NOT granted) FROM pg_locks")))
            assert pool.submit(ingest_posts, [Post("جديد")]).result(60).accepted == 1
        assert future.result() == 1
