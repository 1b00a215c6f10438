"""Filter, sort and load the terms that the API, the dashboard and the exports list."""

import functools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from datetime import UTC, date, datetime, time
from operator import itemgetter
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    FromClause,
    Integer,
    Row,
    Select,
    Subquery,
    Table,
    Text,
    any_,
    bindparam,
    case,
    exists,
    false,
    func,
    null,
    or_,
    select,
    true,
    union,
    union_all,
)
from sqlalchemy.dialects.postgresql import ARRAY, aggregate_order_by, array, distinct_on

from kelma.db.tables.reviews import changes, votes
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import phrase_days, phrase_uses, rankings, terms, uses, word_days, words
from kelma.db.taggers.tags import TagFilter, build_term_tag_condition
from kelma.errors import KelmaError
from kelma.records import QUEUES, Queue, Verdict, WordClass
from kelma.terms.latin_terms import get_latin_key
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize

SORTS = ("score", "uses", "authors", "first_seen", "takeoff", "term", "id")
MIN_PREFIX_LENGTH = 3
ARTICLE = re.compile("^[وب]?ال")  # Excluded from the prefix length, because a tenth of all words begin with it.


@dataclass(frozen=True, slots=True)
class TermFilter:
    """The conditions that the terms of a list must all meet."""

    queue: Queue | None = None
    search: str | None = None
    since: date | None = None  # one stream use must match `since`, `until` and `source`
    until: date | None = None
    source: str | None = None
    takeoff_since: date | None = None
    takeoff_until: date | None = None
    min_egyptian: float | None = None
    word_class: WordClass | None = None
    verdict: Verdict | None = None
    min_score: float | None = None
    undecided: bool = False
    not_voted_by: int | None = None  # an account id
    flagged: bool = False  # in a queue, or decided
    changed_since: datetime | None = None
    tag: TagFilter | None = None  # the term is used in a post with this tag
    min_tag_share: float | None = None  # as a fraction of its tagged uses
    include_ids: tuple[int, ...] = ()  # terms that are exempt from `verdict`, `undecided` and `not_voted_by`

    def __post_init__(self) -> None:
        if self.min_tag_share and not self.tag:
            raise KelmaError(f"min_tag_share is {self.min_tag_share}, but no tag is given.")


@dataclass(frozen=True, slots=True)
class Term:
    """A term with its counts, its decision and its ranking in one queue."""

    id: int
    term: str
    kind: str
    variants: list[str]
    uses: int
    authors: int
    baseline_uses: int
    window_uses: int
    reference_uses: int
    pruned_uses: int
    first_seen: datetime | None
    egyptian_share: float | None
    suggestion: str | None
    word_class: WordClass | None
    class_probability: float | None
    class_reasons: Sequence[Mapping[str, Any]] | None  # the `template` and `values` of each
    suggested_origin: str | None
    verdict: Verdict | None
    correction: str | None
    decided_at: datetime | None
    changed_at: datetime
    merged_into: int | None
    queue: Queue | None  # the requested queue, or else the first that has the term
    score: float | None
    reason: str | None
    reason_values: Mapping[str, Any] | None
    takeoff_at: datetime | None
    story: Sequence[Mapping[str, Any]]  # the `id` and `term` of each term that is listed under it in that queue

    @property
    def explanation(self) -> str | None:
        return self.reason and self.reason.format_map(self.reason_values or {})

    @property
    def class_explanations(self) -> list[str]:
        return [reason["template"].format_map(reason["values"]) for reason in self.class_reasons or ()]


TERM_FIELDS = itemgetter(*(field.name for field in fields(Term)))
# A new sense that was found after its term was decided puts the term back in the queue.
IS_REOPENED = exists().where(
    senses.c.term_id == terms.c.id,
    senses.c.is_new,
    senses.c.verdict.is_(None),
    senses.c.created_at > terms.c.decided_at,
)
ALL_NEW_SENSES_DECIDED = select(func.bool_and(senses.c.verdict.is_not(None))).where(
    senses.c.term_id == terms.c.id, senses.c.is_new
)
IS_MEANING_UNDECIDED = IS_REOPENED | (terms.c.verdict.is_(None) & ALL_NEW_SENSES_DECIDED.scalar_subquery().is_not(True))


def count_terms(db: Connection, term_filter: TermFilter) -> int:
    """Return the exact number of terms that match `term_filter`."""
    return db.execute(select_matching_terms(term_filter).with_only_columns(func.count())).scalar_one()


