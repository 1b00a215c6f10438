import json

import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.cli.commands import listen
from kelma.errors import KelmaError
from kelma.settings import read_listener_settings
from kelma.sources.x.client import XClient
from kelma.sources.x.stream import XSource
from tests.support.fake_sources import X_TOKEN, make_tweet
from tests.support.spool_contents import drain_spool


@pytest.fixture
def create_source(x_server, tmp_path):
    return lambda **options: XSource(XClient(x_server.url, X_TOKEN), tmp_path, **options)


def create_tweets(count):
    return [make_tweet(number, "صباح الفل") for number in range(1, count + 1)]


def test_default_limit_pauses_the_stream(x_server, create_source, make_consumer, spool):
    x_server.scripts = [create_tweets(1001)]
    consumer = make_consumer(create_source())
    consumer.run_once()
    assert (len(drain_spool(spool)), consumer.health.state) == (1000, "paused")
    assert "1,000 posts ($5.00)" in consumer.health.error


def test_limit_survives_a_restart(x_server, create_source, make_consumer, spool):
    x_server.scripts = [create_tweets(2), create_tweets(2), create_tweets(2)]
    for _ in range(3):
        make_consumer(create_source(daily_limit=3)).run_once()
    assert (len(drain_spool(spool)), len(x_server.queries)) == (3, 2)


def test_quota_counts_discarded_posts_but_not_keep_alives(x_server, create_source, make_consumer):
    x_server.scripts = [["", make_tweet(1, "good morning", lang="en"), "", make_tweet(2, "صباح الفل")]]
    source = create_source()
    make_consumer(source).run_once()
    assert source.quota.get_count() == 2


def test_count_of_an_earlier_day_is_ignored(x_server, create_source, make_consumer, spool, tmp_path):
    (tmp_path / "usage.json").write_text(json.dumps({"2025-03-01": 3}))
    x_server.scripts = [create_tweets(4)]
    make_consumer(create_source(daily_limit=3)).run_once()
    assert len(drain_spool(spool)) == 3


def test_unreadable_count_is_an_error(create_source, tmp_path):
    (tmp_path / "usage.json").write_text("{")
    with pytest.raises(KelmaError, match=r"usage\.json is unreadable"):
        create_source()


def test_command_prints_the_cost_of_its_limit(monkeypatch, tmp_path):
    monkeypatch.setattr(listen, "run_listener", lambda name, make_source, if_enabled: make_source(tmp_path))
    result = CliRunner().invoke(main, ["listen", "x"], env={"KELMA_X_TOKEN": X_TOKEN, "KELMA_X_DAILY_LIMIT": "4000"})
    assert "$0.005 a post. Daily limit: 4,000 posts ($20.00)" in result.stderr


@pytest.mark.parametrize("value", ["0", "-1", "1k"])
def test_invalid_limit_variable_is_named_in_the_error(monkeypatch, value):
    monkeypatch.setenv("KELMA_X_DAILY_LIMIT", value)
    with pytest.raises(KelmaError, match=f"KELMA_X_DAILY_LIMIT is '{value}'"):
        read_listener_settings()
