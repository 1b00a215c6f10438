import pytest
import torch

from kelma.model.int8 import Int8Linear, supports_fast_int8
from kelma.model.scorer import Scorer

needs_int8 = pytest.mark.skipif(not supports_fast_int8(), reason="int8 is used with AVX2 or later")


@needs_int8
def test_int8_is_accurate_with_outlier_channels():
    torch.manual_seed(0)
    weight, bias, inputs = torch.randn(96, 256), torch.randn(96), torch.randn(600, 256)
    inputs[:, :2] = 60 + 10 * inputs[:, :2]
    linear = Int8Linear(weight, bias)
    linear(inputs[:300])
    expected = torch.nn.functional.linear(inputs[300:], weight, bias)
    assert 0 < (linear(inputs[300:]) - expected).std() < 0.02 * (expected - expected.mean(0)).std()


@needs_int8
def test_inaccurate_int8_falls_back_to_float32(tiny_model, monkeypatch):
    assert Scorer(tiny_model).masked_lm.precision == "int8"
    monkeypatch.setattr(
        "kelma.model.int8.quantize_weights", lambda weight: (torch.ones(len(weight)), weight.sign().to(torch.int8))
    )
    assert Scorer(tiny_model).masked_lm.precision == "float32"
