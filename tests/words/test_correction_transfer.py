import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.records import Decision
from kelma.words.correction_transfer import adapt_decision

STEMS = st.text("تجحخدرزسشصطقم", min_size=3, max_size=7)


@pytest.mark.parametrize(
    ("spellings", "correction", "word", "expected"),
    [
        ("طبيق", "تطبيق", "للطبيق", "للتطبيق"),
        ("طبيق وطبيق", "تطبيق", "وطبيق", "وتطبيق"),
        ("طبيق الطبيق", "التطبيق", "طبيق", "تطبيق"),
        ("الطبيق", "التطبيق", "وبالطبيق", "وبالتطبيق"),
        ("للطبيق", "تطبيق", "للطبيق", "للتطبيق"),
        ("طبيق", "التطبيق", "للطبيق", "للتطبيق"),
        ("طبيق", "التطبيق", "طبيقها", "تطبيقها"),
        ("مدرصة", "مدرسة", "ومدرصتها", "ومدرستها"),
        ("مدرصتها", "مدرستها", "المدرصة", "المدرسة"),
        ("مستشفة", "مستشفى", "مستشفتنا", "مستشفانا"),
        ("اللذي", "الذي", "لاللذي", "للذي"),
        ("لغق", "لغة", "لللغق", "للغة"),
        ("انشاء", "إن شاء", "وانشاء", "وإن شاء"),
        ("بيجاما", "منامة", "بيجاما", "منامة"),
        ("لاكن", "لكن", "ولاكن", "ولكن"),
        ("بلكونن", "بلكونة", "بالبلكونن", "بالبلكونة"),
        ("مشروغ فشروع", "مشروع", "فشروع", "مشروع"),
        ("طبيق تطبيق", "تطبيق", "وطبيق", "وتطبيق"),
        ("طبيق تطبيق التطبيق", "تطبيق", "للطبيق", "للتطبيق"),
        ("ظيفة وظيفة", "وظيفة", "وظيفة", None),
        ("لاكن لاكنه", "لكن", "لاكنه", "لكنه"),
        ("وضيفه وضيفتي", "وظيفة", "وضيفتي", "وظيفتي"),
        ("مدرصة مدرصته", "مدرسة", "مدرصته", "مدرسته"),
        ("مدرسه مدرستي", "مدرسة", "مدرستي", None),
    ],
)
def test_correction_takes_the_clitics_of_the_word(spellings, correction, word, expected):
    assert adapt_decision(Decision("misspelled", correction), word, spellings.split()).correction == expected


@given(STEMS, STEMS, st.sampled_from([("", ""), ("و", "ها"), ("لل", ""), ("وبال", ""), ("ب", "كم"), ("", "ك")]))
def test_clitics_survive_any_correction_of_the_stem(stem, correction, clitics):
    word = stem.join(clitics)
    expected = Decision("normal") if stem == correction else Decision("misspelled", correction.join(clitics))
    assert adapt_decision(Decision("misspelled", correction), word, [stem, word]) == expected


@pytest.mark.parametrize(
    ("spellings", "correction", "word", "expected"),
    [
        ("طبيق طبيقات", "تطبيق", "الطبيقات", "التطبيقات"),
        ("طبيقات", "تطبيقات", "طبيق", "تطبيق"),
        ("مدرصة مدرصات", "مدرسة", "مدرصاتهم", "مدرساتهم"),
        ("ريفبو", "ريفيو", "ريفبوهات", "ريفيوهات"),
        ("يهنك مهنك", "يهنج", "مهنك", "مهنج"),
        ("يهنك", "يهنج", "وبيهنكوا", "وبيهنجوا"),
        ("يهنك", "يهنج", "التهنيك", "التهنيج"),
        ("تهنيك", "تهنيج", "بيهنك", "بيهنج"),
        ("ابليكيشن ابليكشنات", "ابلكيشن", "ابليكشنات", "ابلكيشنات"),
        ("تتطبيق", "تطبيق", "تتطبيق", "تطبيق"),
    ],
)
def test_correction_takes_the_inflection_of_the_word(spellings, correction, word, expected):
    assert adapt_decision(Decision("misspelled", correction), word, spellings.split()).correction == expected


@pytest.mark.parametrize(
    ("spellings", "correction", "word"),
    [
        ("ابليكشن ابلكيشنات", "ابلكيشن", "ابلكيشنات"),
        ("ابليكشن الابلكيشن", "ابلكيشن", "الابلكيشن"),
        ("يهنيج مهنج تهنيج", "يهنج", "مهنج"),
        ("يهنيج مهنج تهنيج", "يهنج", "تهنيج"),
    ],
)
def test_correctly_spelled_relative_is_normal(spellings, correction, word):
    assert adapt_decision(Decision("misspelled", correction), word, spellings.split()) == Decision("normal")
