from kelma.records import Evidence, LabelledWord, Thresholds
from kelma.words.evaluation import score_labels, tune_thresholds

TYPO_EVIDENCE = Evidence("unknown", doubt=0.9, slip=0.7, correction="مشروع", relevance=0.1)


def test_tuning_selects_nearest_thresholds_with_best_accuracy():
    gold_words = [LabelledWord("", 0, label, "مشروع") for label in ("normal", "new_meaning", "misspelled")]
    evidence_list = [Evidence(relevance=0.9), Evidence(relevance=0.695), TYPO_EVIDENCE]
    assert score_labels(gold_words, evidence_list, Thresholds()).confusion["new_meaning", "normal"] == 1
    scores = tune_thresholds(gold_words, evidence_list, Thresholds())
    assert (scores.accuracy, scores.thresholds, scores.corrections) == (1, Thresholds(0.5, 0.7), [True])
