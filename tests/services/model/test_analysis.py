"""The priority, size limits and timeout of analysis requests."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from kelma.errors import Unavailable
from kelma.records import Post
from kelma.services.model.analysis import MAX_TEXT_COUNT, MAX_WORD_COUNT, REQUESTS_KEY, InputTooLarge, label_texts
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.broker import get_redis
from tests.support.fake_detector import run_until_idle
from tests.support.processes import wait_until


def test_analysis_has_priority_over_queued_posts(worker, fake_detector):
    ingest_posts([Post("مباشر")])
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(label_texts, ["سؤال"])
        wait_until(lambda: get_redis().exists(REQUESTS_KEY))
        run_until_idle(worker)
    assert (fake_detector.batches, future.result()[0][0].word) == ([["سؤال"], ["مباشر"]], "سؤال")


@pytest.mark.parametrize("texts", [["كلام"] * (MAX_TEXT_COUNT + 1), ["كلام " * (MAX_WORD_COUNT + 1)]])
def test_oversized_input_is_rejected(database, texts):
    with pytest.raises(InputTooLarge):
        label_texts(texts)


def test_timed_out_request_is_removed_from_queue(database):
    with pytest.raises(Unavailable, match="No worker answered"):
        label_texts(["كلام"], timeout=0.1)
    assert not get_redis().exists(REQUESTS_KEY)
