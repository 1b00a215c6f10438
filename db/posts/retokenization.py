"""Replace the stored uses of posts that the current tokenizer splits or transliterates differently."""

import contextlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import Row, Table, func, select

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.posts.purge import purge_unused_spellings
from kelma.db.posts.storage import REVIEW_TABLES, remove_annotations, save_senses
from kelma.db.tables.posts import posts
from kelma.db.tables.reviews import votes
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.db.terms.grouping import MAX_WORD_LENGTH
from kelma.records import Span
from kelma.terms.latin_terms import find_latin_mentions

Tokenization = tuple[str, Sequence[Span]]  # a post's text and its spans
PositionMap = Mapping[tuple[int, int], int]  # post id and old position -> new position


@contextlib.contextmanager
def remove_outdated_uses(db: CountsConnection, tokenizations: Mapping[int, Tokenization]) -> Iterator[set[int]]:
    """Remove the uses of the labelled posts whose `tokenizations` differ from the stored ones, and yield their ids.

    The block must store their new uses. Reviews and senses follow their words to the new positions.
    """
    stored_uses = _read_uses(db, list(tokenizations)) if tokenizations else {}
    post_ids = _find_outdated_posts(db, tokenizations, stored_uses) if tokenizations else []
    if not post_ids:
        yield set()
        return
    new_positions = {}
    for post_id in post_ids:
        position_by_start = {span.start: position for position, span in enumerate(tokenizations[post_id][1])}
        for use in stored_uses[post_id]:
            if use.start in position_by_start:
                new_positions[post_id, use.position] = position_by_start[use.start]
    with purge_unused_spellings(db, post_ids):
        save_senses(db, post_ids)
        for table in REVIEW_TABLES:
            _move_positions(db, table, post_ids, new_positions)
        remove_annotations(db, post_ids)
        db.execute(posts.update().where(build_any_condition(posts.c.id, post_ids)).values(changed_at=func.now()))
        yield set(post_ids)


def _read_uses(db: CountsConnection, post_ids: Sequence[int]) -> dict[int, list[Row]]:
    query = select(*uses.c["post_id", "position", "start", "end"], words.c.word).join(
        words, words.c.id == uses.c.word_id
    )
    uses_by_post = defaultdict(list)
    for use in db.execute(query.where(build_any_condition(uses.c.post_id, post_ids))).all():
        uses_by_post[use.post_id].append(use)
    return uses_by_post


def _find_outdated_posts(
    db: CountsConnection, tokenizations: Mapping[int, Tokenization], stored_uses: Mapping[int, list[Row]]
) -> list[int]:
    """Return the ids of the posts whose tokens or Latin terms are not the stored ones."""
    query = select(phrase_uses.c.post_id, terms.c.key).join(terms).where(terms.c.kind == "latin")
    latin_keys = defaultdict(set)
    for post_id, key in db.execute(query.where(build_any_condition(phrase_uses.c.post_id, list(tokenizations)))):
        latin_keys[post_id].add(key)
    return [
        post_id
        for post_id, (text, spans) in tokenizations.items()
        if not _match_spans(stored_uses[post_id], spans)
        or latin_keys[post_id] != {mention.surface_form for mention in find_latin_mentions(text, spans)}
    ]


def _match_spans(stored_uses: Sequence[Row], spans: Sequence[Span]) -> bool:
    """Return whether `stored_uses` have the words and offsets of `spans`. The use of a spaced form covers two."""
    stored_words = {use.position + index: word for use in stored_uses for index, word in enumerate(use.word.split(" "))}
    return stored_words == {position: span.word[:MAX_WORD_LENGTH] for position, span in enumerate(spans)} and all(
        (use.start, use.end) == (spans[use.position].start, spans[use.position + use.word.count(" ")].end)
        for use in stored_uses
    )


def _move_positions(db: CountsConnection, table: Table, post_ids: Sequence[int], new_positions: PositionMap) -> None:
    """Move the rows of `table` for `post_ids` to their `new_positions`, and delete those whose word is gone."""
    in_posts = build_any_condition(table.c.post_id, post_ids)
    if table is votes:  # Its rows keep their ids.
        for vote in db.execute(select(votes).where(in_posts)).all():
            position = new_positions.get((vote.post_id, vote.position))
            statement = votes.delete() if position is None else votes.update().values(position=position)
            db.execute(statement.filter_by(id=vote.id))
        return
    # The position is part of the primary key, so an update could collide with a row that has not moved yet.
    rows = [
        {**row._mapping, "position": new_positions[row.post_id, row.position]}
        for row in db.execute(table.delete().where(in_posts).returning(table)).all()
        if (row.post_id, row.position) in new_positions
    ]
    if rows:
        db.execute(table.insert(), rows)
