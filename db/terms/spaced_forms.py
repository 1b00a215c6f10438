"""Store a loan that is written as two words as one use of one spelling, so that it counts once under its family.

The use has the position of the first word and the offsets of both. No use has the position of the second word.
"""

from collections.abc import Collection, Iterable, Sequence

from sqlalchemy import Row, exists, func, select

from kelma.db.bulk import build_any_condition, build_recordset
from kelma.db.locks import CountsConnection
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import use_decisions
from kelma.db.tables.terms import build_use_condition, build_use_join, terms, uses, words
from kelma.db.taggers.tag_counts import list_active_tagging_ids, update_tag_counts
from kelma.db.terms.counts import update_counters
from kelma.db.terms.grouping import IS_REVIEWED, HeadwordFunction, find_term_ids_by_key, get_or_create_word_ids
from kelma.records import Span
from kelma.text.normalization import normalize_orthography
from kelma.words.spaced_forms import find_solid_form, is_listed_loan, iter_word_pairs, list_spaced_forms


def join_spaced_forms(
    db: CountsConnection, span_lists: Iterable[Sequence[Span]], get_headword: HeadwordFunction
) -> None:
    """Join, in all stored posts, the spaced forms that `span_lists` have or whose solid form they have."""
    pairs, spellings = set[str](), set[str]()
    for spans in span_lists:
        pairs.update(spelling for _, spelling in iter_word_pairs(spans))
        spellings.update(span.word for span in spans)
    candidates = {*filter(find_solid_form, pairs), *(form for word in spellings for form in list_spaced_forms(word))}
    join_word_pairs(db, candidates, get_headword)


def join_word_pairs(db: CountsConnection, spellings: Collection[str], get_headword: HeadwordFunction) -> None:
    """Join the stored uses of each of the spaced `spellings` whose solid form has a term or is a listed loan.

    A word of a reviewed term is joined only into a spelling that is stored already.
    """
    if not (pairs := _find_used_pairs(db, set(map(normalize_orthography, spellings)))):
        return
    keys = {spelling: get_headword(spelling.replace(" ", "")) for spelling in pairs}
    existing_keys = find_term_ids_by_key(db, keys.values())
    stored = set(db.scalars(select(words.c.word).where(build_any_condition(words.c.word, pairs))))

    def is_joined(spelling: str) -> bool:
        has_family = keys[spelling] in existing_keys or is_listed_loan(find_solid_form(spelling) or "")
        return spelling in stored or (has_family and not any(word.is_reviewed for word in pairs[spelling]))

    word_ids = get_or_create_word_ids(db, list(filter(is_joined, pairs)), keys.__getitem__)
    for spelling, word_id in word_ids.items():
        first, second = pairs[spelling]
        _join_uses(db, first.id, second.id, word_id)


def _find_used_pairs(db: CountsConnection, forms: Collection[str]) -> dict[str, tuple[Row, Row]]:
    """Return the two words of each spelling that stored posts have and that normalizes to one of `forms`."""
    if not forms:
        return {}
    query = select(*words.c["id", "word", "normalized"], IS_REVIEWED.label("is_reviewed")).join(terms)
    parts = {part for form in forms for part in form.split(" ")}
    rows: dict[str, list[Row]] = {part: [] for part in parts}
    for row in db.execute(query.where(build_any_condition(words.c.normalized, parts))):
        rows[row.normalized].append(row)
    pairs = {
        (first.id, second.id): (first, second)
        for first_key, _, second_key in (form.partition(" ") for form in sorted(forms))
        for first in rows[first_key]
        for second in rows[second_key]
    }
    if not pairs:
        return {}
    ids = build_recordset(uses, [{"word_id": first_id, "next_id": second_id} for first_id, second_id in pairs])
    is_used = exists().where(uses.c.word_id == ids.c.word_id, uses.c.next_id == ids.c.next_id)
    used_pairs = (pairs[row.word_id, row.next_id] for row in db.execute(select(ids).where(is_used)))
    return {f"{first.word} {second.word}": (first, second) for first, second in used_pairs}


def _join_uses(db: CountsConnection, first_id: int, second_id: int, word_id: int) -> None:
    """Replace each use of `first_id` and the use of `second_id` after it with one use of `word_id`."""
    second = uses.alias("second")
    query = select(*uses.c["post_id", "position"], *second.c["end", "next_id"]).where(
        uses.c.word_id == first_id,
        uses.c.next_id == second_id,
        build_use_condition(uses.c.post_id, uses.c.position + 1, second),
        second.c.word_id == second_id,
        ~exists().where(use_decisions.c.post_id == second.c.post_id, use_decisions.c.position == second.c.position),
    )
    if not (rows := db.execute(query).all()):
        return
    post_ids = list({row.post_id for row in rows})
    joined = build_recordset(uses, [row._asdict() for row in rows])
    _update_counts(db, post_ids, -1)
    db.execute(uses.delete().where(build_use_condition(joined.c.post_id, joined.c.position + 1)))
    values = {"word_id": word_id, "end": joined.c.end, "next_id": joined.c.next_id, "sense_id": None}
    db.execute(uses.update().where(build_use_join(joined)).values(values))
    # The previous use is two positions back if it is a spaced form too.
    for offset, column, old_id in ((-2, "next_id", first_id), (-1, "next_id", first_id), (2, "previous_id", second_id)):
        is_neighbour = build_use_condition(joined.c.post_id, joined.c.position + offset) & (uses.c[column] == old_id)
        db.execute(uses.update().where(is_neighbour).values({column: word_id}))
    _update_counts(db, post_ids, 1)
    db.execute(posts.update().where(build_any_condition(posts.c.id, post_ids)).values(changed_at=func.now()))


def _update_counts(db: CountsConnection, post_ids: Sequence[int], sign: int) -> None:
    """Add the uses and tags of `post_ids` to the counts if `sign` is 1, or subtract them if it is -1."""
    update_counters(db, post_ids, sign)
    for tagging_id in list_active_tagging_ids(db):
        update_tag_counts(db, tagging_id, post_ids, sign)
