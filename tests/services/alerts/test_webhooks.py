"""Webhook deliveries to a loopback receiver."""

import threading
import time
from dataclasses import replace
from datetime import timedelta
from types import SimpleNamespace

import pytest
from sqlalchemy import func

from kelma.db.alerts.delivery_queue import DELIVERY_QUEUE, claim_delivery
from kelma.db.engine import transaction
from kelma.db.tables.alerts import deliveries, webhooks
from kelma.services.alerts import webhook_client
from kelma.services.alerts.listing import list_alerts
from kelma.services.alerts.watchlist import add_watches
from kelma.services.alerts.webhooks import add_webhook, list_webhooks, retry_webhook, send_test_alert
from kelma.services.posts.editing import delete_post
from kelma.services.posts.ingest import ingest_posts
from kelma.workers.tasks.deliver_webhooks import deliver_due_alerts
from tests.support.factories import make_posts
from tests.support.fake_detector import run_until_idle
from tests.support.live_stream import CODE_WORD, NOVEL_WORD
from tests.support.processes import wait_until
from tests.support.queries import select_column
from tests.support.webhook_receiver import SLOW_HEADERS, FakeWebhookReceiver


def make_deliveries_due():
    with transaction() as db:
        db.execute(deliveries.update().where(deliveries.c.due_at.is_not(None)).values(due_at=func.now()))


@pytest.fixture
def webhook(database, receiver):
    """The id and the secret of a webhook that points at `receiver`."""
    webhook_id, secret = add_webhook(receiver.url, private=True)
    return SimpleNamespace(id=webhook_id, secret=secret)


def test_alert_is_delivered_once_with_valid_signature(live_stream, receiver, webhook):
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    assert receiver.requests == []
    deliver_due_alerts(webhook.id)
    deliver_due_alerts(webhook.id)
    (request,) = receiver.requests
    assert request.is_signed_with(webhook.secret)
    assert abs(int(request.headers["webhook-timestamp"]) - time.time()) < 300
    assert (request.path, request.event["type"]) == ("/hidden-path?to=desk", "alert.new_word")
    assert request.headers["webhook-id"] == request.event["data"]["uuid"] == list_alerts(1)[0].uuid


def test_delivered_examples_are_redacted(live_stream, receiver, webhook):
    post, *other_posts = make_posts(NOVEL_WORD, 5)
    text = f"@user_88 كلميني 01001234567 {post.text}"
    live_stream.send_posts(
        [replace(post, text=text, author="user_9", url="https://x.com/user_9/status/12"), *other_posts]
    )
    deliver_due_alerts(webhook.id)
    (request,) = receiver.requests
    example = request.event["data"]["examples"][0]
    assert (example["text"], example["url"]) == (f"@USER كلميني <PHONE> {post.text}", "https://x.com/i/status/12")
    assert example["text"][example["start"] : example["end"]] == NOVEL_WORD
    assert b"user_9" not in request.body


def test_retry_honours_retry_after(live_stream, receiver, webhook):
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    receiver.responses = [(503, {"Retry-After": "3600"})]
    deliver_due_alerts(webhook.id)
    deliver_due_alerts(webhook.id)
    assert len(receiver.requests) == 1
    assert select_column(deliveries.c.due_at - func.now())[0] > timedelta(minutes=50)


def test_retry_omits_deleted_post(live_stream, receiver, webhook):
    live_stream.send_posts(sent_posts := make_posts(NOVEL_WORD, 5))
    receiver.responses = [(503, {})]
    deliver_due_alerts(webhook.id)
    delete_post("api", sent_posts[0].id)
    make_deliveries_due()
    deliver_due_alerts(webhook.id)
    assert [len(request.event["data"]["examples"]) for request in receiver.requests] == [5, 4]


