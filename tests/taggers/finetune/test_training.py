import json
from dataclasses import replace

import numpy as np
import pytest
import safetensors.torch
import torch

from kelma.errors import KelmaError, ModelError
from kelma.taggers.finetune import Options, fitting, load_tagger, train_tagger
from kelma.taggers.finetune.dataset import split_examples
from kelma.taggers.finetune.translation import Translator
from kelma.taggers.protocol import Example
from tests.support.tiny_encoders import make_cue_examples, make_encoder, make_translator

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Recommended")]


class ProgressRecorder(list):
    """A progress callback that records its calls, and raises KeyboardInterrupt at the nth call of a step."""

    def __init__(self, interrupt_step="never", interrupt_call=1):
        self.interrupt_step, self.interrupt_call = interrupt_step, interrupt_call

    def __call__(self, step, fraction_done):
        self.append((step, fraction_done))
        if self.count_steps(self.interrupt_step) == self.interrupt_call:
            raise KeyboardInterrupt

    def count_steps(self, prefix):
        return sum(step.startswith(prefix) for step, _ in self)


@pytest.fixture(scope="module")
def options(tiny_model, tmp_path_factory):
    return Options(model=make_encoder(tmp_path_factory.mktemp("encoder"), tiny_model))


@pytest.fixture(scope="module")
def training_result(options, tmp_path_factory):
    return train_tagger(make_cue_examples(240), options, ProgressRecorder(), tmp_path_factory.mktemp("checkpoints"))


@pytest.fixture
def underfitted_heads(monkeypatch):
    """Stop fitting the heads early, so that the fine-tuning epochs lower the loss."""
    monkeypatch.setattr(fitting, "MIN_HEAD_STEPS", 1)


def test_tagger_learns_three_labels_from_keywords(training_result):
    texts, labels = zip(*make_cue_examples(90, seed=1), strict=True)
    probabilities = training_result.tagger.predict_probabilities(texts)
    assert np.allclose(probabilities.sum(1), 1)
    assert np.mean(np.array(training_result.tagger.labels)[probabilities.argmax(1)] == labels) > 0.9


def test_report_is_json(training_result):
    assert json.loads(json.dumps(training_result.report)) == training_result.report


def test_only_trained_weights_are_stored_in_half_precision(training_result):
    weights = safetensors.torch.load(training_result.tagger.to_files()["weights.safetensors"])
    assert {tensor.dtype for tensor in weights.values()} == {torch.float16}
    assert not any("embeddings" in name for name in weights)


def test_loaded_tagger_gives_same_probabilities(training_result):
    tagger, texts = training_result.tagger, [text for text, _ in make_cue_examples(30, seed=2)]
    assert np.array_equal(
        load_tagger(tagger.to_files()).predict_probabilities(texts), tagger.predict_probabilities(texts)
    )


def test_any_text_gets_finite_probabilities(training_result):
    probabilities = training_result.tagger.predict_probabilities(
        ["", "@someone https://example.com", "\0\ud800", "[SEP] [PAD]", "كتاب " * 9000]
    )
    assert probabilities.shape == (5, 3) and np.isfinite(probabilities).all()


def test_empty_batch_gives_empty_matrix(training_result):
    assert training_result.tagger.predict_probabilities([]).shape == (0, 3)


def test_prediction_ignores_links_mentions_and_diacritics(training_result):
    original, repost = "الجو حلو اليوم", "RT @someone: الجَوّ  حلـــو\nاليوم https://example.com/1"
    assert np.array_equal(
        training_result.tagger.predict_probabilities([original]), training_result.tagger.predict_probabilities([repost])
    )


def test_changed_pretrained_model_is_refused(tiny_model, tmp_path, underfitted_heads):
    options = Options(model=make_encoder(tmp_path / "model", tiny_model), tuned_layers=0)
    files = train_tagger(make_cue_examples(30), options, ProgressRecorder(), tmp_path).tagger.to_files()
    make_encoder(tmp_path / "model", tiny_model, seed=1)
    with pytest.raises(ModelError, match="has changed"):
        load_tagger(files)


