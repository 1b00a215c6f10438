import pytest

from kelma.words.other_dialects import is_other_dialect_word


@pytest.mark.parametrize("key", ["وايد", "هيك", "بزاف", "شكو", "الزول", "وشلونك"])
def test_word_of_other_dialect_is_recognized(key):
    assert is_other_dialect_word(key)


@pytest.mark.parametrize("key", ["عايز", "كمان", "معلش", "كتير", "وش", "خلاص", ""])
def test_egyptian_word_is_not_of_other_dialect(key):
    assert not is_other_dialect_word(key)
