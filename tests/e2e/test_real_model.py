"""The detector with real model weights, which are downloaded once and cached."""

import pytest

from kelma import Detector
from kelma.model.hub import FALLBACK_MODEL
from kelma.model.int8 import supports_fast_int8
from kelma.model.scorer import Scorer
from kelma.samples import load_sample_baseline
from kelma.text.context_window import WordSequence


@pytest.fixture(scope="module")
def detector():
    return Detector(FALLBACK_MODEL)


def test_context_moves_relevance_across_the_threshold(detector):
    in_context, out_of_context = detector.analyze(
        ["أعلن رئيس مجلس الوزراء عن خطة جديدة", "أعلن رئيس ليمون الوزراء عن خطة جديدة"]
    )
    assert (in_context[2].label, out_of_context[2].label) == ("normal", "new_meaning")


def test_context_selects_correction(detector):
    texts = ["أعلن رئيس الجمهورية عن مشروغ قومي جديد", "لازم نخلص المذاكرة قبل الامتحلن"]
    flagged = [
        (token.label, token.correction)
        for tokens in detector.analyze(texts, "fast")
        for token in tokens
        if token.correction
    ]
    assert flagged == [("misspelled", "مشروع"), ("misspelled", "الامتحان")]


def test_false_positive_rate_is_below_two_percent(detector):
    tokens = [
        token
        for post_tokens in detector.analyze([post.text for post in load_sample_baseline()[::20]])
        for token in post_tokens
    ]
    assert sum(token.label != "normal" for token in tokens) < len(tokens) / 50


def test_substitutes_match_context(detector):
    uses = [
        (WordSequence.from_text("سافرت إلى القاهرة بالطائرة"), 2),
        (WordSequence.from_text("أنا أعيش في القاهرة منذ سنوات"), 3),
    ]
    assert {"مصر", "باريس", "لندن", "دبي"} & set(detector.embedder.predict_substitutes([uses], 6)[0])


def test_wordpiece_model_uses_int8_and_context():
    scorer = Scorer("google-bert/bert-base-multilingual-cased")
    assert scorer.masked_lm.precision != "float32" or not supports_fast_int8()
    texts = ["الولايات المتحدة الأمريكية دولة كبيرة", "أكلت المتحدة في المطعم أمس"]
    [in_context], [out_of_context] = scorer.score_words([(WordSequence.from_text(text), [1]) for text in texts])
    assert in_context.log_prob > out_of_context.log_prob + 5