def count_pending_terms(db: Connection) -> dict[Queue, int]:
    """Return the number of undecided terms in each queue.

    Many pages show these counts, so the query reads only the excluded terms, once. A term that has lost its last use is
    stale until it leaves the queue.
    """
    is_emptied = terms.c.stale_since.is_not(None) & (terms.c.uses + terms.c.baseline_uses == 0)
    exclusions = [terms.c.verdict.is_not(None), terms.c.merged_into.is_not(None), is_emptied]
    is_included = rankings.c.term_id.not_in(
        union_all(*(select(terms.c.id).where(condition) for condition in exclusions))
    )
    query = (
        select(rankings.c.queue, func.count()).where(~rankings.c.is_suppressed, is_included).group_by(rankings.c.queue)
    )
    counts = dict.fromkeys(QUEUES, 0) | dict(db.execute(query).all())
    # `new_meaning` is counted separately, because a new sense reopens a decided term.
    return counts | {"new_meaning": count_terms(db, TermFilter("new_meaning", undecided=True))}


def get_term(db: Connection, term_id: int, queue: Queue | None = None) -> Term | None:
    """Return the term `term_id`, even if it is merged or unused, preferring its ranking in `queue`."""
    if not 0 < term_id < 2**31:
        return None
    row = db.execute(_select_term(queue), {"term_id": term_id}).first()
    return build_term(row) if row else None


@functools.cache  # Building the statement takes longer than running it.
def _select_term(queue: Queue | None) -> Select:
    return add_variants_column(select_with_first_queue(queue)).where(terms.c.id == bindparam("term_id"))


def build_term(row: Row) -> Term:
    """Build a `Term` from a `row` that has its ranking and variants."""
    return Term(*TERM_FIELDS(row._mapping))


def select_terms(term_filter: TermFilter, sort: str = "score") -> Select:
    """Select the terms that match `term_filter`, with their variants, in `sort` order."""
    return apply_sort(add_variants_column(select_matching_terms(term_filter)), term_filter, sort)


def apply_sort(query: Select, term_filter: TermFilter, sort: str) -> Select:
    """Order `query` by `sort`. Exact matches of the search in `term_filter` come first."""
    columns = query.selected_columns
    sort_keys: dict[str, list[Any]] = {
        "score": [columns.score.desc()]
        if term_filter.queue
        else [_build_queue_index(columns.queue), columns.score.desc(), columns.uses.desc()],
        "uses": [columns.uses.desc()],
        "authors": [columns.authors.desc()],
        "first_seen": [columns.first_seen.desc().nulls_last()],
        "takeoff": [columns.takeoff_at.desc().nulls_last()],
        "term": [columns.term.collate("C")],
        "id": [],
    }
    if term_filter.search:
        exact_ids = _select_ids_by_spelling(term_filter.search, match_prefix=False)
        query = query.order_by(terms.c.id.in_(exact_ids).desc())
    return query.order_by(*sort_keys[sort], terms.c.id)


def select_matching_terms(term_filter: TermFilter) -> Select:
    """Select the terms that match `term_filter`, each with its ranking columns."""
    if term_filter.queue:
        query = select(terms, *_get_ranking_columns(rankings)).join_from(rankings, terms)
        query = query.where(rankings.c.queue == term_filter.queue, ~rankings.c.is_suppressed)
    else:
        query = _select_all_with_first_queue()
    conditions: list[ColumnElement[bool]] = [
        (terms.c.uses + terms.c.baseline_uses > 0) | terms.c.verdict.is_not(None),
        terms.c.merged_into.is_(None),
    ]
    if term_filter.search:
        matching_ids = _select_ids_by_spelling(term_filter.search, match_prefix=True)
        conditions.append(terms.c.id.in_(_add_story_leads(matching_ids, term_filter.queue)))
    if term_filter.takeoff_since or term_filter.takeoff_until:
        first_time = datetime.combine(term_filter.takeoff_since or date.min, time.min, UTC)
        last_time = datetime.combine(term_filter.takeoff_until or date.max, time.max, UTC)
        conditions.append(terms.c.takeoff_at.between(first_time, last_time))
    if term_filter.word_class:
        conditions.append(terms.c.word_class == term_filter.word_class)
    if term_filter.min_egyptian:
        conditions.append(terms.c.egyptian_share >= term_filter.min_egyptian)
    if term_filter.min_score is not None:
        conditions.append(query.selected_columns.score >= term_filter.min_score)
    for condition in _build_decision_conditions(term_filter):
        conditions.append(condition | terms.c.id.in_(term_filter.include_ids) if term_filter.include_ids else condition)
    if term_filter.flagged:
        # An array is evaluated first. With a join, the other conditions may be evaluated for every term.
        conditions.append(terms.c.id == any_(func.array(_select_flagged_ids().scalar_subquery())))
    if term_filter.changed_since:
        conditions.append(terms.c.changed_at >= term_filter.changed_since)
    return query.where(*conditions, *build_lookup_conditions(term_filter, terms))


