"""Select the posts that a retention rule covers: by an admin's age, or by the limit in the source's terms."""

from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import ColumnElement, Connection, Row, Subquery, exists, false, func, select, tuple_, union_all

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.retention.rules import RetentionRule
from kelma.db.senses.storage import is_sense_reviewed
from kelma.db.tables.posts import post_references, posts
from kelma.db.tables.reviews import entries, examples, votes
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.terms.ranking.periods import StreamPosition

# A post may wait in a listener's spool before it is stored, and for a worker before it is pruned.
TERMS_LIMIT_MARGIN = timedelta(days=1)
IS_IMPORT_REFERENCE = (post_references.c.post_id == posts.c.id) & post_references.c.import_id.is_not(None)
IS_IMPORTED = posts.c.import_id.is_not(None) | exists().where(IS_IMPORT_REFERENCE)


def _build_expiry_condition(rule: RetentionRule) -> ColumnElement[bool]:
    """Build the condition that a live post was fetched longer ago than the terms of its source allow."""
    if not rule.terms_days:
        return false()
    cutoff = func.now() - (timedelta(rule.terms_days) - TERMS_LIMIT_MARGIN)
    return (posts.c.source == rule.source) & posts.c.import_id.is_(None) & (posts.c.received_at < cutoff)


def _build_age_condition(rule: RetentionRule) -> ColumnElement[bool]:
    """Build the condition that a post is dated over `rule.days` ago. It is a range of `posts_source_idx`."""
    if not rule.days:
        return false()
    is_processed = (posts.c.state != "queued") & ~posts.c.baseline
    return is_processed & (posts.c.source == rule.source) & (posts.c.created_at < func.now() - timedelta(rule.days))


def _build_scope_condition(rule: RetentionRule) -> ColumnElement[bool]:
    """Build the condition that `rule` covers an old post.

    A post that arrives after the rule was confirmed is kept for `rule.days`, whatever its date.
    """
    stored_at = func.coalesce(posts.c.labelled_at, posts.c.received_at)
    is_due = stored_at <= func.greatest(rule.confirmed_at or func.now(), func.now() - timedelta(rule.days or 0))
    return is_due if rule.include_imports else is_due & ~IS_IMPORTED


def _select_cited_posts() -> Subquery:
    """Select the `post_id` of each post that reviewers' work depends on. An admin's age spares these."""
    first_post = posts.alias("first_post")
    has_word = exists().where(
        uses.c.post_id == first_post.c.id, uses.c.word_id == words.c.id, words.c.term_id == terms.c.id
    )
    has_phrase = exists().where(phrase_uses.c.post_id == first_post.c.id, phrase_uses.c.term_id == terms.c.id)
    first_posts = select(first_post.c.id).where(
        first_post.c.created_at == terms.c.first_seen,
        (first_post.c.state == "done") & ~first_post.c.baseline,
        has_word | has_phrase,
    )
    return union_all(
        select(examples.c.post_id),
        select(votes.c.post_id).where(votes.c.post_id.is_not(None)),
        select(uses.c.post_id).where(uses.c.sense_id == senses.c.id, senses.c.is_new, is_sense_reviewed()),
        first_posts.where(terms.c.verdict == "novel"),
        first_posts.where(terms.c.id == entries.c.term_id),
    ).subquery("cited")


CITED_POSTS = _select_cited_posts()


def count_prunable_posts(db: Connection, rule: RetentionRule) -> int:
    """Count the posts that `rule` would prune now."""
    is_expired = _build_expiry_condition(rule) & ~IS_IMPORTED
    is_only_old = _build_age_condition(rule) & _build_scope_condition(rule) & ~is_expired
    is_cited = posts.c.id.in_(select(CITED_POSTS))
    expired_count, old_count, cited_count = (
        db.execute(select(func.count()).select_from(posts).where(condition)).scalar_one()
        for condition in (is_expired, is_only_old, is_only_old & is_cited)
    )
    return expired_count + old_count - cited_count


def lock_expired_posts(db: CountsConnection, rule: RetentionRule, limit: int) -> Sequence[Row]:
    """Lock up to `limit` posts that the terms of `rule.source` no longer allow. Return their `id` and `word_count`."""
    query = select(posts.c.id, posts.c.word_count).where(_build_expiry_condition(rule)).order_by(posts.c.received_at)
    return db.execute(query.limit(limit).with_for_update(skip_locked=True)).all()


def transfer_to_imports(db: CountsConnection, post_ids: Sequence[int]) -> Sequence[int]:
    """Make an import the owner of each of the live `post_ids` that one also supplied, and return those ids."""
    in_batch = build_any_condition(posts.c.id, post_ids)
    statement = posts.update().where(in_batch, IS_IMPORT_REFERENCE).values(import_id=post_references.c.import_id)
    transferred_ids = db.scalars(statement.returning(posts.c.id)).all()
    is_owner_reference = IS_IMPORT_REFERENCE & (post_references.c.import_id == posts.c.import_id)
    db.execute(post_references.delete().where(build_any_condition(posts.c.id, transferred_ids), is_owner_reference))
    return transferred_ids


def scan_old_posts(db: Connection, rule: RetentionRule, after: StreamPosition | None, limit: int) -> Sequence[Row]:
    """Return the next `limit` posts `after` that position that are older than `rule.days`, oldest first.

    `is_covered` is false for a post that `rule` spares because it was imported or arrived recently.
    """
    position = (posts.c.created_at, posts.c.id)
    query = select(*position, posts.c.word_count, _build_scope_condition(rule).label("is_covered"))
    query = query.where(_build_age_condition(rule), *([tuple_(*position) > after] if after else []))
    return db.execute(query.order_by(*position).limit(limit)).all()


def lock_prunable_posts(db: CountsConnection, rule: RetentionRule, post_ids: Sequence[int]) -> list[int]:
    """Lock the old `post_ids`, and return those that `rule` covers and that no review cites."""
    query = select(posts.c.id).where(build_any_condition(posts.c.id, post_ids))
    locked_ids = set(db.scalars(query.with_for_update(skip_locked=True)))
    # Checked after locking, as an import may have supplied one of them since the scan.
    covered_ids = set(db.scalars(query.where(_build_scope_condition(rule))))
    cited_ids = set(db.scalars(select(CITED_POSTS).where(build_any_condition(CITED_POSTS.c.post_id, post_ids))))
    return sorted((locked_ids & covered_ids) - cited_ids)
