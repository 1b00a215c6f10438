"""Store webhooks and the outcome of their latest delivery."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Row, func, select

from kelma.db.alerts.delivery_queue import BELONGS_TO_WEBHOOK
from kelma.db.tables.alerts import deliveries, webhooks


def insert_webhook(db: Connection, **values: Any) -> int:
    """Insert a webhook with the column `values`, and return its id."""
    return db.execute(webhooks.insert().values(values).returning(webhooks.c.id)).scalar_one()


def find_webhook(db: Connection, webhook_id: int) -> Row | None:
    """Return the row of `webhook_id`, if it exists."""
    return db.execute(select(webhooks).filter_by(id=webhook_id)).first()


def list_webhooks(db: Connection) -> Sequence[Row]:
    """Return all webhooks, each with its counts of `waiting` and permanently `failed` deliveries."""
    states = {"waiting": deliveries.c.due_at.is_not(None), "failed": deliveries.c.due_at.is_(None)}
    counts = [
        select(func.count()).where(BELONGS_TO_WEBHOOK, state).scalar_subquery().label(name)
        for name, state in states.items()
    ]
    return db.execute(select(webhooks, *counts).order_by(webhooks.c.id)).all()


def delete_webhook(db: Connection, webhook_id: int) -> None:
    """Delete `webhook_id` and its deliveries."""
    db.execute(webhooks.delete().filter_by(id=webhook_id))


def record_delivery_outcome(db: Connection, webhook_id: int, outcome: str, detail: str, **extra_values: Any) -> None:
    """Store the `outcome` and `detail` of the latest attempt on `webhook_id`, with any `extra_values`."""
    values = {"outcome": outcome, "detail": detail, "attempted_at": func.now()}
    db.execute(webhooks.update().filter_by(id=webhook_id).values(values | extra_values))
