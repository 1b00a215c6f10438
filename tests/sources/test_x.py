import contextlib
import os
import time
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.errors import KelmaError
from kelma.sources.retry_policy import TransientError
from kelma.sources.x import client
from kelma.sources.x.client import XClient
from kelma.sources.x.compliance import CHECK_INTERVAL_SECONDS, POLL_INTERVAL_SECONDS
from kelma.sources.x.rules import DEFAULT_RULES, EGYPTIAN_WORDS
from kelma.sources.x.stream import XSource
from kelma.text.dialect import compute_egyptian_probability
from tests.support.fake_sources import DISCONNECT, HANG, X_TOKEN, FakeXServer, make_tweet
from tests.support.processes import find_free_port
from tests.support.spool_contents import drain_spool, summarize_events

CUSTOM_RULES = {"1": {"id": "1", "value": "#القاهرة", "tag": "mine"}}
DISCONNECT_MESSAGE = {"errors": [{"title": "operational-disconnect", "detail": "Disconnected upstream."}]}


@pytest.fixture
def x_source(x_server, tmp_path):
    return XSource(XClient(x_server.url, X_TOKEN), tmp_path)


@pytest.fixture
def run_rules_command(x_server, monkeypatch):
    monkeypatch.setenv("KELMA_X_URL", x_server.url)
    monkeypatch.setenv("KELMA_X_TOKEN", X_TOKEN)
    return lambda *arguments: CliRunner().invoke(main, ["listen", "x-rules", *arguments])


def get_rule_values(x_server):
    return [rule["value"] for rule in x_server.rules.values()]


def test_stream_messages_become_changes(x_server, x_source, make_consumer, spool):
    x_server.scripts = [
        [
            make_tweet(1, "شاي &amp;amp; قهوة\u2028&lt;3"),
            "",
            make_tweet(2, "أول الكلام…", note_tweet={"text": "أول الكلام وآخره"}),
            make_tweet(3, "RT @mona: أول الكلام…", referenced_tweets=[{"type": "retweeted", "id": "2"}]),
            make_tweet(4, "good morning", lang="en"),
            "{not json",
            make_tweet(5, "شاي بلبن", history=[1]) | {"errors": [{"title": "Not Found Error"}]},
            make_tweet(6, "no Arabic now", history=[1, 5]),
            make_tweet(7, "نسخة قديمة", edit_history_tweet_ids=["7", "8"]),
            DISCONNECT_MESSAGE,
            "",
        ]
    ]
    consumer = make_consumer(x_source)
    assert consumer.run_once() == 0.25
    changes = drain_spool(spool)
    expected = [("post", post_id) for post_id in "125"] + [("delete", post_id) for post_id in "1157"]
    assert summarize_events(changes) == expected
    assert [change.subject["text"] for change in changes[:2]] == ["شاي &amp; قهوة\u2028<3", "أول الكلام وآخره"]
    assert (changes[0].subject["author"], changes[0].subject["url"]) == ("77", "https://x.com/i/status/1")
    assert (consumer.health.error, consumer.health.rejected) == ("X closed the stream: Disconnected upstream.", 1)
    assert {"note_tweet", "author_id", "created_at"} < set(x_server.queries[0]["tweet.fields"].split(","))


def test_server_error_and_rate_limit_have_separate_backoffs(x_server, x_source, make_consumer):
    consumer = make_consumer(x_source)
    x_server.scripts = [(503, b"<html>")] * 8 + [(429, {"detail": "At the connection limit."})] * 5
    assert [consumer.run_once() for _ in range(13)] == [5, 10, 20, 40, 80, 160, 320, 320, 60, 120, 240, 480, 900]
    assert consumer.health.error == "X answered 429: At the connection limit."


def test_network_error_backoff_is_linear(make_consumer, tmp_path):
    consumer = make_consumer(XSource(XClient(f"http://127.0.0.1:{find_free_port()}", X_TOKEN), tmp_path))
    assert [consumer.run_once() for _ in range(66)] == [number / 4 for number in range(1, 65)] + [16, 16]


def test_exhausted_rate_limit_waits_until_reset(x_server, x_source, make_consumer):
    x_server.scripts = [(429, {}, {"x-rate-limit-remaining": 0, "x-rate-limit-reset": int(time.time()) + 800})]
    assert 600 < make_consumer(x_source).run_once() <= 800


def test_timeout_or_disconnect_keeps_received_posts(x_server, x_source, make_consumer, spool, monkeypatch):
    x_server.scripts = [[make_tweet(1, "صباح الفل"), DISCONNECT], [make_tweet(2, "صباح الورد"), HANG]]
    consumer = make_consumer(x_source)
    assert (consumer.run_once(), consumer.health.error) == (0.25, "The connection to X failed: the connection broke.")
    monkeypatch.setattr(client, "TIMEOUT_SECONDS", 2)
    assert (consumer.run_once(), consumer.health.error) == (0.5, "The connection to X failed: it timed out.")
    assert summarize_events(drain_spool(spool)) == [("post", "1"), ("post", "2")]


def test_invalid_token_is_permanent_error(x_server, make_consumer, tmp_path):
    with pytest.raises(KelmaError, match=r"X answered 401: Unauthorized\. Check KELMA_X_TOKEN"):
        make_consumer(XSource(XClient(x_server.url, "wrong"), tmp_path)).run_once()


def test_token_is_redacted_from_error(x_server, x_source, make_consumer):
    x_server.scripts = [(403, {"detail": f"{X_TOKEN} is not enrolled."})]
    with pytest.raises(KelmaError, match="X answered 403: … is not enrolled"):
        make_consumer(x_source).run_once()


