"""Assign each word to the term that it is counted under."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence

from sqlalchemy import Connection, Row, exists, func, or_, select

from kelma.db.bulk import build_any_condition, build_bulk_insert, build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_relabelled, mark_stale
from kelma.db.reviews.misspellings import find_misspelled_terms
from kelma.db.tables.reviews import history, misspellings
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import terms, uses, words
from kelma.db.taggers.tag_counts import recount_term_tags
from kelma.db.terms.counts import COUNTER_CONDITIONS
from kelma.db.terms.phrases import backfill_phrase_uses
from kelma.terms.phrases import MAX_PHRASE_WORDS, MAX_TERM_LENGTH
from kelma.text.normalization import normalize_orthography
from kelma.words.clitics import find_headword
from kelma.words.family_config import is_established

MAX_WORD_LENGTH = MAX_TERM_LENGTH

HeadwordFunction = Callable[[str], str]

IS_REVIEWED = or_(terms.c.verdict.is_not(None), exists().where(history.c.term_id == terms.c.id))


def get_or_create_word_ids(
    db: CountsConnection, spellings: Collection[str], get_headword: HeadwordFunction
) -> dict[str, int]:
    """Return the word id of each of `spellings`, inserting those that are new.

    A new spelling joins the term of a word with the same normalized form, or else the term that `get_headword` gives.
    """
    truncated = {spelling[:MAX_WORD_LENGTH] for spelling in spellings}
    ids = dict(db.execute(select(words.c.word, words.c.id).where(build_any_condition(words.c.word, truncated))).all())
    if new_words := sorted(truncated - ids.keys(), key=lambda word: (len(word), word)):
        ids |= _insert_words(db, new_words, get_headword)

    return {spelling: ids[spelling[:MAX_WORD_LENGTH]] for spelling in spellings}


def _insert_words(db: CountsConnection, new_words: Sequence[str], get_headword: HeadwordFunction) -> dict[str, int]:
    """Insert `new_words` under their terms, link those that a merged misspelling covers, and return their ids."""
    normalized = {word: normalize_orthography(word) for word in new_words}
    query = select(*words.c["normalized", "term_id", "pinned"], misspellings.c.term_id.label("merged_id"))
    query = query.outerjoin(misspellings).where(build_any_condition(words.c.normalized, normalized.values()))
    matches = db.execute(query.order_by(words.c.uses)).all()
    assignments = {row.normalized: {"term_id": row.term_id, "pinned": row.pinned} for row in matches}
    keys = {word: get_headword(word) for word in new_words if normalized[word] not in assignments}
    term_ids_by_key = get_or_create_term_ids(db, {key: word for word, key in reversed(keys.items())})
    assignments |= {normalized[word]: {"term_id": term_ids_by_key[key], "pinned": False} for word, key in keys.items()}
    rows = [{"word": word, "normalized": form, **assignments[form]} for word, form in normalized.items()]
    ids: dict[str, int] = dict(db.execute(build_bulk_insert(words, rows).returning(words.c.word, words.c.id)).all())

    merged_by_key = find_misspelled_terms(db, term_ids_by_key)
    merged_ids = {row.normalized: row.merged_id for row in matches}
    merged_ids |= {normalized[word]: merged_by_key.get(key) for word, key in keys.items()}
    links = [
        {"word_id": ids[word], "term_id": merged_ids[form]} for word, form in normalized.items() if merged_ids[form]
    ]
    if links:
        db.execute(build_bulk_insert(misspellings, links))

    # A new spelling can become the base form of a correction, which changes how the other spellings are corrected.
    term_ids = {form: assignment["term_id"] for form, assignment in assignments.items()}
    is_corrected = build_any_condition(terms.c.id, set(term_ids.values())) & terms.c.correction.is_not(None)
    has_misspelling = build_any_condition(terms.c.id, {term_ids[form] for form in term_ids if merged_ids[form]})
    mark_relabelled(db, is_corrected | has_misspelling)
    return ids


def get_or_create_term_ids(db: CountsConnection, spellings: Mapping[str, str], kind: str = "word") -> dict[str, int]:
    """Return the term id for each key of `spellings`, inserting a missing term with that spelling and `kind`."""
    ids_by_key = find_term_ids_by_key(db, spellings)
    rows = [
        {"key": key, "term": spelling, "kind": kind} for key, spelling in spellings.items() if key not in ids_by_key
    ]
    if rows:
        ids_by_key |= dict(db.execute(build_bulk_insert(terms, rows).returning(terms.c.key, terms.c.id)).all())
    return ids_by_key


def find_term_ids_by_key(db: Connection, keys: Iterable[str]) -> dict[str, int]:
    """Return the term id for each of `keys` that exists. The key of a merged term maps to its merge target."""
    rows = db.execute(
        select(terms.c.key, terms.c.id, terms.c.merged_into).where(build_any_condition(terms.c.key, keys))
    ).all()
    return {
        key: resolve_merge_target(db, merged_into) if merged_into else term_id for key, term_id, merged_into in rows
    }


def resolve_merge_target(db: Connection, term_id: int) -> int:
    """Return the id at the end of the chain of merges that starts at `term_id`."""
    while merged_into := db.scalar(select(terms.c.merged_into).filter_by(id=term_id)):
        term_id = merged_into
    return term_id


def find_term_id(db: Connection, word: str) -> int | None:
    """Return the id of the term that has the normalized `word` as a spelling or as its key, if there is one."""
    key = normalize_orthography(word)
    query = select(words.c.term_id).filter_by(normalized=key)
    term_id = db.scalar(query.order_by(words.c.word != word, words.c.uses.desc()).limit(1))
    return term_id or find_term_ids_by_key(db, [key]).get(key)


def find_family_term_id(db: Connection, word: str) -> int | None:
    """Return the id of the term that the unstored `word` would join as a form of an uncommon word, if there is one."""
    key = _find_family_key(word) if word.isalpha() else word
    return find_term_ids_by_key(db, [key]).get(key)


def _find_family_key(word: str) -> str:
    """Return the term key for a `word` that a user typed. It joins no established word, since it may be a typo."""
    headword = find_headword(word)
    return normalize_orthography(word) if is_established(headword) else headword


def get_or_create_term(db: CountsConnection, word: str) -> int:
    """Return the term id of the cleaned word, hashtag or phrase `word`, inserting it if no post has used it."""
    word = word[:MAX_WORD_LENGTH]
    if term_id := find_term_id(db, word):
        return term_id
    key = normalize_orthography(word)
    if " " in word:
        return create_phrase_terms(db, [word])[key]
    if word.startswith("#"):
        return get_or_create_term_ids(db, {key: word}, "hashtag")[key]
    word_id = get_or_create_word_ids(db, [word], _find_family_key)[word]
    pin_statement = words.update().filter_by(id=word_id).values(pinned=True)
    return db.execute(pin_statement.returning(words.c.term_id)).scalar_one()


def create_phrase_terms(db: CountsConnection, phrases: Sequence[str]) -> dict[str, int]:
    """Insert a term for each of `phrases`, count its past uses, and return the term ids by key."""
    ids = get_or_create_term_ids(db, {normalize_orthography(phrase): phrase for phrase in phrases}, "phrase")
    backfill_phrase_uses(db, {key: term_id for key, term_id in ids.items() if key.count(" ") < MAX_PHRASE_WORDS})
    recount_term_tags(db, ids.values())
    return ids


def insert_keyless_term(db: CountsConnection, spelling: str) -> int:
    """Insert a term for `spelling` and return its id. It has no key, so it gets only the words that are moved to it."""
    return db.execute(terms.insert().values(term=spelling).returning(terms.c.id)).scalar_one()


def move_words(db: CountsConnection, word_ids: Sequence[int], term_id: int, pinned: bool = True) -> None:
    """Move `word_ids` to `term_id`, and set whether they are `pinned` to it."""
    db.execute(words.update().where(build_any_condition(words.c.id, word_ids)).values(pinned=pinned))
    _reassign_words(db, dict.fromkeys(word_ids, term_id))


def _reassign_words(db: CountsConnection, term_id_by_word: Mapping[int, int]) -> None:
    """Move each word in `term_id_by_word` to its new term, with its counts. Its uses leave the old term's senses."""
    source_ids = db.scalars(select(words.c.term_id).where(build_any_condition(words.c.id, term_id_by_word))).all()
    affected_ids = {*source_ids, *term_id_by_word.values()}
    moves = build_recordset(
        words, [{"id": word_id, "term_id": term_id} for word_id, term_id in term_id_by_word.items()]
    )
    db.execute(words.update().where(words.c.id == moves.c.id).values(term_id=moves.c.term_id))
    sense_mismatch = (uses.c.sense_id == senses.c.id, uses.c.word_id == words.c.id, words.c.term_id != senses.c.term_id)
    db.execute(
        uses.update().where(build_any_condition(senses.c.term_id, source_ids), *sense_mismatch).values(sense_id=None)
    )
    sums = {
        name: select(func.coalesce(func.sum(words.c[name]), 0)).where(words.c.term_id == terms.c.id).scalar_subquery()
        for name in COUNTER_CONDITIONS
    }
    reset_values = {"first_seen_stale": True, "recounted_uses": 0, "meanings_stale_since": func.now()}
    is_affected = build_any_condition(terms.c.id, affected_ids)
    db.execute(terms.update().where(is_affected).values(sums | reset_values))
    mark_stale(db, is_affected)
    mark_relabelled(db, is_affected)
    recount_term_tags(db, affected_ids)


