import io
import json
import random
import string

import numpy as np
import pytest
from matplotlib.image import imread

from kelma.errors import KelmaError
from kelma.taggers.ensemble import Options, explain_prediction, get_pool_labels, load_tagger, plot_report, train_tagger
from kelma.taggers.protocol import Example
from tests.support.tagger_examples import FILLER_WORDS, get_texts, ignore_progress, make_examples, predict_labels

pytestmark = pytest.mark.slow

POOL = make_examples(20, seed=1)
AMBIGUOUS_TEXTS = ["", " ".join(FILLER_WORDS[:5]), "جميل زفت جون"]
LINEAR_OPTIONS = Options(gru=False, search=False)


@pytest.fixture(scope="module")
def progress_fractions():
    return []


@pytest.fixture(scope="module")
def training_result(progress_fractions):
    return train_tagger(
        make_examples(50),
        get_texts(POOL) + AMBIGUOUS_TEXTS,
        Options(rounds=2, gru=True),
        lambda _, fraction_done: progress_fractions.append(fraction_done),
    )


def test_every_estimator_learns_the_labels(training_result):
    test_set = make_examples(20, seed=2)
    predictions = training_result.tagger.predict_with_members(get_texts(test_set))
    expected = [training_result.tagger.labels.index(example.label) for example in test_set]
    assert list(predictions.member_probabilities) == ["logistic regression", "linear SVM", "GRU"]
    for probabilities in (predictions.probabilities, *predictions.member_probabilities.values()):
        assert (probabilities.argmax(1) == expected).mean() > 0.9
        assert probabilities.sum(1) == pytest.approx(1)


def test_pool_is_labelled_in_order_except_ambiguous_texts(training_result):
    pseudo_labels = get_pool_labels(training_result)
    labelled = [
        (pseudo_label, example) for pseudo_label, example in zip(pseudo_labels, POOL, strict=False) if pseudo_label
    ]
    assert len(labelled) > 40
    assert pseudo_labels[len(POOL) :] == [None] * len(AMBIGUOUS_TEXTS)
    for (label, confidence, round_number), example in labelled:
        assert label == example.label
        assert confidence >= training_result.report["rounds"][round_number - 1]["threshold"]


@pytest.fixture
def report(training_result):
    """The report after a round trip through strict JSON."""
    return json.loads(json.dumps(training_result.report, allow_nan=False))


def test_report_has_metrics_for_each_round(training_result, report):
    assert [metrics["threshold"] for metrics in report["rounds"]] == [0.9, 0.85]
    assert report["rounds"][-1]["coverage"] == np.mean(
        [pseudo_label is not None for pseudo_label in get_pool_labels(training_result)]
    )
    assert report["rounds"][0]["trained_on"] == 135 < report["rounds"][1]["trained_on"]
    assert report["rounds"][-1]["held_out_precision"] == 1


def test_summary_lists_validation_size_and_estimators(report):
    assert any("15 held-out posts" in line for line in report["summary"])
    assert "Voters: logistic regression, linear SVM, GRU." in report["summary"]


def test_progress_increases_to_one(training_result, progress_fractions):
    assert progress_fractions == sorted(progress_fractions)
    assert progress_fractions[-1] == 1


def test_report_is_plotted(report):
    assert imread(io.BytesIO(plot_report(report))).std() > 0


def test_files_are_json_or_safetensors(training_result):
    assert {name.rpartition(".")[2] for name in training_result.tagger.to_files()} == {"json", "safetensors"}


def test_loaded_tagger_gives_same_probabilities(training_result):
    files = training_result.tagger.to_files()
    assert (
        load_tagger(files).predict_probabilities(get_texts(POOL))
        == training_result.tagger.predict_probabilities(get_texts(POOL))
    ).all()


def test_damaged_files_are_refused(training_result):
    with pytest.raises(KelmaError, match="damaged"):
        load_tagger({**training_result.tagger.to_files(), "gru.safetensors": b"cut"})


def test_prediction_is_independent_of_batch(training_result):
    batch = ["جميل", "", "\x00\ud800", "الجو زفت " * 3000, "👍"]
    expected = np.vstack([training_result.tagger.predict_probabilities([text]) for text in batch])
    assert training_result.tagger.predict_probabilities(batch) == pytest.approx(expected, abs=1e-5)


def test_empty_batch_gives_empty_matrix(training_result):
    assert training_result.tagger.predict_probabilities([]).shape == (0, 3)