def _add_story_leads(term_ids: Select, queue: Queue | None) -> Select:
    """Select `term_ids`, and the terms that they are listed under in `queue`."""
    members = rankings.alias("members")
    lead_ids = select(members.c.story_id).where(members.c.queue == queue, members.c.term_id.in_(term_ids))
    return select(union_all(term_ids, lead_ids).subquery()) if queue else term_ids


def _build_decision_conditions(term_filter: TermFilter) -> Iterator[ColumnElement[bool]]:
    """Yield the conditions of `term_filter` on votes and verdicts."""
    if term_filter.verdict:
        yield has_verdict([term_filter.verdict])
    if term_filter.undecided:
        yield IS_MEANING_UNDECIDED if term_filter.queue == "new_meaning" else terms.c.verdict.is_(None)
    if term_filter.not_voted_by:
        by_account = (
            changes.c.account_id == term_filter.not_voted_by,
            changes.c.undone_at.is_(None),
            votes.c.post_id.is_(None),
        )
        yield ~exists().where(votes.c.term_id == terms.c.id, votes.c.change_id == changes.c.id, *by_account)


def has_verdict(verdicts: Sequence[Verdict]) -> ColumnElement[bool]:
    """Return the condition that a term, or one of its senses, has one of `verdicts`."""
    decided_terms = terms.alias("decided")
    decided_term_ids = select(decided_terms.c.id).where(decided_terms.c.verdict.in_(verdicts))
    sense_term_ids = select(senses.c.term_id).where(senses.c.verdict.in_(verdicts))
    return terms.c.id.in_(union_all(decided_term_ids, sense_term_ids))


def build_lookup_conditions(term_filter: TermFilter, candidate_terms: FromClause) -> list[ColumnElement[bool]]:
    """Return the conditions of `term_filter` that need a subquery per term.

    `candidate_terms` must have the columns `id` and `kind`.
    """
    conditions = []
    if term_filter.since or term_filter.until or term_filter.source:
        conditions.append(_build_usage_condition(term_filter, candidate_terms))
    if term_filter.tag:
        conditions.append(build_term_tag_condition(candidate_terms.c.id, term_filter.tag, term_filter.min_tag_share))
    return conditions


def _select_flagged_ids() -> Select:
    """Select the ids of the terms that are in a queue, are decided, or have a decided sense."""
    decided = terms.alias("decided")
    queued = select(rankings.c.term_id).where(~rankings.c.is_suppressed).correlate(None)
    with_senses = select(senses.c.term_id).where(senses.c.verdict.is_not(None))
    return select(union_all(queued, select(decided.c.id).where(decided.c.verdict.is_not(None)), with_senses).subquery())


def _get_ranking_columns(ranking: Any) -> list[ColumnElement[Any]]:
    """Return the columns of `ranking` that a `Term` includes."""
    return [ranking.c[name] for name in ("queue", "score", "reason", "reason_values")]


def _build_queue_index(queue: ColumnElement[Any]) -> ColumnElement[int]:
    """Return an expression for the index of `queue` in `QUEUES`."""
    return func.array_position(array(QUEUES).cast(ARRAY(Text)), queue)


def select_with_first_queue(preferred_queue: Queue | None = None) -> Select:
    """Select terms, each with its ranking in `preferred_queue`, or else in the first queue that has it."""
    term_rankings = select(rankings).where(rankings.c.term_id == terms.c.id, ~rankings.c.is_suppressed)
    order = (rankings.c.queue.is_distinct_from(preferred_queue), _build_queue_index(rankings.c.queue))
    first_ranking = term_rankings.order_by(*order).limit(1).lateral("first_queue")
    return select(terms, *_get_ranking_columns(first_ranking)).outerjoin_from(terms, first_ranking, true())


def _select_all_with_first_queue() -> Select:
    """Select terms with their first queue's ranking, by a join that suits many terms.

    Postgres removes the join from a query that uses none of its columns.
    """
    term_rankings = select(rankings).where(~rankings.c.is_suppressed).ext(distinct_on(rankings.c.term_id))
    first_ranking = term_rankings.order_by(rankings.c.term_id, _build_queue_index(rankings.c.queue)).subquery(
        "first_queue"
    )
    return select(terms, *_get_ranking_columns(first_ranking)).outerjoin_from(
        terms, first_ranking, first_ranking.c.term_id == terms.c.id
    )


