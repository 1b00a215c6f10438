"""Read the counts and the sampled uses that trends are detected from."""

import functools
import json
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, time
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    Row,
    Select,
    Text,
    bindparam,
    case,
    cast,
    column,
    func,
    literal,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql import JSON

from kelma.db.bulk import build_any_condition
from kelma.db.tables.columns import Timestamp
from kelma.db.tables.posts import posts
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.db.terms.trends import count_uses_by_day
from kelma.terms.ranking.near_duplicates import BAND_BYTES
from kelma.terms.ranking.term_statistics import Occurrence
from kelma.terms.trends.detection import Candidate, TermUsage, can_trend
from kelma.terms.trends.records import CONFIG, Usage
from kelma.words.function_words import load_function_words

MAX_SAMPLE_USES = 300
MAX_SCANNED_USES = 50_000  # of one spelling, to find that sample
REQUEST_COLUMNS: dict[str, Any] = {
    "candidate_index": Integer,
    "owner_id": Integer,
    "is_word": Boolean,
    "baseline": Boolean,
    "period": Text,
    "since": Timestamp,
    "until": Timestamp,
}


def read_term_usage(db: Connection, term_ids: Collection[int]) -> list[TermUsage]:
    """Return the counts of those of `term_ids` that can have a trend."""
    query = select(*terms.c["id", "term", "window_uses", "reference_uses", "counted_after"])
    rows = [row for row in db.execute(query.where(build_any_condition(terms.c.id, term_ids))) if can_trend(row.term)]
    if not (term_ids := [row.id for row in rows]):
        return []
    daily_uses = count_uses_by_day(db, term_ids)
    word_query = select(*words.c["id", "term_id", "word", "normalized", "window_uses", "reference_uses"])
    word_query = word_query.where(build_any_condition(words.c.term_id, term_ids))
    spellings: defaultdict[int, defaultdict[str, list[Row]]] = defaultdict(lambda: defaultdict(list))
    for word in db.execute(word_query.order_by(words.c.uses.desc(), words.c.id)):
        spellings[word.term_id][word.normalized].append(word)
    usages = []
    for term_id, text, window_uses, reference_uses, counted_after in rows:
        variants = [_sum_spellings(group) for group in spellings[term_id].values()]
        word_ids = [word_id for variant in variants for word_id in variant.word_ids]
        total = Usage(text, window_uses, reference_uses, daily_uses[term_id], word_ids)
        usages.append(TermUsage(term_id, total, variants, counted_after))
    return usages


def _sum_spellings(rows: Sequence[Row]) -> Usage:
    """Return the total counts of the `rows` of `words`, under the first one's spelling."""
    window_uses, reference_uses = sum(row.window_uses for row in rows), sum(row.reference_uses for row in rows)
    return Usage(rows[0].word, window_uses, reference_uses, word_ids=[row.id for row in rows])


def read_spelling_usage(db: Connection, keys: Collection[str], with_days: bool) -> dict[str, tuple[int, Usage]]:
    """Return the term id and counts of each of the normalized `keys` that is in use.

    If `with_days` is true, the daily counts are those of its whole term.
    """
    query = select(*words.c["id", "term_id", "word", "normalized", "window_uses", "reference_uses"])
    groups = defaultdict(list)
    for word in db.execute(query.where(build_any_condition(words.c.normalized, keys)).order_by(words.c.uses.desc())):
        groups[word.normalized].append(word)
    daily_uses = count_uses_by_day(db, [rows[0].term_id for rows in groups.values()]) if with_days else {}
    return {
        key: (rows[0].term_id, replace(_sum_spellings(rows), daily_uses=daily_uses.get(rows[0].term_id, {})))
        for key, rows in groups.items()
    }


def count_function_word_uses(db: Connection) -> Sequence[Row]:
    """Return the window uses and the reference uses of each function word."""
    query = select(*(func.sum(words.c[name]).cast(Integer) for name in ("window_uses", "reference_uses")))
    return db.execute(
        query.where(build_any_condition(words.c.normalized, load_function_words())).group_by(words.c.normalized)
    ).all()


