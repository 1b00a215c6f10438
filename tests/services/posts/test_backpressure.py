"""The limit on the number of queued live posts."""

import pytest
from prometheus_client import generate_latest

from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.monitoring import MetricsCollector
from tests.support.factories import label_queued_posts, make_posts
from tests.support.labelling_queue import create_empty_import


def submit_posts(call_api, *ids):
    return call_api("POST", "/posts", {"posts": [{"id": external_id, "text": "كلام"} for external_id in ids]})


@pytest.fixture
def full_backlog(call_api, monkeypatch):
    monkeypatch.setenv("KELMA_MAX_BACKLOG", "3")
    assert [submit_posts(call_api, 1, 2).status_code, submit_posts(call_api, 3).status_code] == [202, 202]


def test_batch_is_rejected_until_backlog_is_labelled(call_api, full_backlog):
    response = submit_posts(call_api, 4, 5)
    assert (response.status_code, response.headers["Retry-After"]) == (429, "30")
    assert "3 live posts" in response.json["message"]
    label_queued_posts()
    assert submit_posts(call_api, 4, 5).json["accepted"] == 2


def test_rejected_batch_is_counted_in_metrics(call_api, full_backlog):
    submit_posts(call_api, 4, 5)
    assert b'kelma_failed_requests_total{status="429"} 1.0' in generate_latest(MetricsCollector())


def test_deletion_is_accepted_at_backlog_limit(call_api, full_backlog):
    assert call_api("DELETE", "/posts/api/unseen").status_code == 204


def test_imported_and_baseline_posts_do_not_count_toward_backlog_limit(call_api, monkeypatch):
    monkeypatch.setenv("KELMA_MAX_BACKLOG", "3")
    for index in range(3):
        assert ingest_posts(make_posts("كلام", 9), import_id=create_empty_import(), baseline=index == 1).accepted == 9
        assert submit_posts(call_api, index).status_code == 202
    assert submit_posts(call_api, 3).status_code == 429
