"""Workers with the real detector and the tiny model."""

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import Mock

import pytest
from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.system import model_state
from kelma.db.tables.posts import posts
from kelma.db.tables.senses import samples, senses
from kelma.db.tables.terms import terms, words
from kelma.db.terms.grouping import insert_keyless_term, move_words
from kelma.errors import ModelError, Unavailable
from kelma.model import calibration
from kelma.records import Post
from kelma.services.model import model_sync
from kelma.services.model.analysis import label_texts
from kelma.services.model.selection import prepare_model, select_model
from kelma.services.posts.editing import delete_post
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.status import get_status
from kelma.workers.dispatcher import Worker
from kelma.workers.tasks.label_posts import label_claim
from tests.support.factories import add_labelled_posts, get_term_id, make_posts
from tests.support.fake_detector import run_until_idle
from tests.support.labelling_queue import claim_live_posts
from tests.support.queries import find_stored_post, get_stored_term, read_post_tokens, select_column
from tests.support.stored_decisions import insert_sense, set_verdict
from tests.support.tiny_model import make_tiny_model

NOVEL_WORD = "بريزنتيشن"

pytestmark = pytest.mark.usefixtures("small_detector_inputs")


@pytest.fixture(autouse=True)
def no_baseline_debounce(monkeypatch):
    monkeypatch.setattr(model_state, "DEBOUNCE_INTERVAL", timedelta(0))


def analyze_with_worker(worker, *arguments, **options):
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(label_texts, *arguments, **options)
        while not future.done():
            worker.run_next_step() or threading.Event().wait(0.01)
        return future.result()


def get_model_state():
    with transaction() as db:
        return model_state.get_model_state(db)


@pytest.fixture
def model_worker(database):
    """A worker with the tiny model that has labelled five posts, of which four use `NOVEL_WORD`."""
    worker = Worker()
    ingest_posts([Post(f"الواد ده {NOVEL_WORD} قوي", "p"), *make_posts(NOVEL_WORD, 3), Post("الجو حلو", "q")])
    run_until_idle(worker)
    return worker


def test_new_baseline_relabels_stream_and_keeps_term_ids(model_worker):
    post_id, term_id = find_stored_post("p").id, get_term_id(NOVEL_WORD)
    assert read_post_tokens(post_id)[2].label in ("novel", "misspelled")
    ingest_posts(make_posts(NOVEL_WORD, 30), baseline=True)
    ingest_posts(make_posts(NOVEL_WORD, 30), baseline=True)
    assert not get_status().idle
    run_until_idle(model_worker)
    status, term = get_status(), get_stored_term(NOVEL_WORD)
    assert (status.idle, status.done, status.baseline, get_model_state().version) == (True, 5, 60, 1)
    assert read_post_tokens(post_id)[2].label in ("normal", "new_meaning")
    assert (term.id, term.uses, term.baseline_uses) == (term_id, 4, 60)


def test_new_model_relabels_stream_and_keeps_decisions(model_worker, tmp_path):
    post_id = find_stored_post("p").id
    set_verdict(terms, get_term_id(NOVEL_WORD), "novel")
    set_verdict(senses, decided_sense_id := insert_sense("حلو", find_stored_post("q").id, True), "new_meaning")
    insert_sense("قوي", post_id, True)
    with transaction() as db:
        db.execute(samples.delete())
        db.execute(samples.insert().values(post_id=post_id, position=0, word_id=1, vector=b"old"))
    select_model(new_model := make_tiny_model(tmp_path / "other", seed=1))
    assert (get_status().model, get_status().rescoring, select_column(samples.c.vector)) == (new_model, 5, [])
    assert select_column(senses.c.id) == [decided_sense_id]
    run_until_idle(model_worker)
    assert (model_worker.loaded.model, get_status().rescoring, get_status().idle) == (new_model, 0, True)
    assert (read_post_tokens(post_id)[2].label, get_stored_term(NOVEL_WORD).uses) == ("novel", 4)


