"""The /correct endpoint."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from types import SimpleNamespace

import pytest

from kelma.records import Evidence
from kelma.text.tokenization import tokenize
from kelma.workers.tasks.analyze_texts import analyze_next_request

TYPO_EVIDENCE = {"المشتروع": Evidence("unknown", 1.0, 1.0, "المشروع", confidence=0.8)}


def post_with_fake_worker(call, body):
    def examine(texts, depth):
        return [[(span, TYPO_EVIDENCE.get(span.word, Evidence())) for span in tokenize(text)] for text in texts]

    detector = SimpleNamespace(examine_spelling=examine, get_headword=str, lexicon=None)
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(call, "POST", "/correct", body)
        while not future.done():
            analyze_next_request(detector, nullcontext)
            time.sleep(0.01)
    return future.result().json["results"]


def test_offsets_are_in_the_text_as_sent(call_api):
    results = post_with_fake_worker(call_api, {"texts": ["😍\0 المشتروع", ""], "min_confidence": 0.8})
    edit = {"start": 3, "end": 11, "replacement": "المشروع", "confidence": 0.8, "kind": "spelling"}
    assert results == [{"text": "😍\0 المشروع", "edits": [edit]}, {"text": "", "edits": []}]


def test_options_apply_with_the_default_confidence(call_api):
    [result] = post_with_fake_worker(call_api, {"texts": ["المشتروع حلوووو"], "remove_lengthening": True})
    assert result["text"] == "المشتروع حلو"


@pytest.mark.parametrize(
    ("body", "name"), [({"texts": ["a", 5]}, "1"), ({"texts": [], "min_confidence": 9}, "min_conf")]
)
def test_invalid_value_is_named(call_api, body, name):
    response = call_api("POST", "/correct", body)
    assert (response.status_code, name in response.json["message"]) == (422, True)
