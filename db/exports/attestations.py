"""Queries for an exported entry: its first use, examples, senses and notes."""

from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    FromClause,
    Integer,
    Row,
    Text,
    any_,
    bindparam,
    exists,
    func,
    select,
    true,
)
from sqlalchemy.dialects.postgresql import ARRAY

from kelma.db.ranking.periods import IN_STREAM
from kelma.db.reviews.votes import select_current_votes
from kelma.db.tables.posts import posts
from kelma.db.tables.retention import pruned_sense_days
from kelma.db.tables.reviews import entries, examples, use_decisions, votes
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms, uses, words
from kelma.db.terms.examples import select_picked_uses
from kelma.db.terms.queries import select_term_uses
from kelma.records import Verdict

EXPORTED_POST_COLUMNS = posts.c["id", "text", "created_at", "dated", "url", "source", "author"]
TERM_ID = bindparam("term", type_=Integer)
SENSE_ID = bindparam("sense", type_=Integer)
USE_COUNT = bindparam("use_count", type_=Integer)
VERDICT = bindparam("verdict", type_=Text)
WORD_IDS = bindparam("word_ids", type_=ARRAY(Integer))  # null matches every word
BASELINE = bindparam("baseline", type_=Boolean)  # null matches both the baseline and the stream


def _build_verdict_condition(use: FromClause) -> ColumnElement[bool]:
    """Build the condition that neither the decision on `use`, nor else its sense's, differs from `VERDICT`.

    A null `VERDICT` matches every use.
    """
    same_use = (use_decisions.c[name] == use.c[name] for name in ("post_id", "position"))
    use_verdict = select(use_decisions.c.verdict).where(*same_use).scalar_subquery()
    sense_verdict = select(senses.c.verdict).where(senses.c.id == use.c.sense_id).scalar_subquery()
    return VERDICT.is_(None) | (func.coalesce(use_verdict, sense_verdict, VERDICT) == VERDICT)


