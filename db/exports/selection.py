"""Queries that select the terms and posts of an export."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Date,
    Row,
    Select,
    case,
    exists,
    false,
    func,
    or_,
    select,
    text,
    true,
    tuple_,
    union,
)

from kelma.db.exports.attestations import EXPORTED_POST_COLUMNS
from kelma.db.exports.misspellings import MERGED_WORDS, select_matching_merged_words
from kelma.db.posts.purge import DELETED_PLACEHOLDER
from kelma.db.tables.imports import withdrawals
from kelma.db.tables.posts import posts, tombstones
from kelma.db.tables.reviews import changes, history, misspellings, votes
from kelma.db.tables.system import stored_settings
from kelma.db.tables.terms import phrase_uses, rankings, terms, uses, words
from kelma.db.taggers.tags import build_post_tag_condition, build_tags_changed_condition
from kelma.db.terms.queries import Term, TermFilter, build_term, has_verdict, select_terms
from kelma.records import Verdict

ACCEPTED_VERDICTS: tuple[Verdict, ...] = ("novel", "new_meaning", "misspelled")
FETCH_SIZE_ROWS = 500
IS_EXPORTABLE = (posts.c.state == "done") & ~posts.c.baseline
# A merged term has no uses of its own, so its spelling is looked up among the words.
SPELLING_IN_USE = case(
    (terms.c.uses + terms.c.baseline_uses > 0, terms.c.term),
    (exists().where(words.c.word == terms.c.term.collate("C"), words.c.uses + words.c.baseline_uses > 0), terms.c.term),
    else_=DELETED_PLACEHOLDER,
)


def get_commit_watermark(db: Connection) -> datetime:
    """Return a time such that every change with an earlier timestamp is committed.

    A change's timestamp is the start time of its transaction.
    """
    is_client = "datname = current_database() AND backend_type = 'client backend'"
    return db.execute(
        text(f"SELECT least(now(), min(xact_start)) FROM pg_stat_activity WHERE {is_client}")
    ).scalar_one()


def _select_exported_terms(term_filter: TermFilter, accepted_only: bool, sort: str = "score") -> Select[Any]:
    """Select the terms that match `term_filter` in `sort` order. `accepted_only` requires an accepting verdict."""
    query = select_terms(term_filter, sort)
    return query.where(has_verdict(ACCEPTED_VERDICTS)) if accepted_only else query


def _select_exported_term_ids(term_filter: TermFilter, accepted_only: bool) -> Select[Any]:
    """Select the ids of the terms of `_select_exported_terms`, in no order."""
    return select(_select_exported_terms(term_filter, accepted_only).order_by(None).subquery().c.id)


def iter_exported_terms(db: Connection, term_filter: TermFilter, accepted_only: bool, sort: str) -> Iterator[Term]:
    """Yield the terms that match `term_filter` and `accepted_only` in `sort` order, from a server-side cursor."""
    query = _select_exported_terms(term_filter, accepted_only, sort)
    return map(build_term, db.execute(query.execution_options(yield_per=FETCH_SIZE_ROWS)))


def iter_dropped_terms(db: Connection, term_filter: TermFilter, accepted_only: bool) -> Iterator[Row]:
    """Yield the changed terms that do not match `term_filter`, but may have matched it before.

    Those are the terms that were reviewed or merged, or have been in a queue.
    """
    has_vote = exists().where(votes.c.original_term_id == terms.c.id)
    was_reviewed = exists().where(history.c.term_id == terms.c.id) | has_vote
    was_queued = terms.c.unranked_at.is_not(None) | exists().where(rankings.c.term_id == terms.c.id)
    # A search also lists terms that were never flagged, and any of them may have lost the spelling that matched.
    matched_unreviewed = (
        false() if accepted_only else true() if term_filter.search or term_filter.word_class else was_queued
    )
    may_have_matched = or_(was_reviewed, terms.c.merged_into.is_not(None), matched_unreviewed)
    changed_misspellings = select(MERGED_WORDS.c.merged_id).where(
        MERGED_WORDS.c.changed_at >= term_filter.changed_since
    )
    query = select(terms.c.id, SPELLING_IN_USE.label("term"), terms.c.changed_at).where(
        (terms.c.changed_at >= term_filter.changed_since) | terms.c.id.in_(changed_misspellings),
        terms.c.id.not_in(select_matching_merged_words(term_filter, "merged_id")),
        may_have_matched,
        terms.c.id.not_in(_select_exported_term_ids(term_filter, accepted_only)),
    )
    return iter(db.execute(query.order_by(terms.c.id).execution_options(yield_per=FETCH_SIZE_ROWS)))


def get_word_moves(db: Connection, since: datetime) -> dict[int, set[int]]:
    """Return, for each term that was merged or split at or after `since`, the ids of the terms that took its words."""
    source_id, target_id = (history.c.details[name].as_integer() for name in ("term_id", "into"))
    query = select(source_id, target_id).join_from(history, changes)
    moves = defaultdict(set)
    for source, target in db.execute(
        query.where(history.c.kind.in_(["merged", "split"]), changes.c.created_at >= since)
    ):
        moves[source].add(target)
    return dict(moves)


def iter_post_batches(db: Connection, term_filter: TermFilter, accepted_only: bool) -> Iterator[Sequence[Row]]:
    """Yield batches of the labelled posts that match `term_filter`, or that changed since its `changed_since`.

    `matches_filter` is false for a changed post that the filter now excludes. `is_revised` is true if an earlier export
    may have had the post in another state.
    """
    query = select(*EXPORTED_POST_COLUMNS, posts.c.external_id).where(IS_EXPORTABLE)
    matches_filter = _build_post_condition(term_filter, accepted_only)
    if since := term_filter.changed_since:
        is_revised = func.coalesce(_build_revision_condition(term_filter, since), False)
        query = query.where(
            or_(posts.c.labelled_at >= since, is_revised, build_tags_changed_condition(posts.c.id, since))
        )
        query = query.add_columns(
            func.coalesce(matches_filter, False).label("matches_filter"), is_revised.label("is_revised")
        )
    else:
        query = query.where(matches_filter).add_columns(true().label("matches_filter"), false().label("is_revised"))
    return db.execute(query.order_by(posts.c.id).execution_options(yield_per=FETCH_SIZE_ROWS)).partitions()


def _build_post_condition(term_filter: TermFilter, accepted_only: bool) -> ColumnElement[bool]:
    """Build the condition that a post matches `term_filter`.

    Dates, source, dialect and tag apply to the post itself. The other filters select terms, of which it must use one.
    """
    conditions: ColumnElement[bool] = true()
    day = posts.c.created_at.cast(Date)
    if term_filter.since:
        conditions &= day >= term_filter.since
    if term_filter.until:
        conditions &= day <= term_filter.until
    if term_filter.source:
        conditions &= posts.c.source == term_filter.source
    if term_filter.min_egyptian:
        conditions &= posts.c.egyptian_probability >= term_filter.min_egyptian
    if term_filter.tag:
        conditions &= build_post_tag_condition(posts.c.id, term_filter.tag)
    term_only_filter = replace(term_filter, since=None, until=None, source=None, min_egyptian=None, changed_since=None)
    if not term_filter.min_tag_share:
        term_only_filter = replace(term_only_filter, tag=None, min_tag_share=None)
    if accepted_only or term_only_filter != TermFilter(include_ids=term_filter.include_ids):
        term_ids = _select_exported_term_ids(term_only_filter, accepted_only)
        misspelled_ids = select_matching_merged_words(term_only_filter, "word_id")
        conditions &= _build_term_use_condition(
            term_ids, select(uses.c.post_id).where(uses.c.word_id.in_(misspelled_ids))
        )
    return conditions


def _build_term_use_condition(term_ids: Select[Any], *other_post_ids: Select[Any]) -> ColumnElement[bool]:
    """Build the condition that a post uses one of `term_ids`, of any kind, or is in one of `other_post_ids`."""
    word_post_ids = (
        select(uses.c.post_id).join(words, words.c.id == uses.c.word_id).where(words.c.term_id.in_(term_ids))
    )
    phrase_post_ids = select(phrase_uses.c.post_id).where(phrase_uses.c.term_id.in_(term_ids))
    return posts.c.id.in_(union(word_post_ids, phrase_post_ids, *other_post_ids))


def _build_revision_condition(term_filter: TermFilter, since: datetime) -> ColumnElement[bool]:
    """Build the condition that a post's exported row, or its match with `term_filter`, may have changed.

    It covers the changes at or after `since` that followed the post's labelling.
    """
    thresholds_changed = exists().where(stored_settings.c.name == "thresholds", stored_settings.c.changed_at >= since)
    withdrawn_keys = select(*withdrawals.primary_key).where(withdrawals.c.withdrawn_at >= since)
    revised_ids = _select_revised_terms(term_filter, since)
    # After a partial split, the decision on a misspelling still covers words of another term.
    linked_word_ids = select(misspellings.c.word_id).where(misspellings.c.term_id.in_(revised_ids))
    return or_(
        posts.c.changed_at >= since,
        thresholds_changed,
        tuple_(posts.c.source, posts.c.external_id).in_(withdrawn_keys),
        _build_term_use_condition(revised_ids, select(uses.c.post_id).where(uses.c.word_id.in_(linked_word_ids))),
        build_tags_changed_condition(posts.c.id, since) if term_filter.tag else false(),
    )


def _select_revised_terms(term_filter: TermFilter, since: datetime) -> Select[Any]:
    """Select the terms whose tokens' labels, or whose match with `term_filter`, may have changed since `since`."""
    conditions = [terms.c.relabelled_at >= since]
    has_takeoff_filter = term_filter.takeoff_since or term_filter.takeoff_until
    if term_filter.search or term_filter.min_tag_share or term_filter.min_score is not None or has_takeoff_filter:
        conditions.append(terms.c.changed_at >= since)
    if term_filter.undecided and not term_filter.queue:
        conditions.append((terms.c.kind == "phrase") & (terms.c.changed_at >= since))  # it may be newly tracked
    queries = [select(history.c.term_id).join(changes).where(changes.c.created_at >= since)]
    if term_filter.queue:
        conditions.append(terms.c.unranked_at >= since)
        queries.append(select(rankings.c.term_id).where(rankings.c.entered_at >= since))
    return select(union(*queries, select(terms.c.id).where(or_(*conditions))).subquery())


def iter_removed_post_keys(db: Connection, since: datetime) -> Iterator[Row]:
    """Yield the key of each post that was deleted or withdrawn at or after `since`, and is not exportable now."""
    removed_keys = union(
        select(*tombstones.primary_key).where(tombstones.c.deleted_at >= since),
        select(*withdrawals.primary_key).where(withdrawals.c.withdrawn_at >= since),
    ).subquery()
    is_restored = exists().where(
        posts.c.source == removed_keys.c.source, posts.c.external_id == removed_keys.c.external_id, IS_EXPORTABLE
    )
    return iter(db.execute(select(removed_keys).where(~is_restored).execution_options(yield_per=FETCH_SIZE_ROWS)))
