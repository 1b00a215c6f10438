"""Deliver alerts to webhooks from background threads, so that no other work waits for a receiver."""

import logging
import threading
import time
from dataclasses import dataclass, field

from kelma.db.alerts import delivery_queue, webhooks
from kelma.db.alerts.storage import list_alerts
from kelma.db.engine import transaction
from kelma.db.errors import DATABASE_OUTAGE_ERRORS
from kelma.services.alerts.listing import build_alerts
from kelma.services.alerts.webhooks import send_alert

log = logging.getLogger(__name__)

FAILURE_PAUSE_SECONDS = 1
HTTP_GONE = 410


@dataclass
class WebhookSenders:
    """One thread for each webhook that has due deliveries, so that a slow receiver delays no other."""

    threads: dict[int, threading.Thread] = field(default_factory=dict)

    def find_unserved_webhooks(self) -> set[int]:
        """Return the ids of the webhooks that have due deliveries and no running thread."""
        self.threads = {webhook_id: thread for webhook_id, thread in self.threads.items() if thread.is_alive()}
        with transaction() as db:
            return set(delivery_queue.list_due_webhook_ids(db)) - self.threads.keys()

    def start_threads(self) -> None:
        """Start a sender thread for each webhook that has due deliveries and no thread."""
        for webhook_id in self.find_unserved_webhooks():
            thread = threading.Thread(target=_run_sender, args=[webhook_id], name=f"webhook-{webhook_id}", daemon=True)
            self.threads[webhook_id] = thread
            thread.start()


def deliver_due_alerts(webhook_id: int) -> bool:
    """Send the due alerts of `webhook_id` until one fails. Return True if none failed."""
    while True:
        with transaction() as db:
            webhook = webhooks.find_webhook(db, webhook_id)
            if not webhook or webhook.stopped or not (delivery := delivery_queue.claim_delivery(db, webhook_id)):
                return True
            # The body is rebuilt for each attempt, so it never contains a post that was deleted since the last one.
            (alert,) = build_alerts(db, list_alerts(db, 1, id=delivery.alert_id))
        outcome = send_alert(webhook, alert)
        with transaction() as db:
            webhooks.record_delivery_outcome(
                db, webhook_id, outcome.kind, outcome.detail, stopped=outcome.status == HTTP_GONE
            )
            if not outcome.is_delivered:
                log.warning("Webhook %d did not take alert %d. %s", webhook_id, alert.id, outcome.message)
                delivery_queue.fail_delivery(db, delivery, outcome.retry_after)
                return False
            delivery_queue.finish_delivery(db, delivery)


def _run_sender(webhook_id: int) -> None:
    """Deliver, and pause after a failure. A delivery that raises is due again when its lease expires."""
    try:
        if deliver_due_alerts(webhook_id):
            return
    except DATABASE_OUTAGE_ERRORS:
        pass
    except Exception:
        log.exception("Delivering alerts failed")
    time.sleep(FAILURE_PAUSE_SECONDS)  # No other thread starts for this webhook while this one is alive.
