"""Read a bounded sample of the uses of terms in a period, to choose a report's examples from."""

import functools
import json
from collections.abc import Sequence
from datetime import UTC, datetime, time
from typing import Any, Literal, NamedTuple

from sqlalchemy import (
    REAL,
    BigInteger,
    ColumnElement,
    Connection,
    Integer,
    Row,
    Select,
    TableValuedAlias,
    Text,
    bindparam,
    case,
    cast,
    column,
    func,
    null,
    select,
    true,
    union_all,
)
from sqlalchemy.dialects.postgresql import JSON

from kelma.db.tables.columns import Timestamp
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import use_decisions
from kelma.db.tables.terms import phrase_uses, uses
from kelma.db.taggers.tags import TagFilter, build_post_tag_condition
from kelma.db.terms.concordance import LOCATION_COLUMNS, POST_COLUMNS
from kelma.db.terms.examples import select_picked_uses
from kelma.terms.reports.periods import Period

MAX_SAMPLE_USES = 16  # per request
MAX_SCANNED_USES = 2000  # to find that sample
MAX_POST_ID = 2**63 - 1
REQUEST_COLUMNS: dict[str, Any] = {
    "item_index": Integer,
    "kind": Text,
    "owner_id": Integer,
    "since": Timestamp,
    "until": Timestamp,
}


class UseRequest(NamedTuple):
    item_index: int  # returned with each use
    kind: Literal["word", "phrase", "sense", "picked"]
    owner_id: int  # a word id, a sense id, or else a term id
    period: Period | None  # None is the baseline for a word or a phrase, and otherwise any post


def read_uses(
    db: Connection, requests: Sequence[UseRequest], source: str | None, tag: TagFilter | None, assume_order: bool
) -> Sequence[Row]:
    """Return a sample of the uses for each of `requests`, in posts of `source` with `tag`.

    With `assume_order`, only the ids from a period's first post to its last are scanned. That reaches an old period
    at once, but misses posts that arrived out of order.
    """
    records = [
        request._asdict()
        | {
            "since": request.period and datetime.combine(request.period.first_day, time.min, UTC),
            "until": request.period and datetime.combine(request.period.last_day, time.max, UTC),
        }
        for request in requests
    ]
    parameters = {"requests": json.dumps(records, default=str), "source": source}
    return db.execute(_select_samples(tag, assume_order), parameters).all() if requests else []


@functools.lru_cache(8)
def _select_samples(tag: TagFilter | None, assume_order: bool) -> Select:
    """Select the sample of each request in the JSON parameter `requests`."""
    records = func.json_to_recordset(cast(bindparam("requests", type_=Text), JSON))
    columns = (column(name, kind) for name, kind in REQUEST_COLUMNS.items())
    requests = records.table_valued(*columns).render_derived("requests", with_types=True)
    bounds = _select_id_bounds(requests, assume_order).lateral("bounds")
    scanned = union_all(*_select_scans(requests, bounds)).lateral("scanned")
    source = bindparam("source", type_=Text)
    is_selected = ~posts.c.baseline & posts.c.created_at.between(requests.c.since, requests.c.until)
    is_selected &= posts.c.source == func.coalesce(source, posts.c.source)
    if tag:
        is_selected &= build_post_tag_condition(posts.c.id, tag)
    # The CASE hides the range from the planner, which must look each post up by its id.
    post_query = select(*POST_COLUMNS).where(
        posts.c.id == scanned.c.post_id, case((requests.c.since.is_(None), true()), else_=is_selected)
    )
    post = post_query.correlate(requests, scanned).limit(1).lateral("post")
    verdict = select(use_decisions.c.verdict).where(
        *(use_decisions.c[key] == scanned.c[key] for key in LOCATION_COLUMNS[:2])
    )
    sample_query = select(scanned, post, verdict.label("verdict")).join_from(scanned, post, true())
    sample = sample_query.limit(MAX_SAMPLE_USES).lateral("sample")
    query = select(*requests.c["item_index", "kind"], sample).select_from(requests)
    return query.join(bounds, true()).join(sample, true())


def _select_id_bounds(requests: TableValuedAlias, assume_order: bool) -> Select:
    """Select the range of post ids to scan for a row of `requests`. It has no row if its period has no stored post."""
    stored = posts.alias("stored")
    in_period = stored.c.created_at.between(requests.c.since, requests.c.until)
    id_query = select(stored.c.id).where(stored.c.state == "done", ~stored.c.baseline, in_period).correlate(requests)
    first_id = id_query.order_by(stored.c.created_at, stored.c.id).limit(1).scalar_subquery()
    last_id = id_query.order_by(stored.c.created_at.desc(), stored.c.id.desc()).limit(1).scalar_subquery()
    limits = (first_id, last_id) if assume_order else (cast(0, BigInteger), cast(MAX_POST_ID, BigInteger))
    query = select(func.least(*limits).label("min_id"), func.greatest(*limits).label("max_id"))
    return query.where(requests.c.since.is_(None) | first_id.is_not(None)).correlate(requests).offset(0)


def _select_scans(requests: TableValuedAlias, bounds: Any) -> list[Select]:
    """Select the uses of a row of `requests`, with one index scan for each kind of request."""

    def is_within_bounds(post_id: ColumnElement[int]) -> ColumnElement[bool]:
        return post_id.between(bounds.c.min_id, bounds.c.max_id)

    owner_id, evidence = requests.c.owner_id, uses.c["relevance", "sense_id"]
    in_baseline = requests.c.since.is_(None)
    use_query = select(*uses.c[LOCATION_COLUMNS], *evidence)
    word_query = use_query.where(uses.c.word_id == owner_id, uses.c.baseline == in_baseline)
    phrase_query = select(*phrase_uses.c[LOCATION_COLUMNS], null().cast(REAL), null().cast(Integer))
    phrase_query = phrase_query.where(phrase_uses.c.term_id == owner_id, phrase_uses.c.baseline == in_baseline)
    # No scan is sorted, as the planner could then choose the index on `post_id`, and read the uses of every word.
    scans = {
        "word": word_query.where(is_within_bounds(uses.c.post_id)),
        "phrase": phrase_query.where(is_within_bounds(phrase_uses.c.post_id)),
        "sense": use_query.where(uses.c.sense_id == owner_id),
        "picked": select_picked_uses(owner_id).add_columns(*evidence),
    }
    return [
        scan.where(requests.c.kind == kind).correlate(requests, bounds).limit(MAX_SCANNED_USES)
        for kind, scan in scans.items()
    ]