def test_second_worker_analyzes_with_stored_calibration_and_decisions(model_worker):
    ingest_posts(make_posts(NOVEL_WORD, 30), baseline=True)
    run_until_idle(model_worker)
    set_verdict(terms, get_term_id(NOVEL_WORD), "novel")
    second_worker = Worker()
    (tokens,) = analyze_with_worker(second_worker, [f"الواد ده {NOVEL_WORD} \0\ud83d قوي"])
    assert second_worker.loaded.detector.calibration == model_worker.loaded.detector.calibration
    assert [(token.start, token.reviewed) for token in tokens] == [(0, False), (6, False), (9, True), (22, False)]
    assert all(0 <= token.relevance <= 1 for token in tokens)


def test_small_baseline_change_relabels_only_affected_posts(database):
    worker = Worker()
    ingest_posts(
        [*make_posts("قديم", 120), *make_posts("بريزنتيشن", 2), Post("الواد ده بريزنتيشن قوي", "old")], baseline=True
    )
    ingest_posts([Post("الواد ده بريزنتيشن قوي", "p"), Post("الجو حلو", "q")])
    run_until_idle(worker)
    initial_state = get_model_state()
    assert read_post_tokens(find_stored_post("p").id)[2].label in ("normal", "new_meaning")

    delete_post("api", "old")
    assert model_sync.recount_baseline_if_due(lambda: None)
    state = get_model_state()
    assert (state.version, state.calibrated, get_status().rescoring) == (initial_state.version, True, 1)
    run_until_idle(worker)
    assert read_post_tokens(find_stored_post("p").id)[2].label in ("novel", "misspelled")
    assert get_status().idle

    # Small changes accumulate until they count as a large one.
    ingest_posts(make_posts("جديد", 2), baseline=True)
    assert model_sync.recount_baseline_if_due(lambda: None)
    assert (get_model_state().version, get_status().rescoring) == (initial_state.version + 1, 2)


def test_large_baseline_defers_recount_only_for_small_changes(database, monkeypatch):
    monkeypatch.setattr(model_state, "MAX_UNTHROTTLED_POSTS", 0)
    monkeypatch.setattr(model_state, "RECOUNT_DELAY_PER_POST", timedelta(hours=1))
    ingest_posts(make_posts("قديم", 100), baseline=True)
    assert model_sync.recount_baseline_if_due(lambda: None)
    ingest_posts(make_posts("جديد", 2), baseline=True)
    assert not get_model_state().baseline_pending
    ingest_posts(make_posts("جديد", 1), baseline=True)
    assert get_model_state().baseline_pending


def test_batch_labelled_by_previous_model_is_discarded(database, fake_detector):
    ingest_posts([Post("كلام", "p")])
    claim = claim_live_posts()
    with counts_transaction() as db:
        model_state.switch_model(db, "another")
    label_claim(claim, fake_detector, version=0, depth="fast")
    post = find_stored_post("p")
    assert (post.state, post.claim, post.attempts) == ("queued", None, 0)


def test_regrouping_merges_only_undecided_terms_and_redirects_ids(database, monkeypatch):
    monkeypatch.setattr(model_sync, "REGROUP_BATCH_SIZE_TERMS", 2)
    add_labelled_posts(["كتاب كتاب بكتاب لكتاب فكتاب الكتاب بقلم"])
    initial_ids = {word: get_term_id(word) for word in ("كتاب", "بكتاب", "لكتاب", "فكتاب", "بقلم")}
    set_verdict(terms, initial_ids["لكتاب"], "noise")
    set_verdict(terms, initial_ids["فكتاب"], "novel")
    with counts_transaction() as db:
        split_term_id = insert_keyless_term(db, "الكتاب")
        move_words(db, db.scalars(select(words.c.id).filter_by(word="الكتاب")).all(), split_term_id)
        model_state.store_baseline(db, b"", 0)
    while get_model_state().regroup_after is not None:
        model_sync.regroup_batch(lambda word: word[-4:] if "كتاب" in word else word[-3:], version=1)

    assert {word: get_term_id(word) for word in initial_ids} == initial_ids | {"بكتاب": initial_ids["كتاب"]}
    assert get_stored_term("كتاب").uses == 3
    assert (get_term_id("الكتاب"), get_term_id("قلم")) == (split_term_id, initial_ids["بقلم"])
    assert set(select_column(terms.c.merged_into)) == {None, initial_ids["كتاب"]}


