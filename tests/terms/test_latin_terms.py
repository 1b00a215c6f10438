"""Latin words that are not Arabizi, and terms that are given in Latin letters."""

import pytest

from kelma.errors import KelmaError
from kelma.terms.latin_terms import find_latin_mentions, parse_any_term
from kelma.text.tokenization import tokenize


def list_mentions(text):
    return [(mention.surface_form, mention.position) for mention in find_latin_mentions(text, tokenize(text))]


def test_mention_has_the_position_of_the_next_or_the_last_token():
    assert list_mentions("حولت InstaPay على the Visa") == [("instapay", 1), ("visa", 1)]


def test_arabizi_word_is_not_a_mention():
    assert list_mentions("el app fashee5") == [("app", 1)]


def test_post_without_tokens_has_no_mentions():
    assert list_mentions("good morning") == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [(" InstaPay", "instapay"), ("#instapay", "instapay"), ("3amel eh", "عامل ايه"), ("حلو", "حلو")],
)
def test_term_is_parsed_in_either_script(text, expected):
    assert parse_any_term(text) == expected


@pytest.mark.parametrize("text", ["the", "good morning"])
def test_latin_term_that_no_post_could_match_is_rejected(text):
    with pytest.raises(KelmaError, match="one Latin word"):
        parse_any_term(text)
