"""Build lexicon entries from stored terms."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import Any

from sqlalchemy import Connection, Row

from kelma.db.exports import attestations
from kelma.db.exports import misspellings as misspellings_db
from kelma.db.exports import selection as exports_db
from kelma.db.exports.term_reviews import TermReviews, iter_term_reviews
from kelma.db.reviews.entries import resolve_entry
from kelma.db.taggers.tags import get_sense_tag_shares, get_term_tag_shares
from kelma.db.terms.queries import Term, TermFilter, get_term
from kelma.db.terms.trends import count_sense_uses_by_day, count_uses_by_day, count_word_uses_by_day
from kelma.formats.redaction import anonymize_url, filter_web_url, mask_personal_data
from kelma.formats.term_export import Entry, Example, format_entry_id
from kelma.records import Decision, Label, Queue, Verdict
from kelma.services.terms.timeline import sum_by_calendar_period
from kelma.words.correction_transfer import adapt_decision
from kelma.words.labels import VERDICT_LABELS

MAX_EXAMPLE_COUNT = 20
DEFAULT_EXAMPLE_COUNT = 3
RECENT_USE_COUNTS = (15, 60)  # The second, slower search runs only if the first finds too few examples.
IDEAL_EXAMPLE_WORD_COUNT = 12
QUEUE_LABELS: dict[Queue | None, Label] = {"novel": "novel", "new_meaning": "new_meaning", "misspelled": "misspelled"}


@dataclass(frozen=True)
class ExportSelection:
    """The terms or posts to export, and how much personal data to include."""

    terms: TermFilter = field(default_factory=TermFilter)
    accepted: bool = False
    authors: bool = False
    unmasked: bool = False
    examples: int | None = None  # per entry; None means all picks, padded to DEFAULT_EXAMPLE_COUNT
    every_post: bool = False  # token exports only: include the posts with no flagged word
    sort: str = "score"  # term exports only: a sort order of the term list
    is_glossary: bool = False  # omit series, tags and notes, and the entry of a term that only repeats a sense's
    language: str = "en"  # glossaries only: of the labels
    title: str | None = None  # glossaries only

    def redact_text(self, text: str) -> str:
        """Return `text` with its personal data masked, unless `unmasked` is set."""
        return text if self.unmasked else mask_personal_data(text)

    def get_post_url(self, post: Row[Any]) -> str | None:
        """Return the web URL of `post`, anonymized unless `authors` is set."""
        return filter_web_url(post.url) if self.authors else anonymize_url(post.url, post.author)

    def includes_verdict(self, verdict: Verdict | None) -> bool:
        """Return whether an entry with `verdict` passes the verdict filters."""
        return self.terms.verdict in (None, verdict) and (not self.accepted or verdict in exports_db.ACCEPTED_VERDICTS)


def iter_entries(db: Connection, selection: ExportSelection) -> Iterator[Entry]:
    """Yield the entries in `selection`.

    An incremental export also yields a removal for each dropped entry.
    """
    term_filter = replace(
        selection.terms, flagged=selection.terms.flagged or not (selection.terms.search or selection.terms.word_class)
    )
    moves = exports_db.get_word_moves(db, term_filter.changed_since) if term_filter.changed_since else {}

    def list_removals(term: Term | Row[Any], kept_ids: set[str]) -> list[Entry]:
        """Return a removal for each entry that `term` may have had, except `kept_ids`."""
        # A sense moves to another term with its words.
        reviewed_senses = attestations.list_reviewed_senses(db, _find_reachable_terms(term.id, moves))
        entry_ids = [format_entry_id(term.id), *(format_entry_id(term.id, sense.id) for sense in reviewed_senses)]
        spelling = selection.redact_text(term.term)
        removal = Entry("", spelling, spelling, changed_at=term.changed_at)
        return [replace(removal, id=removed_id, removed=True) for removed_id in entry_ids if removed_id not in kept_ids]

    listed_terms = exports_db.iter_exported_terms(db, term_filter, selection.accepted, selection.sort)
    for term, reviews in iter_term_reviews(
        db, itertools.chain(listed_terms, _iter_merged_misspellings(db, term_filter))
    ):
        entries = list(_iter_term_entries(db, term, reviews, selection))
        yield from entries
        if term_filter.changed_since:
            yield from list_removals(term, {entry.id for entry in entries})
    if term_filter.changed_since:
        for dropped_term in exports_db.iter_dropped_terms(db, term_filter, selection.accepted):
            yield from list_removals(dropped_term, set())


def _iter_merged_misspellings(db: Connection, term_filter: TermFilter) -> Iterator[Term]:
    """Yield the merged terms that match `term_filter` and whose verdict `misspelled` still covers their spellings."""
    for merged_id, changed_at in misspellings_db.list_matching_misspellings(db, term_filter):
        if term := get_term(db, merged_id):
            yield replace(term, changed_at=changed_at, queue=None, score=None, reason=None, story=())


def _find_reachable_terms(term_id: int, moves: Mapping[int, set[int]]) -> set[int]:
    """Return `term_id`, and the ids of the terms that its words reached through any chain of `moves`."""
    visited_ids, frontier_ids = {term_id}, {term_id}
    while frontier_ids := {target for source in frontier_ids for target in moves.get(source, ())} - visited_ids:
        visited_ids |= frontier_ids
    return visited_ids


def _iter_term_entries(db: Connection, term: Term, reviews: TermReviews, selection: ExportSelection) -> Iterator[Entry]:
    """Yield an entry for each accepted sense of `term`, and one for `term` unless only its senses were decided."""
    if term.id in selection.terms.include_ids:
        selection = replace(selection, terms=replace(selection.terms, verdict=None, undecided=False))
    accepted = [
        sense for sense in reviews.senses if sense.has_term_verdict or sense.verdict in exports_db.ACCEPTED_VERDICTS
    ]
    has_term_entry = term.verdict or not accepted or selection.terms.undecided
    has_term_entry = has_term_entry and selection.includes_verdict(term.verdict)
    if selection.is_glossary and _is_described_by_sense(term, reviews, accepted):
        has_term_entry = False
    if has_term_entry and term.verdict == "misspelled" and term.kind == "word":
        yield _build_misspelling_entry(db, term, reviews, selection)
    elif has_term_entry:
        term_picks = attestations.list_picked_posts(db, term.id, term.verdict) if reviews.has_picks else []
        yield _build_entry(db, term, reviews, None, selection, term_picks)
    exported = [sense for sense in accepted if selection.includes_verdict(sense.verdict or term.verdict)]
    for sense in exported if not selection.terms.undecided else ():
        # Only sampled uses have a sense. A pick that belongs to no other entry is assigned to the first sense.
        takes_unassigned_picks = not has_term_entry and sense is exported[0]
        picks = [
            post
            for post in attestations.list_picked_posts(db, term.id, sense.verdict or term.verdict)
            if post.use_sense_id == sense.id
            or (takes_unassigned_picks and all(post.use_sense_id != other_sense.id for other_sense in accepted))
        ]
        yield _build_entry(db, term, reviews, sense, selection, picks)


def _is_described_by_sense(term: Term, reviews: TermReviews, senses: Sequence[Row[Any]]) -> bool:
    """Return whether `term` is a new meaning whose entry has no definition beyond that of one of `senses`."""
    definition = resolve_entry(reviews.entry_by_sense, None).definition
    return term.verdict == "new_meaning" and any(
        definition in (None, resolve_entry(reviews.entry_by_sense, sense.id).definition)
        for sense in senses
        if sense.verdict in (None, "new_meaning")
    )


def _build_misspelling_entry(db: Connection, term: Term, reviews: TermReviews, selection: ExportSelection) -> Entry:
    """Build the entry for `term`, which is decided `misspelled`, from only those of its words that are misspelled."""
    covered_words = misspellings_db.list_covered_words(db, term)
    decision, spellings = Decision("misspelled", term.correction), [word.word for word in covered_words]
    words = [word for word in covered_words if adapt_decision(decision, word.word, spellings).verdict == "misspelled"]
    owner_id = words[0].term_id if words else term.id
    picks = attestations.list_picked_posts(db, owner_id, term.verdict)
    if not words:
        entry = _build_entry(db, term, reviews, None, selection, picks)
        return replace(entry, label="normal") if covered_words else entry
    variants = [word.word for word in words if word.pinned or word.uses + word.baseline_uses] or [words[0].word]
    if variants == term.variants and not term.merged_into:
        return _build_entry(db, term, reviews, None, selection, picks)
    word_ids = [word.id for word in words]
    misspelling = replace(
        term,
        term=term.term if term.term in variants else variants[0],
        variants=variants,
        uses=sum(word.uses for word in words),
        baseline_uses=sum(word.baseline_uses for word in words),
        authors=misspellings_db.count_word_authors(db, word_ids),
    )
    return _build_entry(
        db, misspelling, reviews, None, selection, [post for post in picks if post.word_id in word_ids], words
    )


def _build_entry(
    db: Connection,
    term: Term,
    reviews: TermReviews,
    sense: Row[Any] | None,
    selection: ExportSelection,
    picked_uses: Sequence[Row[Any]],
    words: Sequence[Row[Any]] = (),
) -> Entry:
    """Build the entry for `sense`, or for `term` if `sense` is None. Reviewers selected `picked_uses`."""
    decided_target, sense_id = sense if sense and sense.verdict else term, sense.id if sense else None
    label = VERDICT_LABELS[decided_target.verdict][0] if decided_target.verdict else _get_model_label(term)
    correction = (decided_target.correction or term.suggestion) if label == "misspelled" else None
    uses, authors, baseline_uses = (
        attestations.count_sense_uses(db, sense.id, decided_target.verdict)
        if sense
        else (term.uses, term.authors, term.baseline_uses)
    )
    # An example of a new meaning is a use in that sense, and never one from the baseline.
    example_sense_id = sense_id or (attestations.find_new_sense_id(db, term.id) if label == "new_meaning" else None)
    # A use that has a different verdict is not an attestation.
    verdict = decided_target.verdict or (None if label == "normal" else label)
    owner_id, word_ids = (words[0].term_id, [word.id for word in words]) if words else (term.id, None)
    stream_only = label == "new_meaning" and not example_sense_id
    first_post = attestations.find_first_post(db, owner_id, example_sense_id, verdict, stream_only, word_ids, term.uses)
    first_seen = _build_example(first_post, selection) if first_post else None
    has_pruned_uses = term.pruned_uses or any(word.pruned_uses for word in words)
    pruned_at = (
        attestations.find_first_pruned_time(db, owner_id, example_sense_id, word_ids) if has_pruned_uses else None
    )
    if pruned_at and not (first_post and first_post.created_at <= pruned_at):
        first_seen = Example(None, pruned_at.date().isoformat(), None, None)
    list_recent_posts = partial(
        attestations.list_recent_posts, db, owner_id, term.kind, example_sense_id, verdict, word_ids
    )
    entry_fields = _get_entry_fields(term, reviews, sense_id)
    if not selection.is_glossary:
        entry_fields |= _read_statistics(db, term.id, sense_id, word_ids, selection)
    entry_fields["headword"] = selection.redact_text(entry_fields["headword"])
    if "origin" in entry_fields:
        entry_fields["origin_by"] = "reviewer"
    elif term.suggested_origin and label == "novel":
        entry_fields |= {"origin": term.suggested_origin, "origin_by": "model"}
    return Entry(
        **entry_fields,
        id=format_entry_id(term.id, sense_id),
        term=selection.redact_text(term.term),
        variants=[selection.redact_text(variant) for variant in term.variants if variant not in reviews.misspellings],
        uses=uses,
        authors=authors,
        baseline_uses=baseline_uses,
        label=label,
        labelled_by="reviewer" if decided_target.verdict else "model",
        verdict=decided_target.verdict,
        correction=correction and selection.redact_text(correction),
        corrected_by=None if not correction else "reviewer" if decided_target.correction else "model",
        egyptian_share=term.egyptian_share and round(term.egyptian_share, 3),
        queue=term.queue,
        score=term.score and round(term.score, 4),
        reason=term.explanation,
        changed_at=term.changed_at,
        takeoff_at=None if sense else term.takeoff_at,
        story=[selection.redact_text(member["term"]) for member in term.story],
        first_seen=first_seen,
        examples=[
            _build_example(post, selection)
            for post in _select_example_posts(picked_uses, list_recent_posts, selection.examples)
        ],
    )


def _read_statistics(
    db: Connection, term_id: int, sense_id: int | None, word_ids: list[int] | None, selection: ExportSelection
) -> dict[str, Any]:
    """Return the `series`, `tags` and `notes` of the entry for `sense_id`, `word_ids` or else `term_id`."""
    if sense_id:
        daily_uses = count_sense_uses_by_day(db, [sense_id])[sense_id]
    else:
        daily_uses = count_word_uses_by_day(db, word_ids) if word_ids else count_uses_by_day(db, [term_id])[term_id]
    votes = attestations.list_vote_notes(db, term_id)
    return {
        "series": sum_by_calendar_period(daily_uses),
        "tags": get_sense_tag_shares(db, sense_id) if sense_id else get_term_tag_shares(db, term_id),
        "notes": [selection.redact_text(vote.note) for vote in votes if vote.sense_id == sense_id],
    }


def _get_model_label(term: Term) -> Label:
    """Return the label of an undecided `term`. The queue `novel` also has terms that are likelier of another class."""
    return "normal" if term.queue == "novel" and term.word_class != "novel" else QUEUE_LABELS.get(term.queue, "normal")


def _get_entry_fields(term: Term, reviews: TermReviews, sense_id: int | None) -> dict[str, Any]:
    """Return the fields that reviewers wrote for `sense_id` of `term`, without the blank ones."""
    entry_fields = asdict(resolve_entry(reviews.entry_by_sense, sense_id))
    return {"headword": term.term} | {name: text for name, text in entry_fields.items() if text}


def _select_example_posts(
    picks: Sequence[Row[Any]], list_recent_posts: Callable[[int], Sequence[Row[Any]]], count: int | None
) -> list[Row[Any]]:
    """Return up to `count` posts: the reviewers' `picks`, and then recent posts, one per author."""
    selected = list({post.id: post for post in picks}.values())
    count = max(len(selected), DEFAULT_EXAMPLE_COUNT) if count is None else count
    batches = (sorted(list_recent_posts(use_count), key=_get_example_sort_key) for use_count in RECENT_USE_COUNTS)
    recent_posts = itertools.chain.from_iterable(batches)
    while len(selected) < count and (post := next(recent_posts, None)):
        if not any(post.text == other.text or (post.author and post.author == other.author) for other in selected):
            selected.append(post)
    return selected[:count]


def _get_example_sort_key(post: Row[Any]) -> tuple[bool, bool, int]:
    """Return a key that sorts `post` first if it has a date, a URL and about `IDEAL_EXAMPLE_WORD_COUNT` words."""
    return not post.dated, not post.url, abs(len(post.text.split()) - IDEAL_EXAMPLE_WORD_COUNT)


def count_example_columns(db: Connection, selection: ExportSelection) -> int:
    """Return the number of examples that a table exported with `selection` needs columns for."""
    if selection.examples is not None:
        return selection.examples
    return max(DEFAULT_EXAMPLE_COUNT, attestations.get_max_pick_count(db))


def _build_example(post: Row[Any], selection: ExportSelection) -> Example:
    """Build an example from `post`, redacted according to `selection`."""
    date = post.created_at.date().isoformat() if post.dated else None
    author = post.author if selection.authors else None
    return Example(selection.redact_text(post.text), date, selection.get_post_url(post), post.source, author)
