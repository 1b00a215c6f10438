"""Queries for the entries of misspellings, whose spellings can share a term with the correct word."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Row, Select, false, func, select

from kelma.db.bulk import build_any_condition
from kelma.db.reviews.misspellings import ACTIVE_LINKS, merged_terms
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import misspellings
from kelma.db.tables.terms import terms, uses, words
from kelma.db.terms.queries import Term, TermFilter, select_matching_terms

# `word_id` belongs to `term_id`, and is covered by the decision on `merged_id`. A change of either term can change it.
MERGED_WORDS = (
    select(
        *(words.c.id.label("word_id"), words.c.term_id, merged_terms.c.id.label("merged_id")),
        func.greatest(terms.c.changed_at, merged_terms.c.changed_at).label("changed_at"),
    )
    .select_from(ACTIVE_LINKS.join(words, words.c.id == misspellings.c.word_id))
    .join(terms, terms.c.id == words.c.term_id)
    .where(merged_terms.c.merged_into.is_not(None))
    .subquery("merged_words")
)


def select_matching_merged_words(term_filter: TermFilter, column_name: str) -> Select[Any]:
    """Select `column_name` of the `MERGED_WORDS` that match `term_filter`, ignoring its `changed_since`.

    A merged misspelling is decided and is in no queue. The other conditions apply to the term that has its words.
    """
    query = select(MERGED_WORDS.c[column_name]).correlate(None)
    needs_ranking = term_filter.queue or term_filter.min_score is not None
    needs_review = term_filter.undecided or term_filter.not_voted_by
    if needs_ranking or needs_review or term_filter.verdict not in (None, "misspelled"):
        return query.where(false())
    usage_filter = replace(term_filter, verdict=None, flagged=False, changed_since=None, include_ids=())
    if usage_filter == TermFilter():
        return query
    return query.where(MERGED_WORDS.c.term_id.in_(select(select_matching_terms(usage_filter).subquery().c.id)))


def list_matching_misspellings(db: Connection, term_filter: TermFilter) -> Sequence[Row]:
    """Return the `merged_id` and `changed_at` of each merged misspelling that matches `term_filter`, by id."""
    merged_id, changed_at = MERGED_WORDS.c.merged_id, func.max(MERGED_WORDS.c.changed_at)
    query = select(merged_id, changed_at.label("changed_at")).group_by(merged_id).order_by(merged_id)
    query = query.where(merged_id.in_(select_matching_merged_words(term_filter, "merged_id")))
    since = term_filter.changed_since
    return db.execute(query.having(changed_at >= since) if since else query).all()


def list_covered_words(db: Connection, term: Term) -> Sequence[Row]:
    """Return the words that the decision on `term` covers, most frequent first."""
    linked_ids = select(misspellings.c.word_id).select_from(ACTIVE_LINKS)
    is_covered = (
        words.c.id.in_(linked_ids.where(merged_terms.c.id == term.id))
        if term.merged_into
        else (words.c.term_id == term.id) & words.c.id.not_in(linked_ids)
    )
    query = select(words).where(is_covered)
    return db.execute(query.order_by(words.c.uses.desc(), words.c.baseline_uses.desc(), words.c.word)).all()


def count_word_authors(db: Connection, word_ids: Sequence[int]) -> int:
    """Return the number of distinct authors who used one of `word_ids` in the stream."""
    query = select(func.count(posts.c.author.distinct())).join_from(uses, posts, posts.c.id == uses.c.post_id)
    return db.execute(query.where(build_any_condition(uses.c.word_id, word_ids), ~uses.c.baseline)).scalar_one()
