import pytest

from kelma.taggers.ensemble.features import tokenize_text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("مِش حلـــوووووة😡", ("مش", "حلووه", "😡")),
        ("ﻛﺘﺎﺏ ٢٠٠٠", ("كتاب", "2000")),
        ("¡NO me gustó, @ana!", ("¡", "no", "me", "gustó", ",", "@", "!")),
        ("不好ok", ("不", "好", "ok")),
        ("नहीं अच्छा", ("नहीं", "अच्छा")),
    ],
)
def test_tokenization_normalizes_any_script(text, expected):
    assert tokenize_text(text) == expected
