"""Store a labelled batch. Its uses, its counts and its `done` state are written in one transaction."""

import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, count, repeat
from operator import itemgetter

from sqlalchemy import case, func, null, select, tuple_

from kelma.db.bulk import build_any_condition, build_bulk_insert, build_recordset, clamp_to_real, copy_rows
from kelma.db.leases import UNCLAIMED
from kelma.db.locks import CountsConnection
from kelma.db.posts.labelling_queue import Priority
from kelma.db.posts.retokenization import remove_outdated_uses
from kelma.db.ranking.periods import build_period_expression, read_periods
from kelma.db.system.model_state import get_model_state
from kelma.db.tables.columns import Probabilities
from kelma.db.tables.posts import posts, saved_senses
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import build_use_join, phrase_uses, terms, uses, words
from kelma.db.taggers.tagging_queue import enqueue_for_tagging
from kelma.db.terms.counts import update_counters
from kelma.db.terms.grouping import (
    MAX_WORD_LENGTH,
    HeadwordFunction,
    find_term_ids_by_key,
    get_or_create_term_ids,
    get_or_create_word_ids,
)
from kelma.db.terms.phrases import find_phrases_by_first_word
from kelma.db.terms.spaced_forms import join_spaced_forms
from kelma.records import Depth, Evidence, Span
from kelma.terms.latin_terms import find_latin_mentions
from kelma.terms.phrases import find_hashtags, find_phrases
from kelma.text.normalization import normalize_orthography

USE_COLUMNS = ("post_id", "position", "start", "end", "word_id", "previous_id", "next_id", "baseline")
EVIDENCE_COLUMNS = ("basis", "doubt", "slip", "correction", "relevance", "confidence", "class_probabilities")


@dataclass(frozen=True, slots=True)
class PostAnnotations:
    """The result of labelling one post."""

    post_id: int
    text: str
    spans: Sequence[Span]
    evidence: Sequence[Evidence] = ()  # the baseline has none
    egyptian_probability: float | None = None
    minhash_signature: bytes | None = None


def store_annotations(
    db: CountsConnection,
    token: uuid.UUID,
    annotations: Sequence[PostAnnotations],
    get_headword: HeadwordFunction,
    version: int,
    depth: Depth | None,
) -> None:
    """Store the `annotations` of the posts that are still claimed with `token`, and end the claim.

    Nothing is stored if the model state is no longer at `version`. `depth` is None for the baseline, whose words are
    counted but not examined.
    """
    claimed_query = select(*posts.c["id", "state", "changed_at"]).filter_by(claim=token).with_for_update(key_share=True)
    claimed_posts = db.execute(claimed_query).all()
    states = {post.id: post.state for post in claimed_posts}
    claimed_annotations = [annotation for annotation in annotations if annotation.post_id in states]
    if not claimed_annotations or get_model_state(db).version != version:
        db.execute(posts.update().filter_by(claim=token).values(UNCLAIMED))
        return
    labelled = [annotation for annotation in claimed_annotations if states[annotation.post_id] == "done"]
    tokenizations = {annotation.post_id: (annotation.text, annotation.spans) for annotation in labelled}
    with remove_outdated_uses(db, tokenizations) as outdated_ids:
        states |= dict.fromkeys(outdated_ids, "queued")
        unlabelled = [annotation for annotation in claimed_annotations if states[annotation.post_id] != "done"]
        word_id_by_spelling = get_or_create_word_ids(
            db, {span.word for annotation in unlabelled for span in annotation.spans}, get_headword
        )
        _insert_uses(db, unlabelled, word_id_by_spelling, baseline=depth is None)
        requeued_ids = [post.id for post in claimed_posts if post.changed_at and post.state != "done"]
        if requeued_ids or outdated_ids:
            _restore_senses(db, [*requeued_ids, *outdated_ids])
        _insert_phrase_uses(db, unlabelled, word_id_by_spelling, baseline=depth is None)
        _mark_posts_labelled(db, claimed_annotations, version if depth else None, depth)
        update_counters(db, [annotation.post_id for annotation in unlabelled], 1)
    enqueue_for_tagging(db, [annotation.post_id for annotation in unlabelled])
    if depth and (rescored := [annotation for annotation in labelled if annotation.post_id not in outdated_ids]):
        _update_evidence(db, rescored)
    if depth:  # The stream's spaced forms are joined in the baseline too, which saves searching that for its own.
        join_spaced_forms(db, [annotation.spans for annotation in claimed_annotations], get_headword)