def test_redirect_is_retried_with_same_path_and_message_id(live_stream, receiver, webhook):
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    receiver.responses = [(307, {"Location": "/elsewhere"})]
    for _ in range(3):
        make_deliveries_due()
        deliver_due_alerts(webhook.id)
    first_request, retry_request = receiver.requests
    assert retry_request.path == first_request.path
    assert retry_request.headers["webhook-id"] == first_request.headers["webhook-id"]


def test_failure_log_omits_secret_and_path(live_stream, receiver, webhook, caplog):
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    receiver.responses = [(307, {"Location": "/elsewhere"})]
    deliver_due_alerts(webhook.id)
    assert "answered 307" in caplog.text
    assert webhook.secret not in caplog.text
    assert "hidden-path" not in caplog.text


def test_failed_or_stopped_delivery_can_be_retried(live_stream, receiver):
    webhook_id, _ = add_webhook(receiver.url, private=True)
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    receiver.responses = [(500, {})] * (DELIVERY_QUEUE.max_attempts) + [(410, {})]
    for _ in range(DELIVERY_QUEUE.max_attempts + 2):
        make_deliveries_due()
        deliver_due_alerts(webhook_id)
    assert [(webhook.waiting, webhook.failed) for webhook in list_webhooks()] == [(0, 1)]
    assert retry_webhook(webhook_id) == 1
    for _ in range(2):
        make_deliveries_due()
        deliver_due_alerts(webhook_id)
    assert [(webhook.waiting, webhook.stopped) for webhook in list_webhooks()] == [(1, True)]
    retry_webhook(webhook_id)
    deliver_due_alerts(webhook_id)
    assert [(webhook.waiting, webhook.stopped, webhook.outcome) for webhook in list_webhooks()] == [
        (0, False, "It answered 204.")
    ]


def test_abandoned_delivery_is_sent_after_lease_expires(live_stream, receiver):
    webhook_id, _ = add_webhook(receiver.url, private=True)
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    with transaction() as db:
        claim_delivery(db, webhook_id)
    deliver_due_alerts(webhook_id)
    assert receiver.requests == []
    with transaction() as db:
        db.execute(deliveries.update().values(leased_until=func.now()))
    deliver_due_alerts(webhook_id)
    assert len(receiver.requests) == 1


def test_hanging_receiver_blocks_neither_labelling_nor_other_webhooks(live_stream, receiver, monkeypatch):
    monkeypatch.setattr(webhook_client, "TIMEOUT_SECONDS", 600)
    add_watches([CODE_WORD])
    existing_threads = set(threading.enumerate())
    with FakeWebhookReceiver() as slow_receiver:
        slow_receiver.responses = [SLOW_HEADERS]
        for endpoint in (slow_receiver, receiver):
            add_webhook(endpoint.url, private=True)
        live_stream.send_posts(make_posts(NOVEL_WORD, 5))
        run_until_idle(live_stream.worker)
        wait_until(lambda: slow_receiver.requests)
        ingest_posts(make_posts(CODE_WORD, 3))
        wait_until(lambda: not live_stream.worker.run_next_step() and len(receiver.requests) == 2)
        assert len(slow_receiver.requests) == 1
    for thread in set(threading.enumerate()) - existing_threads:
        thread.join(30)


def test_slow_response_times_out(database, receiver, monkeypatch):
    monkeypatch.setattr(webhook_client, "TIMEOUT_SECONDS", 0.5)
    receiver.responses = [SLOW_HEADERS]
    outcome = send_test_alert(add_webhook(receiver.url, private=True)[0])
    assert (outcome.is_delivered, outcome.message) == (False, "It did not answer within 0.5 seconds.")


def test_hostname_is_validated_by_resolved_address_at_send_time(database, monkeypatch):
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: [(0, 0, 0, "", ("127.0.0.1", 443))])
    monkeypatch.setattr("socket.create_connection", lambda *_: pytest.fail("It connected"))
    assert "private address" in send_test_alert(add_webhook("https://hooks.invalid/a")[0]).message
    assert select_column(webhooks.c.private) == [False]
