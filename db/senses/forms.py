"""Read word forms with the contexts of their uses, and the posts from which contexts are modelled."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence

from sqlalchemy import ColumnElement, CompoundSelect, Connection, Row, Select, asc, desc, func, select, true, union_all
from sqlalchemy.dialects.postgresql import aggregate_order_by, distinct_on

from kelma.db.bulk import build_any_condition
from kelma.db.ranking.periods import read_periods
from kelma.db.tables.posts import posts
from kelma.db.tables.senses import samples
from kelma.db.tables.terms import POSITION_BUCKET_BITS, build_use_join, uses, words
from kelma.terms.senses.sampling import CONTEXT_RADIUS_WORDS, FormId, Use, WordForm
from kelma.text.context_window import WordSequence

MAX_LATEST_USES = {"window": 300, "reference": 200}  # that are read for each spelling
SEPARATOR = "."  # stands for whatever is between two words, other than spaces


def read_forms(
    db: Connection, term_ids: Collection[int], is_included: Callable[[int, WordForm], bool], with_samples: bool = False
) -> dict[FormId, WordForm]:
    """Return the forms of `term_ids` for which `is_included(term_id, form)`, each with its latest uses.

    `with_samples` adds the older uses that are embedded and have a sense.
    """
    query = (
        select(words).where(build_any_condition(words.c.term_id, term_ids)).order_by(words.c.uses.desc(), words.c.id)
    )
    spellings: defaultdict[FormId, list[Row]] = defaultdict(list)
    for row in db.execute(query):
        spellings[row.term_id, row.normalized].append(row)
    forms: dict[FormId, WordForm] = {}
    forms_by_word_id: dict[int, WordForm] = {}
    for (term_id, key), rows in spellings.items():
        form = WordForm(
            key, rows[0].word, sum(row.window_uses for row in rows), sum(row.reference_uses for row in rows)
        )
        if is_included(term_id, form):
            forms[term_id, key] = form
            forms_by_word_id |= {row.id: form for row in rows}
    if forms:
        for word_id, use in _read_uses(db, forms_by_word_id, with_samples):
            forms_by_word_id[word_id].uses.append(use)
    return forms


def _read_uses(db: Connection, word_ids: Collection[int], with_samples: bool) -> Iterable[tuple[int, Use]]:
    """Return the latest uses of `word_ids` with their contexts, in the order of posts, each with its word's id."""
    selected = _select_word_uses(read_periods(db).reference is None, with_samples).lateral()
    near = uses.alias("near")
    first, last = selected.c.position - CONTEXT_RADIUS_WORDS, selected.c.position + CONTEXT_RADIUS_WORDS
    first_bucket, last_bucket = (bound.self_group().bitwise_rshift(POSITION_BUCKET_BITS) for bound in (first, last))
    context = select(
        func.array_agg(aggregate_order_by(near.c.word_id, near.c.position)).label("word_ids"),
        func.array_agg(aggregate_order_by(near.c.next_id.is_(None), near.c.position)).label("separations"),
        func.count().filter(near.c.position < selected.c.position).label("word_index"),
    ).where(
        near.c.post_id == selected.c.post_id,
        near.c.position.bitwise_rshift(POSITION_BUCKET_BITS).between(first_bucket, last_bucket),
        near.c.position.between(first, last),
    )
    contexts = context.correlate(selected).lateral()
    query = select(words.c.id, selected, contexts).select_from(words.join(selected, true()).join(contexts, true()))
    rows = {(row[1], row[2]): tuple(row) for row in db.execute(query.where(build_any_condition(words.c.id, word_ids)))}
    spellings = _read_word_column(db, words.c.word, {word_id for row in rows.values() for word_id in row[-3]})
    for _, row in sorted(rows.items()):
        word_id, post_id, position, in_window, author, signature, sense_id, context_ids, separations, word_index = row
        punctuation = (*(SEPARATOR * is_separated for is_separated in separations[:-1]), "")
        sequence = WordSequence(tuple(map(spellings.__getitem__, context_ids)), punctuation)
        yield word_id, Use(post_id, position, in_window, sequence, word_index, author, signature, sense_id)


