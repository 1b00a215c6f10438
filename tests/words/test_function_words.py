import pytest

from kelma.words.function_words import is_function_word


@pytest.mark.parametrize("key", ["ف", "ع", "اللي", "اللى", "برضه", "لكن", "ولكنها", "وفيها", "فانا", "إلى", "معايا"])
def test_function_word_is_recognized_with_clitics_and_in_any_spelling(key):
    assert is_function_word(key)


@pytest.mark.parametrize("key", ["", "رسوم", "فهم", "فتحت", "وجوه", "ولايه", "ترند"])
def test_content_word_is_not_a_function_word(key):
    assert not is_function_word(key)
