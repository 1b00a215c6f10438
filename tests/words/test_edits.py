"""Edits from given evidence and decisions, with no model."""

import pickle
from collections import Counter
from types import SimpleNamespace

import pytest

from kelma.errors import KelmaError
from kelma.records import Decision, Evidence
from kelma.text.tokenization import tokenize
from kelma.words.edits import CorrectionOptions, Edit, correct_text

LEXICON = SimpleNamespace(
    counts=Counter({"حاجه": 9, "كده": 9, "كدا": 3, "علي": 9}),
    spellings={"حاجه": "حاجة", "كده": "كده", "كدا": "كدا", "علي": "على"},
    get_frequency=lambda key: 0.0,
)
CORRECTIONS = {"المشتروع": ("المشروع", 0.95), "حلةة": ("حلوة", 0.6), "المس": ("المستشفى", 0.95), "تشفى": ("", 0.95)}


def correct(text, decisions=None, **options):
    def build_evidence(word):
        correction, confidence = CORRECTIONS.get(word, (None, None))
        return Evidence("unknown", 1.0, 1.0, correction, confidence=confidence) if confidence else Evidence()

    words = [(span, build_evidence(span.word)) for span in tokenize(text)]
    span_decisions = [(decisions or {}).get(span.word) for span, _ in words]
    return correct_text(text, words, span_decisions, CorrectionOptions(**options), LEXICON)


def test_edit_has_offsets_in_the_original_text():
    corrected = correct("😍 المشتروع  جَميييل #المشتروع 7elw awy")
    assert corrected == "😍 المشروع  جَميييل #المشتروع 7elw awy"
    assert corrected.edits == (Edit(2, 10, "المشروع", 0.95),)


def test_min_confidence_selects_corrections():
    assert [correct("حلةة"), correct("حلةة", min_confidence=0.6)] == ["حلةة", "حلوة"]


def test_split_word_gets_one_edit():
    assert correct("رحت المس تشفى بدري").edits == (Edit(4, 13, "المستشفى", 0.95),)


@pytest.mark.parametrize("word", ["المس", "تشفى"])
def test_decision_on_one_part_of_a_split_word_keeps_both(word):
    assert correct("رحت المس تشفى", {word: Decision("normal")}) == "رحت المس تشفى"


def test_decisions_override_the_evidence():
    decisions = {"المشتروع": Decision("name"), "طبيق": Decision("misspelled", "تطبيق")}
    assert correct("المشتروع طبيق", decisions, min_confidence=1) == "المشتروع تطبيق"


@pytest.mark.parametrize(
    ("options", "text", "expected"),
    [
        (["remove_lengthening"], "جااامد مبرووك جمـــيل تقييم ممممتاز حِلوووو", "جامد مبروك جميل تقييم ممتاز حِلو"),
        (["remove_tashkeel"], "شُكرًا جااامِد سا\u0654ل", "شكرا جااامد سا\u0654ل"),
        (["unify_spellings"], "حاجه كدا علي مدرسه", "حاجة كده علي مدرسة"),
        (["remove_lengthening", "remove_tashkeel", "unify_spellings"], "حَاااجه", "حاجة"),
        (["transliterate"], "ana 3ayez<br>&amp; 7aga", "انا عايز<br>&amp; حاجه"),
    ],
)
def test_option_rewrites_words(options, text, expected):
    corrected = correct(text, **dict.fromkeys(options, True))
    assert corrected.replace("أنا", "انا").replace("&amp; حاجة", "&amp; حاجه") == expected


def test_arabizi_is_not_corrected_unless_transliterated():
    [*_, span] = tokenize("ana 3ayez")
    assert correct("ana 3ayez", {span.word: Decision("misspelled", "عاوز")}) == "ana 3ayez"


@pytest.mark.parametrize("min_confidence", [-0.1, 90, float("nan")])
def test_invalid_min_confidence_is_refused(min_confidence):
    with pytest.raises(KelmaError, match="min_confidence must be between 0 and 1"):
        CorrectionOptions(min_confidence)


def test_corrected_text_pickles_with_its_edits():
    assert pickle.loads(pickle.dumps(correct("المشتروع"))).edits == (Edit(0, 8, "المشروع", 0.95),)
