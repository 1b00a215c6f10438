"""Prune posts: delete their rows, but keep their part of the daily counts and of each word's and term's total."""

from collections.abc import Sequence

from sqlalchemy import ColumnElement, func, select

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.posts.storage import DERIVED_TABLES, delete_posts
from kelma.db.ranking.periods import IN_STREAM
from kelma.db.retention.fingerprints import insert_fingerprints
from kelma.db.senses.storage import IS_OVERRULED
from kelma.db.tables.alerts import alert_posts, alerts
from kelma.db.tables.imports import withdrawals
from kelma.db.tables.posts import posts
from kelma.db.tables.retention import pruned_sense_days
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.db.taggers.tag_counts import remove_post_tags
from kelma.db.terms.counts import update_daily_counts, update_period_counts


def prune_posts(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Prune `post_ids`. A post that is unlabelled or in the baseline has no daily counts, and is deleted."""
    counted_ids = db.scalars(select(posts.c.id).where(build_any_condition(posts.c.id, post_ids), IN_STREAM)).all()
    if counted_ids:
        _prune_counted_posts(db, counted_ids)
    if other_ids := sorted({*post_ids} - {*counted_ids}):
        delete_posts(db, other_ids)


def _prune_counted_posts(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Move the counts of `post_ids` to the period `pruned`, and delete the posts with all rows that refer to them."""
    in_batch = build_any_condition(posts.c.id, post_ids)
    _record_first_uses(db, in_batch)
    update_daily_counts(
        db, pruned_sense_days, uses.c.sense_id, 1, in_batch & uses.c.sense_id.is_not(None) & ~IS_OVERRULED
    )
    _record_alert_authors(db, post_ids)
    remove_post_tags(db, post_ids)
    update_period_counts(db, in_batch, -1)
    db.execute(posts.update().where(in_batch).values(period="pruned"))
    update_period_counts(db, in_batch, 1)
    for table in DERIVED_TABLES:
        db.execute(table.delete().where(build_any_condition(table.c.post_id, post_ids)))
    # An incremental export would report an edited post as deleted once it is missing.
    same_key = (withdrawals.c[name] == posts.c[name] for name in ("source", "external_id"))
    db.execute(withdrawals.delete().where(in_batch, *same_key))
    statement = posts.delete().where(in_batch).returning(*posts.c["source", "external_id", "text"])
    insert_fingerprints(db, db.execute(statement).all())


def _record_first_uses(db: CountsConnection, in_batch: ColumnElement[bool]) -> None:
    """Lower the `first_pruned_at` of each word, phrase and sense that is used in the posts `in_batch`."""
    for table, key_column in ((words, uses.c.word_id), (terms, phrase_uses.c.term_id), (senses, uses.c.sense_id)):
        query = select(key_column.label("id"), func.min(posts.c.created_at).label("created_at"))
        query = query.where(in_batch, posts.c.dated, posts.c.id == key_column.table.c.post_id)
        first_uses = query.group_by(key_column).subquery()
        is_earlier = func.coalesce(first_uses.c.created_at < table.c.first_pruned_at, True)
        statement = table.update().where(table.c.id == first_uses.c.id, is_earlier)
        db.execute(statement.values(first_pruned_at=first_uses.c.created_at))


def _record_alert_authors(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Store the author count of each alert that `post_ids` triggered, which is otherwise computed from its posts."""
    alert_ids = select(alert_posts.c.alert_id).where(build_any_condition(alert_posts.c.post_id, post_ids))
    author_count = select(func.count(posts.c.author.distinct())).join_from(alert_posts, posts)
    author_count = author_count.where(alert_posts.c.alert_id == alerts.c.id)
    statement = alerts.update().where(alerts.c.id.in_(alert_ids), alerts.c.author_count.is_(None))
    db.execute(statement.values(author_count=author_count.scalar_subquery()))
