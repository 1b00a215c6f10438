"""Live posts processed by a real worker, with a fake detector that labels one word as novel."""

from kelma.db.posts.labelling_queue import Priority
from kelma.records import Evidence, Post
from kelma.services.alerts.listing import list_alerts
from kelma.services.posts.ingest import ingest_posts
from kelma.text.tokenization import tokenize
from tests.support.factories import NOVEL_EVIDENCE, get_fake_headword, make_filler_word, post_numbers
from tests.support.fake_detector import FakeEmbedder

NOVEL_WORD = "زغبوطش"
CODE_WORD = "بطيخة"


class FakeNovelWordDetector:
    get_headword = staticmethod(get_fake_headword)
    embedder = FakeEmbedder()

    def examine(self, texts, depth="fast", watched=(), yield_callback=None):
        def get_evidence(word):
            return (
                NOVEL_EVIDENCE
                if get_fake_headword(word) == NOVEL_WORD
                else Evidence(relevance=0.25 if get_fake_headword(word) in watched else None)
            )

        return [[(span, get_evidence(span.word)) for span in tokenize(text)] for text in texts]


def make_background_posts(count, word=None):
    """Return `count` posts with constant word frequencies: each has 300 words, and `word` once."""
    return [
        Post(
            f"{word or ''} {make_filler_word(number := next(post_numbers))} " + "في من " * 150,
            f"p{number}",
            f"a{number}",
        )
        for _ in range(count)
    ]


class LiveStream:
    def __init__(self, worker):
        self.worker = worker

    def send_posts(self, posts, **ingest_options):
        """Ingest and label `posts`, and return the kind and term of each new alert."""
        last_alert_id = max((alert.id for alert in list_alerts(1)), default=0)
        assert not ingest_posts(posts, **ingest_options).rejected
        while self.worker.label_posts(*Priority):
            pass
        self.worker.detect_alerts()
        return [(alert.kind, alert.term) for alert in list_alerts(50, after=last_alert_id)]
