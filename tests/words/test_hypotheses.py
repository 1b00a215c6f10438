"""A word's hypotheses from the lexicon, morphology and error model, with no baseline and no context."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.text.normalization import ALPHABET, normalize_orthography
from kelma.words.baseline import Baseline
from kelma.words.hypotheses import HypothesisGenerator
from kelma.words.lexicon import Lexicon


@pytest.fixture(scope="module")
def generator():
    return HypothesisGenerator(Lexicon(Baseline()))


def list_corrections(generator, word):
    return [normalize_orthography(correction.text) for correction in generator.get_hypotheses(word).corrections]


@pytest.mark.parametrize(
    "word", ["مبيكتبوش", "هنسافرلكم", "وبيستحملوها", "فالاوتوبيس", "هيفهموكي", "يامهندسين", "متشحططناش", "ومقصادكوش"]
)
def test_unseen_inflection_of_known_stem_is_inflected(generator, word):
    assert not generator.lexicon.get_frequency(normalize_orthography(word))
    assert generator.get_hypotheses(word).basis == "inflected"


@pytest.mark.parametrize(
    ("typo", "expected"),
    [("المدرشة", "المدرسه"), ("المتسشفى", "المستشفي"), ("علنيا", "علينا"), ("المدرسةبكره", "المدرسه بكره")],
)
def test_corrections_include_intended_word(generator, typo, expected):
    assert expected in list_corrections(generator, typo)


@pytest.mark.parametrize(
    ("word", "standard"),
    [("فالمطبخ", "المطبخ"), ("عالسلم", "السلم"), ("يخالتي", "ياخالتي"), ("اللزيذ", "اللذيذ"), ("سعات", "ساعات")],
)
def test_intentional_spelling_is_not_corrected_to_standard(generator, word, standard):
    assert standard not in list_corrections(generator, word)


@pytest.mark.parametrize(("word", "seated"), [("موءمن", "مومن"), ("مسءول", "مسوول"), ("هاديء", "هادي")])
def test_unseated_hamza_is_not_corrected(generator, word, seated):
    assert seated not in list_corrections(generator, word)


def test_long_vowel_of_loanword_is_not_corrected(generator):
    assert "الكمبيوتر" in list_corrections(generator, "الكمبيوتز")
    assert "الفيديوهات" not in list_corrections(generator, "الفديوهات")


def test_run_on_correction_separates_vocative_particle(generator):
    assert list_corrections(generator, "شكراياجدتي")[0] == "شكرا يا جدتي"


@pytest.mark.parametrize("word", ["هخخهه", "هاهاهاهاه", "ههعع"])
def test_laughter_has_no_corrections(generator, word):
    assert (generator.get_hypotheses(word).basis, list_corrections(generator, word)) == ("laughter", [])


@given(st.text(ALPHABET + "ةىأ*", min_size=1, max_size=12))
def test_no_string_is_its_own_correction(generator, word):
    assert normalize_orthography(word) not in list_corrections(generator, word)