def list_words_to_regroup(db: Connection, after_id: int, limit: int) -> Sequence[Row]:
    """Return the words of the next `limit` terms after `after_id`, each term's most frequent first.

    The column `is_reviewed` is true for a reviewed term, which keeps all its words.
    """
    next_terms = select(*terms.c["id", "key", "verdict"], IS_REVIEWED.label("is_reviewed")).where(terms.c.id > after_id)
    term_page = (
        next_terms.where(exists().where(words.c.term_id == terms.c.id)).order_by(terms.c.id).limit(limit).subquery()
    )
    query = select(
        *words.c["id", "word", "normalized", "pinned", "term_id"], *term_page.c["key", "verdict", "is_reviewed"]
    )
    frequency_order = (words.c.uses + words.c.baseline_uses).desc()
    joined = query.join_from(term_page, words, words.c.term_id == term_page.c.id)
    return db.execute(joined.order_by(words.c.term_id, frequency_order, words.c.id)).all()


def transfer_keys(db: CountsConnection, term_id_by_key: Mapping[str, int], get_headword: HeadwordFunction) -> None:
    """Give each key of `term_id_by_key` that an unreviewed term has to the paired term, with the words under it."""
    has_key = build_any_condition(terms.c.key, term_id_by_key) & terms.c.merged_into.is_(None) & ~IS_REVIEWED
    if not (keys := dict(db.execute(select(terms.c.id, terms.c.key).where(has_key)).all())):
        return
    db.execute(terms.update().where(build_any_condition(terms.c.id, keys)).values(key=None))
    update_term_keys(db, {term_id_by_key[key]: key for key in keys.values()})
    rows = db.execute(select(words).where(build_any_condition(words.c.term_id, keys), ~words.c.pinned))
    move_words_to_keys(db, [(row, key) for row in rows if (key := get_headword(row.word)) == keys[row.term_id]])


