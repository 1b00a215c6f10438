"""Read stored posts as tokens. Decisions and thresholds are applied on read, so a change to either is immediate."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, case, exists, func, select

from kelma.db.bulk import build_any_condition
from kelma.db.reviews.misspellings import ACTIVE_LINKS, find_misspelled_terms, merged_terms, read_spellings
from kelma.db.senses.storage import IS_OVERRULED
from kelma.db.system.stored_settings import read_thresholds
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import misspellings, use_decisions
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms, uses, words
from kelma.db.terms.grouping import MAX_WORD_LENGTH, find_term_ids_by_key
from kelma.records import Decision, Evidence, Span, Thresholds, Token, WordClass
from kelma.terms.reviews.decision_scope import SenseDecisions, combine_decisions, get_covering_decision
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import clean_word
from kelma.words.correction_transfer import adapt_decision
from kelma.words.labels import label_token
from kelma.words.spaced_forms import split_spaced_form


@dataclass(frozen=True, slots=True)
class StoredToken:
    """A labelled token, with its position, term, sense and evidence."""

    token: Token
    position: int
    term_id: int
    sense_id: int | None
    evidence: Evidence


def read_tokens(
    db: Connection, post_ids: Sequence[int], thresholds: Thresholds | None = None
) -> dict[int, list[StoredToken]]:
    """Return the tokens of each of `post_ids`, in order. A post that is not labelled has none.

    `thresholds` defaults to the stored thresholds.
    """
    thresholds = thresholds or read_thresholds(db)
    tokens: dict[int, list[StoredToken]] = {post_id: [] for post_id in post_ids}
    text = ""
    rows = db.execute(USES_WITH_DECISIONS.where(build_any_condition(uses.c.post_id, post_ids))).all()
    corrected_ids = {use.term_id for use in rows if use.term_correction or use.sense_correction}
    spellings = read_spellings(db, corrected_ids | {use.merged_id for use in rows if use.merged_id})
    for use in rows:
        text = use.text or text
        word = use.word if len(use.word) < MAX_WORD_LENGTH else clean_word(text[use.start : use.end])
        evidence = Evidence(use.basis, use.doubt, use.slip, use.correction, use.relevance, use.confidence)
        if " " in word:  # A spaced form has the evidence of its first word, whose correction does not apply to both.
            evidence = replace(evidence, slip=0.0, correction=None)
        decision = _resolve_use_decision(use, evidence, thresholds)
        if decision and decision.correction and not use.use_verdict:
            decision = adapt_decision(decision, use.word, spellings[use.merged_id or use.term_id])
        sense_id = None if use.is_overruled else use.sense_id
        for span, span_decision in split_spaced_form(text, Span(use.start, use.end, word), decision):
            token = label_token(text, span, evidence, thresholds, span_decision, bool(use.is_new), use.word_class)
            tokens[use.post_id].append(StoredToken(token, use.position, use.term_id, sense_id, evidence))
    return tokens


def _resolve_use_decision(use: Row, evidence: Evidence, thresholds: Thresholds) -> Decision | None:
    """Return the decision that covers `use`: that of the use, its sense, its merged misspelling or its term."""
    if use.use_verdict:
        return Decision(use.use_verdict, use.use_correction)
    if use.sense_verdict:
        return Decision(use.sense_verdict, use.sense_correction)
    if use.merged_id:
        return Decision("misspelled", use.merged_correction)
    if not use.term_verdict or (use.is_new and use.is_after_decision):
        return None
    in_new_sense = bool(use.is_new) if use.has_senses else None
    return get_covering_decision(Decision(use.term_verdict, use.term_correction), evidence, thresholds, in_new_sense)


def _build_decision_columns(table: Any, prefix: str) -> tuple[ColumnElement[str], ColumnElement[str]]:
    """Return the `verdict` and `correction` columns of `table`, labelled with `prefix`."""
    return table.c.verdict.label(f"{prefix}_verdict"), table.c.correction.label(f"{prefix}_correction")


ANY_SENSE = senses.alias("any_sense")
HAS_NEW_SENSE = exists().where(ANY_SENSE.c.term_id == terms.c.id, ANY_SENSE.c.is_new)
USES_WITH_DECISIONS = (
    select(
        *(column for column in uses.c if column.name != "class_probabilities"),
        *(words.c.word, words.c.term_id, terms.c.word_class, senses.c.is_new),
        # The text is selected with a post's first use, so that no edit can commit between the two reads.
        case((uses.c.position == 0, select(posts.c.text).filter_by(id=uses.c.post_id).scalar_subquery())).label("text"),
        *_build_decision_columns(use_decisions, "use"),
        *_build_decision_columns(senses, "sense"),
        *_build_decision_columns(terms, "term"),
        merged_terms.c.id.label("merged_id"),
        merged_terms.c.correction.label("merged_correction"),
        case((use_decisions.c.verdict.is_not(None), IS_OVERRULED)).label("is_overruled"),
        # A sense that was detected after its term was decided is unreviewed.
        (senses.c.created_at > terms.c.decided_at).label("is_after_decision"),
        (terms.c.verdict.is_not(None) & HAS_NEW_SENSE).label("has_senses"),
    )
    .join_from(uses, words, uses.c.word_id == words.c.id)
    .join(terms, words.c.term_id == terms.c.id)
    .outerjoin(ACTIVE_LINKS, misspellings.c.word_id == uses.c.word_id)
    .outerjoin(senses, uses.c.sense_id == senses.c.id)
    .outerjoin(
        use_decisions, (use_decisions.c.post_id == uses.c.post_id) & (use_decisions.c.position == uses.c.position)
    )
    .order_by(uses.c.post_id, uses.c.position)
)


def get_word_decisions(db: Connection, headwords: Mapping[str, str]) -> dict[str, Decision | SenseDecisions]:
    """Return the decision that would cover each word of an unstored text.

    `headwords` maps each word to its headword.
    """
    term_ids = _find_deciding_terms(db, headwords)
    query = select(*terms.c["id", "verdict", "correction", "decided_at"]).where(
        build_any_condition(terms.c.id, term_ids.values())
    )
    term_rows = {row.id: row for row in db.execute(query)}
    sense_rows = defaultdict(list)
    for sense in db.execute(select(senses).where(build_any_condition(senses.c.term_id, term_rows))):
        sense_rows[sense.term_id].append(sense)
    corrected_ids = [
        term.id for term in term_rows.values() if any(row.correction for row in (term, *sense_rows[term.id]))
    ]
    spellings = read_spellings(db, corrected_ids)
    decisions = {
        word: _build_word_decision(word, term_rows[term_id], sense_rows[term_id], spellings[term_id])
        for word, term_id in term_ids.items()
    }
    return {word: decision for word, decision in decisions.items() if decision}


def get_word_classes(db: Connection, headwords: Mapping[str, str]) -> dict[str, WordClass]:
    """Return the class of the term of each word of an unstored text. `headwords` maps each word to its headword."""
    term_ids = _find_deciding_terms(db, headwords)
    query = select(terms.c.id, terms.c.word_class).where(build_any_condition(terms.c.id, term_ids.values()))
    classes = dict(db.execute(query).all())
    return {word: classes[term_id] for word, term_id in term_ids.items() if classes.get(term_id)}


def _find_deciding_terms(db: Connection, headwords: Mapping[str, str]) -> dict[str, int]:
    """Map each word in `headwords` to the term that it would join, or to the merged misspelling that would cover it."""
    term_id = func.coalesce(merged_terms.c.id, words.c.term_id).label("term_id")
    query = select(words.c.word, words.c.normalized, term_id).where(
        build_any_condition(words.c.normalized, map(normalize_orthography, headwords))
    )
    query = query.outerjoin_from(words, ACTIVE_LINKS, misspellings.c.word_id == words.c.id)
    rows = db.execute(query.order_by(words.c.uses)).all()
    by_word = {row.word: row.term_id for row in rows}
    by_normalized = {row.normalized: row.term_id for row in rows}
    by_key = find_term_ids_by_key(db, headwords.values()) | find_misspelled_terms(db, headwords.values())
    term_ids = {
        word: by_word.get(word) or by_normalized.get(normalize_orthography(word)) or by_key.get(key)
        for word, key in headwords.items()
    }
    return {word: term_id for word, term_id in term_ids.items() if term_id}


def _build_word_decision(
    word: str, term: Row, sense_rows: Sequence[Row], spellings: frozenset[str]
) -> Decision | SenseDecisions | None:
    """Apply the precedence of `_resolve_use_decision` to a `word` whose sense is unknown."""

    def get_decision(row: Row) -> Decision | None:
        if not row.verdict:
            return None
        return adapt_decision(Decision(row.verdict, row.correction), word[:MAX_WORD_LENGTH], spellings)

    def get_sense_decision(sense: Row) -> Decision | None:
        is_reopened = sense.is_new and term.verdict and sense.created_at > term.decided_at
        return get_decision(sense) or (None if is_reopened else get_decision(term))

    if not sense_rows:
        return get_decision(term)
    known_decisions = [get_sense_decision(sense) for sense in sense_rows if not sense.is_new]
    new_decisions = [get_sense_decision(sense) for sense in sense_rows if sense.is_new]
    known_decision = known_decisions[0] if len(set(known_decisions)) == 1 else get_decision(term)
    return SenseDecisions(
        known_decision,
        combine_decisions(new_decisions or known_decisions) or (None if new_decisions else get_decision(term)),
    )


def get_watched_headwords(db: Connection) -> Collection[str]:
    """Return the keys of the terms that are scored at any depth, as only context distinguishes their decided senses."""
    with_decided_sense = select(terms.c.key).join(senses).where(senses.c.verdict.is_not(None))
    return set(db.scalars(select(terms.c.key).filter_by(verdict="new_meaning").union(with_decided_sense)))
