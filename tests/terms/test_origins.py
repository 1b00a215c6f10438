import pytest

from kelma.terms.origins import suggest_origin
from kelma.terms.ranking.term_statistics import TermStatistics


@pytest.mark.parametrize(
    ("use_counts", "expected"),
    [
        ({"الأوردر": 3, "اوردرات": 1}, "English: order"),
        ({"سوفت وير": 0}, "English: software"),
        ({"تحفيل": 9}, None),
        ({"تحفيل": 9, "اوردر": 1}, None),
    ],
)
def test_origin_is_suggested_if_most_uses_read_as_english(use_counts, expected):
    spellings = [TermStatistics(word, use_count, 0, 0, 0, []) for word, use_count in use_counts.items()]
    assert suggest_origin(spellings) == expected
