"""Data saved by released versions migrates without loss. It is compared through the API, so tables may change."""

import json

import pytest

from kelma.api.app import create_app
from kelma.db.engine import transaction
from kelma.db.migrate import get_stored_revision, list_revisions, migrate_database
from kelma.db.tables.reviews import examples, use_decisions, votes
from kelma.db.tables.terms import uses
from kelma.records import Post
from kelma.services.accounts.management import list_accounts
from kelma.services.posts.editing import delete_post, edit_post
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system import backups
from kelma.taggers.post_tagger import PostTagger
from tests.support.factories import add_labelled_posts, label_queued_posts, update_rankings
from tests.support.queries import select_column
from tests.support.recount import assert_counts_match_recount
from tests.support.release_backups import (
    DATA_DIRECTORY,
    RELEASED_REVISIONS,
    get_backup_path,
    load_unmigrated_database,
    read_recording,
)

pytestmark = pytest.mark.slow

# A later version may reword a reason, rank a term again, or add the checksum of a new field.
UNPINNED_FIELDS = {"reason", "changed_at", "as_exported"}


def migrate_in_place(revision):
    load_unmigrated_database(revision)
    migrate_database()


def restore_backup(revision):
    with get_backup_path(revision).open("rb") as stream:
        backups.restore_backup(stream)


def select_recorded_fields(actual, expected):
    """Drop the fields that were added since `expected` was recorded, and take the unpinned ones from it."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {
            name: value if name in UNPINNED_FIELDS else select_recorded_fields(actual[name], value)
            for name, value in expected.items()
            if name in actual
        }
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(select_recorded_fields, actual, expected))
    return actual


@pytest.mark.parametrize("revision", RELEASED_REVISIONS)
@pytest.mark.parametrize("open_data", [migrate_in_place, restore_backup])
def test_released_data_returns_recorded_responses(database, open_data, revision):
    open_data(revision)
    client, recording = create_app().test_client(), read_recording(revision)
    for path, expected in recording["responses"].items():
        response = client.get(f"/api/v1{path}", headers={"Authorization": f"Bearer {recording['token']}"})
        actual = response.json if response.is_json else [json.loads(line) for line in response.text.splitlines()]
        assert select_recorded_fields(actual, expected) == expected, path


@pytest.mark.parametrize("revision", RELEASED_REVISIONS)
class TestMigratedDatabase:
    @pytest.fixture(autouse=True)
    def migrated_database(self, database, revision):
        migrate_in_place(revision)

    def test_has_the_latest_revision(self):
        with transaction() as db:
            assert get_stored_revision(db) == list_revisions()[-1]

    def test_keeps_feed_keys_and_revocations(self, revision):
        assert create_app().test_client().get(read_recording(revision)["feed"]).status_code == 200
        assert [token.name for token in list_accounts("token")] == ["fixture"]

    def test_rejects_deleted_post(self):
        assert ingest_posts([Post("بوست هيتمسح", "live-6")]).accepted == 0

    def test_counts_stay_exact_through_edits_and_deletions(self):
        edit_post("api", "live-2", {"text": "كلام تاني"})  # It has the picked example.
        delete_post("api", "live-3")  # It has the vote on a single use.
        ingest_posts([Post("بوست جديد", "new", "author-9")])
        label_queued_posts()
        update_rankings()
        assert [any(select_column(table.c.post_id)) for table in (votes, use_decisions, examples)] == [False] * 3
        assert_counts_match_recount()


def test_released_tagger_returns_recorded_predictions():
    expected = json.loads((DATA_DIRECTORY / "tagger.json").read_text(encoding="utf-8"))
    tags = PostTagger.load(DATA_DIRECTORY / "tagger.zip").tag([row["text"] for row in expected])
    assert [tag.label for tag in tags] == [row["label"] for row in expected]
    assert [tag.confidence for tag in tags] == pytest.approx([row["confidence"] for row in expected], abs=1e-4)


def test_zero_stored_as_null_is_read_as_zero(database):
    add_labelled_posts(["كلام"])
    assert (select_column(uses.c.doubt.is_(None)), select_column(uses.c.doubt), select_column(uses.c.slip)) == (
        [True],
        [0],
        [0],
    )
