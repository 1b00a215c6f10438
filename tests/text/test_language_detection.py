"""Detection of other Arabic-script languages. The test cases are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kelma.text.language_detection import is_other_language

TEXTS_BY_OTHER_LANGUAGE = {
    "persian": ["امروز هوا خیلی خوب است", "نمی‌دانم چرا این کتاب را دوست دارم", "دلم برات تنگ شده"],
    "persian on an Arabic keyboard": ["من اين كتاب را خيلي دوست دارم و هر روز آن را مي خوانم"],
    "urdu": ["آج موسم بہت اچھا ہے", "مجھے یہ کتاب پسند نہیں آئی"],
    "kurdish": ["ئەمڕۆ کەشوهەوا زۆر خۆشە", "من دەمەوێت بچم بۆ بازاڕ"],
    "pashto": ["نن هوا ډېره ښه ده", "زه غواړم چې کور ته لاړ شم"],
}
ARABIC_TEXTS = [
    "کتاب جمیل",
    "فیلم عظیم وتمثیل ممتاز",
    "انا رایح الکلیة بکرة الصبح",
    "شفت الڤيديو بتاع الچيم",
    "طلبت پيتزا وپيپسي من الچراچ",
    "گلتله شلونچ اليوم",
    "اللھم لڪ الحمد ڪما ينبغي",
    "ﺻﺒﺎﺡ ﺍﻟﺨﻴﺮ",
    "ده بس كده",
    "ص ب ا ح ا ل و ر د",
    "hello 123",
    "",
]


@pytest.mark.parametrize("language", TEXTS_BY_OTHER_LANGUAGE)
def test_other_language_is_detected(language):
    assert [text for text in TEXTS_BY_OTHER_LANGUAGE[language] if not is_other_language(text)] == []


@pytest.mark.parametrize("text", ARABIC_TEXTS)
def test_arabic_with_letter_variants_is_not_other_language(text):
    assert not is_other_language(text)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters(min_codepoint=0x620, max_codepoint=0x6D5, categories=["Lo"]), max_size=12))
def test_single_word_is_never_other_language(word):
    assert not is_other_language(word)
