import pytest

from kelma.formats.term_export import Example
from tests.support.glossaries import list_lines, make_entry, make_glossary

FIRST_USE = Example("الجهاز هنج", "2022-03-04", None, "store")


def test_article_has_every_field_and_first_attestation_once():
    entry = make_entry(
        "هنج",
        variants=["هنج", "مهنج", "ومهنج", "الهنج"],
        part_of_speech="verb",
        register="slang",
        definition="توقف عن العمل",
        standard_equivalent="تجمد",
        gloss="to freeze",
        origin="English: hang",
        origin_by="reviewer",
        first_seen=FIRST_USE,
        examples=[Example("لسه مهنج", None, None, "file"), FIRST_USE],
    )
    assert list_lines(make_glossary(entry)) == [
        "هنج verb · slang",
        "From English hang · Variants مهنج",
        "توقف عن العمل",
        "In Standard Arabic تجمد · In English to freeze",
        "الجهاز هنج",
        "First attested · 4 Mar 2022 · store",
        "لسه مهنج",
        "file",
    ]


def test_dated_example_omits_default_source():
    entry = make_entry("هنج", first_seen=Example("الجهاز هنج", "2022-03-04", None, "file"))
    assert list_lines(make_glossary(entry))[-1] == "First attested · 4 Mar 2022"


@pytest.mark.parametrize(
    ("origin", "origin_by", "language", "expected"),
    [
        ("English: hang", "model", "en", ["From English hang (model's suggestion)"]),
        ("English: hang", "model", "ar", ["من الإنجليزية hang (اقتراح النموذج)"]),
        ("الفرنسية: abonné", "reviewer", "en", ["From French abonné"]),
        ("A brand: Hang", "reviewer", "en", ["Origin A brand: Hang"]),
        ("-", "reviewer", "en", []),
    ],
)
def test_origin_names_its_language_and_marks_suggestion(origin, origin_by, language, expected):
    glossary = make_glossary(make_entry("هنج", origin=origin, origin_by=origin_by), language=language)
    assert list_lines(glossary)[1:] == expected


def test_senses_are_numbered_under_one_headword():
    glossary = make_glossary(
        make_entry("قصف", "t1-s1", "new_meaning", part_of_speech="noun", definition="رد مفحم"),
        make_entry("قصف", "t1-s2", "new_meaning", part_of_speech="verb", definition="أفحم"),
    )
    assert list_lines(glossary) == ["قصف new meaning", "1. noun رد مفحم", "2. verb أفحم"]


def test_sections_are_letters_and_then_misspellings():
    glossary = make_glossary(
        make_entry("مشتروع", "t1", "misspelled", correction="مشروع", corrected_by="reviewer"),
        make_entry("يوزر", "t2"),
        make_entry("اوردر", "t3"),
        make_entry("أبديت", "t4"),
    )
    assert [section.heading.text for section in glossary.sections] == ["أ", "ي", "Misspellings"]
    assert list_lines(glossary) == ["أبديت", "اوردر", "يوزر", "مشتروع ← مشروع"]


def test_pruned_first_attestation_has_only_its_date():
    entry = make_entry("هنج", first_seen=Example(None, "2022-03-04", None, None))
    assert list_lines(make_glossary(entry))[1:] == ["First attested · 4 Mar 2022"]
