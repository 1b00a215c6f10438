import errno
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.errors import KelmaError
from kelma.services.posts.validation import parse_post, validate_post
from kelma.sources.bluesky import BlueskySource, parse_event
from kelma.sources.language_filter import is_arabic
from kelma.sources.spool import Spool
from tests.support.fake_sources import (
    MONA,
    OMAR,
    START_TIME_MICROSECONDS,
    make_account_event,
    make_commit_event,
    make_post_uri,
)
from tests.support.processes import find_free_port
from tests.support.spool_contents import drain_spool, summarize_events


def test_changes_are_spooled_in_order(jetstream, make_consumer, spool):
    jetstream.add_events(
        make_commit_event("create", 1, "صباح الفل"),
        make_commit_event("create", 2, "good morning"),
        make_commit_event("update", 1, "صباح الورد"),
        {"did": MONA, "kind": "identity", "identity": {"handle": "mona.example"}},
        "{not json",
        make_commit_event("create", 3, "كلام " * 300_000),
        make_commit_event("update", 1, "no Arabic now"),
        make_commit_event("delete", 2),
        make_account_event(MONA),
        make_account_event(MONA, "throttled"),
        make_account_event(MONA, "deactivated"),
        make_account_event(OMAR, "deleted"),
    )
    consumer = make_consumer(BlueskySource(jetstream.url))
    consumer.run_once()
    changes = drain_spool(spool)
    assert summarize_events(changes) == [
        ("post", make_post_uri(1)),
        ("edit", make_post_uri(1)),
        ("delete", make_post_uri(1)),
        ("delete", make_post_uri(2)),
        ("delete_author", MONA),
        ("delete_author", OMAR),
    ]
    assert changes[0].subject == {
        "id": make_post_uri(1),
        "source": "bluesky",
        "text": "صباح الفل",
        "author": MONA,
        "created_at": "2025-02-28T10:00:00+00:00",
        "url": f"https://bsky.app/profile/{MONA}/post/1",
    }
    assert (consumer.health.events, consumer.health.rejected) == (11, 1)
    assert jetstream.queries == [{"wantedCollections": "app.bsky.feed.post", "maxMessageSizeBytes": "1000000"}]


JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text() | st.datetimes().map(lambda value: f"{value}+23:00"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)


@given(st.sampled_from(["text", "createdAt", "langs", "rkey", "record", "did", "commit", "time_us"]), JSON_VALUES)
def test_any_field_value_gives_only_valid_posts(name, value):
    event = make_commit_event("create", 1, "صباح الفل", langs=["ar"]) | {"time_us": START_TIME_MICROSECONDS}
    containers = (event["commit"]["record"], event["commit"], event)
    next(container for container in containers if name in container)[name] = value
    changes = parse_event(json.dumps(event)).changes
    assert changes or name not in ("createdAt", "langs") or not is_arabic("صباح الفل", value)
    for _, post in changes:
        assert validate_post(parse_post(post)).id == post["id"]


def test_restart_resumes_before_saved_cursor(jetstream, make_consumer, spool, tmp_path):
    jetstream.add_events(*(make_commit_event("create", number, "صباح الفل") for number in range(20)))
    make_consumer(BlueskySource(jetstream.url)).run_once()
    drain_spool(spool)
    jetstream.add_events(make_commit_event("create", 20, "صباح الفل"))
    reopened_spool = Spool(tmp_path, 2**30)
    make_consumer(BlueskySource(jetstream.url), reopened_spool).run_once()
    assert jetstream.queries[-1]["cursor"] == str(START_TIME_MICROSECONDS + 14 * 10**6)
    assert summarize_events(drain_spool(reopened_spool)) == [
        ("post", make_post_uri(number)) for number in range(14, 21)
    ]


def test_cursor_does_not_advance_after_write_error(jetstream, make_consumer, spool, monkeypatch):
    def raise_disk_full(changes):
        raise OSError(errno.ENOSPC, "No space left on device")

    jetstream.add_events(
        make_commit_event("create", 0, "hello"),
        make_commit_event("create", 1, "صباح الفل"),
        *[make_commit_event("create", 2, "hello")] * 20,
    )
    consumer = make_consumer(BlueskySource(jetstream.url))
    with monkeypatch.context() as patch:
        patch.setattr(spool, "append_changes", raise_disk_full)
        consumer.run_once()
    assert (consumer.health.state, spool.load_cursor().timestamp()) == ("paused", START_TIME_MICROSECONDS / 10**6)
    assert consumer.health.error == "Can't use the spool: No space left on device."
    consumer.run_once()
    assert summarize_events(drain_spool(spool)) == [("post", make_post_uri(1))]


def test_full_spool_pauses_stream_without_loss(jetstream, make_consumer, spool):
    jetstream.add_events(*(make_commit_event("create", number, "صباح الفل") for number in range(40)))
    spool.max_bytes = 5000
    consumer = make_consumer(BlueskySource(jetstream.url))
    consumer.run_once()
    consumer.run_once()
    assert (consumer.health.state, len(jetstream.queries)) == ("paused", 1)
    assert spool.max_bytes <= sum(path.stat().st_size for path in spool.files) < spool.max_bytes + 300
    received = set()
    for _ in range(4):
        received |= set(summarize_events(drain_spool(spool)))
        consumer.run_once()
    assert received == {("post", make_post_uri(number)) for number in range(40)}


def test_backoff_doubles_and_resets_after_stable_connection(jetstream, make_consumer, monkeypatch):
    jetstream.error_responses = [(503, {})] * 9 + [(429, {"Retry-After": "90"})]
    consumer = make_consumer(BlueskySource(jetstream.url))
    assert [consumer.run_once() for _ in range(10)] == [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30, 90]
    assert (consumer.health.state, consumer.health.error) == ("reconnecting", "Jetstream answered 429.")
    assert consumer.run_once() == 30, "an immediately closed connection must not reset the backoff"
    monkeypatch.setattr("kelma.sources.consumer.MIN_STABLE_CONNECTION_SECONDS", 0)
    assert consumer.run_once() == 0
    jetstream.error_responses = [(502, {})]
    assert consumer.run_once() == 0.25


def test_read_timeout_is_retried(jetstream, make_consumer, monkeypatch):
    monkeypatch.setattr("kelma.sources.bluesky.READ_TIMEOUT_SECONDS", 0.1)
    jetstream.keep_open = True
    consumer = make_consumer(BlueskySource(jetstream.url))
    assert consumer.run_once() == 0.25
    assert consumer.health.error == "Jetstream sent nothing for 0.1 seconds."


def test_refused_connection_is_retried(make_consumer):
    consumer = make_consumer(BlueskySource(f"ws://127.0.0.1:{find_free_port()}"))
    assert consumer.run_once() == 0.25
    assert consumer.health.error == "Can't reach Jetstream: Connection refused."


def test_rejected_url_raises_permanent_error_with_body(jetstream, make_consumer):
    jetstream.error_responses = [(400, {})]
    jetstream.error_body = '{"message": "unknown parameter wantedCollections"}\n'
    with pytest.raises(KelmaError, match=r"400: .*unknown parameter wantedCollections.*KELMA_BLUESKY_URL"):
        make_consumer(BlueskySource(jetstream.url)).run_once()


def test_client_error_after_successful_connection_is_retried(jetstream, make_consumer):
    consumer = make_consumer(BlueskySource(jetstream.url))
    consumer.run_once()
    jetstream.error_responses, jetstream.error_body = [(404, {})], "no route"
    consumer.run_once()
    assert (consumer.health.state, consumer.health.error) == ("reconnecting", "Jetstream answered 404: no route.")
