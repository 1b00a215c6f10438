"""A common word has become a name if it newly stands both after a name cue and alone after prepositions."""

import pytest

from kelma.terms.senses.config import DEFAULT_CONFIG
from kelma.terms.senses.names import find_new_name_uses
from tests.support.sense_corpus import generate_uses, make_use

WORD = "رسايل"
CUES, PREPOSITIONS = ("تطبيق", "موقع", "شركة"), ("من", "على", "مع", "زي")
OLD_USES = generate_uses(WORD, 0, 12, True)
REFERENCE = generate_uses(WORD, 0, 10, False)


def make_uses(previous_words, word=WORD, next_word="امبارح"):
    return [make_use(f"{previous_word} {word} {next_word}") for previous_word in previous_words]


def test_uses_after_cues_and_prepositions_are_a_name():
    name_uses = make_uses(CUES + PREPOSITIONS)
    assert find_new_name_uses(WORD, OLD_USES + name_uses, REFERENCE, DEFAULT_CONFIG) == name_uses


@pytest.mark.parametrize(
    "uses",
    [
        make_uses(CUES * 3),
        make_uses(PREPOSITIONS * 2),
        make_uses(("التطبيق", "الموقع", *PREPOSITIONS * 2)),
        make_uses(CUES + PREPOSITIONS, next_word="العملاء"),
        make_uses(CUES + PREPOSITIONS, next_word="جدا"),
    ],
    ids=["only cues", "only prepositions", "predicate", "construct", "adjective"],
)
def test_other_syntax_is_not_a_name(uses):
    assert not find_new_name_uses(WORD, OLD_USES + uses, REFERENCE, DEFAULT_CONFIG)


def test_name_in_both_periods_is_not_new():
    name_uses = make_uses(CUES + PREPOSITIONS)
    assert not find_new_name_uses(WORD, OLD_USES + name_uses, REFERENCE + name_uses, DEFAULT_CONFIG)


def test_personal_name_is_not_new():
    assert not find_new_name_uses("يوسف", make_uses(CUES + PREPOSITIONS, "يوسف"), REFERENCE, DEFAULT_CONFIG)
