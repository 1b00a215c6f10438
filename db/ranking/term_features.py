"""Read the features that stale terms are ranked on, and store the results."""

import functools
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    Table,
    case,
    distinct,
    false,
    func,
    select,
    true,
    tuple_,
    union_all,
)

from kelma.db.bulk import build_any_condition, build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.ranking.pruned_terms import restore_pruned_results
from kelma.db.ranking.scores import store_rankings
from kelma.db.reviews.misspellings import list_merged_misspellings
from kelma.db.tables.posts import posts
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.db.terms.counts import MAX_ALWAYS_RANKED_USES
from kelma.db.terms.queries import select_term_uses
from kelma.terms.ranking.queues import COUNT_BASED_QUEUES, TermFeatures, TermRanking
from kelma.terms.ranking.term_statistics import Occurrence, TermStatistics

# The maximum number of uses of one spelling that a ranking reads from each period.
SAMPLE_USES_BY_PERIOD = {"window": 300, "reference": 100}
MAX_SCANNED_USES = 20_000  # to find that sample
# Above MAX_ALWAYS_RANKED_USES, a term's authors are recounted when its use count changes by this fraction.
RECOUNT_DRIFT_FRACTION = 0.05
MAX_AUTHOR_COUNT_USES = 20_000
COUNTER_COLUMNS = ("uses", "window_uses", "reference_uses", "baseline_uses")
RANKED_COLUMNS = ("term", "egyptian_share", "suggestion", "word_class", "class_probability", "suggested_origin")
WORD_EVIDENCE_COLUMNS = (
    "previous_id",
    "word_id",
    "next_id",
    "basis",
    "doubt",
    "slip",
    "correction",
    "confidence",
    "class_probabilities",
)


def list_stale_terms(db: Connection, max_terms: int, max_uses: int) -> list[int]:
    """Return the ids of the terms that have been stale longest, up to `max_terms` and about `max_uses` uses."""
    query = select(terms.c.id, terms.c.uses).where(terms.c.stale_since.is_not(None)).order_by(terms.c.stale_since)
    term_ids = []
    for term_id, use_count in db.execute(query.limit(max_terms)):
        term_ids.append(term_id)
        if (max_uses := max_uses - min(use_count, 5 * SAMPLE_USES_BY_PERIOD["window"])) < 0:
            break
    return term_ids


def read_term_features(db: Connection, term_ids: Sequence[int]) -> dict[int, TermFeatures]:
    """Return the ranking features of each of `term_ids`."""
    word_occurrences = _read_occurrences(db, words, uses.c.word_id, build_any_condition(words.c.term_id, term_ids))
    phrase_occurrences = _read_occurrences(
        db, terms, phrase_uses.c.term_id, build_any_condition(terms.c.id, term_ids) & (terms.c.kind != "word")
    )
    spellings = defaultdict(list)
    misspellings = {row.word for row in list_merged_misspellings(db, term_ids)}
    query = select(*words.c[("id", "term_id", "word", *COUNTER_COLUMNS)]).where(
        build_any_condition(words.c.term_id, term_ids)
    )
    sorted_query = query.order_by(words.c.uses.desc(), words.c.baseline_uses.desc(), words.c.word)
    for word_id, term_id, *counts in db.execute(sorted_query).all():
        spellings[term_id].append(_build_term_statistics(counts, word_occurrences[word_id]))
    query = select(*terms.c[("id", "kind", "key", "verdict", "term", *COUNTER_COLUMNS)]).where(
        build_any_condition(terms.c.id, term_ids)
    )
    return {
        term_id: TermFeatures(
            kind,
            key,
            spellings[term_id] or [_build_term_statistics(counts, phrase_occurrences[term_id])],
            misspellings,
            is_decided_novel=verdict == "novel",
        )
        for term_id, kind, key, verdict, *counts in db.execute(query).all()
    }


