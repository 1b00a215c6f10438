import pytest

from kelma.formats.columns import Problem
from kelma.formats.lexicon import read_word_list
from tests.support.post_files import make_memory_file


def read_row(term, variants=""):
    (row,) = read_word_list(make_memory_file("list.csv", f"term,verdict,variants\n{term},novel,{variants}\n"))
    return row


@pytest.mark.parametrize(
    ("term", "expected_message"),
    [
        ("يا صباح الفل والياسمين يا جماعة", "6 words"),
        ("كوفيد19", "digits"),
        ("جيل Z", "digits"),
        ("ابتث" * 60, "200"),
        ("#" + "ابتث" * 40, "hashtag"),
        ("#صباح الفل", "hashtag"),
        ("صباح #الفل", "hashtag"),
    ],
)
def test_term_that_no_post_can_match_is_reported(term, expected_message):
    for row in (read_row(term), read_row("هبد", term)):
        assert isinstance(row, Problem) and expected_message in row.message


@pytest.mark.parametrize("term", ["هبد", "يا صباح الفل", "#ثورة_25_يناير", "ف*خ"])
def test_matchable_term_is_read_unchanged(term):
    assert read_row(term).term == term
