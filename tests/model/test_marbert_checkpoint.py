"""A checkpoint in MARBERT's form, which the tiny model has, works for scoring and for training."""

from pathlib import Path

import pytest
import torch

from kelma.model.adaptation import TrainingBudget, train_masked_lm
from kelma.model.embeddings import UseEmbedder
from kelma.model.loading import load_pretrained
from kelma.model.scorer import Scorer
from kelma.taggers.finetune import Options, load_tagger, train_tagger
from kelma.text.context_window import WordSequence
from tests.support.tiny_encoders import make_cue_examples
from tests.support.tiny_model import make_tiny_model


def test_decoder_uses_the_bias_of_the_prediction_head(tmp_path):
    path = Path(make_tiny_model(tmp_path), "pytorch_model.bin")
    weights = torch.load(path)
    expected = weights["cls.predictions.bias"].normal_()
    torch.save(weights, path)
    assert torch.equal(load_pretrained(str(tmp_path))[1].get_output_embeddings().bias, expected)


def test_finetuned_tagger_is_saved_and_loaded(tiny_model, tmp_path):
    tagger = train_tagger(make_cue_examples(30), Options(model=tiny_model, epochs=1), lambda *_: None, tmp_path).tagger
    texts = [text for text, _ in make_cue_examples(5, seed=1)]
    assert load_tagger(tagger.to_files()).predict_probabilities(texts) == pytest.approx(
        tagger.predict_probabilities(texts), abs=0.02
    )


def test_adapted_model_is_saved_with_a_lower_loss(tiny_model, tmp_path):
    texts = [text for text, _ in make_cue_examples(300)]
    result = train_masked_lm(tiny_model, texts, TrainingBudget(minutes=10, epochs=2), tmp_path, lambda *_: None)
    assert result.after < result.before
    assert load_pretrained(str(tmp_path))[1].config.model_type == "bert"


def test_substitutes_have_the_hamza_that_the_tokenizer_strips(tmp_path):
    scorer = Scorer(make_tiny_model(tmp_path, extra_words=["مسوول", "رييس", "سوال"]))
    [substitutes] = UseEmbedder(scorer).predict_substitutes([[(WordSequence.from_text("كان الجو جميل اليوم"), 2)]], 50)
    assert {"مسؤول", "رئيس", "سؤال", "كتاب"} <= set(substitutes)
    assert not {"مسوول", "رييس", "سوال"} & set(substitutes)
