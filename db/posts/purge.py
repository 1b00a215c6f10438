"""Erase the spellings that only deleted posts had. A hashtag or a rare name can reveal as much as its post."""

import contextlib
from collections.abc import Collection, Iterable, Iterator, Sequence

from sqlalchemy import ColumnElement, exists, func, or_, select

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import store_rankings
from kelma.db.tables.alerts import alerts
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import changes, entries, examples, history, votes
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.db.terms.grouping import MAX_WORD_LENGTH
from kelma.records import QUEUES
from kelma.terms.latin_terms import find_latin_mentions
from kelma.terms.phrases import MAX_PHRASE_WORDS, find_hashtags
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.words.spaced_forms import iter_word_pairs

DELETED_PLACEHOLDER = "[deleted]"
# These events describe votes and examples, which are deleted with the post that they refer to.
VOTE_AND_EXAMPLE_EVENTS = ("decided", "settled", "undone", "picked", "unpicked")
IS_REVIEWED = or_(
    *(exists().where(table.c.term_id == terms.c.id) for table in (entries, examples)),
    exists().where(votes.c.term_id == terms.c.id, votes.c.change_id == changes.c.id, changes.c.undone_at.is_(None)),
    exists().where(history.c.term_id == terms.c.id, history.c.kind.not_in(VOTE_AND_EXAMPLE_EVENTS)),
)


@contextlib.contextmanager
def purge_unused_spellings(db: CountsConnection, post_ids: Sequence[int], new_text: str = "") -> Iterator[None]:
    """Erase the spellings that are unused after the block has deleted `post_ids` or given them `new_text`.

    A term keeps its id. It also keeps its spellings if it still has votes, entries, examples or other review history.
    """
    word_ids, phrase_ids = find_used_spellings(db, post_ids)
    kept_word_ids, kept_phrase_ids = _find_spellings_in_texts(db, [new_text])
    yield
    unused = (
        build_any_condition(words.c.id, word_ids - kept_word_ids)
        & (words.c.uses + words.c.baseline_uses == 0)
        & ~words.c.pinned
    )
    statement = words.delete().where(unused, words.c.term_id == terms.c.id, ~IS_REVIEWED)
    deleted_words = db.execute(statement.returning(words.c.term_id, words.c.word)).all()
    term_ids = {word.term_id for word in deleted_words} | (phrase_ids - kept_phrase_ids)
    if not term_ids:
        return
    spellings = {word.word for word in deleted_words}
    # Regrouping leaves a term with no word, under the spelling that moved to another term.
    regrouped = select(terms.c.id).where(terms.c.merged_into.is_not(None), build_any_condition(terms.c.term, spellings))
    term_ids.update(db.scalars(regrouped))
    erased_ids = _erase_empty_terms(db, build_any_condition(terms.c.id, term_ids))
    _rename_terms(db, term_ids, spellings)
    outdated = build_any_condition(alerts.c.term_id, erased_ids) | build_any_condition(alerts.c.term, spellings)
    term_conditions = (build_any_condition(alerts.c.term_id, term_ids), alerts.c.term_id == terms.c.id)
    db.execute(alerts.update().where(*term_conditions, outdated).values(term=terms.c.term))


def find_used_spellings(db: CountsConnection, post_ids: Sequence[int]) -> tuple[set[int], set[int]]:
    """Return the ids of the words, and of the hashtag and phrase terms, that occur in `post_ids`."""
    # A post that was edited or moved has no uses until it is labelled again, but its spellings are still stored.
    requeued = (build_any_condition(posts.c.id, post_ids), posts.c.state != "done", posts.c.changed_at.is_not(None))
    word_ids, phrase_ids = _find_spellings_in_texts(db, db.scalars(select(posts.c.text).where(*requeued)).all())
    word_ids.update(db.scalars(select(uses.c.word_id).where(build_any_condition(uses.c.post_id, post_ids)).distinct()))
    # The two words of a spaced form are stored too, though they may have no use of their own.
    spellings = db.scalars(
        select(words.c.word).where(build_any_condition(words.c.id, word_ids), words.c.word.contains(" "))
    )
    parts = {part for spelling in spellings for part in spelling.split(" ")}
    word_ids.update(db.scalars(select(words.c.id).where(build_any_condition(words.c.word, parts))))
    phrase_ids.update(
        db.scalars(select(phrase_uses.c.term_id).where(build_any_condition(phrase_uses.c.post_id, post_ids)))
    )
    return word_ids, phrase_ids


def _find_spellings_in_texts(db: CountsConnection, texts: Iterable[str]) -> tuple[set[int], set[int]]:
    """Return the ids of the stored words, and of the stored hashtag and phrase terms, that occur in `texts`."""
    spellings, keys = set[str](), set[str]()
    for text in texts:
        spans = tokenize(text)
        spellings.update(span.word[:MAX_WORD_LENGTH] for span in spans)
        spellings.update(spelling for _, spelling in iter_word_pairs(spans))
        keys.update(
            normalize_orthography(hashtag.surface_form[:MAX_WORD_LENGTH]) for hashtag in find_hashtags(text, spans)
        )
        keys.update(mention.surface_form for mention in find_latin_mentions(text, spans))
        normalized = [normalize_orthography(span.word) for span in spans]
        for length in range(2, MAX_PHRASE_WORDS + 1):
            keys.update(" ".join(normalized[start : start + length]) for start in range(len(normalized) - length + 1))
    if not spellings and not keys:
        return set(), set()
    word_ids = db.scalars(select(words.c.id).where(build_any_condition(words.c.word, spellings)))
    phrase_ids = db.scalars(
        select(terms.c.id).where(build_any_condition(terms.c.key, keys), terms.c.merged_into.is_(None))
    )
    return set(word_ids), set(phrase_ids)


def _erase_empty_terms(db: CountsConnection, candidates: ColumnElement[bool]) -> Sequence[int]:
    """Erase the text of the unreviewed `candidates` that have no use and no word, and return their ids."""
    is_empty = (terms.c.uses + terms.c.baseline_uses == 0) & ~exists().where(words.c.term_id == terms.c.id)
    statement = terms.update().where(candidates, is_empty, ~IS_REVIEWED).returning(terms.c.id)
    cleared = dict.fromkeys(("key", "suggestion", "word_class", "class_probability", "class_reasons"))
    term_ids = db.scalars(statement.values(**cleared, term=DELETED_PLACEHOLDER, changed_at=func.now())).all()
    for queue in QUEUES if term_ids else ():
        store_rankings(db, queue, dict.fromkeys(term_ids))
    return term_ids


def _rename_terms(db: CountsConnection, term_ids: Collection[int], deleted_spellings: Collection[str]) -> None:
    """Rename each term that is shown under one of `deleted_spellings` to its most frequent remaining word."""
    spellings = select(words.c.word).where(words.c.term_id == terms.c.id)
    misnamed = (
        build_any_condition(terms.c.id, term_ids)
        & build_any_condition(terms.c.term, deleted_spellings)
        & exists(spellings)
    )
    most_frequent = spellings.order_by((words.c.uses + words.c.baseline_uses).desc()).limit(1).scalar_subquery()
    db.execute(terms.update().where(misnamed).values(term=most_frequent, changed_at=func.now()))
