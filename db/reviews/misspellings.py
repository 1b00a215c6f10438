"""Spellings that keep the verdict `misspelled` after their term is merged into the right word.

The merged term keeps its votes and its decision, and `misspellings` links each of its spellings to it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Connection, Row, literal, select
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_relabelled
from kelma.db.tables.reviews import misspellings
from kelma.db.tables.terms import terms, words
from kelma.text.normalization import normalize_orthography

merged_terms = terms.alias("merged_terms")
# A link applies only while the merged term's verdict is in force, so an undo needs no change to the links.
ACTIVE_LINKS = misspellings.join(
    merged_terms, (merged_terms.c.id == misspellings.c.term_id) & (merged_terms.c.verdict == "misspelled")
)


def link_misspellings(db: CountsConnection, term_id: int) -> None:
    """Link the spellings of `term_id` to it, except those that an earlier merge linked to another term."""
    spellings = select(words.c.id, literal(term_id)).where(words.c.term_id == term_id)
    db.execute(insert(misspellings).from_select(["word_id", "term_id"], spellings).on_conflict_do_nothing())


def unlink_misspellings(db: CountsConnection, word_ids: Collection[int], term_id: int) -> None:
    """Remove the links that would override the decision on `term_id`, which a split gives `word_ids`."""
    is_moved = build_any_condition(misspellings.c.word_id, word_ids)
    has_only_misspellings = len(db.scalars(select(misspellings.c.word_id).where(is_moved)).all()) == len(word_ids)
    statement = misspellings.delete().where(is_moved)
    statement = statement if has_only_misspellings else statement.where(misspellings.c.term_id == term_id)
    mark_relabelled(db, build_any_condition(terms.c.id, set(db.scalars(statement.returning(misspellings.c.term_id)))))


def find_misspelled_terms(db: Connection, keys: Iterable[str]) -> dict[str, int]:
    """Map each of `keys` whose chain of merges passes through a merged misspelling to that term's id."""
    merged_query = select(*terms.c["id", "key", "verdict", "merged_into"]).where(terms.c.merged_into.is_not(None))
    term_ids = {}
    for keyed_term in db.execute(merged_query.where(build_any_condition(terms.c.key, keys))).all():
        term: Row | None = keyed_term
        while term and term.verdict != "misspelled":
            term = db.execute(merged_query.where(terms.c.id == term.merged_into)).first()
        if term:
            term_ids[keyed_term.key] = term.id
    return term_ids


def find_merged_misspelling(db: Connection, word: str) -> Row | None:
    """Return the merged term whose verdict `misspelled` covers `word`, if there is one."""
    query = select(merged_terms).select_from(ACTIVE_LINKS.join(words, words.c.id == misspellings.c.word_id))
    return db.execute(query.where(words.c.normalized == normalize_orthography(word), words.c.word == word)).first()


def list_merged_misspellings(db: Connection, term_ids: Collection[int]) -> Sequence[Row]:
    """Return `term_id`, `word`, `merged_id` and `correction` for each misspelling merged into one of `term_ids`."""
    columns = (words.c.term_id, words.c.word, merged_terms.c.id.label("merged_id"), merged_terms.c.correction)
    query = select(*columns).select_from(ACTIVE_LINKS.join(words, words.c.id == misspellings.c.word_id))
    return db.execute(
        query.where(build_any_condition(words.c.term_id, term_ids)).order_by(merged_terms.c.id, words.c.id)
    ).all()


def read_spellings(db: Connection, term_ids: Collection[int]) -> defaultdict[int, frozenset[str]]:
    """Map each of `term_ids` to the spellings that its decision covers, whether or not the term is merged."""
    spellings: defaultdict[int, set[str]] = defaultdict(set)
    if term_ids:
        is_linked = words.c.id.in_(select(misspellings.c.word_id).select_from(ACTIVE_LINKS))
        direct_query = select(words.c.term_id, words.c.word).where(
            build_any_condition(words.c.term_id, term_ids), ~is_linked
        )
        linked_query = (
            select(misspellings.c.term_id, words.c.word)
            .join(words)
            .where(build_any_condition(misspellings.c.term_id, term_ids))
        )
        for term_id, word in db.execute(direct_query.union_all(linked_query)):
            spellings[term_id].add(word)
    return defaultdict(frozenset, {term_id: frozenset(values) for term_id, values in spellings.items()})