def count_terms_by_band(db: Connection) -> list[int]:
    """Return how many terms, function words aside, have a total of uses in each of `TrendConfig.band_min_uses`."""
    function_term_ids = select(words.c.term_id).where(build_any_condition(words.c.normalized, load_function_words()))
    total = terms.c.window_uses + terms.c.reference_uses
    query = select(*(func.count().filter(total >= minimum) for minimum in CONFIG.band_min_uses))
    counts = db.execute(query.where(total >= CONFIG.min_posts, terms.c.id.not_in(function_term_ids))).one()
    return [count - next_count for count, next_count in zip(counts, [*counts[1:], 0], strict=True)]


def read_samples(
    db: Connection, candidates: Sequence[Candidate], recent_since: datetime | None
) -> list[list[Occurrence]]:
    """Return the latest uses of each of `candidates`, in the first period of its contrast."""
    requests = [
        {"candidate_index": index} | request
        for index, candidate in enumerate(candidates)
        for request in _build_requests(candidate, recent_since)
    ]
    samples: list[list[Occurrence]] = [[] for _ in candidates]
    if requests:
        for row in db.execute(_select_samples(), {"requests": json.dumps(requests, default=str)}).all():
            index, post_id, author, created_at, signature, basis = row
            samples[index].append(Occurrence(post_id, True, author, created_at, signature, 0.0, basis=basis))
    return [sorted(sample, key=lambda use: use.post_id)[-MAX_SAMPLE_USES:] for sample in samples]


def _build_requests(candidate: Candidate, recent_since: datetime | None) -> Iterator[dict[str, Any]]:
    """Yield the values of `REQUEST_COLUMNS` for each index scan that the sample of `candidate` needs."""
    contrast, word_ids = candidate.contrast, candidate.usage.word_ids
    since = recent_since if contrast.scope == "recent" else datetime.combine(contrast.first_day, time.min, UTC)
    period = None if contrast.scope == "episode" else "window" if contrast.direction == "rising" else "reference"
    bounds = {"period": period, "since": since, "until": datetime.combine(contrast.last_day, time.max, UTC)}
    for owner_id in word_ids or [candidate.term_id]:
        for baseline in (False, True) if period == "reference" else (False,):
            yield bounds | {"owner_id": owner_id, "is_word": bool(word_ids), "baseline": baseline}


@functools.cache
def _select_samples() -> Select:
    """Select the sample of each request in the JSON parameter `requests`."""
    records = func.json_to_recordset(cast(bindparam("requests", type_=Text), JSON))
    requests = records.table_valued(*(column(name, kind) for name, kind in REQUEST_COLUMNS.items())).render_derived(
        "requests", with_types=True
    )

    def select_latest_uses(owner_column: Column[int], basis: Any) -> Select:
        table = owner_column.table
        query = select(table.c.post_id, basis.label("basis")).correlate(requests)
        query = query.where(owner_column == requests.c.owner_id, table.c.baseline == requests.c.baseline)
        return query.order_by(table.c.post_id.desc()).limit(MAX_SCANNED_USES)

    scanned = union_all(
        select_latest_uses(uses.c.word_id, cast(uses.c.basis, Text)).where(requests.c.is_word),
        select_latest_uses(phrase_uses.c.term_id, literal("listed")).where(~requests.c.is_word),
    ).lateral("scanned")
    # A baseline post has no signature, so only its exact copies are recognized.
    text_hash = func.substr(func.sha256(func.convert_to(posts.c.text, "UTF8")), 1, BAND_BYTES)
    post_query = select(
        posts.c.author,
        case((posts.c.dated, posts.c.created_at)).label("created_at"),
        func.coalesce(posts.c.minhash_signature, text_hash).label("signature"),
    ).where(
        posts.c.id == scanned.c.post_id,
        posts.c.period == func.coalesce(requests.c.period, posts.c.period),
        # The COALESCE hides the range from the planner, which must look each post up by its id.
        func.coalesce(posts.c.created_at.between(requests.c.since, requests.c.until), False),
    )
    post = post_query.correlate(requests, scanned).limit(1).lateral("post")
    sample_query = select(scanned.c.post_id, post, scanned.c.basis).join_from(scanned, post, true())
    sample = sample_query.limit(MAX_SAMPLE_USES).lateral("sample")
    return select(requests.c.candidate_index, sample).join_from(requests, sample, true())