def _build_term_statistics(counts: Sequence[Any], occurrences: Sequence[Occurrence]) -> TermStatistics:
    """Build the statistics from `occurrences` and `counts`, which is a spelling followed by `COUNTER_COLUMNS`."""
    word, stream_uses, window_uses, reference_uses, baseline_uses = counts
    return TermStatistics(word, stream_uses, window_uses, reference_uses, baseline_uses, occurrences)


def _read_occurrences(
    db: Connection, owner_table: Table, owner_column: ColumnElement[int], condition: ColumnElement[bool]
) -> defaultdict[int, list[Occurrence]]:
    """Return the sampled occurrences of each word or term in `owner_table` that matches `condition`, by its id."""
    occurrences = defaultdict(list)
    for period in SAMPLE_USES_BY_PERIOD:
        for row in db.execute(_select_period_sample(period, owner_column, owner_table).where(condition)).all():
            occurrences[row[0]].append(Occurrence(*row[1:]))
    return occurrences


@functools.cache  # Building the statement takes milliseconds, at every step.
def _select_period_sample(period: str, owner_column: ColumnElement[int], owner_table: Table) -> Select:
    """Select a sample of the uses in `period` for each row of `owner_table`.

    The limit comes from the use counters, so that no scan continues past the last use.
    """
    use_count = owner_table.c.window_uses if period == "window" else _count_uses_outside_window(owner_table)
    sample = (
        _select_period_uses(period, owner_column, owner_table)
        .limit(func.least(SAMPLE_USES_BY_PERIOD[period], use_count))
        .lateral()
    )
    return select(owner_table.c.id, sample).join_from(owner_table, sample, true()).where(use_count > 0)


def _count_uses_outside_window(owner_table: Table) -> ColumnElement[int]:
    """Return an expression for the stored stream uses of a row of `owner_table` that are not in the window."""
    return owner_table.c.uses - owner_table.c.window_uses - owner_table.c.pruned_uses


def _select_period_uses(period: str, owner_column: ColumnElement[int], owner_table: Table) -> Select:
    """Select the uses in `period` of one row of `owner_table`, latest first, as the fields of `Occurrence`.

    A frequent word's reference is read from its first use, because reaching its last would scan its whole window.
    """
    table = owner_column.table
    evidence_columns = [table.c[name] for name in WORD_EVIDENCE_COLUMNS if name in table.c]
    query = select(table.c.post_id, *evidence_columns).correlate(owner_table)
    query = query.where(owner_column == owner_table.c.id, ~table.c.baseline)
    is_frequent = (
        _count_uses_outside_window(owner_table) > SAMPLE_USES_BY_PERIOD["reference"]
        if period == "reference"
        else false()
    )
    scans = (
        query.where(~is_frequent).order_by(table.c.post_id.desc()),
        query.where(is_frequent).order_by(table.c.post_id),
    )
    scanned = union_all(*(scan.limit(MAX_SCANNED_USES) for scan in scans)).lateral()
    created_at = case((posts.c.dated, posts.c.created_at))
    post_query = select(
        posts.c.period == "window", posts.c.author, created_at, posts.c.minhash_signature, posts.c.egyptian_probability
    )
    # LIMIT forces one lookup per use, which preserves their order and lets the scan stop early.
    post = post_query.where(posts.c.id == scanned.c.post_id, posts.c.period == period).limit(1).lateral()
    return select(scanned.c.post_id, post, *list(scanned.c)[1:]).join_from(scanned, post, true())


