"""Find terms by id or by spelling."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection

from kelma.db.engine import transaction
from kelma.db.terms import pagination
from kelma.db.terms import queries as terms_db
from kelma.db.terms.grouping import find_family_term_id, find_term_id
from kelma.db.terms.queries import Term, TermFilter, normalize_search
from kelma.records import Queue
from kelma.services.terms.evidence import MAX_TERM_CHART_BARS
from kelma.services.terms.phrases import PhraseMatch, find_untracked_phrase
from kelma.services.terms.summaries import TermSummary, build_term_summaries
from kelma.terms.latin_terms import get_latin_key


@dataclass(frozen=True)
class LookupResult:
    term_id: int | None
    prefix_matches: list[TermSummary] = field(default_factory=list)  # only if `term_id` is None
    phrase: PhraseMatch | None = None  # likewise


def get_terms_by_id(term_ids: Sequence[int], queue: Queue | None) -> list[Term]:
    """Return the terms of `term_ids` that exist, each with its ranking in `queue`."""
    with transaction() as db:
        return [term for term_id in term_ids if (term := terms_db.get_term(db, term_id, queue))]


def find_term_id_by_spelling(word: str) -> int | None:
    """Return the id of the term that `word` is a spelling of, or None."""
    with transaction() as db:
        return _match_spelling(db, word)


def look_up_word(word: str) -> LookupResult:
    """Return the term that `word` spells, or else its uses as a phrase and the terms that begin with `word`."""
    with transaction() as db:
        if term_id := _match_spelling(db, word):
            return LookupResult(term_id)
        terms = pagination.list_terms(db, TermFilter(search=word), "uses") if word else []
        return LookupResult(None, build_term_summaries(db, terms), find_untracked_phrase(db, word, MAX_TERM_CHART_BARS))


def _match_spelling(db: Connection, word: str) -> int | None:
    """Return the id of the term with exactly the spelling `word`, its normalized spelling, or else its family."""
    key = normalize_search(word)
    return find_term_id(db, get_latin_key(word) or word) or find_term_id(db, key) or find_family_term_id(db, key)
