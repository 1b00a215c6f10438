import random

import pytest

from kelma.formats.glossary.bidi_runs import OPPOSITE, split_into_runs
from kelma.formats.glossary.document import LTR_LETTER, RTL_LETTER, Span


@pytest.mark.parametrize(
    ("direction", "expected"),
    [
        ("rtl", [("نزلت ", "rtl"), ("iOS 17.2", "ltr"), ("! و50 مرة", "rtl")]),
        ("rtl", [("كود ", "rtl"), ("OTP (SMS)", "ltr"), (".", "rtl")]),
        ("rtl", [("كود (", "rtl"), ("OTP", "ltr"), (")", "rtl")]),
        ("ltr", [("See ", "ltr"), ("سوفت وير", "rtl"), (", too.", "ltr")]),
    ],
)
def test_neutral_characters_take_direction_of_their_context(direction, expected):
    assert split_into_runs(Span("".join(text for text, _ in expected)), direction) == expected


def test_isolated_span_is_enclosed_in_directional_marks():
    assert split_into_runs(Span("@USER", direction="ltr"), "rtl") == [
        ("\u200f", "rtl"),
        ("\u200e@USER\u200e", "ltr"),
        ("\u200f", "rtl"),
    ]


@pytest.mark.parametrize("direction", OPPOSITE)
def test_runs_keep_text_and_have_no_letter_of_opposite_direction(direction):
    rng = random.Random(0)
    for _ in range(300):
        text = "".join(rng.choices("abبتא 1٢().%\u064e\u200e\u200f😀", k=12))
        runs = split_into_runs(Span(text), direction)
        assert "".join(run_text for run_text, _ in runs) == text
        for run_text, run_direction in runs:
            assert not (LTR_LETTER if run_direction == "rtl" else RTL_LETTER).search(run_text), text
