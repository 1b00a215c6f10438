"""Maintain the tag counts incrementally."""

from collections.abc import Collection, Sequence

from sqlalchemy import Column, ColumnElement, Connection, Select, func, literal, select, tuple_, union_all

from kelma.db.bulk import build_any_condition
from kelma.db.locks import CountsConnection
from kelma.db.tables.taggers import tag_totals, tagging_queue, tags, term_tags, word_tags
from kelma.db.tables.terms import phrase_uses, terms, uses, words
from kelma.db.taggers.tags import ACTIVE_TAGGING_IDS, select_post_label
from kelma.db.terms.counts import upsert_counts


def list_active_tagging_ids(db: Connection) -> Sequence[int]:
    """Return the ids of the taggings that have not ended."""
    return db.scalars(ACTIVE_TAGGING_IDS).all()


def update_tag_counts(db: CountsConnection, tagging_id: int, post_ids: Sequence[int], sign: int) -> None:
    """Add the stored tags of `post_ids` to the counts of `tagging_id`, or subtract them if `sign` is -1."""
    group_columns = tags.c["tagging_id", "label"]
    by_label = select(*group_columns, sign * func.count()).filter_by(tagging_id=tagging_id).group_by(*group_columns)
    by_word, by_phrase = (
        _select_label_counts(tagging_id, key, build_any_condition(key.table.c.post_id, post_ids), sign)
        for key in (uses.c.word_id, phrase_uses.c.term_id)
    )
    by_term = _select_term_label_counts(by_word, by_phrase)
    deltas = {
        tag_totals: by_label.where(build_any_condition(tags.c.post_id, post_ids)),
        word_tags: by_word,
        term_tags: by_term,
    }
    for table, rows in deltas.items():
        upsert_counts(db, table, rows)
        if sign < 0:
            (*keys, _), (*table_keys, count) = rows.subquery().c, table.c
            db.execute(table.delete().where(tuple_(*table_keys).in_(select(*keys)), count == 0))
    db.execute(terms.update().where(terms.c.id.in_(select(by_term.subquery().c.term_id))).values(changed_at=func.now()))


def remove_post_tags(db: CountsConnection, post_ids: Sequence[int]) -> None:
    """Delete and subtract the tags of `post_ids`, and cancel any tagger's claim on them.

    Call it before their uses are deleted.
    """
    for tagging_id in list_active_tagging_ids(db):
        update_tag_counts(db, tagging_id, post_ids, -1)
        for table in (tags, tagging_queue):
            db.execute(
                table.delete().filter_by(tagging_id=tagging_id).where(build_any_condition(table.c.post_id, post_ids))
            )


def recount_term_tags(db: CountsConnection, term_ids: Collection[int]) -> None:
    """Recompute the tag counts of `term_ids`, after they gained or lost words, or their phrase uses were backfilled."""
    for tagging_id in list_active_tagging_ids(db):
        db.execute(
            term_tags.delete()
            .filter_by(tagging_id=tagging_id)
            .where(build_any_condition(term_tags.c.term_id, term_ids))
        )
        word_ids = db.scalars(select(words.c.id).where(build_any_condition(words.c.term_id, term_ids))).all()
        by_word = (
            select(word_tags).filter_by(tagging_id=tagging_id).where(build_any_condition(word_tags.c.word_id, word_ids))
        )
        by_phrase = _select_label_counts(
            tagging_id, phrase_uses.c.term_id, build_any_condition(phrase_uses.c.term_id, term_ids), 1
        )
        upsert_counts(db, term_tags, _select_term_label_counts(by_word, by_phrase))


def _select_label_counts(tagging_id: int, key: Column[int], condition: ColumnElement[bool], sign: int) -> Select:
    """Select `sign` times the count of the uses that match `condition`, grouped by `key` and label.

    `key` is a column of `uses` or `phrase_uses`.
    """
    labelled_uses = (
        select(key, select_post_label(tagging_id, key.table.c.post_id).label("label")).where(condition).subquery()
    )
    query = select(literal(tagging_id).label("tagging_id"), *labelled_uses.c, (sign * func.count()).label("uses"))
    return query.where(labelled_uses.c.label.is_not(None)).group_by(*labelled_uses.c)


def _select_term_label_counts(by_word: Select, by_phrase: Select) -> Select:
    """Select the label counts of each term, by summing the counts in `by_word` and `by_phrase`."""
    counts = by_word.subquery()
    term_id = select(words.c.term_id).where(words.c.id == counts.c.word_id).label("term_id")
    combined = union_all(select(counts.c.tagging_id, term_id, counts.c.label, counts.c.uses), by_phrase).subquery()
    group_columns = combined.c["tagging_id", "term_id", "label"]
    return select(*group_columns, func.sum(combined.c.uses)).group_by(*group_columns)
