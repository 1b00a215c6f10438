"""Models are loaded from the cache first, and a database or a tagger stays on one revision."""

import contextlib
import shutil
import threading

import pytest

from kelma.db.engine import transaction
from kelma.db.system.model_state import get_model_state
from kelma.db.tables.system import model_state
from kelma.model.hub import DEFAULT_MODEL, FALLBACK_MODEL
from kelma.model.loading import load_pretrained
from kelma.model.masked_lm import compute_fingerprint
from tests.support.fake_hub import FakeHub, HubHandler
from tests.support.tiny_encoders import make_translator
from tests.support.tiny_model import make_tiny_model

MODEL_NAME = "example/tiny"
FIRST_REVISION = "1" * 40
SECOND_REVISION = "2" * 40
LOAD_DETECTOR = """
from kelma import Detector
print(Detector(sys.argv[1]).scorer.fingerprint)
"""
LOAD_ALL_CONSUMERS = """
import random
from kelma import Detector
from kelma.taggers.ensemble.augmentation import Augmenter
from kelma.taggers.finetune.backbone import Backbone
Augmenter(sys.argv[1], ["صباح الخير"], random.Random(0))
print(Backbone(sys.argv[1], None, None).name, Detector(sys.argv[1]).scorer.name)
"""
LOAD_TRANSLATOR = """
from kelma.taggers.finetune.translation import Translator
print(Translator(sys.argv[1], "ar", "en").translate_texts(["صباح الخير"]))
"""
LIST_STARTED_THREADS = """
import threading
from kelma.model.loading import load_pretrained
names, start = [], threading.Thread.start
threading.Thread.start = lambda thread: (names.append(thread.name), start(thread))
load_pretrained(sys.argv[1])
print(names)
"""
LOAD_WITH_SHORT_TIMEOUT = """
from huggingface_hub import constants
from kelma.errors import ModelError
from kelma.model.loading import load_pretrained
constants.HF_HUB_DOWNLOAD_TIMEOUT = 0.5
try:
    load_pretrained(sys.argv[1])
except ModelError as error:
    print(error)
"""
CHOOSE_MODEL = """
from kelma.model.hub import choose_model
print(choose_model(sys.argv[1] or None).name)
"""
SELECT_MODEL = """
from kelma.services.model.selection import prepare_model, select_model
select_model(sys.argv[1])
print(prepare_model().name)
"""
LOAD_WORKER_DETECTOR = """
from kelma.services.model.model_sync import load_detector
print(load_detector(None).detector.scorer.fingerprint)
"""
TRAIN_TAGGER = """
import pathlib, pickle
from kelma.taggers.finetune import Options, train_tagger
from tests.support.tiny_encoders import make_cue_examples
path = pathlib.Path(sys.argv[2])
options = Options(model=sys.argv[1], epochs=1)
tagger = train_tagger(make_cue_examples(30), options, lambda *_: None, path.parent / "checkpoints").tagger
path.write_bytes(pickle.dumps(tagger.to_files()))
print(tagger.backbones[0].fingerprint)
"""
LOAD_TAGGER = """
import pathlib, pickle
from kelma.taggers.finetune import load_tagger
print(load_tagger(pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())).backbones[0].fingerprint)
"""


@pytest.fixture(scope="module")
def hub_server(tmp_path_factory):
    with contextlib.closing(FakeHub(tmp_path_factory.mktemp("hub-cache"))) as server:
        yield server


@pytest.fixture
def hub(hub_server, tiny_model):
    hub_server.reset()
    hub_server.revisions[FIRST_REVISION] = tiny_model
    return hub_server


@pytest.fixture
def expected_fingerprint(tiny_model):
    return compute_fingerprint(load_pretrained(tiny_model)[1])


def start_outage(hub):
    hub.error_status = 503
    hub.requested_paths.clear()


