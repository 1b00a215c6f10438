"""One page of alerts, with reasons that can be translated."""

from dataclasses import dataclass
from typing import Any

from kelma.db.alerts import storage as alerts_db
from kelma.db.engine import snapshot
from kelma.formats.alert_payloads import Alert
from kelma.services.alerts.listing import build_alerts
from kelma.terms.alerts.burst_detection import ALERT_REASONS


@dataclass(frozen=True)
class AlertPage:
    alerts: list[tuple[Alert, str]]  # each with the message template of its reason
    has_more: bool


def get_alert_page(limit: int, **filters: Any) -> AlertPage:
    """Return the newest `limit` alerts that match `filters`, and whether older ones exist."""
    with snapshot() as db:
        rows = alerts_db.list_alerts(db, limit + 1, **filters)
        alerts = build_alerts(db, rows[:limit])
    reason_templates = [ALERT_REASONS[row.reason] for row in rows[:limit]]
    return AlertPage(list(zip(alerts, reason_templates, strict=True)), has_more=len(rows) > limit)
