"""Add, list, test and remove webhooks. A secret is shown once, and only the scheme and host of a URL are shown."""

import uuid
from dataclasses import dataclass
from datetime import UTC, datetime
from urllib.parse import urlsplit

from sqlalchemy import Connection, Row

from kelma.db.accounts.revocations import record_webhook_revocation
from kelma.db.alerts import webhooks as webhooks_db
from kelma.db.alerts.delivery_queue import requeue_deliveries
from kelma.db.engine import transaction
from kelma.db.locks import acquire_lock
from kelma.errors import Conflict, NotFound
from kelma.formats.alert_payloads import Alert, Example, build_webhook_body
from kelma.services.alerts.webhook_client import DeliveryOutcome, generate_secret, send_request, validate_url

MAX_WEBHOOK_COUNT = 10


@dataclass(frozen=True, slots=True)
class Webhook:
    host: str
    id: int
    private: bool
    stopped: bool
    waiting: int
    failed: int
    attempted_at: datetime | None
    created_at: datetime
    last: DeliveryOutcome | None

    @property
    def outcome(self) -> str | None:
        return self.last.message if self.last else None


def add_webhook(url: str, private: bool = False) -> tuple[int, str]:
    """Register `url` for future alerts, and return its id and signing secret. `private` permits a private address."""
    url, secret = url.strip(), generate_secret()
    validate_url(url, private)
    with transaction() as db:
        acquire_lock(db, "webhooks")
        if len(webhooks_db.list_webhooks(db)) >= MAX_WEBHOOK_COUNT:
            raise Conflict(f"There can be {MAX_WEBHOOK_COUNT} webhooks at most. Remove one first.")
        return webhooks_db.insert_webhook(db, url=url, secret=secret, private=private), secret


def list_webhooks() -> list[Webhook]:
    """Return every webhook with its delivery state."""
    with transaction() as db:
        return list(map(_build_webhook, webhooks_db.list_webhooks(db)))


def _build_webhook(row: Row) -> Webhook:
    """Build a Webhook from `row`, omitting the secret and the URL's path."""
    url, last_outcome = urlsplit(row.url), DeliveryOutcome(row.outcome, row.detail) if row.outcome else None
    state = row.private, row.stopped, row.waiting, row.failed, row.attempted_at, row.created_at
    return Webhook(f"{url.scheme}://{url.netloc}", row.id, *state, last_outcome)


def remove_webhook(webhook_id: int) -> None:
    """Delete `webhook_id` with its pending deliveries."""
    with transaction() as db:
        record_webhook_revocation(db, webhook_id)
        webhooks_db.delete_webhook(db, _get_webhook(db, webhook_id).id)


def retry_webhook(webhook_id: int) -> int:
    """Make the pending and failed deliveries of `webhook_id` due now, and return their count.

    A stopped webhook is restarted.
    """
    with transaction() as db:
        return requeue_deliveries(db, _get_webhook(db, webhook_id).id)


def send_test_alert(webhook_id: int) -> DeliveryOutcome:
    """Send `webhook_id` a test alert in the usual format, synchronously and with no retry, and record the outcome."""
    with transaction() as db:
        webhook = _get_webhook(db, webhook_id)
    now, alert_uuid = datetime.now(UTC), str(uuid.uuid4())
    example = Example("دي تجربة من كلمة", 3, 8, None, "kelma", None, now)
    outcome = send_alert(webhook, Alert(0, alert_uuid, "test", "تجربة", 0, "This is a test.", 0, None, now, [example]))
    with transaction() as db:
        webhooks_db.record_delivery_outcome(db, webhook_id, outcome.kind, outcome.detail)
    return outcome


def send_alert(webhook: Row, alert: Alert) -> DeliveryOutcome:
    """Make one attempt to deliver `alert` to `webhook`."""
    return send_request(webhook.url, webhook.private, webhook.secret, alert.uuid, build_webhook_body(alert))


def _get_webhook(db: Connection, webhook_id: int) -> Row:
    """Return the row of `webhook_id`, or raise NotFound."""
    if not (webhook := webhooks_db.find_webhook(db, webhook_id)):
        raise NotFound(f"There is no webhook {webhook_id}.")
    return webhook