def test_resumed_training_matches_uninterrupted_training(options, tmp_path, monkeypatch, underfitted_heads):
    monkeypatch.setattr(fitting, "CHECKPOINT_INTERVAL_SECONDS", 0)
    uninterrupted, resumed, other = ProgressRecorder(), ProgressRecorder(), ProgressRecorder()
    expected = train_tagger(make_cue_examples(90), options, uninterrupted, tmp_path / "uninterrupted")
    with pytest.raises(KeyboardInterrupt):
        train_tagger(make_cue_examples(90), options, ProgressRecorder("Tuning, epoch 2", 2), tmp_path)

    result = train_tagger(make_cue_examples(90), options, resumed, tmp_path)
    train_tagger(make_cue_examples(90, seed=1), options, other, tmp_path)

    assert expected.report["best_epoch"] >= 2
    assert result.tagger.to_files() == expected.tagger.to_files()
    assert resumed.count_steps("Tuning, epoch 1") == resumed.count_steps("Fitting") == 0
    assert (
        resumed.count_steps("Tuning")
        == uninterrupted.count_steps("Tuning") - uninterrupted.count_steps("Tuning, epoch 1") - 2
    )
    assert other.count_steps("Fitting")
    fractions = [fraction_done for _, fraction_done in uninterrupted]
    assert fractions == sorted(fractions) and fractions[-1] == 1


def test_damaged_checkpoint_is_ignored(options, tmp_path, underfitted_heads):
    (tmp_path / "state.safetensors").write_bytes(b"cut sh")
    assert train_tagger(make_cue_examples(30), options, ProgressRecorder(), tmp_path).report["held_out_losses"]


def test_early_stopping_keeps_best_epoch(options, tmp_path, monkeypatch, underfitted_heads):
    losses, saved_weights = iter([0.9, 0.5, 0.6, 0.7]), []
    monkeypatch.setattr(fitting, "compute_calibrated_loss", lambda *_: next(losses))
    monkeypatch.setattr(
        fitting.FineTuner,
        "_save_checkpoint",
        lambda self: saved_weights.append(self.tagger.export_half_precision_weights()),
    )
    result = train_tagger(make_cue_examples(30), replace(options, epochs=9), ProgressRecorder(), tmp_path)
    assert (result.report["held_out_losses"], result.report["best_epoch"]) == ([0.9, 0.5, 0.6, 0.7], 1)
    assert all(
        torch.equal(tensor, saved_weights[1][name])
        for name, tensor in result.tagger.export_half_precision_weights().items()
    )


def test_resumed_bilingual_training_reuses_translations_and_is_loadable(
    options, tmp_path, monkeypatch, underfitted_heads
):
    translated_texts = []
    monkeypatch.setattr(
        Translator,
        "_translate_sentences",
        lambda _, texts: translated_texts.extend(texts) or [f"يا {text}" for text in texts],
    )
    translator = make_translator(tmp_path / "translator", "m2m100")
    options = replace(options, augment="back-translation", bilingual=True, translator=translator, epochs=1)
    options, examples = replace(options, english_model=options.model), make_cue_examples(60)
    with pytest.raises(KeyboardInterrupt):
        train_tagger(examples, options, ProgressRecorder("Translating", 1), tmp_path)
    with next(tmp_path.glob("translations-*")).open("a") as file:
        file.write('\n{"cut sh')

    result = train_tagger(examples, options, ProgressRecorder(), tmp_path)

    train_set, validation_set = split_examples(examples, 0)
    assert sorted(translated_texts) == sorted(
        [*(text for text, _ in train_set + validation_set), *(f"يا {text}" for text, _ in train_set)]
    )
    assert result.report["examples"]["paraphrases"] == len(train_set)
    loaded, texts = load_tagger(result.tagger.to_files()), [text for text, _ in validation_set]
    assert np.array_equal(expected := loaded.predict_probabilities(texts), result.tagger.predict_probabilities(texts))
    monkeypatch.setattr(Translator, "_translate_sentences", lambda _, texts: ["كتاب"] * len(texts))
    assert not np.allclose(loaded.predict_probabilities(texts), expected)


@pytest.mark.parametrize(
    ("kind", "language", "suffix", "message"),
    [
        ("m2m100", None, " y muchas otras palabras que no son del idioma", "not in Arabic"),
        ("m2m100", "spa_Latn", "", "has no language"),
        ("t5", "xx", "", "not a language's code"),
        ("t5", "ru", " щ ж щ ж щ ж щ ж щ ж щ ж щ ж щ ж щ ж", "can't read"),
        ("marian", None, "", "one way only"),
    ],
)
def test_unsuitable_translator_is_refused(kind, language, suffix, message, options, tmp_path):
    translator = make_translator(tmp_path / kind, kind)
    options = replace(options, augment="back-translation", translator=translator, language=language)
    with pytest.raises(KelmaError, match=message):
        train_tagger(
            [Example(text + suffix, label) for text, label in make_cue_examples(30)],
            options,
            ProgressRecorder(),
            tmp_path,
        )


@pytest.mark.parametrize("files", [{}, {"tagger.json": b"{"}])
def test_damaged_files_are_refused(files):
    with pytest.raises(KelmaError, match="damaged"):
        load_tagger(files)
