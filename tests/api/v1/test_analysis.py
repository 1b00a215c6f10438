"""The /analyze endpoint."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

from kelma.records import Evidence
from kelma.text.tokenization import tokenize
from kelma.workers.tasks.analyze_texts import analyze_next_request


def post_with_fake_worker(call, body):
    """Post `body` while a fake worker gives every word a relevance of 0.3.

    Return the requested depths, and the results.
    """
    depths = []

    def examine(texts, depth):
        """Record `depth`, and give every word of `texts` the same evidence."""
        depths.append(depth)
        return [[(span, Evidence(relevance=0.3)) for span in tokenize(text)] for text in texts]

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call, "POST", "/analyze", body)
        while not future.done():
            analyze_next_request(SimpleNamespace(examine=examine, get_headword=str), nullcontext)
            time.sleep(0.01)
    return depths, future.result().json["results"]


def analyze_with_fake_worker(call, body):
    """Return the requested depths, and the start and label of each text's tokens."""
    depths, results = post_with_fake_worker(call, body)
    return depths, [[(token["start"], token["label"]) for token in result["tokens"]] for result in results]


def test_analyze_returns_egyptian_probability(call_api):
    _, results = post_with_fake_worker(call_api, {"texts": ["مش عايز انزل دلوقتي", "شو بدك تعمل هلق"]})
    assert [round(result["egyptian_probability"]) for result in results] == [1, 0]


def test_analyze_returns_result_per_text_without_storing(call_api):
    assert analyze_with_fake_worker(call_api, {"texts": ["\ud83d\0 حلو", ""]}) == (["full"], [[(3, "new_meaning")], []])
    assert call_api("GET", "/status").json["queued"] == 0


def test_omitted_threshold_defaults_to_stored_value(call_api):
    call_api("PATCH", "/settings", {"meaning_threshold": 0.1})
    assert analyze_with_fake_worker(call_api, {"texts": ["حلو"], "depth": "fast", "novel_threshold": 1}) == (
        ["fast"],
        [[(0, "normal")]],
    )
    assert analyze_with_fake_worker(call_api, {"texts": ["حلو"], "meaning_threshold": 1})[1] == [[(0, "new_meaning")]]
