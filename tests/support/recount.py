"""Compare the incrementally maintained counts with a full recount."""

from collections import Counter, defaultdict
from itertools import pairwise

from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.tables.posts import posts, totals
from kelma.db.tables.terms import phrase_days, terms, uses, word_days, words
from kelma.terms.phrases import find_hashtags, find_phrases
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize

COUNTER_NAMES = ("uses", "baseline_uses", "window_uses", "reference_uses")


def assert_counts_match_recount():
    """Assert that all stored counts equal those computed from the posts' texts, independently of `uses`."""
    with transaction() as db:
        post_rows, word_rows, term_rows, word_day_rows, phrase_day_rows, total_rows = (
            db.execute(select(table)).all() for table in (posts, words, terms, word_days, phrase_days, totals)
        )
        stored_uses = db.execute(select(uses.c.post_id, uses.c.position)).all()
    expected_uses = [(post.id, position) for post in post_rows for position in range(len(tokenize(post.text)))]
    assert sorted(stored_uses) == sorted(expected_uses)

    term_id_by_key = {word.word: word.term_id for word in word_rows}
    term_id_by_key |= {term.key: term.id for term in term_rows if term.kind != "word"}
    posts_by_key, posts_by_term_id = defaultdict(list), defaultdict(list)  # A post is listed once for each use.
    for post in post_rows:
        for key in _list_used_keys(post.text, term_id_by_key):
            posts_by_key[key].append(post)
            posts_by_term_id[term_id_by_key[key]].append(post)

    for word in word_rows:
        _assert_counters_match(word, posts_by_key[word.word])
    for term in term_rows:
        term_posts = posts_by_term_id[term.id]
        _assert_counters_match(term, term_posts)
        assert term.authors == len({post.author for post in term_posts if not post.baseline}), term
        assert term.first_seen == min((post.created_at for post in term_posts if post.dated), default=None), term

    spelling_by_word_id = {word.id: word.word for word in word_rows}
    key_by_term_id = {term.id: term.key for term in term_rows}
    daily_counts = {(spelling_by_word_id[row.word_id], row.day, row.source): row.uses for row in word_day_rows}
    daily_counts |= {(key_by_term_id[row.term_id], row.day, row.source): row.uses for row in phrase_day_rows}
    assert daily_counts == _count_daily_uses(posts_by_key)

    stored_totals = {(*row[:4], name): getattr(row, name) for row in total_rows for name in ("posts", "words")}
    assert Counter(stored_totals) == _count_totals(post_rows)


def _list_used_keys(text, tracked_keys):
    """Return each word of `text`, and each of its hashtags and phrases that is in `tracked_keys`."""
    spans = tokenize(text)
    normalized = {span.word: normalize_orthography(span.word) for span in spans}
    bigrams = set(pairwise(normalized[span.word] for span in spans))
    mentions = (*find_hashtags(text, spans), *find_phrases(spans, normalized, bigrams))
    mention_keys = [normalize_orthography(mention.surface_form) for mention in mentions]
    return [span.word for span in spans] + [key for key in mention_keys if key in tracked_keys]


def _assert_counters_match(row, use_posts):
    """Assert that the counters of the word or term `row` match `use_posts`, which has the post of each use."""
    expected = Counter("baseline_uses" if post.baseline else "uses" for post in use_posts)
    expected.update(f"{post.period}_uses" for post in use_posts)
    assert [getattr(row, name) for name in COUNTER_NAMES] == [expected[name] for name in COUNTER_NAMES], row


def _count_daily_uses(posts_by_key):
    return Counter(
        (key, post.created_at.date(), post.source)
        for key, use_posts in posts_by_key.items()
        for post in use_posts
        if not post.baseline
    )


def _count_totals(post_rows):
    counts = Counter()
    for post in post_rows:
        group = (post.created_at.date(), post.source, post.baseline, post.period)
        counts.update({(*group, "posts"): 1, (*group, "words"): len(tokenize(post.text))})
    return counts
