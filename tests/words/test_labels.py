from dataclasses import replace

import pytest

from kelma.records import Decision, Evidence, Span, Thresholds
from kelma.words.labels import judge, label_token

TYPO_EVIDENCE = Evidence("unknown", doubt=0.9, slip=0.7, correction="مشروع", relevance=0.1)


@pytest.mark.parametrize(
    ("evidence", "thresholds", "expected"),
    [
        (Evidence(), Thresholds(meaning=1), "normal"),
        (Evidence(relevance=0.4), Thresholds(), "new_meaning"),
        (Evidence(relevance=0.4), Thresholds(meaning=0.3), "normal"),
        (Evidence("name", relevance=0.1), Thresholds(), "normal"),
        (TYPO_EVIDENCE, Thresholds(), "misspelled"),
        (TYPO_EVIDENCE, Thresholds(novel=0.8), "novel"),
        (Evidence("unknown", doubt=1), Thresholds(novel=0), "novel"),
    ],
)
def test_label_follows_evidence_and_thresholds(evidence, thresholds, expected):
    assert judge(evidence, thresholds)[0] == expected


@pytest.mark.parametrize(
    ("term_class", "expected"),
    [("novel", "novel"), ("name", "normal"), ("noise", "normal"), ("ordinary", "misspelled")],
)
def test_term_class_outweighs_one_use(term_class, expected):
    assert judge(TYPO_EVIDENCE, Thresholds(), term_class=term_class)[0] == expected


def test_use_in_new_sense_is_new_meaning_unless_overruled():
    assert judge(Evidence(), Thresholds(), in_new_sense=True)[0] == "new_meaning"
    assert judge(Evidence(), Thresholds(), Decision("name"), in_new_sense=True)[0] == "normal"


def test_decision_overrides_model_correction():
    def get_correction(decision):
        return label_token("مشرع", Span(0, 4, "مشرع"), TYPO_EVIDENCE, Thresholds(), decision).correction

    assert get_correction(None) == get_correction(Decision("misspelled")) == "مشروع"
    assert get_correction(Decision("misspelled", "شارع")) == "شارع"
    assert get_correction(Decision("novel")) is None


@pytest.mark.parametrize(("slip", "expected"), [(1.0, "misspelled"), (0.45, "normal")])
def test_likely_correction_needs_slip_but_not_doubt_over_threshold(slip, expected):
    assert judge(replace(TYPO_EVIDENCE, doubt=0.45, slip=slip, confidence=0.45), Thresholds())[0] == expected


def test_unlikely_correction_is_not_offered():
    assert judge(replace(TYPO_EVIDENCE, confidence=0.2), Thresholds())[0] == "normal"


@pytest.mark.parametrize(
    ("decision", "expected"), [(None, 0.6), (Decision("misspelled", "شارع"), 1.0), (Decision("novel"), None)]
)
def test_token_has_confidence_of_its_correction(decision, expected):
    evidence = replace(TYPO_EVIDENCE, confidence=0.6)
    assert label_token("مشرع", Span(0, 4, "مشرع"), evidence, Thresholds(), decision).confidence == expected
