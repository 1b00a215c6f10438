import pytest

from kelma.records import Decision
from kelma.text.tokenization import tokenize
from kelma.words.spaced_forms import find_solid_form, find_span_decisions, list_spaced_forms


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [("سوفت وير", "سوفتوير"), ("والسوفت وير", "سوفتوير"), ("إنستا باي", "انستاباي"), ("أون لاين", "اونلاين")],
)
def test_two_english_words_have_a_solid_form(spelling, expected):
    assert find_solid_form(spelling) == expected


@pytest.mark.parametrize(
    "spelling", ["الحمد لله", "صباح الخير", "الموبايل ده", "فولو هلاقي", "باي باي", "دي ما", "مين جاي", "الجو برد"]
)
def test_other_words_have_no_solid_form(spelling):
    assert find_solid_form(spelling) is None


def test_solid_form_lists_its_spaced_forms_with_proclitics():
    assert {"انستا باي", "بالانستا باي"} <= set(list_spaced_forms("والانستاباي"))


def test_only_the_first_word_of_a_spaced_form_has_the_correction():
    decisions = {"سوفت وير": Decision("misspelled", "سوفتوير")}
    assert find_span_decisions(tokenize("سوفت وير سوفت، وير"), decisions.get) == [
        Decision("misspelled", "سوفتوير"),
        Decision("misspelled", ""),
        None,
        None,
    ]
