"""A fake training method with no model, and hooks for injecting failures."""

import io
import json
import uuid
from dataclasses import dataclass

import numpy as np

from kelma.db.engine import transaction
from kelma.db.taggers import tagging_queue
from kelma.db.taggers.versions import list_enabled_taggers
from kelma.services.taggers.registry import enable_tagger, store_tagger
from kelma.taggers.post_tagger import PostTagger

GOOD = "حلو"
BAD = "وحش"


@dataclass
class FakeTagger:
    """Gives its second label to the texts that contain `word`."""

    word: str
    labels: list[str]
    method: "FakeMethod | None" = None

    def predict_probabilities(self, texts):
        self.method.before_tagging(texts)
        return np.array([[0.1, 0.9] if self.word in text else [0.8, 0.2] for text in texts])

    def to_files(self):
        return {"words.json": json.dumps([self.word, self.labels]).encode()}


class FakeMethod:
    def before_loading(self):
        pass

    def before_tagging(self, texts):
        pass

    def load_tagger(self, files):
        self.before_loading()
        return FakeTagger(*json.loads(files["words.json"]), self)


def make_tagger_archive(word=BAD, labels=("good", "bad")):
    file = io.BytesIO()
    PostTagger("ensemble", FakeTagger(word, list(labels)), {"summary": ["Scripted."]}).save(file)
    return file


def enable_fake_tagger(name="mood", word=BAD, labels=("good", "bad")):
    store_tagger(name, make_tagger_archive(word, labels), uuid.uuid4())
    enable_tagger(name)


def tag_stream(name, labels):
    """Enable the tagger `name`, and assign `labels` to the posts in rotation, without a worker."""
    enable_fake_tagger(name, labels=labels)
    with transaction() as db:
        [tagging_id] = [tagger.id for tagger in list_enabled_taggers(db) if tagger.name == name]
        while tagging_queue.enqueue_backfill_batch(db, tagging_id):
            claim = tagging_queue.claim_tagging_batch(db, tagging_id, tagging_queue.BACKFILL_BATCH_POSTS, 10**9)
            tags = {post.id: (labels[post.id % len(labels)], 0.87) for post in claim.posts}
            tagging_queue.store_tags(db, tagging_id, claim, tags)


def run_tagging_until_idle(worker):
    """Step `worker` until it has no work, waiting for any tagger that is loading."""
    for _ in range(300):
        loaders = [runner.loader for runner in worker.taggers.runners.values()]
        for loader in filter(None, loaders):
            loader.join()
        if not worker.run_next_step() and loaders == [runner.loader for runner in worker.taggers.runners.values()]:
            return
    raise AssertionError("The worker still has work after 300 steps")
