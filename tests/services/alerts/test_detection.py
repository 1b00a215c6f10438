"""The conditions under which an alert is created."""

import random
from dataclasses import replace
from datetime import timedelta

import pytest

from kelma.db.engine import transaction
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.tables.alerts import alerts
from kelma.db.tables.posts import posts
from kelma.errors import KelmaError
from kelma.records import Post
from kelma.services.accounts.management import ensure_command_line_account
from kelma.services.alerts.listing import list_alerts, update_alert_settings
from kelma.services.alerts.watchlist import add_watches, list_watches, remove_watch
from kelma.services.posts.editing import delete_post, edit_post, move_import_posts
from kelma.services.posts.ingest import ingest_posts
from kelma.services.reviews.decisions import cast_votes
from kelma.services.system.status import get_status
from kelma.terms.alerts.burst_detection import (
    BurstState,
    Observation,
    TermCounts,
    is_burst_candidate,
    trim_observations,
)
from tests.support.factories import get_term_id, make_posts
from tests.support.fake_detector import run_until_idle
from tests.support.labelling_queue import create_empty_import
from tests.support.live_stream import CODE_WORD, NOVEL_WORD, make_background_posts


def test_new_word_alerts_once_at_fifth_author(live_stream):
    assert live_stream.send_posts(make_posts(NOVEL_WORD, 3) + make_posts(f"وال{NOVEL_WORD}", 1)) == []
    assert live_stream.send_posts(make_posts(NOVEL_WORD, 1)) == [("new_word", NOVEL_WORD)]
    assert live_stream.send_posts(make_posts(NOVEL_WORD, 20)) == []
    (alert,) = list_alerts(9)
    assert (alert.authors, alert.term_id) == (5, get_term_id(NOVEL_WORD))
    spellings = [example.text[example.start : example.end] for example in alert.examples]
    assert spellings == [NOVEL_WORD] * 3 + [f"وال{NOVEL_WORD}", NOVEL_WORD]


def test_worker_detects_alerts_after_labelling(live_stream):
    ingest_posts(make_posts(NOVEL_WORD, 5))
    run_until_idle(live_stream.worker)
    assert [alert.term for alert in list_alerts(9)] == [NOVEL_WORD]
    assert get_status().idle


def test_single_author_and_near_duplicates_neither_cause_nor_suppress_alert(live_stream):
    text = f"اشتري {NOVEL_WORD} دلوقتي بارخص سعر في مصر كلها والتوصيل لحد باب البيت"
    copies = [
        Post(f"RT @u{index}: {text} {index} 🔥 https://t.co/{index}", f"c{index}", f"bot{index}")
        for index in range(250)
    ]
    assert live_stream.send_posts(copies + [replace(post, author="one") for post in make_posts(NOVEL_WORD, 12)]) == []
    assert live_stream.send_posts(make_posts(NOVEL_WORD, 3)) == [("new_word", NOVEL_WORD)]


def test_imported_and_moved_posts_cause_no_alert(live_stream):
    add_watches([NOVEL_WORD])
    import_id = create_empty_import()
    assert live_stream.send_posts(make_posts(NOVEL_WORD, 9), import_id=import_id) == []
    for baseline in (True, False):
        move_import_posts(import_id, baseline)
        assert live_stream.send_posts([]) == []


def test_alert_keeps_its_examples_when_an_overlapping_import_moves(live_stream):
    live_stream.send_posts(sent_posts := make_posts(NOVEL_WORD, 5))
    live_stream.send_posts(sent_posts, import_id=(import_id := create_empty_import()))
    move_import_posts(import_id, baseline=True)
    live_stream.send_posts([])
    assert [example.text for example in list_alerts(1)[0].examples] == [post.text for post in sent_posts]


def test_baseline_posts_cause_no_alert(live_stream):
    add_watches([NOVEL_WORD])
    assert live_stream.send_posts(make_posts(NOVEL_WORD, 9), baseline=True) == []


def test_rescoring_causes_no_alert(live_stream):
    add_watches([CODE_WORD])
    assert live_stream.send_posts(make_posts(CODE_WORD, 2)) == []
    update_alert_settings(min_watched_authors=1)
    with transaction() as db:
        db.execute(posts.update().values(version=-1))
    assert live_stream.send_posts([]) == []
    assert get_status().rescoring == 0


def test_sustained_burst_of_known_word_alerts_once(live_stream):
    update_alert_settings(cooldown_hours=0)
    assert live_stream.send_posts(make_background_posts(8, CODE_WORD)) == []
    assert live_stream.send_posts(make_posts(CODE_WORD, 12)) == [("spreading", CODE_WORD)]
    assert list_alerts(1)[0].times > 20
    assert live_stream.send_posts(make_posts(CODE_WORD, 30)) == []


def test_second_burst_alerts_only_after_cooldown(live_stream):
    add_watches([CODE_WORD])
    assert live_stream.send_posts(make_posts(CODE_WORD, 3)) == [("watched", CODE_WORD)]
    assert live_stream.send_posts(make_background_posts(4) + make_posts(CODE_WORD, 8)) == []
    with transaction() as db:
        db.execute(alerts.update().values(triggered_at=alerts.c.triggered_at - timedelta(hours=25)))
    assert live_stream.send_posts(make_posts(CODE_WORD, 1)) == []
    assert live_stream.send_posts(make_background_posts(5) + make_posts(CODE_WORD, 12)) == [("watched", CODE_WORD)]


def test_hashtag_and_its_words_cause_one_alert(live_stream):
    assert live_stream.send_posts(make_background_posts(8) + make_posts(f"#{NOVEL_WORD}_راجع", 10)) == [
        ("spreading", f"#{NOVEL_WORD}_راجع")
    ]