def add_variants_column(query: Select) -> Select:
    """Add to `query` the columns `variants`, each term's spellings by frequency, and `story`."""
    by_frequency = aggregate_order_by(words.c.word, words.c.uses.desc(), words.c.baseline_uses.desc(), words.c.word)
    in_use = words.c.pinned | (words.c.uses + words.c.baseline_uses > 0)
    variants = select(func.array_agg(by_frequency)).where(words.c.term_id == terms.c.id, in_use).scalar_subquery()
    return query.add_columns(
        func.coalesce(variants, array([terms.c.term])).label("variants"), _build_story_column(query)
    )


def _build_story_column(query: Select) -> ColumnElement[Any]:
    """Return the terms that are listed under each term of `query` in its queue, as JSON, best first."""
    members, member_terms = rankings.alias("members"), terms.alias("member_terms")
    member = func.json_build_object("id", member_terms.c.id, "term", member_terms.c.term)
    story = select(func.json_agg(aggregate_order_by(member, members.c.score.desc(), members.c.term_id))).where(
        members.c.story_id == terms.c.id,
        members.c.queue == query.selected_columns.queue,
        members.c.term_id == member_terms.c.id,
    )
    return func.coalesce(
        story.correlate_except(members, member_terms).scalar_subquery(), func.json_build_array()
    ).label("story")


def normalize_search(search: str) -> str:
    """Return the key for `search`, ignoring hamza, tashkeel, tatweel and elongation."""
    spans = tokenize(search)
    return normalize_orthography(spans[0].hashtag or " ".join(span.word for span in spans)) if spans else ""


def _select_ids_by_spelling(search: str, match_prefix: bool) -> Select:
    """Select the ids of the terms with the spelling `search`. Latin letters match as Arabizi and as a Latin term.

    With `match_prefix`, a `search` of at least `MIN_PREFIX_LENGTH` letters also matches as a prefix.
    """

    def match_spelling(spelling: ColumnElement[str], key: str) -> ColumnElement[bool]:
        if not key:
            return false()
        forms = (key, f"ال{key}", f"#{key.replace(' ', '_')}")
        if match_prefix and len(ARTICLE.sub("", key)) >= MIN_PREFIX_LENGTH:
            return or_(*(spelling.between(form, f"{form}\uffff") for form in forms))
        return spelling == key

    keyed = terms.alias("keyed")
    key, latin_key = normalize_search(search), get_latin_key(search)
    by_word = select(words.c.term_id).where(match_spelling(words.c.normalized, key))
    by_key = select(keyed.c.id).where(match_spelling(keyed.c.key, key) | match_spelling(keyed.c.key, latin_key))
    return select(union(by_word, by_key).subquery())


def _build_usage_condition(term_filter: TermFilter, term: FromClause) -> ColumnElement[bool]:
    """Return the condition that `term` has a stream use with the dates and source of `term_filter`."""

    def has_daily_count(daily_table: Table, *conditions: ColumnElement[bool]) -> ColumnElement[bool]:
        query = select(true()).where(
            *conditions, daily_table.c.day.between(term_filter.since or date.min, term_filter.until or date.max)
        )
        query = query.where(daily_table.c.source == term_filter.source) if term_filter.source else query
        # A scalar subquery is evaluated per term. With EXISTS, Postgres may scan the daily counts of every word.
        return query.limit(1).scalar_subquery().is_not(None)

    is_word_used = has_daily_count(word_days, words.c.term_id == term.c.id, word_days.c.word_id == words.c.id)
    return case(
        (term.c.kind == "word", is_word_used), else_=has_daily_count(phrase_days, phrase_days.c.term_id == term.c.id)
    )


def select_term_uses(term_id: int | ColumnElement[int]) -> Subquery:
    """Select the uses of `term_id`. The last four columns are null for a hashtag or a phrase."""
    common_columns = ("post_id", "position", "start", "end", "baseline")
    word_columns = ("word_id", "previous_id", "next_id", "sense_id")
    word_query = select(*(uses.c[name] for name in common_columns + word_columns)).join(
        words, words.c.id == uses.c.word_id
    )
    phrase_query = select(
        *(phrase_uses.c[name] for name in common_columns), *(null().cast(Integer).label(name) for name in word_columns)
    )
    queries = word_query.where(words.c.term_id == term_id), phrase_query.where(phrase_uses.c.term_id == term_id)
    return union_all(*(query.correlate(terms) for query in queries)).subquery("term_uses")
