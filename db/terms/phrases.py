"""Queries on phrases. Until a phrase is tracked as a term, its uses are found through neighbour ids."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise
from typing import Any

from sqlalchemy import ColumnElement, Connection, FromClause, Row, Select, Text, and_, func, literal, select, true
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.ranking.period_totals import get_last_pruned_day, get_period_sizes
from kelma.db.tables.posts import posts
from kelma.db.tables.terms import build_use_condition, phrase_days, phrase_uses, terms, uses, words
from kelma.db.terms.concordance import LOCATION_COLUMNS, POST_COLUMNS
from kelma.db.terms.counts import apply_term_deltas, select_count_deltas, update_daily_counts

MAX_PHRASE_USES = 10_000  # A phrase with more would take too long to count under the counts lock, and is not tracked.
BASE_PHRASE_CAPACITY = 2000
POSTS_PER_EXTRA_PHRASE = 100

# The index of the word at which each stored use of a phrase starts, then its word count. A spaced form is one use.
Layout = tuple[int, ...]


def get_remaining_phrase_capacity(db: Connection) -> int:
    """Return how many more phrases may become terms."""
    phrase_count = db.execute(select(func.count()).where(terms.c.kind == "phrase")).scalar_one()
    return BASE_PHRASE_CAPACITY + get_period_sizes(db).stream_posts // POSTS_PER_EXTRA_PHRASE - phrase_count


def find_phrases_by_first_word(db: Connection, normalized: Collection[str]) -> set[str]:
    """Return the keys of the phrase terms whose first word is one of the `normalized` words."""
    first_word = func.split_part(terms.c.key, " ", 1, type_=Text)
    return set(
        db.scalars(select(terms.c.key).where(terms.c.kind == "phrase", build_any_condition(first_word, normalized)))
    )


def _group_by_layout(db: Connection, keys: Collection[str]) -> dict[Layout, list[str]]:
    """Group the phrases in `keys` by their layout. A phrase that is one spaced form is left out."""
    pairs_by_key = {key: [" ".join(pair) for pair in pairwise(key.split(" "))] for key in keys}
    is_pair = build_any_condition(words.c.normalized, {pair for pairs in pairs_by_key.values() for pair in pairs})
    spaced_forms = set(db.scalars(select(words.c.normalized).where(is_pair, words.c.uses + words.c.baseline_uses > 0)))
    groups = defaultdict(list)
    for key, pairs in pairs_by_key.items():
        layout = [0]
        while (index := layout[-1]) <= len(pairs):
            layout.append(index + (2 if index < len(pairs) and pairs[index] in spaced_forms else 1))
        if len(layout) > 2:
            groups[tuple(layout)].append(key)
    return groups


def _select_phrase_anchors(key: ColumnElement[str], layout: Layout) -> Select:
    """Select the second-to-last use in each occurrence of the phrase `key`, which has `layout`."""
    anchor_index = len(layout) - 3

    def match_word_ids(index: int) -> Any:
        parts = (func.split_part(key, " ", offset + 1) for offset in range(layout[index], layout[index + 1]))
        word_ids = select(words.c.id).where(words.c.normalized == func.concat_ws(" ", *parts)).correlate_except(words)
        return func.any(func.array(word_ids.scalar_subquery()))

    def match_neighbourhood(table: FromClause, index: int) -> ColumnElement[bool]:
        """Match a row of `table` and its neighbours with the phrase's use at `index` and its neighbours."""
        columns = enumerate(table.c["previous_id", "word_id", "next_id"], index - 1)
        return and_(*(column == match_word_ids(use_index) for use_index, column in columns if use_index >= 0))

    query = select(uses).where(match_neighbourhood(uses, anchor_index))
    # A row holds three words, so every second one is checked. A scalar subquery keeps that a lookup by position.
    for index in range(anchor_index - 2, -1, -2):
        earlier, position = uses.alias(), uses.c.position + (layout[index] - layout[anchor_index])
        matches = select(match_neighbourhood(earlier, index)).where(
            build_use_condition(uses.c.post_id, position, earlier)
        )
        query = query.where(matches.correlate_except(earlier).scalar_subquery())
    return query


