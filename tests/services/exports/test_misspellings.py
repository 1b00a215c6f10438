"""An export has each misspelling with its correction, and never labels the correct word as misspelled."""

import pytest

from kelma.formats.lexicon import read_lexicon, read_word_list
from kelma.records import Decision
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.posts.editing import delete_post
from kelma.services.reviews.decisions import undo_change
from kelma.services.reviews.variants import merge_terms, split_term
from kelma.services.reviews.word_lists import import_terms
from tests.support.exports import cast_vote, export_bytes, export_entries, export_token_rows
from tests.support.factories import add_labelled_posts, get_term_id, make_posts, make_slip_evidence, update_rankings
from tests.support.post_files import make_memory_file
from tests.support.queries import read_post_tokens

MISSPELLING = "طبيق"
CORRECT_WORD = "تطبيق"


def import_csv(content):
    return import_terms(ensure_command_line_account(), read_word_list(make_memory_file("terms.csv", content)))


@pytest.fixture
def merged_id(reviewer):
    """The id of a decided misspelling that is merged into the correct word."""
    posts = make_posts(MISSPELLING, 3) + make_posts(CORRECT_WORD, 2)
    add_labelled_posts(posts, evidence={MISSPELLING: make_slip_evidence(CORRECT_WORD)})
    cast_vote(reviewer, MISSPELLING, "misspelled", correction=CORRECT_WORD, note="a note")
    merge_terms(reviewer, term_id := get_term_id(MISSPELLING), get_term_id(CORRECT_WORD))
    add_labelled_posts(make_posts(f"ال{MISSPELLING}", 1))
    return term_id


def test_merged_misspelling_keeps_its_entry(merged_id):
    (entry,) = export_entries()
    expected = {
        "id": f"t{merged_id}",
        "term": MISSPELLING,
        "variants": [MISSPELLING, f"ال{MISSPELLING}"],
        "label": "misspelled",
        "correction": CORRECT_WORD,
        "corrected_by": "reviewer",
        "notes": ["a note"],
        "uses": 4,
        "authors": 4,
        "queue": None,
    }
    assert {name: entry[name] for name in expected} == expected
    assert [CORRECT_WORD in example["text"] for example in entry["examples"]] == [False] * 3


@pytest.mark.parametrize(
    ("options", "is_exported"),
    [
        ({"accepted": True}, True),
        ({"where": {"verdict": "misspelled"}}, True),
        ({"where": {"search": MISSPELLING}}, True),
        ({"where": {"source": "api"}}, True),
        ({"where": {"verdict": "novel"}}, False),
        ({"where": {"undecided": True}}, False),
        ({"where": {"queue": "novel"}}, False),
        ({"where": {"search": "زغبوط"}}, False),
        ({"where": {"source": "x"}}, False),
    ],
)
def test_filters_apply_to_merged_misspelling(merged_id, options, is_exported):
    assert (f"t{merged_id}" in [entry["id"] for entry in export_entries(**options)]) == is_exported


@pytest.mark.parametrize("options", [{"accepted": True}, {"where": {"verdict": "misspelled"}}])
def test_token_export_selects_the_posts_of_a_merged_misspelling(merged_id, options):
    assert [row["labels"][2] for row in export_token_rows(**options)] == ["misspelled"] * 4


def test_lexicon_has_the_correction_of_a_merged_misspelling(reviewer, merged_id, tmp_path):
    cast_vote(reviewer, CORRECT_WORD, "novel")
    (path := tmp_path / "terms.csv").write_bytes(export_bytes("csv"))
    decisions = read_lexicon(path)
    assert (decisions[MISSPELLING], decisions[CORRECT_WORD]) == (
        Decision("misspelled", CORRECT_WORD),
        Decision("novel"),
    )


def test_unedited_export_of_a_merged_misspelling_changes_nothing(merged_id):
    result = import_csv(export_bytes("csv"))
    assert (result.row_count, result.problems, result.decision_count, result.variant_count) == (1, [], 0, 0)


def test_export_of_a_merged_misspelling_populates_a_new_database(merged_id, reset_services):
    content = export_bytes("csv")
    reset_services()
    assert import_csv(content).problems == []
    (post_id,) = add_labelled_posts([f"{MISSPELLING} {CORRECT_WORD}"])
    assert [token.correction for token in read_post_tokens(post_id)] == [CORRECT_WORD, None]


def test_undo_removes_the_entry_of_a_merged_misspelling(reviewer, merged_id):
    undo_change(reviewer)
    assert export_entries(accepted=True) == []


def test_split_misspelling_has_one_entry(reviewer, merged_id):
    split_term(reviewer, get_term_id(CORRECT_WORD), [MISSPELLING, f"ال{MISSPELLING}"])
    assert [entry["id"] for entry in export_entries(accepted=True)] == [f"t{merged_id}"]


@pytest.mark.parametrize(("misspelling", "correct_word"), [("مدرسه", "مدرسة"), (MISSPELLING, CORRECT_WORD)])
def test_entry_of_a_misspelling_omits_correct_spellings(reviewer, misspelling, correct_word):
    add_labelled_posts(make_posts(correct_word, 5) + make_posts(f"ال{correct_word}", 1) + make_posts(misspelling, 2))
    if get_term_id(misspelling) != get_term_id(correct_word):
        merge_terms(reviewer, get_term_id(misspelling), get_term_id(correct_word))
    cast_vote(reviewer, misspelling, "misspelled", correction=correct_word)
    (entry,) = export_entries(accepted=True)
    assert (entry["term"], entry["headword"], entry["variants"]) == (misspelling, misspelling, [misspelling])
    assert (entry["label"], entry["correction"], entry["uses"], entry["authors"]) == ("misspelled", correct_word, 2, 2)
    assert [correct_word in example["text"] for example in [entry["first_seen"], *entry["examples"]]] == [False] * 3


def test_entry_names_the_misspelling_after_its_posts_are_deleted(reviewer):
    add_labelled_posts(posts := make_posts("مدرسه", 1) + make_posts("مدرسة", 2))
    cast_vote(reviewer, "مدرسه", "misspelled", correction="مدرسة")
    delete_post("api", posts[0].id)
    update_rankings()
    assert [(entry["term"], entry["uses"]) for entry in export_entries()] == [("مدرسه", 0)]


def test_entry_names_an_imported_misspelling_that_no_post_has(database):
    add_labelled_posts(make_posts("مدرسة", 2))
    import_csv("term,correction\nمدرسه,مدرسة")
    assert [(entry["term"], entry["label"]) for entry in export_entries()] == [("مدرسه", "misspelled")]


def test_entry_with_only_correct_spellings_is_normal(reviewer):
    add_labelled_posts(make_posts("مدرسة", 2))
    cast_vote(reviewer, "مدرسة", "misspelled", correction="مدرسة")
    assert [(entry["term"], entry["label"]) for entry in export_entries()] == [("مدرسة", "normal")]
