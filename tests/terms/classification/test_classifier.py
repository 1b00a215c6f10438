import pytest

from kelma.records import WORD_CLASSES, Thresholds
from kelma.terms.classification.classifier import classify_term
from kelma.terms.ranking.near_duplicates import compute_minhash_signature
from kelma.terms.ranking.term_statistics import CorpusSizes, Occurrence, TermStatistics

NOVEL_PROBABILITIES = [0.9 if word_class == "novel" else 0.02 for word_class in WORD_CLASSES]
USE_COUNT = 6


def build_occurrence(post_id):
    signature = compute_minhash_signature([f"{post_id}-{index}" for index in range(10)])
    return Occurrence(post_id, True, None, None, signature, 0.8, class_probabilities=NOVEL_PROBABILITIES)


@pytest.mark.parametrize(("spelling", "expected"), [("الماستر كارد", "name"), ("السوفت وير", "novel")])
def test_spaced_form_is_a_name_only_if_its_solid_form_is_listed(spelling, expected):
    statistics = TermStatistics(spelling, USE_COUNT, USE_COUNT, 0, 0, list(map(build_occurrence, range(USE_COUNT))))
    corpus_sizes = CorpusSizes(100_000, 500_000, has_baseline=True)
    assert classify_term([statistics], corpus_sizes, Thresholds()).word_class == expected
