"""Merge and split terms. A spelling that a reviewer has assigned to a term stays there through every regrouping."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, Row

from kelma.db.locks import CountsConnection, counts_transaction
from kelma.db.reviews.entries import read_entries_by_sense, store_entry
from kelma.db.reviews.history import list_term_events, record_change
from kelma.db.reviews.merges import (
    find_merged_term,
    list_term_words,
    transfer_key,
    transfer_term_reviews,
    transfer_word_reviews,
    update_term,
)
from kelma.db.reviews.misspellings import link_misspellings, unlink_misspellings
from kelma.db.terms.grouping import insert_keyless_term, move_words
from kelma.errors import Conflict, Message, NotFound
from kelma.services.accounts.management import Account
from kelma.services.reviews.decisions import recompute_decisions
from kelma.services.reviews.targets import require_words, resolve_term
from kelma.services.system.broker import wake_workers
from kelma.text.normalization import normalize_orthography
from kelma.words.correction_transfer import has_same_stem


def merge_terms(account: Account, term_id: int, destination_id: int, is_misspelling: bool = False) -> None:
    """Move the spellings, votes, senses and examples of `term_id` to `destination_id`, and redirect its id there.

    If one is a decided misspelling and the other the correct word, the correct word survives, in either direction, and
    the misspelled spellings keep their decision. `is_misspelling` states that an undecided term is misspelled too.
    """
    account.require_permission("decide")
    with counts_transaction() as db:
        require_words(db, [term_id, destination_id], "merged")
        term, destination = resolve_term(db, term_id), resolve_term(db, destination_id)
        if term.verdict != "misspelled" and _needs_separate_decision(db, destination, term, is_misspelling):
            term, destination = destination, term
        is_separate = _needs_separate_decision(db, term, destination, is_misspelling)
        spellings = list_term_words(db, term.id)
        if is_separate:
            link_misspellings(db, term.id)
        else:
            _validate_merge(term, destination)
            _fill_blank_fields(db, destination.id, term.id)
        transfer_term_reviews(db, term.id, destination.id, keep_term_votes=is_separate)
        move_words(db, [spelling.id for spelling in spellings], destination.id)
        recompute_decisions(db, [term.id, destination.id])
        details = {
            "term_id": term.id,
            "term": term.term,
            "into": destination.id,
            "variants": [spelling.word for spelling in spellings],
        }
        record_change(db, account.id, [(destination.id, "merged", details)])
    wake_workers()


def _needs_separate_decision(db: Connection, term: Row[Any], other: Row[Any], is_misspelling: bool) -> bool:
    """Return whether `term` is decided `misspelled` and that decision must not extend to `other`."""
    if term.verdict != "misspelled":
        return False
    if other.verdict == "misspelled":
        if not (term.correction and other.correction):
            return False
        return normalize_orthography(term.correction) != normalize_orthography(other.correction)
    if other.verdict or _is_spelling_of(db, term.correction, other.id):
        return True
    return not (is_misspelling or other.suggestion)


def _is_spelling_of(db: Connection, correction: str | None, term_id: int) -> bool:
    """Return whether `correction` is a spelling of `term_id`, apart from an article."""
    spellings = [spelling.word for spelling in list_term_words(db, term_id)]
    return correction is not None and any(has_same_stem(correction, spelling) for spelling in spellings)


def _validate_merge(term: Row[Any], destination: Row[Any]) -> None:
    """Raise Conflict if `term` and `destination` are the same term or have different verdicts."""
    if term.id == destination.id:
        raise Conflict(Message("Those are one term already."))
    if term.verdict and destination.verdict and term.verdict != destination.verdict:
        raise Conflict(
            Message(
                "One was decided {verdict} and the other {other_verdict}. Make them agree, then merge.",
                verdict=term.verdict,
                other_verdict=destination.verdict,
            )
        )


def _fill_blank_fields(db: CountsConnection, term_id: int, source_id: int) -> None:
    """Fill the blank entry fields of `term_id` from `source_id`, whose entry is kept in case of a later split."""
    if source := read_entries_by_sense(db, source_id).get(None):
        existing_fields = asdict(read_entries_by_sense(db, term_id).get(None, source))
        kept_fields = {name: text for name, text in existing_fields.items() if text}
        store_entry(db, term_id, None, replace(source, **kept_fields))


def _remove_copied_fields(db: CountsConnection, term_id: int) -> None:
    """Clear the entry fields of `term_id` that a merge copied from a term that has since been split off."""
    if entry := read_entries_by_sense(db, term_id).get(None):
        edits = [event.details for event in list_term_events(db, term_id) if event.kind == "entry"]
        edited_fields = {field for edit in edits if not edit["sense_id"] for field in edit["after"].items()}
        copied_names = [name for name, text in asdict(entry).items() if text and (name, text) not in edited_fields]
        if copied_names:
            store_entry(db, term_id, None, replace(entry, **dict.fromkeys(copied_names)))


def split_term(account: Account, term_id: int, variants: Sequence[str]) -> int:
    """Move `variants` out of `term_id`, and return the id of their term.

    That is the term that they had before a merge, or else a new, undecided one.
    """
    account.require_permission("decide")
    with counts_transaction() as db:
        require_words(db, [term_id], "split")
        term = resolve_term(db, term_id)
        moved, remaining = _partition_spellings(list_term_words(db, term.id), variants)
        moved_words, moved_ids = [spelling.word for spelling in moved], [spelling.id for spelling in moved]
        former_id = find_merged_term(db, term.id, moved_words)
        destination_id = former_id or insert_keyless_term(db, moved_words[0])
        update_term(db, destination_id, merged_into=None)
        unlink_misspellings(db, moved_ids, destination_id)
        if former_id:
            _remove_copied_fields(db, term.id)
            _remove_copied_fields(db, destination_id)
        if term.term in moved_words:
            update_term(db, term.id, term=remaining[0].word)
        if term.key in {spelling.normalized for spelling in moved} - {spelling.normalized for spelling in remaining}:
            transfer_key(db, term.id, destination_id, term.key)
        transfer_word_reviews(db, term.id, destination_id, moved_ids)
        move_words(db, moved_ids, destination_id)
        recompute_decisions(db, [term.id, destination_id])
        details = {"term_id": term.id, "term": term.term, "into": destination_id, "variants": moved_words}
        record_change(db, account.id, [(term.id, "split", details), (destination_id, "split", details)])
    wake_workers()
    return destination_id


def _partition_spellings(
    spellings: Sequence[Row[Any]], variants: Sequence[str]
) -> tuple[list[Row[Any]], list[Row[Any]]]:
    """Return the `spellings` that are in `variants`, and the rest. Raise an error if either list would be empty."""
    selected = set(variants)
    if unknown_variants := selected - {spelling.word for spelling in spellings}:
        raise NotFound(Message("{word!r} is not a variant of this term.", word=min(unknown_variants)))
    if not 0 < len(selected) < len(spellings):
        raise Conflict(Message("Choose at least one variant to split off, and leave at least one."))
    moved = [spelling for spelling in spellings if spelling.word in selected]
    remaining = [spelling for spelling in spellings if spelling.word not in selected]
    return moved, remaining