# These queries are built once: they run for every entry, and building one takes longer than running it.
TERM_USES = select_term_uses(TERM_ID)
IS_MATCHING_WORD = (words.c.term_id == TERM_ID, WORD_IDS.is_(None) | (words.c.id == any_(WORD_IDS)))
MATCHING_POST_IDS = select(TERM_USES.c.post_id).where(
    SENSE_ID.is_(None) | (TERM_USES.c.sense_id == SENSE_ID),
    WORD_IDS.is_(None) | (TERM_USES.c.word_id == any_(WORD_IDS)),
    BASELINE.is_(None) | (TERM_USES.c.baseline == BASELINE),
    TERM_USES.c.word_id.is_(None) | _build_verdict_condition(TERM_USES),  # a phrase is not decided use by use
)
PICKED_USES = (
    select_picked_uses(TERM_ID)
    .add_columns(uses.c.sense_id.label("use_sense_id"), uses.c.word_id)
    .where(exists().where(terms.c.id == TERM_ID, terms.c.kind != "word") | _build_verdict_condition(uses))
    .subquery()
)
CURRENT_VOTES = select_current_votes(votes.c.term_id == TERM_ID, votes.c.post_id.is_(None))
POSTS_BY_DATE = select(*EXPORTED_POST_COLUMNS).order_by(posts.c.created_at, posts.c.id)
RECENT_POST_IDS = MATCHING_POST_IDS.order_by(TERM_USES.c.post_id.desc()).limit(USE_COUNT)
# One backward index scan for each spelling. `kelma.db.terms.concordance` explains why the comparison is BETWEEN.
RECENT_WORD_USES = (
    select(uses.c.post_id)
    .where(uses.c.word_id == words.c.id, uses.c.baseline.between(False, False), _build_verdict_condition(uses))
    .order_by(uses.c.baseline.desc(), uses.c.post_id.desc())
    .limit(USE_COUNT)
    .lateral()
)
RECENT_WORD_POST_IDS = (
    select(RECENT_WORD_USES.c.post_id)
    .join_from(words, RECENT_WORD_USES, true())
    .where(*IS_MATCHING_WORD)
    .order_by(RECENT_WORD_USES.c.post_id.desc())
    .limit(USE_COUNT)
)
IS_COVERED_BY_TERM = exists().where(
    terms.c.id == senses.c.term_id,
    terms.c.verdict == "new_meaning",
    senses.c.is_new,
    senses.c.verdict.is_(None),
    senses.c.created_at <= terms.c.decided_at,
)
HAS_ENTRY = exists().where(entries.c.sense_id == senses.c.id)
REVIEWED_SENSES = (
    select(senses, (IS_COVERED_BY_TERM & HAS_ENTRY).label("has_term_verdict"))
    .where(senses.c.term_id.in_(bindparam("terms", expanding=True)))
    .where(HAS_ENTRY | exists().where(votes.c.sense_id == senses.c.id))
    .order_by(senses.c.id)
)
NOTES = (
    select(CURRENT_VOTES.c.sense_id, CURRENT_VOTES.c.note)
    .where(CURRENT_VOTES.c.note.is_not(None))
    .order_by(CURRENT_VOTES.c.id)
)
FIRST_USE = POSTS_BY_DATE.where(posts.c.id.in_(MATCHING_POST_IDS), posts.c.dated).limit(1)
# No dated use precedes `first_seen`, so the first match among the stream's posts from then on is the earliest.
FIRST_SEEN = select(terms.c.first_seen).where(terms.c.id == TERM_ID, ~terms.c.first_seen_stale).scalar_subquery()
SCANNED_POSTS = (
    POSTS_BY_DATE.where(IN_STREAM, posts.c.created_at >= FIRST_SEEN).limit(bindparam("post_count")).subquery()
)
MATCHING_SCANNED_ID = MATCHING_POST_IDS.where(TERM_USES.c.post_id == SCANNED_POSTS.c.id).limit(1).scalar_subquery()
FIRST_SCANNED_USE = (
    select(SCANNED_POSTS, (SCANNED_POSTS.c.created_at == FIRST_SEEN).label("is_first_seen"))
    .where(SCANNED_POSTS.c.dated, MATCHING_SCANNED_ID.is_not(None))
    .order_by(SCANNED_POSTS.c.created_at, SCANNED_POSTS.c.id)
    .limit(1)
)
FIRST_PRUNED_WORD_USE = select(func.min(words.c.first_pruned_at)).where(*IS_MATCHING_WORD)
FIRST_PRUNED_USE = select(func.least(terms.c.first_pruned_at, FIRST_PRUNED_WORD_USE.scalar_subquery())).where(
    terms.c.id == TERM_ID
)
PICKED_POSTS = POSTS_BY_DATE.add_columns(*PICKED_USES.c["use_sense_id", "word_id"]).where(
    posts.c.id == PICKED_USES.c.post_id
)
RECENT_POSTS, RECENT_WORD_POSTS = (
    select(*EXPORTED_POST_COLUMNS).where(posts.c.id.in_(post_ids)).order_by(posts.c.id.desc())
    for post_ids in (RECENT_POST_IDS, RECENT_WORD_POST_IDS)
)


def list_reviewed_senses(db: Connection, term_ids: Collection[int]) -> Sequence[Row]:
    """Return the senses of `term_ids` that have an entry or a vote, even an undone one. No others are exported.

    `has_term_verdict` marks a sense with an entry that reviewers accepted by accepting its term as a new meaning.
    """
    return db.execute(REVIEWED_SENSES, {"terms": list(term_ids)}).all()


def list_vote_notes(db: Connection, term_id: int) -> Sequence[Row]:
    """Return the `sense_id` and `note` of each current vote on `term_id` or its senses, oldest first."""
    return db.execute(NOTES, {"term": term_id}).all()