def store_term_rankings(db: CountsConnection, term_rankings: Mapping[int, TermRanking]) -> None:
    """Store the queue rankings and summary columns in `term_rankings`, and clear those terms' stale marks."""
    term_rankings = restore_pruned_results(db, term_rankings)
    for queue in COUNT_BASED_QUEUES:
        changes = {
            term_id: result.rankings[queue] for term_id, result in term_rankings.items() if queue in result.rankings
        }
        store_rankings(db, queue, changes)
    rows = [
        {
            "id": term_id,
            "term": ranking.spelling,
            "egyptian_share": ranking.egyptian_share,
            "suggestion": ranking.suggestion,
            "authors": ranking.authors,
            "word_class": ranking.word_class,
            "class_probability": ranking.class_probability,
            "class_reasons": ranking.class_reasons,
            "suggested_origin": ranking.suggested_origin,
        }
        for term_id, ranking in term_rankings.items()
    ]
    new_rows = build_recordset(terms, rows)
    values: dict[str, Any] = {name: new_rows.c[name] for name in (*RANKED_COLUMNS, "class_reasons")}
    values |= _build_recount_values(new_rows.c.authors) | {"stale_since": None, "changes": 0}
    # An export that ran between the counting and this ranking showed the previous author count.
    is_recounted = (terms.c.changes > 0) | terms.c.first_seen_stale | (new_rows.c.authors != terms.c.authors)
    is_changed = tuple_(*terms.c[RANKED_COLUMNS]).is_distinct_from(tuple_(*new_rows.c[RANKED_COLUMNS]))
    values["changed_at"] = case((is_recounted | is_changed, func.now()), else_=terms.c.changed_at)
    is_reclassified = terms.c.word_class.is_distinct_from(new_rows.c.word_class)
    values["relabelled_at"] = case((is_reclassified, func.now()), else_=terms.c.relabelled_at)
    sample_since = case(((terms.c.changes > 0) & (terms.c.kind == "word"), terms.c.stale_since))
    values["meanings_stale_since"] = func.coalesce(terms.c.meanings_stale_since, sample_since)
    db.execute(terms.update().where(terms.c.id == new_rows.c.id).values(values))


def _build_recount_values(sampled_author_count: ColumnElement[int]) -> dict[str, Any]:
    """Return the update values for `authors` and `first_seen`, which cannot be maintained incrementally.

    Each rereads the term's uses, so it is evaluated only when needed. `sampled_author_count` is used unless it is null.
    """
    term_uses = select_term_uses(terms.c.id)
    stream_uses = select(term_uses.c.post_id).where(~term_uses.c.baseline).limit(MAX_AUTHOR_COUNT_USES).subquery()
    author_count = select(func.count(distinct(posts.c.author))).join_from(
        stream_uses, posts, posts.c.id == stream_uses.c.post_id
    )
    first_seen = select(func.min(posts.c.created_at)).join_from(term_uses, posts, posts.c.id == term_uses.c.post_id)
    has_drifted = func.abs(terms.c.uses - terms.c.recounted_uses) > RECOUNT_DRIFT_FRACTION * terms.c.recounted_uses
    is_saturated = func.least(terms.c.uses, terms.c.recounted_uses) > MAX_AUTHOR_COUNT_USES
    needs_recount = (terms.c.uses <= MAX_ALWAYS_RANKED_USES) | (has_drifted & ~is_saturated)
    stored_authors = author_count.scalar_subquery()
    # The authors of pruned posts are unknown, so the earlier count is kept as a lower bound.
    authors = func.greatest(stored_authors, case((terms.c.pruned_uses > 0, func.least(terms.c.authors, terms.c.uses))))
    first_pruned_at = select(func.min(words.c.first_pruned_at)).where(words.c.term_id == terms.c.id).scalar_subquery()
    first_use_at = func.least(
        first_seen.where(posts.c.dated).scalar_subquery(), first_pruned_at, terms.c.first_pruned_at
    )
    return {
        "authors": func.coalesce(sampled_author_count, case((needs_recount, authors), else_=terms.c.authors)),
        "recounted_uses": case((needs_recount, terms.c.uses), else_=terms.c.recounted_uses),
        "first_seen": case((terms.c.first_seen_stale, first_use_at), else_=terms.c.first_seen),
        "first_seen_stale": False,
    }
