import pytest
import torch

from kelma.errors import ModelError
from kelma.taggers.finetune import backbone
from tests.support.tiny_encoders import make_cue_examples, make_encoder


@pytest.mark.parametrize("kind", ["bert", "xlm-roberta", "distilbert", "electra", "modernbert", "deberta-v2", "albert"])
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_cached_states_match_uncached_states(kind, tiny_model, tmp_path, monkeypatch):
    monkeypatch.setattr(backbone, "MAX_CACHED_VALUES", 400)
    encoder = backbone.Backbone(make_encoder(tmp_path, tiny_model, kind), 2, 1)
    for parameter in encoder.model.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    sequences = encoder.encode_texts([text for text, _ in make_cue_examples(4)])
    for batch in (sequences[:2], sequences):
        for sequence, actual, expected in zip(
            batch, encoder.compute_states_with_cache(batch), encoder.compute_states(batch), strict=True
        ):
            assert torch.allclose(actual[: len(sequence)], expected[: len(sequence)], atol=0.08)
    assert encoder.get_tuned_parameters() and len(encoder.cache) < len(sequences)


def test_decoder_model_is_refused_as_backbone(tiny_model, tmp_path):
    with pytest.raises(ModelError, match="not a trained text encoder"):
        backbone.Backbone(make_encoder(tmp_path, tiny_model, "gpt2"), None, None)