def test_live_posts_are_labelled_during_baseline_count(worker, fake_detector, monkeypatch):
    monkeypatch.setattr(model_sync, "YIELD_INTERVAL_TEXTS", 2)
    ingest_posts(make_posts("قديم", 4), baseline=True)
    ingest_posts([Post("مباشر", "live")])
    assert worker.run_next_step()
    assert get_model_state().version == 1
    assert (fake_detector.batches, find_stored_post("live").state) == ([["مباشر"]], "done")


def test_live_posts_are_labelled_during_calibration_and_rescored(database, monkeypatch):
    worker, observed_states, compute_features = Worker(), [], calibration.compute_feature_matrix
    ingest_posts([Post("الجو حلو", "first")])
    run_until_idle(worker)

    def compute_features_with_live_post(*arguments):
        ingest_posts([Post("الواد ده بريزنتيشن قوي", external_id := f"live{len(observed_states)}")])
        result = compute_features(*arguments)
        observed_states.append((find_stored_post(external_id).state, find_stored_post(external_id).version))
        return result

    monkeypatch.setattr(calibration, "compute_feature_matrix", compute_features_with_live_post)
    ingest_posts(make_posts("بريزنتيشن", 30), baseline=True)
    assert worker.run_next_step()
    assert (observed_states, get_model_state().version, get_model_state().calibrated) == ([("done", 0)] * 2, 1, True)
    run_until_idle(worker)
    assert (len(observed_states), find_stored_post("live0").version, get_status().idle) == (2, 1, True)
    assert read_post_tokens(find_stored_post("live0").id)[2].label in ("normal", "new_meaning")


def test_calibration_is_discarded_after_concurrent_model_change(database):
    def switch_model(*_):
        with counts_transaction() as db:
            model_state.switch_model(db, "another")
        return b"of the old model"

    model = prepare_model().name
    ingest_posts(make_posts("قديم", 3), baseline=True)
    assert model_sync.recount_baseline_if_due(
        lambda: None, model_sync.LoadedDetector(model, 0, Mock(fit_calibration=switch_model), True)
    )
    state = get_model_state()
    assert (state.version, state.baseline_pending, state.calibrated) == (2, False, False)


def test_recorded_model_takes_precedence_over_environment(database, tiny_model, monkeypatch, tmp_path):
    assert prepare_model().name == tiny_model
    monkeypatch.setenv("KELMA_MODEL", str(tmp_path))
    assert prepare_model().name == tiny_model


def test_selecting_missing_or_current_model_changes_nothing(database, tiny_model, tmp_path):
    prepare_model()
    with pytest.raises(ModelError):
        select_model(str(tmp_path / "missing"))
    select_model(tiny_model)
    assert (prepare_model().name, get_model_state().version) == (tiny_model, 0)


def test_model_load_failure_leaves_posts_queued_and_is_reported(database, monkeypatch, tmp_path):
    (tmp_path / "config.json").write_text("{}")
    monkeypatch.setenv("KELMA_MODEL", str(tmp_path))
    ingest_posts([Post("كلام")])
    run_until_idle(Worker())
    assert select_column(posts.c.state) == ["queued"]
    with pytest.raises(Unavailable) as error_info:
        label_texts(["كلام"])
    assert str(error_info.value) == get_status().problem


def test_failed_analysis_leaves_worker_usable(worker, fake_detector):
    fake_detector.failures["سم"] = ValueError()
    with pytest.raises(Unavailable, match="failed on this text"):
        analyze_with_worker(worker, ["سم"])
    assert get_status().problem is None
    assert analyze_with_worker(worker, ["سؤال"])[0][0].word == "سؤال"


def test_changed_parameters_start_new_version_once(database):
    add_labelled_posts(make_posts("كلمه", 1))
    versions = []
    for digest in ("first", "first", "second"):
        with counts_transaction() as db:
            model_state.record_parameters_digest(db, digest)
            versions.append(model_state.get_model_state(db).version)
    assert versions[0] == versions[1] == versions[2] - 1