def count_sense_uses(db: Connection, sense_id: int, verdict: Verdict | None) -> Row:
    """Return the stream use count, stream author count and baseline use count of `sense_id`.

    Uses that were decided differently from `verdict` are excluded. Pruned uses count, but their authors do not.
    """
    in_stream = ~posts.c.baseline
    pruned_count = select(func.coalesce(func.sum(pruned_sense_days.c.uses), 0)).filter_by(sense_id=sense_id)
    counts = (
        func.count().filter(in_stream) + pruned_count.scalar_subquery(),
        func.count(posts.c.author.distinct()).filter(in_stream),
    )
    query = select(*counts, func.count().filter(~in_stream)).join_from(uses, posts, posts.c.id == uses.c.post_id)
    query = query.where(uses.c.sense_id == sense_id, _build_verdict_condition(uses))
    return db.execute(query, {"verdict": verdict}).one()


def find_first_post(
    db: Connection,
    term_id: int,
    sense_id: int | None,
    verdict: Verdict | None,
    stream_only: bool,
    word_ids: list[int] | None,
    stream_use_count: int,
) -> Row | None:
    """Return the earliest dated post that uses `term_id`, in `sense_id` and as one of `word_ids` if they are given.

    Uses that were decided differently from `verdict` are excluded, and so is the baseline if `stream_only` is set.
    Reading all uses is slow for a frequent term, so up to `stream_use_count` posts are first scanned in date order.
    """
    parameters = {"term": term_id, "sense": sense_id, "verdict": verdict, "word_ids": word_ids, "baseline": False}
    scan_parameters = parameters | {"post_count": stream_use_count}
    stream_post = None if sense_id else db.execute(FIRST_SCANNED_USE, scan_parameters).first()
    if not stream_post:
        return db.execute(FIRST_USE, parameters | {"baseline": False if stream_only else None}).first()
    if stream_only or stream_post.is_first_seen:
        return stream_post
    baseline_post = db.execute(FIRST_USE, parameters | {"baseline": True}).first()
    return baseline_post if baseline_post and baseline_post.created_at < stream_post.created_at else stream_post


def find_first_pruned_time(
    db: Connection, term_id: int, sense_id: int | None, word_ids: list[int] | None
) -> datetime | None:
    """Return the date of the earliest pruned use of `sense_id`, or else of `word_ids`, or else of `term_id`."""
    if sense_id:
        return db.scalar(select(senses.c.first_pruned_at).filter_by(id=sense_id))
    return db.scalar(FIRST_PRUNED_USE, {"term": term_id, "word_ids": word_ids})


def list_picked_posts(db: Connection, term_id: int, verdict: Verdict | None) -> Sequence[Row]:
    """Return a post for each picked use of `term_id` that agrees with `verdict`, with its sense as `use_sense_id`."""
    return db.execute(PICKED_POSTS, {"term": term_id, "verdict": verdict}).all()


def find_terms_with_picks(db: Connection, term_ids: Collection[int]) -> set[int]:
    """Return those of `term_ids` that have a picked example."""
    return set(db.scalars(select(examples.c.term_id).where(examples.c.term_id.in_(term_ids))))


def get_max_pick_count(db: Connection) -> int:
    """Return the largest number of picked posts that any term has."""
    counts = select(func.count(examples.c.post_id.distinct()).label("post_count")).group_by(examples.c.term_id)
    return db.scalar(select(func.max(counts.subquery().c.post_count))) or 0


def list_recent_posts(
    db: Connection,
    term_id: int,
    kind: str,
    sense_id: int | None,
    verdict: Verdict | None,
    word_ids: list[int] | None,
    use_count: int,
) -> Sequence[Row]:
    """Return the stream posts of the last `use_count` matching uses of `term_id` of `kind`, newest first."""
    parameters = {"term": term_id, "sense": sense_id, "verdict": verdict, "baseline": False, "word_ids": word_ids}
    query = RECENT_WORD_POSTS if kind == "word" and not sense_id else RECENT_POSTS
    return db.execute(query, parameters | {"use_count": use_count}).all()


def find_new_sense_id(db: Connection, term_id: int) -> int | None:
    """Return the id of the new sense of `term_id` that is most frequent in the window, and is not rejected."""
    query = select(senses.c.id).filter_by(term_id=term_id, is_new=True)
    query = query.where(func.coalesce(senses.c.verdict, "new_meaning") == "new_meaning")
    return db.scalar(query.order_by(senses.c.window_share.desc(), senses.c.id).limit(1))