def _select_word_uses(is_reference_baseline: bool, with_samples: bool) -> CompoundSelect:
    """Select the uses to read of the word in the enclosing query."""
    query = select(
        *(uses.c.post_id, uses.c.position, (posts.c.period == "window").label("in_window")),
        *(posts.c.author, posts.c.minhash_signature, uses.c.sense_id),
    ).join_from(uses, posts, posts.c.id == uses.c.post_id)
    queries = [_select_latest_uses(query, period, is_reference_baseline) for period in MAX_LATEST_USES]
    if with_samples:
        is_anchor = (samples.c.word_id == words.c.id) & uses.c.sense_id.is_not(None) & (posts.c.period != "outside")
        queries.append(query.join(samples, build_use_join(samples)).where(is_anchor))
    return union_all(*(query.correlate(words) for query in queries))


def _select_latest_uses(query: Select, period: str, is_reference_baseline: bool) -> Select:
    """Restrict `query` to a word's latest uses in `period`, one per post.

    The limit comes from the use counter, so that no scan continues past the last use. Unless `is_reference_baseline`,
    the reference is read from its start, because reaching its end would scan the whole window.
    """
    query = query.where(uses.c.word_id == words.c.id, posts.c.period == period)
    query = query.where(~uses.c.baseline) if period == "window" else query
    direction = asc if period == "reference" and not is_reference_baseline else desc
    query = query.ext(distinct_on(uses.c.baseline, uses.c.post_id))
    query = query.order_by(direction(uses.c.baseline), direction(uses.c.post_id), uses.c.position)
    return query.limit(func.least(MAX_LATEST_USES[period], words.c[f"{period}_uses"]))


def _read_word_column(db: Connection, column: ColumnElement[str], word_ids: Collection[int]) -> dict[int, str]:
    """Return the `column` of `words` for each of `word_ids`."""
    return dict(db.execute(select(words.c.id, column).where(build_any_condition(words.c.id, word_ids))).all())


def count_reference_neighbours(db: Connection, form_id: FormId) -> Counter[tuple[str, str]]:
    """Count all the reference's uses of a form, by the normalized words before and after each."""
    term_id, key = form_id
    query = select(uses.c.previous_id, uses.c.next_id, func.count()).group_by(uses.c.previous_id, uses.c.next_id)
    query = query.select_from(words.join(uses, uses.c.word_id == words.c.id).join(posts, posts.c.id == uses.c.post_id))
    rows = db.execute(query.where(words.c.term_id == term_id, words.c.normalized == key, posts.c.period == "reference"))
    counts_by_ids = {(previous_id, next_id): count for previous_id, next_id, count in rows}
    keys = _read_word_column(db, words.c.normalized, {word_id for ids in counts_by_ids for word_id in ids if word_id})
    counts: Counter[tuple[str, str]] = Counter()
    for (previous_id, next_id), count in counts_by_ids.items():
        counts[keys.get(previous_id, ""), keys.get(next_id, "")] += count
    return counts


def read_post_words(db: Connection, period: str, post_limit: int) -> list[Sequence[str]]:
    """Return the words of each of the latest `post_limit` posts in `period`."""
    word_ids = select(uses.c.word_id).where(uses.c.post_id == posts.c.id).order_by(uses.c.position).scalar_subquery()
    query = select(func.array(word_ids)).select_from(posts).where(posts.c.period == period)
    id_lists = db.scalars(query.order_by(posts.c.id.desc()).limit(post_limit)).all()
    spellings = _read_word_column(db, words.c.word, set().union(*id_lists))
    return [tuple(map(spellings.__getitem__, ids)) for ids in id_lists]
