import pytest

from kelma.sources.language_filter import is_arabic


@pytest.mark.parametrize(
    ("text", "tags", "expected"),
    [
        ("الجو حلو اوي النهارده", ["en"], True),
        ("الــجــو حِــلْــو", [], True),
        ("ﺻﺒﺎﺡ ﺍﻟﺨﻴﺮ", [], True),
        ("سلام", ["fa", "ar-EG"], True),
        ("سلام", ["fa-IR"], False),
        ("امروز هوا خیلی خوب است و من می‌خواهم بیرون بروم", ["en"], False),
        ("おはよう ٩( ᐛ )و", ["ja"], False),
        ("good morning", ["ar"], False),
    ],
)
def test_language_filter_accepts_only_arabic(text, tags, expected):
    assert is_arabic(text, tags) == expected
