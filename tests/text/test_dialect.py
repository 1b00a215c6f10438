"""Dialect identification. The test cases are model-written."""

import tomllib
from collections import Counter
from importlib.resources import files

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.dialect import compute_metrics, score_sentences
from kelma.errors import KelmaError
from kelma.text.dialect import (
    DialectFeatures,
    compute_egyptian_probability,
    extract_features,
    fit_dialect_parameters,
)
from kelma.text.dialect import compute_text_egyptian_probability as compute_text_probability
from kelma.text.normalization import ALPHABET, normalize_orthography

EGYPTIAN_TEXTS = [
    "انا مش عايز انزل دلوقتي",
    "هو ايه اللي حصل امبارح ده",
    "محدش قالي ان الميعاد اتغير",
    "هنروح السينما بعد الغدا",
    "مبحبش الزحمة ومبعرفش اركن",
    "الشنطة بتاعتي فين يا ماما",
    "الجو حلو اووووي النهاردة",
    "ازاى اقدم على الوظيفه دى",
]
TEXTS_BY_OTHER_VARIETY = {
    "standard": ["أعلنت الشركة أنها لن ترفع الأسعار هذا العام", "الذين يعملون بصمت سيصلون أولا"],
    "gulf": ["وش تبي نسوي الحين", "الجو وايد حار وما ابغى اطلع"],
    "levantine": ["شو بدك تعمل هلق", "مش عارف ليش هيك بيصير معي"],
    "iraqi": ["شكو ماكو، هواي مشتاقلك", "هسه اريد اروح للبيت كلش تعبان"],
    "sudanese": ["الزول ده داير شنو", "ياخ الكلام ده سمح شديد"],
    "maghrebi": ["واش نتا مزيان دابا", "ما عرفتش علاش كنبغيك بزاف"],
}
WORD_LISTS = st.lists(st.text(ALPHABET + "أةى", max_size=9), max_size=30)


def build_test_params(texts_by_name):
    return [
        pytest.param(text, id=f"{name}-{index}")
        for name, texts in texts_by_name.items()
        for index, text in enumerate(texts)
    ]


@pytest.mark.parametrize("text", EGYPTIAN_TEXTS)
def test_egyptian_text_has_high_probability(text):
    assert compute_text_probability(text) > 0.5


@pytest.mark.parametrize("text", build_test_params(TEXTS_BY_OTHER_VARIETY))
def test_other_variety_has_low_probability(text):
    assert compute_text_probability(text) < 0.25


@pytest.mark.parametrize("text", ["صباح الخير", "محمد"])
def test_short_text_without_markers_has_low_probability(text):
    assert 0.05 < compute_text_probability(text) < 0.2


def test_text_without_arabic_words_has_probability_zero():
    assert compute_text_probability("good morning") == 0


@pytest.mark.parametrize("word", "بيانات هيئة هندسة بتسجيل مدهش مفتش متوحش القاعدة فوايد ألماني واحد".split())  # noqa: SIM905
def test_marker_pattern_exception_is_neutral(word):
    assert extract_features([word]).marker_log_odds == 0


def test_long_text_without_markers_has_low_probability():
    assert compute_text_probability("وزير النقل يفتتح المرحلة الأخيرة من تطوير ميناء دمياط بحضور عدد من السفراء") < 0.4


def test_marker_matches_after_waw_prefix():
    assert compute_text_probability("ومفيش") == compute_text_probability("مفيش") > 0.75


def test_marker_matches_with_a_doubled_letter():
    assert compute_text_probability("مفييش") == compute_text_probability("مفيش")


def test_phrase_pattern_overrides_a_shared_verb_form():
    assert compute_text_probability("عم بيلعب") < 0.1 < compute_text_probability("هو بيلعب")


def test_undotted_final_yeh_raises_the_probability():
    assert compute_text_probability("الكتاب فى المكتبة") > 2 * compute_text_probability("الكتاب في المكتبة")


def test_accuracy_on_bundled_sentences():
    metrics = compute_metrics(*score_sentences())
    assert metrics["F1"] > 0.7
    assert metrics["AUC"] > 0.94


def test_fit_gives_egyptian_markers_a_positive_weight():
    other_texts = [text for texts in TEXTS_BY_OTHER_VARIETY.values() for text in texts]
    labels = [True] * len(EGYPTIAN_TEXTS) + [False] * len(other_texts)
    weights = fit_dialect_parameters(EGYPTIAN_TEXTS + other_texts, labels)["weights"]
    assert tuple(weights) == DialectFeatures._fields
    assert weights["marker_log_odds"] > 0


def test_fit_rejects_labels_of_one_class():
    with pytest.raises(KelmaError, match="both Egyptian and other"):
        fit_dialect_parameters(["كلام"], [True])


def test_repeated_marker_counts_once():
    assert compute_text_probability("ليش ليش ليش") == compute_text_probability("ليش")


def test_phrase_marker_depends_on_word_order():
    assert compute_text_probability("زي الفل") > compute_text_probability("الفل زي")


def test_marker_config_has_no_duplicates_or_unknown_varieties():
    config = tomllib.loads(files("kelma.text").joinpath("dialects.toml").read_text("utf-8"))
    marker_counts = Counter(
        normalize_orthography(word) for group in config["markers"] for word in group["words"].split()
    )
    assert [word for word, count in marker_counts.items() if count > 1] == []
    assert {variety for group in config["markers"] for variety in group["varieties"]} == set(config["varieties"])


@settings(derandomize=True, deadline=None)
@given(WORD_LISTS)
def test_probability_is_bounded(words):
    assert 0 <= compute_egyptian_probability(words) <= 1
