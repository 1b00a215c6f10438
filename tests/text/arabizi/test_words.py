"""Identification and transliteration of Arabizi. The test cases are model-written."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.arabizi import compute_word_accuracy, read_sentences, transliterate_with_kelma
from kelma.formats.redaction import find_masked_offsets
from kelma.records import Evidence, Span, Thresholds
from kelma.text.arabizi.evidence import MIN_CONFIDENCE, discount_transliteration
from kelma.text.arabizi.posts import is_arabizi, is_arabizi_in_live_stream
from kelma.text.arabizi.words import find_arabizi_words, iter_latin_matches
from kelma.text.tokenization import tokenize
from kelma.words.labels import judge, label_token

OTHER_LANGUAGE_TEXTS = [
    "we had a law for men",
    "Ahmed Hassan scored twice in the 2nd half",
    "selling my phone, 32gb and 4g",
    "el niño no sabe nada de la vida",
    "aku tak tahu nak makan apa hari ni",
    "bugün hava çok güzel ama ben evdeyim",
]
PERSONAL_DATA = ["ana_7abibi@mail.com", "@ya.7abibi", "t.me/7abibi", "7abibi.blogspot.com", "ask.fm?u=7abibi"]
FRAGMENTS = st.sampled_from([*PERSONAL_DATA, "ana", "el", "7elw", "حلو", " ", " ", "😀", "'", "#", "-", "é", "\n"])


def list_words(text):
    return [(text[span.start : span.end], span.word) for span in tokenize(text)]


def test_arabizi_words_have_their_own_offsets():
    assert list_words("😀 3amel Eh؟") == [("3amel", "عامل"), ("Eh", "ايه")]


def test_english_words_among_arabizi_are_not_tokens():
    assert [word for _, word in list_words("ana 3ayez a3mel cancel bokra")] == ["انا", "عايز", "اعمل", "بكرة"]


def test_both_scripts_are_tokenized_in_order():
    assert [word for _, word in list_words("تعبت bgd msh 2ader خلاص")] == ["تعبت", "بجد", "مش", "قادر", "خلاص"]


@pytest.mark.parametrize("text", ["حولت ب instapay امبارح", "شوف ok بسرعة", "Samir Abdelaziz Mona Elsayed شوفوا ده"])
def test_latin_word_in_arabic_post_is_not_arabizi(text):
    assert find_arabizi_words(text) == []


@pytest.mark.parametrize("text", OTHER_LANGUAGE_TEXTS)
def test_other_language_is_not_arabizi(text):
    assert (tokenize(text), is_arabizi(text), is_arabizi_in_live_stream(text)) == ([], False, False)


def test_neighbours_decide_the_language_of_an_ambiguous_word():
    assert ("law", "لو") in list_words("law sama7t ta3ala")


def test_neighbours_decide_an_ambiguous_spelling():
    assert list_words("ana ma3ako ma3 ba3d")[-1][1] == "بعض"
    assert list_words("hakalemak ba3d bokra")[1][1] == "بعد"


def test_article_and_noun_are_one_token():
    assert list_words("el donia 7ar") == [("el donia", "الدنيا"), ("7ar", "حر")]


def test_article_before_an_english_word_stays_alone():
    assert list_words("el app fashee5") == [("el", "ال"), ("fashee5", "فشيخ")]


def test_elongation_is_removed():
    assert list_words("7elwaaaa awyyy") == [("7elwaaaa", "حلوة"), ("awyyy", "اوي")]


def test_unknown_spelling_is_uncertain():
    assert find_arabizi_words("enta msh za8bootash")[2].transliteration_confidence < MIN_CONFIDENCE


def test_word_accuracy_on_bundled_sentences():
    assert compute_word_accuracy(transliterate_with_kelma, read_sentences()) > 0.87


def test_live_stream_needs_more_evidence_than_a_file():
    assert is_arabizi("mabrook") and not is_arabizi_in_live_stream("mabrook")
    assert is_arabizi_in_live_stream("alf mabrook ya 7abibi")


def test_token_has_its_script():
    text = "ana 3ayez اكل"
    assert [label_token(text, span, Evidence(), Thresholds()).script for span in tokenize(text)] == [
        "latin",
        "latin",
        "arabic",
    ]


@pytest.mark.parametrize(
    ("confidence", "slip", "expected"),
    [
        (0.6, 0.0, "normal"),
        (0.6, 0.9, "normal"),
        (0.95, 0.9, "normal"),
        (0.95, 0.0, "novel"),
        (None, 0.9, "misspelled"),
    ],
)
def test_label_of_a_doubted_word_depends_on_its_transliteration(confidence, slip, expected):
    span = Span(0, 4, "كلمة", transliteration_confidence=confidence)
    evidence = discount_transliteration(span, Evidence("unknown", 0.99, slip, "كلام"))
    assert judge(evidence, Thresholds())[0] == expected


@pytest.mark.parametrize("text", [*PERSONAL_DATA, "https://example.com/ya/7abibi", "<b>", "&amp;", "tel01001234567"])
def test_links_handles_and_markup_have_no_latin_words(text):
    assert [match[0] for match in iter_latin_matches(f"ana {text} 7elw")] == ["ana", "7elw"]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(FRAGMENTS, max_size=8).map("".join))
def test_spans_are_ordered_and_arabizi_avoids_personal_data(text):
    offsets = [offset for span in tokenize(text) for offset in range(span.start, span.end)]
    assert offsets == sorted(set(offsets))
    assert find_masked_offsets(text).isdisjoint(
        offset for span in find_arabizi_words(text) for offset in range(span.start, span.end)
    )
