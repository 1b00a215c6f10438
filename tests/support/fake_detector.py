"""A fake detector with injectable failures, and a loop that runs a worker."""

import re

from kelma.records import Evidence
from kelma.text.tokenization import tokenize
from tests.support.factories import get_fake_headword


class SimulatedKill(BaseException):
    """Simulates the death of the process: no `except Exception` catches it."""


class FakeEmbedder:
    """Returns the same vector for every use, so no word has a second sense."""

    def embed_masked(self, uses):
        return [(bytes(8), 0.0) for _ in uses]

    def predict_substitutes(self, groups, limit):
        return [["بديل"] for _ in groups]


class FakeDetector:
    get_headword = staticmethod(get_fake_headword)
    embedder = FakeEmbedder()

    def __init__(self):
        self.failures = {}  # word -> the exception to raise for a batch that contains it. "" matches any word.
        self.batches = []

    def examine(self, texts, depth="fast", watched=(), yield_callback=lambda: None):
        self.batches.append(list(texts))
        yield_callback()
        for word, failure in self.failures.items():
            if any(re.search(rf"\b{word}\b", text) for text in texts):
                raise failure
        evidence = Evidence(relevance=0.9 if depth == "full" else None)
        return [[(span, evidence) for span in tokenize(text)] for text in texts]


def run_until_idle(worker):
    """Step `worker` until it has no work."""
    for _ in range(200):
        if not worker.run_next_step():
            return
    raise AssertionError("The worker still has work after 200 steps")
