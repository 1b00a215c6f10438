import pytest

from kelma.parameters import load_parameters
from kelma.words.english_vocabulary import compute_borrowing_prior, find_english_candidates
from kelma.words.transliteration import (
    TransliterationModel,
    fit_transliteration_model,
    load_transliteration_model,
    load_transliteration_pairs,
    split_graphemes,
)


@pytest.mark.parametrize(
    ("word", "expected"),
    [("shouting", "sh ou t i n g"), ("mission", "m i ssi o n"), ("kitchen", "k i tch e n"), ("butter", "b u t e r")],
)
def test_split_graphemes_groups_letters_of_one_sound(word, expected):
    assert split_graphemes(word) == expected.split()


@pytest.mark.parametrize(
    ("word", "usual", "unusual"), [("spine", "سباين", "سبيني"), ("cell", "سيل", "كيل"), ("flake", "فليك", "فلوك")]
)
def test_context_selects_spelling_of_unseen_word(word, usual, unusual):
    model = load_transliteration_model()
    assert word not in dict(load_transliteration_pairs())
    assert model.compute_probability(word, usual) > 5 * model.compute_probability(word, unusual)


def test_spelling_with_other_consonants_is_impossible():
    assert load_transliteration_model().compute_probability("table", "حصان") == 0


def test_bundled_parameters_match_bundled_pairs():
    assert fit_transliteration_model() == load_parameters("transliteration")


def test_model_recovers_held_out_words():
    pairs = load_transliteration_pairs()
    held_out_words = set(sorted(dict(pairs))[::5])
    model = TransliterationModel(fit_transliteration_model([pair for pair in pairs if pair[0] not in held_out_words]))

    def find_source(spelling):
        return max(
            find_english_candidates(spelling),
            key=lambda word: model.compute_probability(word, spelling) * compute_borrowing_prior(word),
            default=None,
        )

    results = [find_source(spelling) == word for word, spelling in pairs if word in held_out_words]
    assert sum(results) / len(results) > 0.8
