import math
import random

import pytest

from kelma.text.normalization import ALPHABET
from kelma.words.loanwords import (
    compute_loanword_probability,
    find_english_source,
    is_established_loanword,
    match_english_stem,
)


@pytest.mark.parametrize(
    ("key", "word", "stem"),
    [
        ("التايملاين", "timeline", "تايملاين"),
        ("والباسوردات", "password", "باسورد"),
        ("الماتيريالز", "materials", "ماتيريالز"),
        ("ميتنج", "meeting", "ميتنج"),
        ("استيكر", "sticker", "استيكر"),
        ("سكرينتايم", "screen time", "سكرينتايم"),
    ],
)
def test_source_is_found_under_affixes(key, word, stem):
    source = find_english_source(key)
    assert (source.word, source.stem) == (word, stem)
    assert source.log_likelihood_ratio > 3


@pytest.mark.parametrize("key", ["بيهنج", "مهنج", "هنجت"])
def test_verb_forms_share_stem(key):
    source = find_english_source(key)
    assert (source.stem, source.is_verb) == ("هنج", True)


@pytest.mark.parametrize("key", ["يكتبون", "المدرسه", "مستشفي"])
def test_accidental_match_has_negative_ratio(key):
    assert find_english_source(key).log_likelihood_ratio < 0


@pytest.mark.parametrize("key", ["", "و", "عصفور", "hello", "ب*ست", "بوست" * 1000])
def test_word_without_source_has_zero_probability(key):
    assert compute_loanword_probability(key) == 0


def test_source_separates_names_from_common_words():
    assert find_english_source("ريتشاردسون").name_probability > 0.9
    assert find_english_source("سكرينز").name_probability < 0.1


def test_bare_stem_is_matched_without_affixes():
    assert match_english_stem("لاين").word == "line"
    assert match_english_stem("والتايملاين") is None


def test_source_of_random_word_is_well_formed():
    rng = random.Random(0)
    keys = ["".join(rng.choices(ALPHABET + "اوي" * 5, k=rng.randint(1, 12))) for _ in range(400)]
    sources = {key: source for key in keys if (source := find_english_source(key))}
    assert sources
    for key, source in sources.items():
        assert source.stem in key and 0 < source.probability < 1 and math.isfinite(source.log_likelihood_ratio)


@pytest.mark.parametrize("key", ["شامبو", "والبلكونات", "بلكونتهم", "تليفوناتكم", "البانطلون", "بيفرمل"])
def test_established_loanword_is_recognized_in_any_form(key):
    assert is_established_loanword(key)


@pytest.mark.parametrize("key", ["ابلكيشن", "اونلاين", "كبيره", "وصول", "سوريا", ""])
def test_other_word_is_not_established_loanword(key):
    assert not is_established_loanword(key)