def publish_revision_and_clear_cache(hub, tmp_path):
    hub.revisions[SECOND_REVISION] = make_tiny_model(tmp_path / "second", seed=1)
    shutil.rmtree(hub.cache_directory)


@pytest.mark.parametrize("script", [LOAD_ALL_CONSUMERS, LOAD_TRANSLATOR], ids=["encoder", "translator"])
def test_cached_model_loads_without_a_hub_request(hub, tmp_path, script):
    if script == LOAD_TRANSLATOR:
        hub.revisions[FIRST_REVISION] = make_translator(tmp_path / "translator", "m2m100")
    expected = hub.run_client(script, MODEL_NAME)
    start_outage(hub)
    assert (hub.run_client(script, MODEL_NAME), hub.requested_paths) == (expected, [])


def test_cached_weights_without_a_vocabulary_are_completed_from_the_hub(hub):
    script = LOAD_DETECTOR.replace("scorer.fingerprint", "scorer._encode_word('الماتش')")
    expected = hub.run_client(script, MODEL_NAME)
    next(hub.cache_directory.rglob("vocab.txt")).unlink()
    assert hub.run_client(script, MODEL_NAME) == expected


def test_pytorch_checkpoint_starts_no_conversion_thread(hub):
    assert "conversion" not in hub.run_client(LIST_STARTED_THREADS, MODEL_NAME)


def test_unresponsive_file_listing_times_out(hub, monkeypatch):
    test_ended, respond = threading.Event(), HubHandler.do_GET
    monkeypatch.setattr(
        HubHandler, "do_GET", lambda handler: test_ended.wait() if "/tree/" in handler.path else respond(handler)
    )
    try:
        assert "timed out" in hub.run_client(LOAD_WITH_SHORT_TIMEOUT, MODEL_NAME)
    finally:
        test_ended.set()


def test_fallback_after_a_refusal_is_kept_during_an_outage(hub):
    hub.refused_names = [DEFAULT_MODEL]
    hub.run_client(CHOOSE_MODEL, "")
    start_outage(hub)
    assert hub.run_client(CHOOSE_MODEL, "") == FALLBACK_MODEL


def test_new_worker_loads_the_revision_of_the_database(database, hub, tmp_path, expected_fingerprint):
    hub.run_client(SELECT_MODEL, MODEL_NAME)
    publish_revision_and_clear_cache(hub, tmp_path)
    assert hub.run_client(LOAD_WORKER_DETECTOR) == expected_fingerprint
    start_outage(hub)
    assert (hub.run_client(LOAD_WORKER_DETECTOR), hub.requested_paths) == (expected_fingerprint, [])


def test_database_without_a_revision_adopts_the_cached_one_without_rescoring(database, hub, tmp_path):
    hub.run_client(CHOOSE_MODEL, MODEL_NAME)
    hub.revisions[SECOND_REVISION] = make_tiny_model(tmp_path / "second", seed=1)
    with transaction() as db:
        db.execute(model_state.update().values(model=MODEL_NAME))
    hub.run_client(SELECT_MODEL, MODEL_NAME)
    with transaction() as db:
        assert (get_model_state(db).model_revision, get_model_state(db).version) == (FIRST_REVISION, 0)


def test_switching_to_another_revision_starts_a_new_version(database, hub, tmp_path):
    hub.run_client(SELECT_MODEL, MODEL_NAME)
    publish_revision_and_clear_cache(hub, tmp_path)
    hub.run_client(SELECT_MODEL, MODEL_NAME)
    with transaction() as db:
        assert (get_model_state(db).model_revision, get_model_state(db).version) == (SECOND_REVISION, 2)


def test_tagger_loads_the_revision_that_it_was_trained_on(hub, tmp_path):
    expected = hub.run_client(TRAIN_TAGGER, MODEL_NAME, str(tmp_path / "tagger"))
    publish_revision_and_clear_cache(hub, tmp_path)
    assert hub.run_client(LOAD_TAGGER, str(tmp_path / "tagger")) == expected
