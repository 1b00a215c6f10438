"""Read the tags of the enabled taggers: by post, as label fractions, and as conditions for other queries."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import ColumnElement, Connection, Integer, Row, Select, bindparam, exists, func, select, true

from kelma.db.bulk import build_any_condition
from kelma.db.senses.storage import IS_OVERRULED
from kelma.db.tables.taggers import tag_totals, taggings, tags, term_tags, word_tags
from kelma.db.tables.terms import uses
from kelma.db.taggers.versions import ENABLED_TAGGERS
from kelma.records import PostTag, TagShare

ENABLED_SUBQUERY = ENABLED_TAGGERS.subquery("enabled")


@dataclass(frozen=True, slots=True)
class TagFilter:
    """A filter for the posts to which one tagging gave `label`."""

    tagging_id: int
    label: str


def select_post_label(tagging_id: int | ColumnElement[int], post_id: ColumnElement[int]) -> ColumnElement[str]:
    """Select the label that `tagging_id` gave `post_id`, as a scalar subquery.

    A scalar is looked up row by row. For a join the planner may scan all tags, as it estimates a new tagging as empty.
    """
    label = select(tags.c.label).where(tags.c.tagging_id == tagging_id, tags.c.post_id == post_id)
    return label.correlate_except(tags).scalar_subquery()


def _select_tag_shares(counts: Select) -> Select:
    """Select the tagger name, label, count and fraction for each row of `counts`, most frequent label first.

    The columns of `counts` are a tagging id, a label and a count.
    """
    tagging_id, label, count = (count_rows := counts.subquery()).c
    fraction = count * 1.0 / func.sum(count).over(partition_by=tagging_id)
    query = select(ENABLED_SUBQUERY.c.name, label, count, fraction).join_from(
        ENABLED_SUBQUERY, count_rows, tagging_id == ENABLED_SUBQUERY.c.id
    )
    return query.order_by(ENABLED_SUBQUERY.c.name, count.desc(), label)


# These queries are built once: an export runs them for every entry, and building one takes longer than running it.
KEY_PARAMETER = bindparam("key", type_=Integer)
ACTIVE_TAGGING_IDS = select(taggings.c.id).where(taggings.c.tagger_id.is_not(None))
ANY_ACTIVE_TAGGING = func.any(func.array(ACTIVE_TAGGING_IDS.scalar_subquery()))  # a form that allows an index lookup
STREAM_TAG_SHARES = _select_tag_shares(select(tag_totals))
TERM_TAG_SHARES = _select_tag_shares(
    select(*term_tags.c["tagging_id", "label", "uses"]).where(
        term_tags.c.tagging_id == ANY_ACTIVE_TAGGING, term_tags.c.term_id == KEY_PARAMETER
    )
)
USE_LABELS = select(taggings.c.id, select_post_label(taggings.c.id, uses.c.post_id).label("label")).join_from(
    taggings, uses, true()
)
SENSE_USE_LABELS = USE_LABELS.where(
    taggings.c.tagger_id.is_not(None), uses.c.sense_id == KEY_PARAMETER, ~IS_OVERRULED
).subquery()
SENSE_TAG_SHARES = _select_tag_shares(
    select(SENSE_USE_LABELS, func.count()).where(SENSE_USE_LABELS.c.label.is_not(None)).group_by(*SENSE_USE_LABELS.c)
)


def get_stream_tag_shares(db: Connection) -> list[TagShare]:
    """Return the count and fraction of tagged stream posts that have each label."""
    return _build_tag_shares(db.execute(STREAM_TAG_SHARES))


def get_term_tag_shares(db: Connection, term_id: int) -> list[TagShare]:
    """Return the count and fraction of the tagged uses of `term_id` that have each label."""
    return _build_tag_shares(db.execute(TERM_TAG_SHARES, {"key": term_id}))


def get_sense_tag_shares(db: Connection, sense_id: int) -> list[TagShare]:
    """Return the count and fraction of the tagged uses of `sense_id` that have each label."""
    return _build_tag_shares(db.execute(SENSE_TAG_SHARES, {"key": sense_id}))


def _build_tag_shares(rows: Iterable[Row]) -> list[TagShare]:
    return [TagShare(name, label, count, round(float(fraction), 4)) for name, label, count, fraction in rows]


def get_post_tags(db: Connection, post_ids: Sequence[int]) -> defaultdict[int, list[PostTag]]:
    """Return the enabled taggers' tags for each of `post_ids`, ordered by tagger name."""
    tagger_name = select(ENABLED_SUBQUERY.c.name).where(ENABLED_SUBQUERY.c.id == tags.c.tagging_id).label("name")
    query = select(tags.c.post_id, tagger_name, tags.c.label, tags.c.confidence).order_by(tagger_name)
    query = query.where(tags.c.tagging_id == ANY_ACTIVE_TAGGING, build_any_condition(tags.c.post_id, post_ids))
    tags_by_post = defaultdict(list)
    for post_id, *tag_fields in db.execute(query):
        tags_by_post[post_id].append(PostTag(*tag_fields))
    return tags_by_post


def build_post_tag_condition(post_id: ColumnElement[int], tag: TagFilter) -> ColumnElement[bool]:
    """Build the condition that the post `post_id` has `tag`."""
    return select_post_label(tag.tagging_id, post_id) == tag.label


def build_word_tag_condition(word_id: ColumnElement[int], tag: TagFilter) -> ColumnElement[bool]:
    """Build the condition that the word `word_id` is used in a post that has `tag`."""
    key_conditions = word_tags.c.tagging_id == tag.tagging_id, word_tags.c.word_id == word_id
    return select(word_tags.c.uses).where(*key_conditions, word_tags.c.label == tag.label).scalar_subquery() > 0


def build_term_tag_condition(
    term_id: ColumnElement[int], tag: TagFilter, min_fraction: float | None
) -> ColumnElement[bool]:
    """Build the condition that at least `min_fraction` of the tagged uses of `term_id` have `tag`.

    If `min_fraction` is None or 0, one use is enough.
    """
    key_conditions = term_tags.c.tagging_id == tag.tagging_id, term_tags.c.term_id == term_id
    has_label = term_tags.c.label == tag.label
    if not min_fraction:
        return select(term_tags.c.uses).where(*key_conditions, has_label).scalar_subquery() > 0
    fraction = func.sum(term_tags.c.uses).filter(has_label) / func.sum(term_tags.c.uses)
    return select(func.round(fraction, 4)).where(*key_conditions).scalar_subquery() >= min_fraction


def build_tags_changed_condition(post_id: ColumnElement[int], since: datetime) -> ColumnElement[bool]:
    """Build the condition that `post_id` was tagged, or that any tagger was disabled, at or after `since`."""
    was_tagged = exists().where(
        tags.c.tagging_id.in_(ACTIVE_TAGGING_IDS), tags.c.post_id == post_id, tags.c.tagged_at >= since
    )
    return was_tagged | exists().where(taggings.c.ended_at >= since)
