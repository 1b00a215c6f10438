from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from sqlalchemy import select

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.tables.listeners import youtube_targets
from kelma.db.tables.posts import posts
from kelma.records import Post
from kelma.services.posts import youtube
from kelma.services.posts.ingest import ingest_posts
from kelma.services.posts.listener_health import record_listener_health
from kelma.sources.health import Health
from kelma.sources.youtube.targets import TargetStatus
from tests.support.fake_youtube import HANDLE, VIDEO_ID
from tests.support.labelling_queue import create_empty_import
from tests.support.retention import run_sweep
from tests.support.spool_contents import read_stored_texts

TARGETS_PATH = "/sources/youtube/targets"
STATUS = {
    "reference": HANDLE,
    "state": "following",
    "title": "<b>قناة</b>",
    "comments": 1234,
    "baseline_comments": 0,
    "baseline_complete": True,
}
MONTH_AGO = datetime.now(UTC) - timedelta(days=30)


@pytest.fixture
def send_baseline(call_api):
    """A function that sends versions of the comment `Ug1` to the baseline, as a listener does."""

    def send_texts(*texts):
        body = {"posts": [{"id": "Ug1", "text": text} for text in texts]}
        return call_api("POST", "/sources/youtube/baseline", body, role="ingest").json

    return send_texts


def list_baseline_sizes():
    return {target.reference: target.baseline_size for target in youtube.list_targets()}


def test_admin_adds_and_removes_targets(call_api):
    body = {"targets": [f"https://youtu.be/{VIDEO_ID}", "youtube.com/@Channel", HANDLE], "baseline_size": 5}
    video, channel = call_api("POST", TARGETS_PATH, body).json["targets"]
    assert (video["kind"], video["state"], channel["url"]) == ("video", "pending", "https://www.youtube.com/@channel")
    assert [call_api("DELETE", f"{TARGETS_PATH}/{video['id']}").status_code for _ in range(2)] == [204, 404]
    assert call_api("GET", TARGETS_PATH, role="viewer").json == {"targets": [channel]}


def test_only_admin_changes_targets(call_api, make_client):
    responses = [call_api("POST", TARGETS_PATH, {"targets": [HANDLE]}, role=role) for role in ("ingest", "reviewer")]
    responses.append(call_api("DELETE", f"{TARGETS_PATH}/1", role="ingest"))
    reviewer = make_client("reviewer")
    responses += [reviewer.post("/live/youtube", targets=HANDLE), reviewer.post("/live/youtube/remove", id=1)]
    assert {response.status_code for response in responses} == {403}


@pytest.mark.parametrize(("texts", "status"), [(["youtube.com/c/Name"], 422), ([f"@c{n}" for n in range(199)], 409)])
def test_invalid_request_adds_no_target(call_api, texts, status):
    youtube.add_targets([HANDLE])
    assert call_api("POST", TARGETS_PATH, {"targets": [VIDEO_ID, *texts]}).status_code == status
    assert list_baseline_sizes() == {HANDLE: 0}


def test_adding_again_changes_only_a_given_baseline_size(database):
    youtube.add_targets([HANDLE, VIDEO_ID], 5), youtube.add_targets([HANDLE]), youtube.add_targets([VIDEO_ID], 0)
    assert list_baseline_sizes() == {HANDLE: 5, VIDEO_ID: 0}


def test_sync_stores_statuses_and_returns_targets(call_api):
    youtube.add_targets([HANDLE], 5)
    body = {"targets": [STATUS, STATUS | {"reference": "@removed"}]}
    response = call_api("POST", "/sources/youtube/sync", body, role="ingest")
    assert response.json == {"targets": [{"reference": HANDLE, "baseline_size": 5}]}
    assert [target.comments for target in youtube.list_targets()] == [1234]


def test_sweep_erases_stale_title(database):
    record_listener_health("youtube", Health())
    youtube.add_targets([HANDLE]), youtube.sync_targets([TargetStatus(**STATUS)])
    with transaction() as db:
        db.execute(youtube_targets.update().values(reported_at=MONTH_AGO))
    run_sweep()
    assert [target.title for target in youtube.list_targets()] == [None]


def test_baseline_is_closed_until_an_admin_requests_it(send_baseline):
    youtube.add_targets([HANDLE])
    assert "An admin sets one" in send_baseline("قديم")["rejected"][0]["message"]
    assert read_stored_texts() == {}


def test_baseline_comment_is_edited_and_refreshed(send_baseline):
    youtube.add_targets([HANDLE], 5), send_baseline("قديم")
    with transaction() as db:
        db.execute(posts.update().values(received_at=MONTH_AGO))
    assert send_baseline("معدل", "معدل تاني")["rejected"] == []
    with transaction() as db:
        post = db.execute(select(posts)).one()
    assert (post.source, post.baseline, post.text, post.received_at > MONTH_AGO) == ("youtube", True, "معدل تاني", True)


def test_listener_deletes_its_baseline_comments_but_not_imported_ones(call_api, send_baseline):
    youtube.add_targets([HANDLE], 5), send_baseline("قديم")
    ingest_posts([Post("من ملف", "Ug2", source="youtube")], import_id=create_empty_import(), baseline=True)
    call_api("POST", "/sources/youtube/deletions", {"ids": ["Ug1", "Ug2"], "authors": []}, role="ingest")
    assert read_stored_texts() == {"Ug2": "من ملف"}


def test_listener_cannot_edit_an_imported_baseline_post(send_baseline):
    youtube.add_targets([HANDLE], 5)
    ingest_posts([Post("من ملف", "Ug1", source="youtube")], import_id=create_empty_import(), baseline=True)
    assert (len(send_baseline("معدل")["rejected"]), read_stored_texts()) == (1, {"Ug1": "من ملف"})


def test_live_page_manages_targets_and_escapes_titles(make_client):
    admin = make_client()
    admin.post("/live/youtube", targets=f"{HANDLE},\r\n\r\nhttps://youtu.be/{VIDEO_ID}", baseline_size="5")
    _, video = youtube.sync_targets([TargetStatus(**STATUS)])
    assert "&lt;b&gt;قناة" in admin.get("/live").text
    admin.post("/live/youtube/remove", id=video.id)
    assert list_baseline_sizes() == {HANDLE: 5}


def test_command_manages_targets(database):
    def run_command(*arguments):
        return CliRunner().invoke(main, ["listen", "youtube-targets", *arguments]).stdout

    run_command("add", HANDLE, VIDEO_ID, "--baseline-size", "5"), run_command("remove", f"youtu.be/{VIDEO_ID}")
    assert run_command("list").split()[-4:] == [HANDLE, "pending", "0", "0/5"]
