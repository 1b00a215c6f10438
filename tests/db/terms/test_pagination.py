"""Filtering, sorting, searching and paginating terms."""

from dataclasses import replace
from datetime import UTC, date, datetime
from itertools import cycle, product

import pytest
from sqlalchemy import func, select

from kelma.db.engine import transaction
from kelma.db.tables.terms import terms
from kelma.db.terms.grouping import get_or_create_term
from kelma.db.terms.pagination import TermPage, get_term_page, list_terms
from kelma.db.terms.queries import (
    SORTS,
    TermFilter,
    build_term,
    count_pending_terms,
    count_terms,
    get_term,
    select_term_uses,
    select_terms,
)
from kelma.records import Post
from kelma.services.posts.editing import delete_post
from tests.support.factories import (
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_term_id,
    make_posts,
    make_slip_evidence,
    update_rankings,
)
from tests.support.queries import find_stored_post, get_stored_term, list_term_names, select_column
from tests.support.stored_decisions import set_verdict

EVIDENCE = {"زغبوطش": NOVEL_EVIDENCE, "قرمشعل": NOVEL_EVIDENCE, "مشتروع": make_slip_evidence("مشروع")}


@pytest.fixture
def stream(database):
    old_posts = [
        replace(post, source="x", created_at=datetime(2020, 5, 1, tzinfo=UTC)) for post in make_posts("قرمشعل", 4)
    ]
    egyptian_posts = [replace(post, text=f"{post.text}، دلوقتي عايز") for post in make_posts("زغبوطش", 6)]
    add_labelled_posts(
        [*old_posts, *make_posts("مشتروع", 2), *make_posts("الزغبوطش", 2), *egyptian_posts], evidence=EVIDENCE
    )


def test_queue_lists_its_terms_by_score(stream):
    assert list_term_names("novel") == ["زغبوطش", "قرمشعل"]


@pytest.mark.parametrize(
    ("filters", "expected_names"),
    [
        ({"source": "x"}, ["قرمشعل"]),
        ({"until": date(2020, 5, 1)}, ["قرمشعل"]),
        ({"since": date(2020, 5, 2)}, ["زغبوطش"]),
        ({"min_egyptian": 0.6}, ["زغبوطش"]),
        ({"source": "x", "since": date(2021, 1, 1)}, []),
    ],
)
def test_queue_is_filtered_by_post_attributes(stream, filters, expected_names):
    assert list_term_names("novel", **filters) == expected_names


def test_queue_is_filtered_by_min_score(stream):
    assert list_term_names("novel", min_score=get_stored_term("زغبوطش").score) == ["زغبوطش"]


def test_each_sort_order_lists_highest_value_first(stream):
    first_names = {sort: list_term_names("novel", sort)[0] for sort in SORTS if sort != "id"}
    assert first_names == dict.fromkeys(SORTS[:-1], "زغبوطش")


def test_list_terms_applies_limit_and_offset(stream):
    with transaction() as db:
        assert [term.term for term in list_terms(db, TermFilter("novel"), limit=1, offset=1)] == ["قرمشعل"]


def test_count_terms_equals_list_length(stream):
    with transaction() as db:
        assert count_terms(db, TermFilter(flagged=True)) == len(list_term_names(flagged=True))


def test_get_term_returns_none_for_out_of_range_id(stream):
    with transaction() as db:
        assert get_term(db, 10**12) is None


def test_term_aggregates_its_variants(stream):
    term = get_stored_term("الزغبوطش")
    assert (term.term, term.variants, term.uses, term.authors) == ("زغبوطش", ["زغبوطش", "الزغبوطش"], 8, 8)
    assert "8 independent posts" in term.explanation


def test_misspelled_term_has_suggestion(stream):
    assert get_stored_term("مشتروع").suggestion == "مشروع"


def test_decided_term_leaves_pending_queue(stream):
    set_verdict(terms, get_term_id("قرمشعل"), "noise")
    assert list_term_names("novel", undecided=True) == ["زغبوطش"]
    assert list_term_names("novel", verdict="noise") == ["قرمشعل"]
    with transaction() as db:
        counts = count_pending_terms(db)
    assert (counts["novel"], counts["misspelled"]) == (1, 1)


