"""List alerts with redacted examples, and update the alert settings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row

from kelma.db.alerts import storage as alerts_db
from kelma.db.engine import snapshot, transaction
from kelma.db.locks import acquire_lock
from kelma.formats.alert_payloads import Alert, Example, build_excerpt
from kelma.formats.redaction import anonymize_url, mask_personal_data
from kelma.terms.alerts.burst_detection import ALERT_REASONS, AlertSettings

MAX_EXAMPLES_PER_ALERT = 5


def list_alerts(limit: int, **filters: Any) -> list[Alert]:
    """Return at most `limit` alerts that match `filters`, with their examples."""
    with snapshot() as db:
        return build_alerts(db, alerts_db.list_alerts(db, limit, **filters))


def build_alerts(db: Connection, rows: Sequence[Row]) -> list[Alert]:
    """Build an Alert, with its redacted examples, from each of `rows`."""
    posts = alerts_db.get_alert_examples(db, [row.id for row in rows], MAX_EXAMPLES_PER_ALERT)
    author_counts = alerts_db.count_alert_authors(db, [row.id for row in rows])
    return [
        Alert(
            *(row.id, str(row.uuid), row.kind, mask_personal_data(row.term), row.term_id),
            ALERT_REASONS[row.reason].format(posts=row.post_count, times=row.times),
            row.author_count or author_counts.get(row.id, 0),
            *(row.times, row.created_at, list(map(_build_example, posts[row.id]))),
            posts=row.post_count,
        )
        for row in rows
    ]


def _build_example(post: Row) -> Example:
    """Build a redacted example from `post`."""
    link = anonymize_url(post.url, post.author)
    return Example(*build_excerpt(post.text, post.start, post.end), post.relevance, post.source, link, post.created_at)


def update_alert_settings(**changes: Any) -> AlertSettings:
    """Apply `changes`, if there are any, to the alert settings, and return the result."""
    with transaction() as db:
        acquire_lock(db, "alert settings")
        settings = replace(alerts_db.read_alert_settings(db), **changes)
        if changes:
            alerts_db.write_alert_settings(db, settings)
    return settings
