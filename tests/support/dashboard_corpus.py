"""Sample posts with fixed labels, so that pages show real Arabic without a model."""

import contextlib
import threading
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.ranking.scores import store_rankings
from kelma.db.tables.senses import senses
from kelma.db.tables.terms import uses, words
from kelma.records import Evidence, Post
from kelma.samples import load_sample_baseline, load_sample_posts
from kelma.terms.ranking.reasons import REASONS, Ranking
from kelma.text.tokenization import tokenize
from kelma.workers.tasks.analyze_texts import analyze_next_request
from tests.support.factories import (
    NEW_MEANING_EVIDENCE,
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_term_id,
    make_slip_evidence,
)

NOVEL_WORDS = [
    "كرينج",
    "ريفيوهات",
    "هايب",
    "فايبز",
    "اوفرثينك",
    "ريلز",
    "توكسيك",
    "بسكرول",
    "جوستنج",
    "ريدفلاج",
    "انفلونسرز",
    "انتخه",
    "فيسبوكجي",
    "مفيصل",
]
MISSPELLINGS = {"مبروم": "مبروك", "الموبيال": "الموبايل", "الاسبوغ": "الأسبوع", "بصراخة": "بصراحة"}
NEW_MEANING_WORD = "جامد"
EVIDENCE = (
    dict.fromkeys(NOVEL_WORDS, NOVEL_EVIDENCE)
    | {word: make_slip_evidence(correction) for word, correction in MISSPELLINGS.items()}
    | {NEW_MEANING_WORD: NEW_MEANING_EVIDENCE}
)
UNSAFE_MARKUP_POST = Post(
    '@some_one 😀👨‍👩‍👧 <img src=x onerror="alert(1)"> ده كرينج https://example.org/a/ اوي',
    id="awkward",
    author="<b>كاتب</b>",
    url="javascript:alert(1)",
)


def load_sample_corpus():
    """Store the labelled sample baseline and stream, and two senses of NEW_MEANING_WORD."""
    add_labelled_posts(
        [post for post in load_sample_baseline() if NEW_MEANING_WORD in post.text or post.id.endswith("0")],
        baseline=True,
    )
    stream = [
        replace(post, source="forum" if index % 3 else "sample", url=f"https://example.org/{index}")
        for index, post in enumerate(load_sample_posts(datetime.now(UTC)))
    ]
    add_labelled_posts([*stream, UNSAFE_MARKUP_POST], evidence=EVIDENCE)
    add_senses(get_term_id(NEW_MEANING_WORD))


def add_senses(term_id):
    old_sense = {"is_new": False, "substitutes": ["ناشف", "صلب", "قاسي"], "reference_share": 1, "window_share": 0.15}
    new_sense = {"is_new": True, "substitutes": ["حلو", "رائع", "تحفة"], "reference_share": 0, "window_share": 0.85}
    is_term_use = uses.c.word_id.in_(select(words.c.id).filter_by(term_id=term_id))
    with transaction() as db:
        for values, baseline in ((old_sense, True), (new_sense, False)):
            sense_id = db.scalar(senses.insert().values(term_id=term_id, **values).returning(senses.c.id))
            db.execute(uses.update().where(is_term_use, uses.c.baseline == baseline).values(sense_id=sense_id))
        ranking = Ranking(3.2, REASONS["growth"], {"word": NEW_MEANING_WORD, "times": 3, "uses": 15, "posts": 14})
        store_rankings(db, "new_meaning", {term_id: ranking})


@contextlib.contextmanager
def serve_analysis_requests():
    """Respond to analysis requests on Redis with EVIDENCE, in place of a worker, until the block ends."""
    stop_event = threading.Event()

    def examine_texts(texts, depth):
        return [[(span, EVIDENCE.get(span.word, Evidence())) for span in tokenize(text)] for text in texts]

    def poll_requests():
        while not stop_event.wait(0.05):
            analyze_next_request(SimpleNamespace(examine=examine_texts, get_headword=str), contextlib.nullcontext)

    thread = threading.Thread(target=poll_requests)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
