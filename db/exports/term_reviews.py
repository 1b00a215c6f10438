"""Read what reviewers stored for a batch of exported terms, which saves four queries for each term."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from sqlalchemy import Connection, Row

from kelma.db.exports.attestations import find_terms_with_picks, list_reviewed_senses
from kelma.db.reviews.entries import Entry, read_entries_by_term
from kelma.db.reviews.misspellings import list_merged_misspellings
from kelma.db.terms.queries import Term

BATCH_SIZE_TERMS = 200


@dataclass(frozen=True, slots=True)
class TermReviews:
    senses: list[Row]  # as `list_reviewed_senses` returns them
    entry_by_sense: dict[int | None, Entry]
    misspellings: set[str]  # the spellings that were merged into the term, and that its verdict does not cover
    has_picks: bool


def iter_term_reviews(db: Connection, terms: Iterable[Term]) -> Iterator[tuple[Term, TermReviews]]:
    """Yield each of `terms` with its reviews."""
    remaining_terms = iter(terms)
    while batch := list(islice(remaining_terms, BATCH_SIZE_TERMS)):
        term_ids = [term.id for term in batch]
        entries, picked_ids = read_entries_by_term(db, term_ids), find_terms_with_picks(db, term_ids)
        senses, misspellings = defaultdict(list), defaultdict(set)
        for sense in list_reviewed_senses(db, term_ids):
            senses[sense.term_id].append(sense)
        for misspelling in list_merged_misspellings(db, term_ids):
            misspellings[misspelling.term_id].add(misspelling.word)
        for term in batch:
            yield term, TermReviews(senses[term.id], entries[term.id], misspellings[term.id], term.id in picked_ids)
