from collections import Counter

import pytest

from kelma.sources.retry_policy import TransientError
from kelma.sources.youtube.parameters import DAY, HOUR, MINUTE
from kelma.sources.youtube.state import IndexEntry
from tests.support.fake_youtube import CHANNEL_ID, HANDLE, OTHER_VIDEO_ID, VIDEO_ID, ApiError, poll_until_idle
from tests.support.spool_contents import summarize_events


@pytest.fixture
def server(youtube_server):
    return youtube_server


@pytest.fixture
def poll(server):
    """A function that returns the (kind, id) of each change that `poller` finds after `advance_seconds`."""
    return lambda poller, advance_seconds=0: summarize_events(poll_until_idle(poller, server, advance_seconds))


def list_changes(kind, *comments):
    return [(kind, comment.id) for comment in comments]


def get_states(poller):
    return {status.reference: status.state for status in poller.list_statuses()}


def test_comment_becomes_a_post(server, make_poller):
    server.now = 1_767_225_600
    server.add_comment("صباح <الفل> & الورد")
    (change,) = poll_until_idle(make_poller(VIDEO_ID), server)
    assert change.subject == {
        "id": "Ug1",
        "source": "youtube",
        "text": "صباح <الفل> & الورد",
        "author": "UCUg1",
        "created_at": "2026-01-01T00:00:00+00:00",
        "url": f"https://www.youtube.com/watch?v={VIDEO_ID}&lc=Ug1",
    }


@pytest.mark.parametrize("reference", [HANDLE, CHANNEL_ID, "user/legacy"])
def test_channel_yields_last_day_of_arabic_comments_oldest_first(server, make_poller, poll, reference):
    server.add_comment(age=2 * DAY), server.add_comment("good morning")
    comments = [server.add_comment(age=HOUR), server.add_comment(video_id=OTHER_VIDEO_ID)]
    assert poll(make_poller(reference)) == list_changes("post", *comments)


def test_restart_pages_back_to_the_cursor_past_a_pinned_comment(server, make_poller, poll):
    server.pinned_id = server.add_comment(age=9 * DAY).id
    for index in range(300):
        server.add_comment("good morning", age=HOUR + index * MINUTE)
    poll(make_poller(VIDEO_ID))
    server.now += 5 * MINUTE
    server.requests.clear()
    comments = [server.add_comment(age=index) for index in range(150)]
    assert sorted(poll(make_poller(VIDEO_ID))) == sorted(list_changes("post", *comments))
    assert [query.get("pageToken") for _, query in server.requests] == [None, "100"]


def test_changes_that_were_not_spooled_are_repeated(server, make_poller, poll):
    poll(poller := make_poller(VIDEO_ID))
    server.now += MINUTE
    comments = [server.add_comment(age=1), server.add_comment()]
    next(poller.run_job(poller.select_job()))
    assert poll(make_poller(VIDEO_ID)) == list_changes("post", *comments)


def test_rejected_page_token_restarts_the_scan(server, make_poller, poll):
    comments = [server.add_comment(age=index) for index in range(101)]
    server.faults = [None, None, ApiError(400, "invalidPageToken")]
    poller = make_poller(VIDEO_ID)
    assert (len(poll(poller)), poll(poller, MINUTE)) == (100, list_changes("post", comments[-1]))


def test_replies_beyond_the_embedded_ones_are_fetched_once(server, make_poller, poll):
    thread = server.add_comment("good morning")
    replies = [server.add_comment(parent=thread) for _ in range(120)]
    poller = make_poller(VIDEO_ID)
    assert poll(poller) + poll(poller, MINUTE) == list_changes("post", *replies)
    assert Counter(resource for resource, _ in server.requests)["comments"] == 2


def test_old_thread_yields_only_new_replies(server, make_poller, poll):
    thread = server.add_comment(age=60 * DAY)
    for _ in range(6):
        server.add_comment(age=50 * DAY, parent=thread)
    assert (poll(poller := make_poller(VIDEO_ID)), len(server.requests)) == ([], 2)
    reply = server.add_comment(parent=thread)
    assert poll(poller, MINUTE) == list_changes("post", reply)


