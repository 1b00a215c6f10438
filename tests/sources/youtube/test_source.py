import errno

import pytest

from kelma.errors import KelmaError
from kelma.services.posts import youtube
from kelma.services.posts.retention import list_retention
from kelma.services.system.status import get_status
from kelma.sources.client import KelmaClient
from kelma.sources.forwarder import Forwarder
from kelma.sources.monitor import Monitor
from kelma.sources.youtube.parameters import DAY
from kelma.sources.youtube.source import YouTubeSource
from tests.support.fake_youtube import VIDEO_ID, ApiError
from tests.support.spool_contents import drain_spool, read_stored_texts, summarize_events

QUOTA_ERROR = ApiError(403, "quotaExceeded")  # It ends a connection.


@pytest.fixture
def source(youtube_client, tmp_path):
    source = YouTubeSource(youtube_client, tmp_path)
    source.baseline_sizes = {VIDEO_ID: 0}
    return source


@pytest.fixture
def api(api_server):
    return KelmaClient("youtube", lambda: api_server.url, api_server.token)


def test_comments_reach_the_stream_and_the_baseline(source, api, youtube_server, spool):
    youtube.add_targets([VIDEO_ID], baseline_size=5)
    youtube_server.add_comment("جديد"), youtube_server.add_comment("قديم", age=9 * DAY)
    source.sync_targets(api)
    with source.connect(None) as events:
        for event in events:
            spool.append_changes(event.changes)
            if not event.changes and len(youtube_server.requests) == 3:
                break
    Forwarder(spool, api, Monitor(api, spool)).run_once()
    source.sync_targets(api)
    (target,) = youtube.list_targets()
    assert (read_stored_texts(), get_status().queued) == ({"Ug1": "جديد", "Ug2": "قديم"}, 1)
    assert (target.title, target.comments, target.baseline_comments) == ("First video", 1, 1)


def test_health_report_has_the_usage_and_enables_the_30_day_limit(source, api, spool):
    source.quota.increment_count()
    Monitor(api, spool, source.quota).report_health()
    assert [(health.daily_usage, health.daily_limit) for health in get_status().sources] == [(1, 10**6)]
    assert [(row.source, row.terms_days) for row in list_retention()] == [("youtube", 30)]


def test_exceeded_quota_pauses_the_listener(source, youtube_server, make_consumer):
    youtube_server.faults, consumer = [QUOTA_ERROR], make_consumer(source)
    assert (1 <= consumer.run_once() <= 900, consumer.health.state) == (True, "paused")


def test_comment_is_fetched_again_after_a_full_disk(source, youtube_server, make_consumer, spool, monkeypatch):
    def raise_disk_error(changes):
        raise OSError(errno.ENOSPC, "No space left on device")

    youtube_server.add_comment()
    youtube_server.faults, consumer = [None, None, None, QUOTA_ERROR], make_consumer(source)
    with monkeypatch.context() as patch:
        patch.setattr(spool, "append_changes", raise_disk_error)
        consumer.run_once()
    source.baseline_sizes |= {VIDEO_ID: 1}  # for a further request
    consumer.run_once()
    assert summarize_events(drain_spool(spool)) == [("post", "Ug1")]


def test_corrupt_state_is_a_clear_error(source, make_consumer, tmp_path):
    (tmp_path / "state.sqlite").write_text("not a database" * 100)
    with pytest.raises(KelmaError, match=r"state\.sqlite is corrupt"):
        make_consumer(source).run_once()
