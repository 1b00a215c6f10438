from dataclasses import asdict

import pytest

from kelma.words.proper_names import compute_name_probability, find_listed_name, get_name_cues, is_listed_name


@pytest.mark.parametrize(
    ("key", "category"),
    [("يامصطفي", "arab_person"), ("وليفربول", "organization"), ("سامسونغ", "brand"), ("نيكاراغوا", "place")],
)
def test_listed_name_is_found_with_clitics_and_variants(key, category):
    assert find_listed_name(key).category == category


@pytest.mark.parametrize("key", ["بعيد", "الشرق", "روسيه", "الموبايل", ""])
def test_word_that_resembles_name_is_not_listed(key):
    assert not is_listed_name(key)


@pytest.mark.parametrize("key", ["ريتشاردسون", "عبدالباسط", "تشايكوفسكي"])
def test_unlisted_name_is_probable(key):
    assert not is_listed_name(key)
    assert compute_name_probability(key) > 0.5


@pytest.mark.parametrize("key", ["بيستعملوها", "الديدلاين", "المستشفيات"])
def test_common_word_is_improbable_name(key):
    assert compute_name_probability(key) < 0.1


@pytest.mark.parametrize("key", ["", "ا", "ظ" * 5000, "abc"], ids=["empty", "letter", "long", "latin"])
def test_name_probability_is_defined_for_any_string(key):
    assert 0 <= compute_name_probability(key) <= 1


@pytest.mark.parametrize(
    ("previous_key", "next_key", "expected"),
    [
        ("والدكتور", "", ["follows_title"]),
        ("يا", "باشا", ["follows_vocative", "precedes_name"]),
        ("محمد", "", ["follows_given_name"]),
        ("قريه", "", ["follows_place_noun"]),
        ("لشركه", "", ["follows_organization_noun"]),
        ("علي", "جميل", []),
        ("", "", []),
    ],
)
def test_neighbours_give_cues(previous_key, next_key, expected):
    assert [name for name, value in asdict(get_name_cues(previous_key, next_key)).items() if value] == expected