def test_active_video_yields_replies_to_threads_beyond_the_first_page(server, make_poller, poll):
    thread = server.add_comment(age=60 * DAY)
    for index in range(200):
        server.add_comment(age=2 * DAY if index > 10 else 0)
    server.add_comment(video_id=OTHER_VIDEO_ID)
    poll(poller := make_poller(HANDLE))
    reply = server.add_comment(parent=thread)
    assert poll(poller, 10 * MINUTE) == list_changes("post", reply)
    assert [query["videoId"] for _, query in server.requests if "videoId" in query] == [VIDEO_ID]


def test_scarce_quota_favours_the_active_target(server, make_poller, poll):
    for _ in range(15):
        server.add_comment()
    poll(poller := make_poller(VIDEO_ID, OTHER_VIDEO_ID))
    server.requests.clear()
    for _ in range(19):
        server.now += 30
        list(poller.run_job(poller.select_job()))
    request_counts = Counter(query["videoId"] for _, query in server.requests)
    assert request_counts[VIDEO_ID] >= 3 * request_counts[OTHER_VIDEO_ID] > 0


def test_no_request_exceeds_the_daily_limit(server, make_poller, poll, youtube_client):
    youtube_client.quota.daily_limit = 1
    poll(make_poller(VIDEO_ID, OTHER_VIDEO_ID))
    assert len(server.requests) == 1


@pytest.mark.parametrize("rejects_missing_ids", [False, True])
def test_edits_and_deletions_are_found(server, make_poller, poll, rejects_missing_ids):
    server.rejects_missing_ids = rejects_missing_ids
    edited, translated, deleted, parent = (server.add_comment() for _ in range(4))
    orphan = server.add_comment(parent=deleted)
    *_, edited_reply, deleted_reply = (server.add_comment(parent=parent) for _ in range(7))
    poll(poller := make_poller(VIDEO_ID))
    poller.set_targets({})  # Only the checks by id remain.
    edited.text, edited_reply.text, translated.text = "صباح الورد", "مساء الورد", "good morning"
    del server.threads[deleted.id], parent.replies[-1]
    expected = list_changes("edit", edited, edited_reply)
    expected += list_changes("delete", translated, deleted, orphan, deleted_reply)
    changes = poll(poller, 15 * MINUTE) + poll(poller, 15 * MINUTE)
    assert (sorted(changes), poll(poller, DAY)) == (sorted(expected), [])


def test_comment_that_separate_checks_omit_is_not_deleted(server, make_poller, poll):
    server.add_comment()
    poll(poller := make_poller(VIDEO_ID))
    poller.set_targets({})
    for _ in range(2):
        server.faults = [(200, {"kind": "youtube#commentThreadListResponse"})]
        assert (poll(poller, 7 * DAY) + poll(poller, 15 * MINUTE), server.faults) == ([], [])


def test_comments_beyond_a_truncated_check_are_checked_separately(server, make_poller, poll):
    returned, omitted = server.add_comment(), server.add_comment()
    poll(poller := make_poller(VIDEO_ID))
    poller.set_targets({})
    omitted.text = "صباح الورد"
    body = server.list_resources("commentThreads", {"part": "snippet", "textFormat": "plainText", "id": returned.id})
    server.faults = [(200, body | {"nextPageToken": "1"})]
    assert poll(poller, HOUR) == list_changes("edit", omitted)


@pytest.mark.parametrize(
    "fault",
    [ApiError(403, "forbidden"), (200, {"kind": "youtube#commentThreadListResponse", "items": [{"id": "Ug1"}]})],
)
def test_inconclusive_check_deletes_nothing(server, make_poller, poll, fault):
    server.add_comment()
    poll(poller := make_poller(VIDEO_ID))
    poller.set_targets({})
    server.faults = [fault]
    assert (poll(poller, HOUR), server.faults) == ([], [])


