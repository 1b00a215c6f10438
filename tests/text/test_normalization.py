from kelma.text.normalization import ALPHABET, normalize_orthography, normalize_words


def test_normalization_merges_hamza_and_final_letter_forms():
    assert normalize_orthography("إسكندرية") == normalize_orthography("اسكندريه")
    assert normalize_orthography("على") == normalize_orthography("علي") != normalize_orthography("علا")


def test_batch_normalization_matches_single_word():
    words = ["إسكندرية", "على", "آمال", "مسؤول", "رئيس", "أكل", ALPHABET]
    assert (normalize_words(words), normalize_words([])) == (list(map(normalize_orthography, words)), [])
