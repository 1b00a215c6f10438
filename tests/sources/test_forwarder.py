import contextlib
from concurrent.futures import ThreadPoolExecutor

import pytest

from kelma.services.accounts.management import create_token, revoke_account
from kelma.services.posts.ingest import ingest_posts
from kelma.sources.bluesky import BlueskySource
from kelma.sources.client import KelmaClient, TokenRejectedError
from kelma.sources.forwarder import Forwarder
from kelma.sources.listener import Listener
from kelma.sources.monitor import Monitor
from kelma.sources.retry_policy import RetryState, TransientError
from tests.support.fake_sources import MONA, OMAR, make_account_event, make_commit_event, make_post_uri
from tests.support.processes import find_free_port, wait_until
from tests.support.spool_contents import read_stored_texts, read_tombstone_ids


@pytest.fixture
def forwarder(api_server, spool):
    api = KelmaClient("bluesky", lambda: api_server.url, api_server.token)
    return Forwarder(spool, api, Monitor(api, spool))


@pytest.fixture
def spool_events(jetstream, make_consumer):
    """A function that publishes `events` on the fake Jetstream, and reads one connection into the spool."""

    def publish_and_consume(*events):
        jetstream.add_events(*events)
        make_consumer(BlueskySource(jetstream.url)).run_once()

    return publish_and_consume


def forward_all(forwarder):
    while forwarder.spool.files:
        forwarder.run_once()


def test_unknown_deletions_are_batched_and_leave_no_tombstone(api_server, forwarder, spool_events):
    ingest_posts([{"text": "من ملف", "id": "file", "author": OMAR}])
    commits = [
        make_commit_event("create", number, "صباح الفل") if number % 100 == 0 else make_commit_event("delete", number)
        for number in range(1500)
    ]
    account_events = [
        make_commit_event("create", 1, "مساء الفل", did=OMAR),
        make_account_event(OMAR, "deleted"),
        make_account_event("did:plc:z", "deleted"),
    ]
    spool_events(*commits, make_commit_event("delete", 0), *account_events)
    forward_all(forwarder)
    assert api_server.calls == [("POST", "/posts"), ("POST", "/sources/bluesky/deletions")] * 2
    assert set(read_stored_texts()) == {"file", *(make_post_uri(number) for number in range(100, 1500, 100))}
    assert read_tombstone_ids() == {make_post_uri(0), make_post_uri(1, OMAR)}
    assert (forwarder.health.accepted, forwarder.health.deleted) == (16, 2)


def test_replay_keeps_new_posts_of_reactivated_account(forwarder, spool_events):
    new_post = make_commit_event("create", 2, "رجعت تاني", createdAt="2025-03-01T00:00:02.500Z")
    spool_events(
        make_commit_event("create", 1, "قبل الإغلاق"),
        make_account_event(MONA, "deactivated"),
        make_account_event(MONA),
        new_post,
    )
    forward_all(forwarder)
    spool_events()
    assert forwarder.spool.size_bytes
    forward_all(forwarder)
    assert (set(read_stored_texts()), read_tombstone_ids()) == ({make_post_uri(2)}, {make_post_uri(1)})


def test_api_errors_cause_no_loss_or_reordering(api_server, forwarder, spool_events):
    spool_events(
        make_commit_event("create", 1, "قبل الإغلاق"),
        make_account_event(MONA, "deactivated"),
        make_account_event(MONA),
        make_commit_event("create", 2, "صباح الفل"),
        make_commit_event("update", 2, "صباح الورد"),
        make_commit_event("update", 3, "صار عربيا", did="did:web:host%3A8080"),
        make_commit_event("create", 4, "كلام " * 6000),
        make_commit_event("create", 5, "هيتمسح"),
        make_commit_event("delete", 5),
    )
    retry_state, delays, url = RetryState(), [], api_server.url
    api_server.faults = [(503, {"Retry-After": "5"}), (429, {"Retry-After": "30"}), (202, {}), (301, {"Location": "/"})]
    api_server.faults += [(404, {}), None, None, None, None, None, None, (500, {})]
    for api_server.url in [None, f"http://127.0.0.1:{find_free_port()}", *[url] * 6]:
        with pytest.raises(TransientError) as failure:
            forwarder.run_once()
        delays.append(retry_state.record_failure(failure.value))
    assert delays == [1, 2, 5, 30, 16, 30, 30, 30]
    forward_all(forwarder)
    assert read_stored_texts() == {make_post_uri(2): "صباح الورد", make_post_uri(3, "did:web:host%3A8080"): "صار عربيا"}
    assert forwarder.health.error.startswith("kelma rejected a post")


def test_revoked_token_keeps_spooling_until_next_run(api_server, jetstream, spool):
    def create_listener(token):
        return Listener(BlueskySource(jetstream.url), spool, KelmaClient("bluesky", lambda: api_server.url, token))

    jetstream.keep_open, first_listener = True, create_listener(api_server.token)
    with ThreadPoolExecutor() as pool, contextlib.ExitStack() as stack:
        future = pool.submit(first_listener.run)
        stack.callback(first_listener.stop)
        wait_until(lambda: first_listener.monitor.health.state == "listening")
        revoke_account("token", "listener")
        jetstream.add_events(make_commit_event("create", 1, "صباح الفل"))
        wait_until(lambda: "kelma refused the token. The token is wrong" in str(first_listener.monitor.health.error))
        jetstream.add_events(make_commit_event("create", 2, "مساء الفل"))
        wait_until(lambda: first_listener.monitor.health.events == 2)
    future.result()
    with pytest.raises(TokenRejectedError):
        create_listener(api_server.token).run()

    api = KelmaClient("bluesky", lambda: api_server.url, create_token("another", "ingest"))
    forward_all(Forwarder(spool, api, Monitor(api, spool)))
    assert set(read_stored_texts()) == {make_post_uri(1), make_post_uri(2)}