def test_removed_target_yields_no_new_replies(server, make_poller, poll):
    thread = server.add_comment()
    poll(poller := make_poller(VIDEO_ID))
    poller.set_targets({})
    server.add_comment(parent=thread)
    assert poll(poller, HOUR) == []


def test_comment_leaves_the_index_after_30_days_and_is_not_sent_again(server, make_poller, poll):
    comment = server.add_comment()
    poll(poller := make_poller(VIDEO_ID))
    assert poll(poller, 30 * DAY + 1) == []
    assert poller.state.find_record(IndexEntry, comment.id).corpus is None


def test_unreadable_targets_do_not_stop_the_others(server, make_poller, poll):
    server.disabled_video_ids.add(OTHER_VIDEO_ID)
    comment = server.add_comment()
    poller = make_poller(OTHER_VIDEO_ID, "@missing", HANDLE, CHANNEL_ID, VIDEO_ID)
    assert poll(poller) == list_changes("post", comment)
    assert get_states(poller) == {
        OTHER_VIDEO_ID: "comments_disabled",
        "@missing": "not_found",
        HANDLE: "following",
        CHANNEL_ID: "duplicate",
        VIDEO_ID: "following",
    }


def test_disabled_comments_are_retried_with_backoff(server, make_poller, poll):
    server.disabled_video_ids.add(VIDEO_ID)
    poll(poller := make_poller(VIDEO_ID))
    for _ in range(20):
        poll(poller, MINUTE)
    assert len(server.requests) == 4
    server.disabled_video_ids.clear()
    poll(poller, MINUTE)
    assert get_states(poller) == {VIDEO_ID: "following"}


def test_server_error_does_not_block_other_targets(server, make_poller, poll):
    poller = make_poller(VIDEO_ID, OTHER_VIDEO_ID)
    server.faults = [ApiError(500, "backendError")]
    with pytest.raises(TransientError):
        poll(poller)
    poll(poller := make_poller(VIDEO_ID, OTHER_VIDEO_ID))
    assert get_states(poller) == {VIDEO_ID: "pending", OTHER_VIDEO_ID: "following"}


def test_baseline_gets_older_comments_up_to_its_size(server, make_poller, poll):
    new_comment = server.add_comment()
    old_comments = [server.add_comment(age=(2 + index) * DAY) for index in range(150)]
    poller = make_poller(HANDLE, baseline_size=110)
    assert poll(poller) == list_changes("post", new_comment) + list_changes("baseline", *old_comments[:110])
    poller.set_targets({HANDLE: 1000})
    assert poll(poller) == list_changes("baseline", *old_comments[110:])
    assert poller.list_statuses()[0].baseline_complete


def test_unfinished_fill_is_staged_for_six_hours(server, make_poller, poll):
    for _ in range(101):
        server.add_comment(age=2 * DAY)
    server.faults = [None, None, None, ApiError(403, "quotaExceeded")]
    with pytest.raises(TransientError):
        poll(poller := make_poller(VIDEO_ID, baseline_size=1000))
    assert list(poller.release_staged_changes()) == []
    server.now += 6 * HOUR
    assert len(list(poller.release_staged_changes())) == 100


def test_baseline_comment_is_refreshed_while_it_is_requested(server, make_poller, poll):
    comment = server.add_comment(age=90 * DAY)
    poll(poller := make_poller(VIDEO_ID, baseline_size=10))
    assert [poll(poller, days * DAY) for days in (1, 6, 25)] == [[], *[list_changes("baseline", comment)] * 2]
    poller.set_targets({VIDEO_ID: 0})
    assert poll(poller, 7 * DAY) == []


def test_baseline_that_expired_during_an_outage_is_filled_again(server, make_poller, poll):
    comment = server.add_comment(age=90 * DAY)
    poll(poller := make_poller(VIDEO_ID, baseline_size=1))
    assert poll(poller, 31 * DAY) == list_changes("baseline", comment)
