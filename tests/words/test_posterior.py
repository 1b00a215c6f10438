from dataclasses import replace

import numpy as np
import pytest

from kelma.words.correction import Correction
from kelma.words.correction_features import FEATURE_NAMES
from kelma.words.error_model import find_edit
from kelma.words.hypotheses import Hypotheses
from kelma.words.posterior import CorrectionModel, build_evidence, load_correction_model

CORRECTIONS = tuple(Correction(text, 1e-5, 1e-3, find_edit("مشرع", text)) for text in ("مشروع", "مشاع"))
HYPOTHESES = Hypotheses("unknown", 1e-9, corrections=CORRECTIONS)


def test_evidence_has_likeliest_correction_and_its_probability():
    evidence = build_evidence(HYPOTHESES, [0.2, 0.7], novel_probability=0.0)
    assert (evidence.correction, evidence.confidence, evidence.slip) == ("مشاع", 0.7, 1.0)


def test_novel_probability_raises_doubt_but_not_probability_of_typo():
    established, novel = (build_evidence(HYPOTHESES, [0.1, 0.1], probability) for probability in (0.0, 0.9))
    assert novel.doubt > 0.9 > established.doubt
    assert novel.doubt * novel.slip == pytest.approx(established.doubt)


def test_negligible_correction_is_not_stored():
    assert build_evidence(HYPOTHESES, [0.001, 0.0], novel_probability=0.0).correction is None


def test_better_fit_moves_probability_to_its_correction():
    first, second = CorrectionModel(None, rescoring_weight=0.5).rescore_probabilities([0.3, 0.3], {0: 2.0, 1: -2.0})
    assert first > 0.5 > 0.3 > second


def test_pattern_weight_adds_to_log_odds_of_matching_edit_only():
    model, rows = load_correction_model(), np.zeros((len(CORRECTIONS), len(FEATURE_NAMES)))
    unweighted, weighted = (
        replace(model, pattern_weights=weights).compute_log_odds(CORRECTIONS, rows) for weights in ({}, {"و>": 1.5})
    )
    assert weighted - unweighted == pytest.approx([1.5, 0.0])