def test_term_without_posts_is_unlisted_and_marked_unranked(database):
    posts = make_posts("زغبوطش", 3)
    add_labelled_posts(posts, evidence=EVIDENCE)
    (start_time,) = select_column(func.now())
    assert list_term_names(changed_since=start_time) == []
    for post in posts:
        delete_post("api", post.id)
    update_rankings()
    assert list_term_names("novel") == list_term_names(search="زغبوطش") == []
    assert max(filter(None, select_column(terms.c.unranked_at))) > start_time


@pytest.mark.parametrize("search", ["أسطورة", "اسطوره", "أُسْطُـــورَة", "اسطووووره", " الأسطورة ", "اسطو"])
def test_search_ignores_hamza_tashkeel_and_elongation(database, search):
    add_labelled_posts(["أسطورة", "الأسطورة", "سطور"])
    assert list_term_names(search=search) == ["أسطورة"]


@pytest.fixture
def searchable_terms(database):
    add_labelled_posts(["كتابات كتابات كتاب #يوم_حلو"])


def test_search_lists_exact_match_first(searchable_terms):
    assert list_term_names(search="كتاب") == ["كتاب", "كتابات"]


def test_search_finds_hashtag(searchable_terms):
    assert list_term_names(search="#يوم_حلو", source="api") == ["#يوم_حلو"]


def test_search_treats_special_characters_as_literals(searchable_terms):
    assert list_term_names(search="%") == list_term_names(search="\0'") == []


def test_hashtag_use_spans_whole_hashtag(database):
    add_labelled_posts([Post("ده #يوم_حلو #يوم_حلو", "p")])
    with transaction() as db:
        use_rows = db.execute(select(select_term_uses(get_term_id("#يوم_حلو"))).order_by("position")).all()
    assert [(use.position, find_stored_post("p").text[use.start : use.end]) for use in use_rows] == [
        (1, "#يوم_حلو"),
        (3, "#يوم_حلو"),
    ]


def test_new_phrase_is_backfilled_in_any_spelling(database):
    add_labelled_posts(["أحلى مسا عليك", "احلي مسا", "احلي، مسا"])
    with transaction() as db:
        term_ids = [get_or_create_term(db, phrase) for phrase in ("أحلى مسا", "احلي مسا", "احلي مسا عليك يا باشا")]
        assert [get_term(db, term_id).uses for term_id in term_ids] == [2, 2, 0]


@pytest.mark.parametrize("max_posts_to_scan", [0, 1000])
def test_page_matches_unpaginated_query(stream, monkeypatch, max_posts_to_scan):
    monkeypatch.setattr("kelma.db.terms.pagination.MAX_POSTS_TO_SCAN", max_posts_to_scan)
    add_labelled_posts([Post("ده #يوم_حلو", "p", created_at=datetime(2020, 5, 1, 23, 59, tzinfo=UTC), source="x")])
    base_filters = [TermFilter("novel"), TermFilter(flagged=True, min_score=0), TermFilter(search="زغب"), TermFilter()]
    post_filters = [{}, {"source": "x"}, {"until": date(2020, 5, 1)}, {"since": date(2020, 5, 2), "until": date.max}]
    with transaction() as db:
        for (base_filter, post_filter), sort in zip(product(base_filters, post_filters), cycle(SORTS[:-1])):
            term_filter = replace(base_filter, **post_filter)
            all_terms = list(map(build_term, db.execute(select_terms(term_filter, sort))))
            assert list_terms(db, term_filter, sort, 1000) == all_terms
            assert get_term_page(db, term_filter, sort, 2, 1) == TermPage(all_terms[1:3], len(all_terms), True)


def test_capped_total_is_inexact_and_exceeds_offset(stream, monkeypatch):
    monkeypatch.setattr("kelma.db.terms.pagination.MAX_COUNTED_TERMS", 3)
    with transaction() as db:
        all_terms = list_terms(db, TermFilter(), limit=1000)
        pages = [get_term_page(db, TermFilter(), "score", 1, offset) for offset in range(len(all_terms))]
    assert [page.terms[0] for page in pages] == all_terms
    assert all(
        index + 1 < page.total <= len(all_terms) and not page.total_is_exact for index, page in enumerate(pages[:-1])
    )
    assert (pages[-1].total, pages[-1].total_is_exact) == (len(all_terms), True)
