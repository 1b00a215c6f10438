"""The queue of webhook deliveries, and its retry policy."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, Row, exists, func, select

from kelma.backoff import Backoff
from kelma.db.leases import UNCLAIMED, LeasedQueue
from kelma.db.tables.alerts import deliveries, webhooks

DELIVERY_QUEUE = LeasedQueue(
    deliveries,
    lease_duration=timedelta(minutes=1),  # four times a request's timeout
    max_attempts=11,
    counts_attempt_on_claim=True,
    # The first delays are short, because alerts are time-sensitive. The delays sum to about three days.
    backoff=Backoff(5, 86_400, multiplier=4, jitter=0.1),
)
BELONGS_TO_WEBHOOK = deliveries.c.webhook_id == webhooks.c.id
IS_DUE = (deliveries.c.due_at <= func.now()) & DELIVERY_QUEUE.is_claimable


def list_due_webhook_ids(db: Connection) -> Sequence[int]:
    """Return the ids of the webhooks that are not stopped and have a due delivery."""
    return db.scalars(
        select(webhooks.c.id).where(~webhooks.c.stopped, exists().where(BELONGS_TO_WEBHOOK, IS_DUE))
    ).all()


def claim_delivery(db: Connection, webhook_id: int) -> Row | None:
    """Claim and return the delivery of `webhook_id` that has been due longest, if there is one.

    If its sender crashes, it is due again when the lease expires.
    """
    due_query = select(deliveries.c.alert_id).filter_by(webhook_id=webhook_id).where(IS_DUE)
    oldest_query = (
        due_query.order_by(deliveries.c.due_at, deliveries.c.alert_id).limit(1).with_for_update(skip_locked=True)
    )
    if (alert_id := db.scalar(oldest_query)) is None:
        return None
    selected = _match_delivery(webhook_id, alert_id)
    DELIVERY_QUEUE.claim_rows(db, selected)
    return db.execute(select(deliveries).where(selected)).one()


def finish_delivery(db: Connection, delivery: Row) -> None:
    """Remove the completed `delivery` from the queue."""
    db.execute(deliveries.delete().where(_match_delivery(delivery.webhook_id, delivery.alert_id)))


def fail_delivery(db: Connection, delivery: Row, retry_after_seconds: float) -> None:
    """Schedule the next attempt of `delivery` by the back-off and `retry_after_seconds`, or none after the last.

    Nothing changes if another sender has claimed it since.
    """
    delay = DELIVERY_QUEUE.get_retry_delay(delivery.attempts, retry_after_seconds)
    is_still_claimed = _match_delivery(delivery.webhook_id, delivery.alert_id) & (deliveries.c.claim == delivery.claim)
    DELIVERY_QUEUE.fail_rows(db, is_still_claimed, due_at=None if delay is None else func.now() + delay)


def _match_delivery(webhook_id: int, alert_id: int) -> ColumnElement[bool]:
    return (deliveries.c.webhook_id == webhook_id) & (deliveries.c.alert_id == alert_id)


def requeue_deliveries(db: Connection, webhook_id: int) -> int:
    """Restart `webhook_id`, make all its deliveries due with no attempts, and return their count."""
    db.execute(webhooks.update().filter_by(id=webhook_id).values(stopped=False))
    statement = deliveries.update().filter_by(webhook_id=webhook_id)
    return db.execute(statement.values(UNCLAIMED | {"due_at": func.now(), "attempts": 0})).rowcount