def test_explanation_ranks_keyword_first_in_its_surface_form(training_result):
    explanations = explain_prediction(training_result.tagger, "الجو اليوم كان مُمتـاز يا ناس")
    assert len(explanations) == 3
    for label, confidence, ((word, weight), *_) in explanations.values():
        assert (label, word) == ("praise", "مُمتـاز")
        assert confidence > 0.5
        assert weight > 0.1


def test_explanation_is_deterministic(training_result):
    assert explain_prediction(training_result.tagger, "زفت") == explain_prediction(training_result.tagger, "زفت")


def test_explanation_weights_the_word_of_a_one_word_post(training_result):
    assert explain_prediction(training_result.tagger, "زفت")["linear SVM"][2][0][1] > 0.1


def test_explanation_of_empty_text_has_no_words(training_result):
    assert explain_prediction(training_result.tagger, "")["GRU"][2] == []


@pytest.mark.parametrize(
    ("keywords", "filler", "separator"),
    [
        ({"sí": ["médico"], "no": ["perro"]}, ["el", "un", "hoy", "vino", "aquí", "ayer", "muy"], " "),
        ({"好": ["喜欢"], "坏": ["讨厌"]}, list("我们今天这个很的"), ""),
        ({"up": ["👍"], "down": ["👎"]}, FILLER_WORDS, " "),
    ],
)
def test_training_without_pool_supports_any_script(keywords, filler, separator):
    training_result = train_tagger(
        make_examples(40, keywords, 0, filler, separator), [], LINEAR_OPTIONS, ignore_progress
    )
    test_set = make_examples(10, keywords, 1, filler, separator)
    assert predict_labels(training_result.tagger, get_texts(test_set)) == [example.label for example in test_set]
    assert get_pool_labels(training_result) == []


@pytest.fixture(scope="module")
def minimal_result():
    """A training on three posts per label, which is the minimum."""
    return train_tagger(make_examples(3), get_texts(POOL), Options(search=False), ignore_progress)


def test_minimal_train_set_gives_low_confidence(minimal_result):
    assert minimal_result.tagger.predict_probabilities(get_texts(POOL)).max() < 0.9


def test_gru_is_omitted_for_small_train_set(minimal_result):
    assert list(minimal_result.report["settings"]) == ["logistic regression", "linear SVM"]
    assert "The GRU is left out" in minimal_result.report["summary"][1]


def test_report_handles_empty_validation_set(minimal_result):
    assert minimal_result.report["held_out"] is None
    assert "unmeasured" in minimal_result.report["summary"][-1]
    assert plot_report(minimal_result.report).startswith(b"\x89PNG")


def test_training_is_deterministic_for_a_seed():
    options = Options(gru=True, search=False, rounds=1)
    first, second = (train_tagger(make_examples(8), [], options, ignore_progress).tagger.to_files() for _ in range(2))
    assert first == second


def test_self_training_learns_words_found_only_in_pool():
    pool = [
        f"{example.text} {'عظمة' if example.label == 'praise' else 'خيبة'}"
        for example in make_examples(60, seed=3)[:120]
    ]
    supervised, self_trained = (
        train_tagger(
            make_examples(60)[:120], pool, Options(gru=False, search=False, self_label=self_label), ignore_progress
        ).tagger
        for self_label in (False, True)
    )
    supervised_margin, self_trained_margin = (
        np.diff(tagger.predict_probabilities(["خيبة", "عظمة"])[:, 1])[0] for tagger in (supervised, self_trained)
    )
    assert self_trained_margin > max(supervised_margin, 0) + 0.4


def test_self_training_on_random_labels_stays_uncertain():
    rng = random.Random(0)
    words = ["".join(rng.choices(string.ascii_lowercase, k=6)) for _ in range(150)]
    random_texts = [" ".join(rng.sample(words, 4)) for _ in range(1800)]
    examples = [Example(text, rng.choice("ab")) for text in random_texts[:100]]
    options = Options(gru=False, search=False, threshold=0.5, held_out=0)
    tagger = train_tagger(examples, random_texts[100:1500], options, ignore_progress).tagger
    assert tagger.predict_probabilities(random_texts[1500:]).max(1).mean() < 0.62


@pytest.mark.parametrize(
    ("examples", "message"),
    [
        ([], "two labels"),
        (make_examples(5)[:5], "two labels"),
        (make_examples(5)[:6] + make_examples(5)[5:6] * 9, "'abuse' needs at least 3"),
    ],
)
def test_insufficient_examples_are_refused(examples, message):
    with pytest.raises(KelmaError, match=message):
        train_tagger(examples, [], LINEAR_OPTIONS, ignore_progress)
