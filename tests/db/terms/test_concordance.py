"""A term's concordance, collocates, examples and trends."""

from datetime import UTC, date, datetime

import pytest

from kelma.db.engine import transaction
from kelma.db.terms import concordance as concordance_db
from kelma.db.terms import trends
from kelma.db.terms.concordance import UseFilter, list_collocates, list_concordance_lines
from kelma.db.terms.examples import get_best_examples
from kelma.db.terms.queries import get_term
from kelma.records import Post
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.reviews.entries import pick_example
from tests.support.factories import add_labelled_posts, get_term_id, make_posts

STREAM_TEXTS = ["فيلم جامد اوي", "أكل جامد موت", "فيلم جامد اوي", "ماتش الجامد اوي", "جامد، بجد"]


@pytest.fixture
def db(database):
    with transaction() as connection:
        yield connection


@pytest.fixture
def term(db):
    add_labelled_posts(["العيش جامد خالص", "الحجر جامد خالص"], baseline=True)
    add_labelled_posts(STREAM_TEXTS)
    return get_term(db, get_term_id("جامد"))


def list_line_texts(db, term, use_filter=None, order="newest"):
    return [line.text for line in list_concordance_lines(db, term, use_filter or UseFilter(), order)]


def test_concordance_sorts_by_normalized_neighbour(db, term):
    assert list_line_texts(db, term, order="before") == [
        "أكل جامد موت",
        "فيلم جامد اوي",
        "ماتش الجامد اوي",
        "جامد، بجد",
    ]
    assert list_line_texts(db, term, order="after")[2:] == ["أكل جامد موت", "جامد، بجد"]


def test_duplicate_texts_are_grouped_into_one_line(db, term):
    assert {line.text: line.copies for line in list_concordance_lines(db, term, UseFilter())}["فيلم جامد اوي"] == 2


def test_concordance_is_filtered_by_period(db, term):
    assert set(list_line_texts(db, term, UseFilter("reference"))) == {"العيش جامد خالص", "الحجر جامد خالص"}
    assert len(list_line_texts(db, term, UseFilter(None))) == 6


def test_concordance_is_filtered_by_variant(db, term):
    assert list_line_texts(db, term, UseFilter(variant="الجامد")) == ["ماتش الجامد اوي"]


def test_concordance_is_limited_to_latest_uses(db, monkeypatch):
    post_ids = add_labelled_posts(make_posts("جامد", 12))
    monkeypatch.setattr(concordance_db, "MAX_SAMPLE_USES", 5)
    lines = list_concordance_lines(db, get_term(db, get_term_id("جامد")), UseFilter())
    assert {line.post_id for line in lines} == set(post_ids[-5:])


def test_collocates_are_filtered_by_period(db, term):
    assert [(row.word, row.together) for row in list_collocates(db, term, "window")[1]] == [("اوي", 3)]
    assert [row.word for row in list_collocates(db, term, "reference")[1]] == ["خالص"]


def test_collocates_are_grouped_by_side(db):
    add_labelled_posts(["فيلم جامد اوي", "شفت فيلم جامد اوي", "اوي جامد", "ده اوي جامد", "هو اوي جامد فيلم"])
    collocates_by_side = list_collocates(db, get_term(db, get_term_id("جامد")), "stream")
    assert [[(row.word, row.together) for row in side] for side in collocates_by_side] == [
        [("اوي", 3), ("فيلم", 2)],
        [("اوي", 2)],
    ]


def test_picked_example_replaces_default_example(db, term):
    assert get_best_examples(db, [term.id])[term.id].text == STREAM_TEXTS[0]
    line = list_concordance_lines(db, term, UseFilter(), "before")[0]
    pick_example(ensure_command_line_account(), term.id, line.post_id, line.position)
    assert get_best_examples(db, [term.id])[term.id].text == "أكل جامد موت"


@pytest.mark.parametrize("word", ["كرينج", "#يا_رب"])
class TestWordOrHashtag:
    @pytest.fixture
    def term(self, db, word):
        dated_posts = [
            Post(f"ده {word} اوي", str(day), None, datetime(2021, 5, day, tzinfo=UTC), source)
            for day, source in [(1, "x"), (1, "forum"), (3, "x")]
        ]
        add_labelled_posts(dated_posts)
        return get_term(db, get_term_id(word))

    def test_uses_are_counted_by_day(self, db, term):
        assert trends.count_uses_by_day(db, [term.id])[term.id] == {date(2021, 5, 1): 2, date(2021, 5, 3): 1}

    def test_uses_are_counted_by_source(self, db, term):
        assert trends.count_uses_by_source(db, term.id) == {"x": 2, "forum": 1}

    def test_concordance_offsets_span_the_term(self, db, term, word):
        assert {line.text[line.start : line.end] for line in list_concordance_lines(db, term, UseFilter())} == {word}

    def test_next_word_is_a_collocate(self, db, term):
        assert [row.word for row in list_collocates(db, term, "stream")[1]] == ["اوي"]
