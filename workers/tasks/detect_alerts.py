"""Raise alerts for the live posts that were just labelled."""

from kelma.db.alerts.delivery_queue import list_due_webhook_ids
from kelma.db.engine import transaction
from kelma.db.terms.grouping import HeadwordFunction
from kelma.services.alerts.detection import process_alert_queue
from kelma.services.system.broker import wake_workers


def detect_alerts(get_headword: HeadwordFunction) -> None:
    """Process one slice of the alert queue, and wake the webhook workers if a delivery is due."""
    process_alert_queue(get_headword)
    with transaction() as db:
        has_deliveries = bool(list_due_webhook_ids(db))
    if has_deliveries:
        wake_workers("webhooks")
