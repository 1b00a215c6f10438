import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.text.normalization import ALPHABET, normalize_orthography
from kelma.words.error_model import (
    find_edit,
    fit_error_model,
    generate_candidate_edits,
    generate_slips,
    load_error_model,
)


@given(st.text(ALPHABET, min_size=2, max_size=8), st.data())
def test_candidates_include_source_of_any_letter_slip(word, data):
    typo = data.draw(st.sampled_from([edit for edit in generate_slips(word, "") if edit.typed != " "])).typed_word
    candidates = generate_candidate_edits(typo, {word: 1e-5})
    assert {(key, normalize_orthography(edit.intended_word)) for key, edit in candidates} == {(word, word)}


def test_candidates_exclude_words_below_min_frequency():
    candidates = generate_candidate_edits("كتاف", {"كتاب": 1e-4, "كفاف": 1e-7}, min_frequency=1e-6)
    assert {key for key, _ in candidates} == {"كتاب"}


@pytest.mark.parametrize(
    ("typo", "correction", "expected"),
    [
        ("طبعان", "طبعا", "insertion tanween"),
        ("مدرسيين", "مدرسين", "insertion plural"),
        ("باايجار", "بايجار", "insertion proclitic"),
        ("بلقلم", "بالقلم", "deletion article"),
        ("اشارع", "الشارع", "deletion article"),
        ("اقلم", "القلم", "deletion medial"),
    ],
)
def test_error_that_follows_pronunciation_has_own_category(typo, correction, expected):
    assert find_edit(typo, correction).classify()[0] == expected


def test_every_slip_has_a_probability():
    error_model = load_error_model()
    assert all(0 < error_model.compute_probability(edit) < 1 for edit in generate_slips("اللّؤلؤة", "دي"))


@pytest.mark.parametrize(
    ("typo", "correction", "expected"),
    [
        ("برنامح", "برنامج", "substitution"),
        ("برنمج", "برنامج", "deletion"),
        ("برانامج", "برنامج", "insertion"),
        ("بنرامج", "برنامج", "transposition"),
        ("برنامجحلو", "برنامج حلو", "run_on"),
        ("بنمج", "برنامج", None),
    ],
)
def test_edit_is_recovered_from_typo_and_correction(typo, correction, expected):
    edit = find_edit(typo, correction)
    assert (edit and edit.operation) == expected


def test_observed_slip_becomes_likelier_than_others_of_its_category():
    error_model = fit_error_model([("برنامح", "برنامج")] * 5, [("برنامج", "جديد"), ("جديد", "")] * 20)
    observed, unobserved = find_edit("حديد", "جديد"), find_edit("جدبد", "جديد")
    assert error_model.compute_probability(observed) > 2 * error_model.compute_probability(unobserved)
