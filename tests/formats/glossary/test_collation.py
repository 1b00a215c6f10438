import pytest

from kelma.formats.glossary.collation import build_sort_key, get_initial


@pytest.mark.parametrize(
    "expected",
    [
        ["آب", "أبلكيشن", "إبن", "اتش", "أوردر"],
        ["بَاك", "پاور", "بـــوست", "تاتش"],
        ["نت", "هنّج", "واي", "يوزر", "app", "Bug"],
        ["سوفت", "سوفت وير", "سوفتات"],
        ["لاج", "#مصر_حلوة", "نت"],
    ],
)
def test_headwords_sort_in_dictionary_order(expected):
    assert sorted(expected[1:] + expected[:1], key=build_sort_key) == expected


@pytest.mark.parametrize(
    ("headword", "variants", "expected"),
    [
        ("التريند", ["تريند"], "ت"),
        ("الباركود", ["للباركود"], "ب"),
        ("الترا", ["الالترا"], "أ"),
        ("ءاخر", [], "أ"),
        ("5G", [], "A–Z"),
        ("!", [], "A–Z"),
    ],
)
def test_initial_skips_article_only_if_variant_lacks_it(headword, variants, expected):
    assert get_initial(build_sort_key(headword, variants)) == expected
