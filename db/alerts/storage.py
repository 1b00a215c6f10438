"""Store and list alerts, with their examples and their settings."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, literal, select, true
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, build_recordset
from kelma.db.system.stored_settings import read_setting, write_setting
from kelma.db.tables.alerts import alert_posts, alerts, deliveries, webhooks
from kelma.db.tables.posts import posts
from kelma.terms.alerts.burst_detection import AlertSettings


def read_alert_settings(db: Connection) -> AlertSettings:
    """Return the stored alert settings, with defaults for those that are not set."""
    return AlertSettings(**read_setting(db, "alerts"))


def write_alert_settings(db: Connection, settings: AlertSettings) -> None:
    """Store `settings` as the alert settings."""
    write_setting(db, "alerts", asdict(settings))


def find_terms_alerted_since(db: Connection, term_ids: Collection[int], since: datetime) -> set[int]:
    """Return those of `term_ids` that have an alert triggered after `since`."""
    query = select(alerts.c.term_id).where(build_any_condition(alerts.c.term_id, term_ids))
    return set(db.scalars(query.where(alerts.c.triggered_at > since)))


def get_max_alert_overlap(db: Connection, post_ids: Collection[int]) -> int:
    """Return the largest number of `post_ids` that are evidence for any one alert."""
    overlap_counts = (
        select(func.count())
        .where(build_any_condition(alert_posts.c.post_id, post_ids))
        .group_by(alert_posts.c.alert_id)
    )
    return max(db.scalars(overlap_counts), default=0)


def insert_alert(db: Connection, evidence_rows: Sequence[Mapping[str, Any]], **values: Any) -> None:
    """Insert an alert with the column `values`, and link it to the uses in `evidence_rows`.

    Its webhook deliveries are enqueued in the same transaction, so none is lost.
    """
    alert_id = literal(db.execute(alerts.insert().values(values).returning(alerts.c.id)).scalar_one())
    evidence = build_recordset(alert_posts, evidence_rows)
    evidence_query = select(alert_id, posts.c.id, posts.c.labelled_at, *evidence.c["start", "end", "relevance"])
    db.execute(
        insert(alert_posts).from_select(alert_posts.c.keys(), evidence_query.where(posts.c.id == evidence.c.post_id))
    )
    delivery_query = (
        select(webhooks.c.id, alert_id).where(~webhooks.c.stopped).with_for_update(key_share=True, read=True)
    )
    db.execute(insert(deliveries).from_select(["webhook_id", "alert_id"], delivery_query))


def list_alerts(
    db: Connection, limit: int, before: int | None = None, after: int | None = None, **filters: Any
) -> Sequence[Row]:
    """Return up to `limit` alerts that match `filters`, with ids below `before` and above `after`.

    The order is newest first, or oldest first if `after` is given. Alerts are written under one lock, so their ids
    commit in order.
    """
    query = (
        select(alerts).filter_by(**filters).limit(limit).order_by(alerts.c.id.desc() if after is None else alerts.c.id)
    )
    return db.execute(query.where(alerts.c.id > (after or 0), true() if before is None else alerts.c.id < before)).all()


def count_alert_authors(db: Connection, alert_ids: Sequence[int]) -> dict[int, int]:
    """Return the number of distinct authors among the remaining posts of each of `alert_ids`."""
    query = select(alert_posts.c.alert_id, func.count(posts.c.author.distinct())).join_from(alert_posts, posts)
    query = query.where(build_any_condition(alert_posts.c.alert_id, alert_ids))
    return dict(db.execute(query.group_by(alert_posts.c.alert_id)).all())


def get_alert_examples(db: Connection, alert_ids: Sequence[int], limit: int) -> defaultdict[int, list[Row]]:
    """Return the first `limit` posts of each of `alert_ids`, excluding posts that were edited or deleted since."""
    is_unchanged = (posts.c.id == alert_posts.c.post_id) & (posts.c.labelled_at == alert_posts.c.labelled_at)
    post_query = select(alert_posts, *posts.c["text", "source", "author", "url", "created_at"]).join_from(
        alert_posts, posts, is_unchanged
    )
    first_posts = (
        post_query.where(alert_posts.c.alert_id == alerts.c.id).order_by(alert_posts.c.post_id).limit(limit).lateral()
    )
    query = (
        select(first_posts).join_from(alerts, first_posts, true()).where(build_any_condition(alerts.c.id, alert_ids))
    )
    examples_by_alert = defaultdict(list)
    for row in db.execute(query.order_by(first_posts.c.post_id)):
        examples_by_alert[row.alert_id].append(row)
    return examples_by_alert