def test_hashtag_word_alerts_only_when_used_outside_hashtag(live_stream):
    hashtag = f"#{NOVEL_WORD}_{CODE_WORD}"
    live_stream.send_posts(make_background_posts(8, CODE_WORD))
    assert [alert for post in make_posts(hashtag, 24) for alert in live_stream.send_posts([post])] == [
        ("spreading", hashtag)
    ]
    assert live_stream.send_posts(make_posts(f"{hashtag} {NOVEL_WORD}", 12)) == [("spreading", NOVEL_WORD)]


@pytest.mark.parametrize(
    ("watched_term", "surface_form"),
    [
        ("بَطِّيـــخه", "البطيخة"),
        (f"ال{NOVEL_WORD}", NOVEL_WORD),
        ("#يوم_الغضب", "#يوم_الغضب"),
        ("الكابل  البحرى", "الكابل البحري"),
        (CODE_WORD, f"#يوم_{CODE_WORD}"),
    ],
)
def test_unseen_term_can_be_watched(live_stream, watched_term, surface_form):
    add_watches([watched_term])
    assert live_stream.send_posts(make_posts(surface_form, 2)) == []
    assert [kind for kind, _ in live_stream.send_posts(make_posts(surface_form, 1))] == ["watched"]


def test_watched_word_is_scored(live_stream):
    add_watches([CODE_WORD])
    live_stream.send_posts(make_posts(CODE_WORD, 3))
    assert {example.relevance for example in list_alerts(1)[0].examples} == {0.25}


def test_watchlist_shows_term_and_use_count(live_stream):
    add_watches([CODE_WORD])
    live_stream.send_posts(make_posts(CODE_WORD, 3))
    assert [(entry.term_id, entry.uses) for entry in list_watches()] == [(get_term_id(CODE_WORD), 3)]


def test_watch_is_removed_by_equivalent_spelling(database):
    add_watches([CODE_WORD])
    remove_watch("بطيخه")
    assert list_watches() == []


def test_frequent_watched_word_does_not_alert_in_empty_database(live_stream):
    frequent_words = ["في", "الحكومة", "قهوة", "عايز", "مفيش"]
    add_watches([*frequent_words, CODE_WORD])
    assert live_stream.send_posts([post for word in (*frequent_words, CODE_WORD) for post in make_posts(word, 3)]) == [
        ("watched", CODE_WORD)
    ]


@pytest.mark.parametrize(
    ("unmatchable_term", "expected_message"),
    [
        ("", "no Arabic word"),
        ("😂", "no Arabic word"),
        ("كلمة crypto", "non-Arabic letters"),
        ("ثورة 25", "digits"),
        ("#وسم #آخر", "one hashtag"),
        ("كلمة " * 6, "6 words"),
        ("يا، عم", "more than one term"),
        ("ب" * 201, "longer than 200"),
    ],
)
def test_unmatchable_term_rejects_whole_request(database, unmatchable_term, expected_message):
    with pytest.raises(KelmaError, match=expected_message):
        add_watches([CODE_WORD, unmatchable_term])
    assert list_watches() == []


def test_noise_verdict_suppresses_alert(live_stream):
    live_stream.send_posts(make_background_posts(8) + make_posts(NOVEL_WORD, 1))
    cast_votes(ensure_command_line_account(), [Vote(Target(get_term_id(NOVEL_WORD)), "noise")])
    assert live_stream.send_posts(make_posts(NOVEL_WORD, 12)) == []


def test_only_watched_setting_suppresses_other_alerts(live_stream):
    live_stream.send_posts(make_background_posts(8))
    update_alert_settings(only_watched=True)
    add_watches([CODE_WORD])
    assert live_stream.send_posts(make_posts("#يوم_الغضب", 12) + make_posts(CODE_WORD, 3)) == [("watched", CODE_WORD)]


def test_deleted_post_is_not_counted_and_edited_post_counts_once(live_stream):
    sent_posts = make_posts(NOVEL_WORD, 6)
    live_stream.send_posts(sent_posts[:4])
    delete_post("api", sent_posts[0].id)
    edit_post("api", sent_posts[1].id, {"text": f"{sent_posts[1].text} تاني"})
    assert live_stream.send_posts(sent_posts[4:5]) == []
    assert live_stream.send_posts(sent_posts[5:]) == [("new_word", NOVEL_WORD)]
    assert list_alerts(1)[0].examples[0].text == f"{sent_posts[1].text} تاني"


def test_deleted_or_edited_post_is_removed_from_examples(live_stream):
    live_stream.send_posts(sent_posts := make_posts(NOVEL_WORD, 5))
    delete_post("api", sent_posts[0].id)
    edit_post("api", sent_posts[1].id, {"text": "كلام تاني خالص"})
    live_stream.send_posts([])
    assert [example.text for example in list_alerts(1)[0].examples] == [post.text for post in sent_posts[2:]]


@pytest.mark.parametrize("mean_interval", [30, 1000, 30_000])
def test_constant_rate_word_is_no_candidate_and_keeps_small_state(mean_interval):
    rng, state, stream_offset, lengths = random.Random(mean_interval), BurstState(), 0, []
    for use_index in range(2000):
        stream_offset += 1 + int(rng.expovariate(1 / mean_interval))
        state.observations.append(Observation(use_index, stream_offset, use_index, 50 + use_index))
        state.live_count += 1
        term = TermCounts(
            NOVEL_WORD, "word", None, False, 5, 51 + use_index, 50 * mean_interval + stream_offset, stream_offset
        )
        assert not is_burst_candidate(state, term)
        trim_observations(state, term)
        lengths.append(len(state.observations))
    assert sum(lengths) < 3 * len(lengths)
