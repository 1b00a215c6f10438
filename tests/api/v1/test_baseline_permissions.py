"""Only an admin's token changes a post in the baseline."""

import pytest

from kelma.db.tables.posts import posts, tombstones
from kelma.records import Post
from kelma.services.posts.ingest import ingest_posts
from tests.support.queries import select_column

REQUESTS = {
    "delete": ("DELETE", "/posts/bluesky/1", None),
    "edit text": ("PUT", "/posts/bluesky/1", {"text": "جديد"}),
    "edit author": ("PUT", "/posts/bluesky/1", {"text": "قديم", "author": "ali"}),
    "listener's id": ("POST", "/sources/bluesky/deletions", {"ids": ["1"], "authors": [], "until": None}),
    "listener's author": ("POST", "/sources/bluesky/deletions", {"ids": [], "authors": ["mona"], "until": None}),
}
POST = Post("قديم", "1", "mona", source="bluesky")


def is_post_unchanged():
    """Return whether `POST` is stored with its original text and author, and has no tombstone."""
    stored = select_column(posts.c.text), select_column(posts.c.author), select_column(tombstones.c.external_id)
    return stored == ([POST.text], [POST.author], [])


@pytest.mark.parametrize("name", REQUESTS)
def test_ingest_token_cannot_change_a_baseline_post(call_api, name):
    ingest_posts([POST], baseline=True)
    response = call_api(*REQUESTS[name], role="ingest")
    assert is_post_unchanged()
    assert response.json == {"posts": 0} if name.startswith("listener") else response.status_code == 403


@pytest.mark.parametrize("name", REQUESTS)
@pytest.mark.parametrize(("role", "baseline"), [("admin", True), ("ingest", False)])
def test_permitted_token_changes_a_post(call_api, name, role, baseline):
    ingest_posts([POST], baseline=baseline)
    assert call_api(*REQUESTS[name], role=role).status_code in (200, 204)
    assert not is_post_unchanged()


def test_closed_account_loses_only_its_stream_posts(call_api):
    ingest_posts([POST], baseline=True)
    ingest_posts([Post("جديد", "2", "mona", source="bluesky")])
    assert call_api(*REQUESTS["listener's author"], role="ingest").json == {"posts": 1}
    assert select_column(posts.c.external_id) == ["1"]
