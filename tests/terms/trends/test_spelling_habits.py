import pytest

from kelma.terms.trends.records import Contrast, Usage
from kelma.terms.trends.spelling_habits import generate_alternative_spellings, is_spelling_habit

CONTRAST = Contrast("rising", "window", 100_000, 100_000)


@pytest.mark.parametrize(
    ("word", "other"), [("حجات", "حاجات"), ("تلاتة", "ثلاته"), ("قالو", "قالوا"), ("هروح", "حروح")]
)
def test_alternation_is_generated_in_both_directions(word, other):
    assert other in generate_alternative_spellings(word)
    assert word.replace("ة", "ه") in generate_alternative_spellings(other)


def test_word_that_replaces_another_spelling_is_a_habit():
    assert is_spelling_habit(Usage("ذهب", 50, 10), [Usage("دهب", 12, 50)], CONTRAST)


def test_rare_variant_of_a_steady_word_is_a_habit():
    assert is_spelling_habit(Usage("مستشفا", 12, 0), [Usage("مستشفى", 300, 300)], CONTRAST)


def test_word_that_resembles_another_steady_word_is_not_a_habit():
    assert not is_spelling_habit(Usage("مطر", 50, 10), [Usage("مطار", 290, 300)], CONTRAST)