def update_term_keys(db: CountsConnection, keys: Mapping[int, str]) -> None:
    """Set the key of each term id in `keys`."""
    new_keys = build_recordset(terms, [{"id": term_id, "key": key} for term_id, key in keys.items()])
    db.execute(terms.update().where(terms.c.id == new_keys.c.id).values(key=new_keys.c.key))


def move_words_to_keys(db: CountsConnection, moves: Sequence[tuple[Row, str]]) -> None:
    """Move each word in `moves` to the term with the paired key.

    A term that is left with no words is merged into the term that its most frequent word joined.
    """
    ids_by_key = get_or_create_term_ids(db, {key: word.word for word, key in reversed(moves)})
    moves = [(word, key) for word, key in moves if ids_by_key[key] != word.term_id]
    _reassign_words(db, {word.id: ids_by_key[key] for word, key in moves})
    merged_by_key = find_misspelled_terms(db, ids_by_key)
    if links := [{"word_id": word.id, "term_id": merged_by_key[key]} for word, key in moves if key in merged_by_key]:
        db.execute(build_bulk_insert(misspellings, links).on_conflict_do_nothing())
    merge_targets = {word.term_id: ids_by_key[key] for word, key in reversed(moves)}
    merges = build_recordset(
        terms, [{"id": term_id, "merged_into": merge_target_id} for term_id, merge_target_id in merge_targets.items()]
    )
    statement = terms.update().where(terms.c.id == merges.c.id, ~exists().where(words.c.term_id == terms.c.id))
    db.execute(statement.values(merged_into=merges.c.merged_into, key=None))
