"""Factories for labelled posts, stored as a worker stores them but without a model."""

import itertools
import re

from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.locks import lock_counts
from kelma.db.posts.annotations import store_annotations
from kelma.db.posts.labelling_queue import claim_posts
from kelma.db.system.backlog import is_ranking_due
from kelma.db.system.model_state import get_model_state
from kelma.db.tables.posts import posts
from kelma.db.tables.system import model_state
from kelma.db.terms.grouping import find_term_id
from kelma.records import WORD_CLASSES, Evidence, Post
from kelma.services.posts.ingest import add_posts
from kelma.text.normalization import ALPHABET, normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.workers.tasks.label_posts import build_annotations
from kelma.workers.tasks.rank_terms import rank_stale_terms


def make_class_probabilities(word_class):
    """Return class probabilities that favour `word_class`."""
    return [0.95 if other_class == word_class else 0.01 for other_class in WORD_CLASSES]


NOVEL_EVIDENCE = Evidence("unknown", 0.95, 0.05, relevance=0.2, class_probabilities=make_class_probabilities("novel"))
NEW_MEANING_EVIDENCE = Evidence(relevance=0.1)
post_numbers = itertools.count(1)


def make_slip_evidence(correction):
    """Return the evidence of a misspelling of `correction`."""
    return Evidence("unknown", doubt=0.95, slip=0.95, correction=correction, relevance=0.2)


def get_fake_headword(word):
    """Return the normalized `word` without its article and any و before the article."""
    return re.sub("^و?ال(?=...)", "", normalize_orthography(word))


def make_filler_word(number):
    """Return a distinct pseudo-word for `number`."""
    return "م" + "".join(ALPHABET[1:27][number // 26**digit_index % 26] for digit_index in range(3)) + "ا"


def make_posts(word, count):
    """Return `count` posts by distinct authors that have only `word` in common."""
    return [_make_post(word, next(post_numbers)) for _ in range(count)]


def _make_post(word, number):
    filler_words = [make_filler_word(4 * number + offset) for offset in range(4)]
    return Post(" ".join([*filler_words[:2], word, *filler_words[2:]]), f"p{number}", f"a{number}")


def add_labelled_posts(items, baseline=False, evidence=None, import_id=None, ranked=True):
    """Store the texts or Posts in `items` as labelled, and return their ids.

    `evidence` is keyed by word or headword.
    """
    items = [
        Post(item, f"p{(number := next(post_numbers))}", f"a{number}") if isinstance(item, str) else item
        for item in items
    ]
    with transaction() as db:
        receipt = add_posts(db, items, import_id=import_id, baseline=baseline)
        assert not receipt.rejected, receipt.rejected
    ids = label_queued_posts(evidence)
    if ranked:
        update_rankings()
    return ids


def label_queued_posts(evidence=None):
    """Label every queued post with `evidence`, mark the baseline as counted, and return the posts' ids."""
    labelled_ids = []
    for baseline in (True, False):
        with transaction() as db:
            ids = db.scalars(select(posts.c.id).filter_by(state="queued", baseline=baseline)).all()
            claim = claim_posts(db, ids)
            label_claim(lock_counts(db), claim, evidence, baseline)
            db.execute(model_state.update().values(baseline_counted=model_state.c.baseline_changes))
        labelled_ids += ids
    return sorted(labelled_ids)


def label_claim(db, claim, evidence=None, baseline=False):
    """Store the labels of the posts in `claim`, with `evidence` keyed by word or headword."""
    evidence_by_word = evidence or {}

    def examine_text(text):
        return [
            (span, evidence_by_word.get(span.word) or evidence_by_word.get(get_fake_headword(span.word)) or Evidence())
            for span in tokenize(text)
        ]

    annotations = [build_annotations(post.id, post.text, examine_text(post.text)) for post in claim.posts]
    store_annotations(
        db, claim.token, annotations, get_fake_headword, get_model_state(db).version, None if baseline else "fast"
    )


def update_rankings():
    """Rank terms until no ranking is due."""
    while True:
        with transaction() as db:
            if not is_ranking_due(db):
                return
        rank_stale_terms()


def get_term_id(word):
    with transaction() as db:
        return find_term_id(db, word)