@pytest.mark.parametrize(
    ("backfill", "offline_seconds", "expected_minutes"), [(False, 61, None), (True, 61, "2"), (True, 9000, "5")]
)
def test_backfill_is_requested_only_if_enabled(
    x_server, x_source, make_consumer, spool, backfill, offline_seconds, expected_minutes
):
    x_source.backfill, x_server.scripts = backfill, [[]]
    spool.save_cursor(datetime.now(UTC) - timedelta(seconds=offline_seconds))
    make_consumer(x_source).run_once()
    assert x_server.queries[0].get("backfill_minutes") == expected_minutes


@pytest.mark.parametrize(("initial_rules", "expected"), [({}, list(DEFAULT_RULES)), (CUSTOM_RULES, ["#القاهرة"])])
def test_default_rules_are_added_only_if_none_exist_at_startup(
    x_server, x_source, make_consumer, initial_rules, expected
):
    x_server.rules, x_server.scripts = dict(initial_rules), [[], []]
    consumer = make_consumer(x_source)
    consumer.run_once()
    assert get_rule_values(x_server) == expected
    x_server.rules.clear()
    consumer.run_once()
    assert not x_server.rules


def test_default_rule_words_are_egyptian():
    prior = compute_egyptian_probability(["كتاب"])
    assert [word for word in EGYPTIAN_WORDS.split() if compute_egyptian_probability([word]) <= prior] == []


@pytest.fixture
def added_rules(x_server, run_rules_command):
    """One existing rule, then the default rules and a tagged rule, added with the command."""
    x_server.rules = dict(CUSTOM_RULES)
    assert run_rules_command("add", "--default").exit_code == 0
    assert run_rules_command("add", "#القاهرة", "كشري", "--tag", "food").exit_code == 0


def test_added_rules_are_listed_without_duplicates(added_rules, run_rules_command):
    lines = run_rules_command("list").stdout.splitlines()
    assert (len(lines), lines[1], lines[4]) == (5, "1\tmine\t#القاهرة", "103\tfood\tكشري")


def test_invalid_rules_command_changes_nothing(added_rules, x_server, run_rules_command):
    result = run_rules_command("set", "فول", "lang:ar")
    assert (result.exit_code, result.stderr) == (1, "Error: X refused the rule lang:ar: No keyword.\n")
    assert run_rules_command("set").exit_code == 2
    assert run_rules_command("remove", "1", "999").exit_code == 1
    assert get_rule_values(x_server) == ["#القاهرة", *DEFAULT_RULES, "كشري"]


def test_set_and_remove_delete_rules(added_rules, x_server, run_rules_command):
    assert "Removed: #القاهرة" in run_rules_command("set", "كشري", "فول").stderr
    assert run_rules_command("remove", "103").exit_code == 0
    assert get_rule_values(x_server) == ["فول"]


def test_compliance_job_spools_deletions(x_server, x_source, make_consumer, spool, tmp_path):
    run_check = partial(x_source.compliance.run_once, spool.append_changes)
    assert (run_check(), x_server.uploads) == (POLL_INTERVAL_SECONDS, [])
    x_server.scripts = [[make_tweet(number, "صباح الفل") for number in (1, 2, 3, 4)], [make_tweet(5, "صباح الفل")]]
    make_consumer(x_source).run_once()
    drain_spool(spool)
    x_server.statuses = ["in_progress", 503, "complete", "failed"]
    x_server.results = {
        "1": {"action": "delete", "reason": "deleted"},
        "2": {"action": "delete", "reason": "scrub_geo"},
        "3": {"action": "rehydrate", "reason": "tweet_edited"},
    }
    assert run_check() == run_check() == POLL_INTERVAL_SECONDS
    with pytest.raises(TransientError, match=r"The check for deleted posts failed\. X answered 503"):
        run_check()
    assert run_check() == CHECK_INTERVAL_SECONDS
    assert sorted(summarize_events(drain_spool(spool))) == [("delete", "1"), ("delete", "3")]

    restarted_source = XSource(x_source.api, tmp_path)
    run_check = partial(restarted_source.compliance.run_once, spool.append_changes)
    make_consumer(restarted_source).run_once()
    assert run_check() > CHECK_INTERVAL_SECONDS / 2
    os.utime(tmp_path / "checked", (0, 0))
    run_check()
    with pytest.raises(TransientError, match="ended as failed"):
        run_check()
    run_check()
    assert x_server.uploads == [list("1234"), list("245"), list("245")]


def test_compliance_urls_on_another_host_get_no_token(x_server, x_source, spool):
    with contextlib.closing(FakeXServer()) as storage:
        storage.expected_authorization, storage.expected_content_type = None, "text/plain"
        storage.results = {"1": {"action": "delete"}}
        x_server.transfer_url, x_server.statuses = storage.url, ["complete"]
        x_source.compliance.record_ids(["1"])
        delays = [x_source.compliance.run_once(spool.append_changes) for _ in range(2)]
    assert delays == [POLL_INTERVAL_SECONDS, CHECK_INTERVAL_SECONDS]
    assert summarize_events(drain_spool(spool)) == [("delete", "1")]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://api.x.com/2/compliance/jobs/9/upload?token=1", True),
        ("http://api.x.com/2/compliance/jobs/9/upload", False),
        ("https://api.x.com.example.org/upload", False),
        ("https://api.x.com@example.org/upload", False),
    ],
)
def test_only_exact_api_origin_is_trusted(x_source, url, expected):
    assert x_source.api.is_api_url(url) == expected
