"""The count-based queues, ranked against one baseline with fixed evidence."""

import itertools
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import select

from kelma.db.engine import transaction
from kelma.db.tables.posts import posts
from kelma.db.tables.terms import terms
from kelma.db.terms.queries import select_term_uses
from kelma.records import Evidence, Post
from tests.support.factories import (
    NOVEL_EVIDENCE,
    add_labelled_posts,
    get_term_id,
    make_class_probabilities,
    make_filler_word,
    make_posts,
    make_slip_evidence,
)
from tests.support.queries import get_stored_term, list_term_names, select_column

START = datetime(2024, 1, 1, tzinfo=UTC)
POOR_FIT = Evidence("unknown", 0.9, 0.2, "سحله")
SPAM = "اكسب الف جنيه دلوقتي حالا مع سبامكس وابعت الرقم ده لكل صحابك قبل الفرصه ما تروح"


def generate_background_posts(count):
    """Return `count` posts of twenty words, with a uniform word distribution."""
    return [
        " ، ".join(make_filler_word(10_000 + (20 * index + offset) % 499) for offset in range(20))
        for index in range(count)
    ]


@pytest.fixture(scope="module")
def ranked(reset_services):
    reset_services()
    baseline_posts = [
        *make_posts("الحياه", 300),
        *make_posts("حياه", 2),
        *make_posts("مطر", 40),
        *make_posts("زلزال", 30),
    ]
    add_labelled_posts(
        [*generate_background_posts(1000), *baseline_posts, *make_posts("قديمه", 6), *make_posts("ان شاء الله", 30)],
        baseline=True,
    )
    stream = [
        *(Post(text, f"b{index}", f"b{index}") for index, text in enumerate(generate_background_posts(200))),
        *make_posts("زغبوطش", 8),
        *make_posts("قرمشعل", 3),
        *make_posts("بيزغبط", 8),
        *make_posts("مرتينش", 2),
        *make_posts("مشتروع", 8),
        *make_posts("غلطةة", 1),
        *make_posts("سحلوه", 5),
        *make_posts("قديمه", 3),
        *make_posts("شيكابالا", 8),
        *make_posts("هههه", 8),
        *make_posts("كورونا", 15),
        *make_posts("حكومه", 6),
        *make_posts("الحياه", 70),
        *make_posts("حياه", 14),
        *make_posts("مطر", 10),
        *make_posts("ان شاء الله", 8),
        *make_posts("يا صباح الفل", 10),
        *make_posts("#يوم_حلو", 9),
        *(replace(post, author="one") for post in make_posts("وحدانيش", 12)),
        *(
            Post(f"{SPAM} {make_filler_word(index)} https://t.co/{index}", f"s{index}", f"s{index}")
            for index in range(20)
        ),
    ]
    days = itertools.cycle(range(10))
    dated_posts = [replace(post, created_at=START + timedelta(next(days))) for post in stream]
    last_hour = [
        replace(post, created_at=START + timedelta(10)) for post in make_posts("زلزال", 9) + make_posts("و", 40)
    ]
    evidence = dict.fromkeys(["زغبوطش", "قرمشعل", "مرتينش", "وحدانيش", "سبامكس", "قديمه"], NOVEL_EVIDENCE) | {
        "مشتروع": make_slip_evidence("مشروع"),
        "غلطةة": make_slip_evidence("غلطة"),
        "سحلوه": POOR_FIT,
        "بيزغبط": Evidence("inflected", doubt=0.1),
        "شيكابالا": Evidence("name", class_probabilities=make_class_probabilities("name")),
        "هههه": Evidence("laughter"),
    }
    add_labelled_posts(dated_posts + last_hour, evidence=evidence)
    add_labelled_posts(generate_dated_posts(START, "سحلوه", 3), evidence={"سحلوه": replace(POOR_FIT, slip=0.6)})
    return {queue: list_term_names(queue) for queue in ("novel", "misspelled", "rising")}


def generate_dated_posts(day, word, count):
    return [replace(post, created_at=day) for post in make_posts(word, count)]


def test_neologism_ranks_by_author_count(ranked):
    assert ranked["novel"].index("زغبوطش") < ranked["novel"].index("قرمشعل")


@pytest.mark.parametrize("word", ["مرتينش", "وحدانيش", "سبامكس", "مشتروع", "قديمه", "شيكابالا", "حكومه", "مطر"])
def test_ineligible_word_is_not_novel(ranked, word):
    assert get_stored_term(word).uses > 1
    assert word not in ranked["novel"]


def test_slips_rank_by_use_count(ranked):
    assert ranked["misspelled"] == ["مشتروع", "غلطةة"]


def test_near_duplicates_are_counted_but_not_ranked(ranked):
    assert (get_stored_term("سبامكس").uses, get_stored_term("سبامكس").authors) == (20, 20)
    assert not {word for phrase in ranked["rising"] for word in phrase.split()} & set(SPAM.split())


def test_names_and_hashtags_can_rise(ranked):
    assert {"شيكابالا", "#يوم_حلو"} <= set(ranked["rising"])


def test_steady_words_laughter_and_single_author_words_do_not_rise(ranked):
    assert not {"مطر", "هه", "ان شاء الله", "وحدانيش"} & set(ranked["rising"])


def test_growth_of_one_variant_ranks_term(ranked):
    assert (get_stored_term("الحياه").queue, get_stored_term("الحياه").reason_values["uses"]) == ("rising", 14)


def test_recent_growth_ranks_word_in_steady_window(ranked):
    term = get_stored_term("زلزال")
    assert (term.queue, term.reason_values["uses"], term.takeoff_at) == ("rising", 9, START + timedelta(10))


def test_rising_phrase_suppresses_its_parts(ranked):
    assert [phrase for phrase in ranked["rising"] if " " in phrase] == ["يا صباح الفل"]


def test_phrase_offsets_span_its_words(ranked):
    phrase_uses = select_term_uses(get_term_id("يا صباح الفل"))
    with transaction() as db:
        uses = db.execute(
            select(posts.c.text, phrase_uses.c.start, phrase_uses.c.end).where(posts.c.id == phrase_uses.c.post_id)
        ).all()
    assert [text[start:end] for text, start, end in uses] == ["يا صباح الفل"] * 10


def test_new_post_marks_only_its_terms_stale(ranked):
    add_labelled_posts(["مطر غزير"], ranked=False)
    stale = select(terms.c.term).where(terms.c.stale_since.is_not(None)).subquery()
    assert set(select_column(stale)) == {"مطر", "غزير"}