def _select_phrase_uses(key: ColumnElement[str], layout: Layout) -> Select:
    """Select the location and `baseline` flag of each use of the phrase `key`, which has `layout`."""
    anchor = _select_phrase_anchors(key, layout).correlate_except(uses).lateral()
    first_position = anchor.c.position - layout[-3]

    def select_offset(name: str, position: ColumnElement[int]) -> ColumnElement[int]:
        word_use = uses.alias()
        query = select(word_use.c[name]).where(build_use_condition(anchor.c.post_id, position, word_use))
        return query.correlate_except(word_use).scalar_subquery().label(name)

    offsets = select_offset("start", first_position), select_offset("end", first_position + layout[-2])
    return select(anchor.c.post_id, first_position.label("position"), *offsets, anchor.c.baseline)


def count_phrase_uses(db: Connection, keys: Collection[str], period: str | None, limit: int) -> dict[str, int]:
    """Return the number of uses of each phrase in `keys`, counting up to `limit`. A `period` of None is all posts."""
    counts = dict.fromkeys(keys, 0)
    for layout, group in _group_by_layout(db, keys).items():
        requested = build_recordset(terms, [{"key": key} for key in group])
        anchors = _select_phrase_anchors(requested.c.key, layout)
        if period:
            anchors = anchors.where(
                select(posts.c.period).where(posts.c.id == uses.c.post_id).scalar_subquery() == period
            )
        matches = anchors.limit(limit).lateral()
        query = select(requested.c.key, func.count(matches.c.post_id)).outerjoin_from(requested, matches, true())
        counts |= dict(db.execute(query.group_by(requested.c.key)).all())
    return counts


def list_phrase_posts(db: Connection, key: str, limit: int) -> Sequence[Row]:
    """Return the post, without its text, of each of up to `limit` uses of the phrase `key`."""
    if not (layout := next(iter(_group_by_layout(db, [key])), None)):
        return []
    anchors = _select_phrase_anchors(literal(key), layout).limit(limit).subquery()
    columns = posts.c[
        "id", "author", "created_at", "dated", "baseline", "period", "minhash_signature", "egyptian_probability"
    ]
    return db.execute(select(*columns).join_from(anchors, posts, posts.c.id == anchors.c.post_id)).all()


def list_phrase_lines(db: Connection, key: str, post_ids: Collection[int]) -> Sequence[Row]:
    """Return the uses of the phrase `key` in `post_ids`, with their posts, newest first."""
    (layout,) = _group_by_layout(db, [key])
    matches = _select_phrase_uses(literal(key), layout).subquery()
    query = select(*matches.c[LOCATION_COLUMNS], *POST_COLUMNS).join_from(
        matches, posts, posts.c.id == matches.c.post_id
    )
    query = query.where(build_any_condition(matches.c.post_id, post_ids))
    return db.execute(
        query.order_by(posts.c.baseline, posts.c.created_at.desc(), posts.c.id.desc()).limit(len(post_ids))
    ).all()


def backfill_phrase_uses(db: CountsConnection, term_ids_by_key: Mapping[str, int]) -> None:
    """Store and count the past uses of the new phrase terms in `term_ids_by_key`.

    Their later uses are counted when posts are labelled.
    """
    for layout, group in _group_by_layout(db, term_ids_by_key).items():
        requested = build_recordset(terms, [{"id": term_ids_by_key[key], "key": key} for key in group])
        matches = _select_phrase_uses(requested.c.key, layout).offset(0).lateral()
        query = select(requested.c.id, matches).join_from(requested, matches, true())
        db.execute(insert(phrase_uses).from_select(phrase_uses.c.keys(), query))
    if last_pruned_day := get_last_pruned_day(db):
        is_new = build_any_condition(terms.c.id, term_ids_by_key.values())
        db.execute(terms.update().where(is_new).values(counted_after=last_pruned_day))
    condition = build_any_condition(phrase_uses.c.term_id, term_ids_by_key.values())
    apply_term_deltas(db, select_count_deltas(phrase_uses.c.term_id, 1, condition).subquery(), date_sign=1)
    update_daily_counts(db, phrase_days, phrase_uses.c.term_id, 1, condition)