def _insert_uses(
    db: CountsConnection, annotations: Sequence[PostAnnotations], word_id_by_spelling: Mapping[str, int], baseline: bool
) -> None:
    """Insert the uses in `annotations`.

    Baseline uses have no evidence. Their batches are large, so they are sorted by word, which makes indexing faster.
    """
    rows: Iterable[tuple[object, ...]] = chain.from_iterable(
        _build_use_rows(annotation, word_id_by_spelling, baseline) for annotation in annotations
    )
    if baseline:
        rows = sorted(rows, key=itemgetter(USE_COLUMNS.index("word_id")))
    copy_rows(db, uses, USE_COLUMNS if baseline else USE_COLUMNS + EVIDENCE_COLUMNS, rows)


def _restore_senses(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Reassign their saved senses to the new uses of the moved `post_ids`, unless a word has joined another term."""
    saved = (
        saved_senses.delete()
        .where(build_any_condition(saved_senses.c.post_id, post_ids))
        .returning(saved_senses)
        .cte("saved")
    )
    same_term = (words.c.id == uses.c.word_id, senses.c.id == saved.c.sense_id, senses.c.term_id == words.c.term_id)
    db.execute(uses.update().where(build_use_join(saved), *same_term).values(sense_id=saved.c.sense_id))


def _build_use_rows(
    annotation: PostAnnotations, word_id_by_spelling: Mapping[str, int], baseline: bool
) -> Iterable[tuple[object, ...]]:
    """Return the `uses` rows for `annotation`. They are built by column, which minimizes Python's work per word."""
    if not annotation.spans:
        return ()
    starts, ends, spellings, _, joined_flags, *_ = zip(*annotation.spans, strict=True)
    current_ids = [word_id_by_spelling[spelling] for spelling in spellings]
    previous_ids = [
        None,
        *(word_id if is_joined else None for word_id, is_joined in zip(current_ids, joined_flags[1:], strict=False)),
    ]
    next_ids = [
        *(word_id if is_joined else None for word_id, is_joined in zip(current_ids[1:], joined_flags[1:], strict=True)),
        None,
    ]
    evidence_columns = () if baseline else zip(*map(serialize_evidence, annotation.evidence), strict=True)
    post_ids = repeat(annotation.post_id)
    return zip(
        post_ids,
        count(),
        starts,
        ends,
        current_ids,
        previous_ids,
        next_ids,
        repeat(baseline),
        *evidence_columns,
        strict=False,
    )


def serialize_evidence(evidence: Evidence) -> tuple[object, ...]:
    """Return the values of `EVIDENCE_COLUMNS` for `evidence`. A zero doubt or slip is stored as null."""
    doubt, slip = clamp_to_real(evidence.doubt) or None, clamp_to_real(evidence.slip) or None
    return (
        evidence.basis,
        doubt,
        slip,
        evidence.correction,
        *map(clamp_to_real, (evidence.relevance, evidence.confidence)),
        Probabilities.format_input(evidence.class_probabilities),
    )


def _update_evidence(db: CountsConnection, annotations: Sequence[PostAnnotations]) -> None:
    """Update the evidence of rescored posts in place, so that their uses keep their senses, vectors and decisions."""
    rows = [
        {"post_id": annotation.post_id, "position": position}
        | dict(zip(EVIDENCE_COLUMNS, serialize_evidence(evidence), strict=True))
        for annotation in annotations
        for position, evidence in enumerate(annotation.evidence)
    ]
    new_values = build_recordset(uses, rows)
    is_changed = tuple_(*uses.c[EVIDENCE_COLUMNS]).is_distinct_from(tuple_(*new_values.c[EVIDENCE_COLUMNS]))
    statement = (
        uses.update()
        .where(build_use_join(new_values), is_changed)
        .values({name: new_values.c[name] for name in EVIDENCE_COLUMNS})
    )
    changed_uses = db.execute(statement.returning(uses.c.post_id, uses.c.word_id)).all()
    changed_posts = build_any_condition(posts.c.id, {use.post_id for use in changed_uses})
    db.execute(posts.update().where(changed_posts).values(changed_at=func.now()))
    changed_words = build_any_condition(words.c.id, {use.word_id for use in changed_uses})
    changed_terms = terms.update().where(terms.c.id.in_(select(words.c.term_id).where(changed_words)))
    db.execute(changed_terms.values(changed_at=func.now(), stale_since=func.coalesce(terms.c.stale_since, func.now())))


def _insert_phrase_uses(
    db: CountsConnection, annotations: Sequence[PostAnnotations], spellings: Iterable[str], baseline: bool
) -> None:
    """Insert the uses of hashtags, Latin terms and tracked phrases in `annotations`.

    Every hashtag and Latin word is a term. A phrase is tracked only once it rises or is fixed, as all n-grams
    would outgrow the posts.
    """
    hashtag_mentions = [
        (annotation.post_id, normalize_orthography(mention.surface_form[:MAX_WORD_LENGTH]), mention)
        for annotation in annotations
        for mention in find_hashtags(annotation.text, annotation.spans)
    ]
    latin_mentions = [
        (annotation.post_id, mention.surface_form, mention)
        for annotation in annotations
        for mention in find_latin_mentions(annotation.text, annotation.spans)
    ]
    normalized = {spelling: normalize_orthography(spelling) for spelling in spellings}
    tracked_keys = find_phrases_by_first_word(db, normalized.values())
    leading_bigrams = {tuple(key.split(" ")[:2]) for key in tracked_keys}
    phrase_mentions = [
        (annotation.post_id, mention.surface_form, mention)
        for annotation in annotations
        for mention in find_phrases(annotation.spans, normalized, leading_bigrams)
        if mention.surface_form in tracked_keys
    ]
    term_id_by_key = get_or_create_term_ids(
        db, {key: mention.surface_form[:MAX_WORD_LENGTH] for _, key, mention in hashtag_mentions}, "hashtag"
    )
    if latin_mentions:
        term_id_by_key |= get_or_create_term_ids(db, {key: key for _, key, _ in latin_mentions}, "latin")
    term_id_by_key |= find_term_ids_by_key(db, {key for _, key, _ in phrase_mentions})
    rows = [
        {
            "term_id": term_id_by_key[key],
            "post_id": post_id,
            "position": mention.position,
            "start": mention.start,
            "end": mention.end,
            "baseline": baseline,
        }
        for post_id, key, mention in hashtag_mentions + latin_mentions + phrase_mentions
        if key in term_id_by_key
    ]
    if rows:
        db.execute(build_bulk_insert(phrase_uses, rows).on_conflict_do_nothing())


def _mark_posts_labelled(
    db: CountsConnection, annotations: Sequence[PostAnnotations], version: int | None, depth: Depth | None
) -> None:
    """Set the posts of `annotations` to `done` at `version` and `depth`, and end their claim."""
    rows = [
        {
            "id": annotation.post_id,
            "word_count": len(annotation.spans),
            "egyptian_probability": annotation.egyptian_probability,
            "minhash_signature": annotation.minhash_signature,
        }
        for annotation in annotations
    ]
    new_values = build_recordset(posts, rows)
    # A user may have opened the post while it was being labelled at the fast depth.
    page_priority = case((posts.c.priority == int(Priority.PAGE), posts.c.priority))
    values = UNCLAIMED | {
        name: new_values.c[name] for name in ("word_count", "egyptian_probability", "minhash_signature")
    }
    values |= {
        "state": "done",
        "attempts": 0,
        "lease_expiry_count": 0,
        "error": None,
        "version": version,
        "depth": depth,
    }
    values["priority"] = page_priority if depth == "fast" else null()
    is_dialect_changed = (posts.c.state == "done") & posts.c.egyptian_probability.is_distinct_from(
        new_values.c.egyptian_probability
    )
    values["changed_at"] = case((is_dialect_changed, func.now()), else_=posts.c.changed_at)
    values["labelled_at"] = func.coalesce(posts.c.labelled_at, func.now())
    values["period"] = func.coalesce(posts.c.period, build_period_expression(read_periods(db)))
    db.execute(posts.update().where(posts.c.id == new_values.c.id).values(values))
