"""No table retains the data of a deleted author."""

from datetime import timedelta

import pytest

from kelma.db.engine import transaction
from kelma.db.posts.purge import DELETED_PLACEHOLDER
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.system import model_state
from kelma.records import Post
from kelma.services.accounts.management import create_token, find_token_account
from kelma.services.model import model_sync
from kelma.services.posts.editing import delete_author_posts
from kelma.services.posts.ingest import ingest_posts
from kelma.services.reviews import decisions
from kelma.services.system.status import get_status
from tests.support.backups import dump_all_tables
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts, update_rankings
from tests.support.fake_detector import run_until_idle
from tests.support.queries import get_stored_term
from tests.support.recount import assert_counts_match_recount


@pytest.fixture
def author_posts(worker, fake_detector):
    """Five posts by one author, in the stream, the baseline and the failed state. One of their terms has a vote."""
    add_labelled_posts([Post("الزغبوطش بلطوشي كلام #عنواني_السري", "1", "mona")], evidence={"بلطوشي": NOVEL_EVIDENCE})
    add_labelled_posts([Post("زغبوطش كلام", "2", "ali"), Post("شنكوتي", "3", "mona")])
    add_labelled_posts([Post("مدفونش", "4", "mona"), Post("القرطبوس", "5", "mona"), Post("والقرطبوس")], baseline=True)
    fake_detector.failures["سمسوم"] = ValueError("سمسوم")
    ingest_posts([Post("سمسوم", "6", "mona")])
    run_until_idle(worker)
    reviewer = find_token_account(create_token("mine", "admin"))
    decisions.cast_votes(reviewer, [Vote(Target(get_term_id("شنكوتي")), "novel")])


def find_remaining_strings():
    """Return the strings that only the deleted author's posts had, and that some table still has."""
    dump = str(dump_all_tables())
    return [string for string in ("mona", "بلطوش", "الزغبوطش", "عنوان", "مدفون", "سمسوم") if string in dump]


def is_in_baseline_sample(word):
    with transaction() as db:
        return word in str(model_sync.deserialize_baseline(model_state.get_detector_inputs(db).baseline).sample)


def test_author_deletion_erases_unique_strings_from_all_tables(author_posts):
    assert delete_author_posts("mona") == 5
    assert find_remaining_strings() == []
    update_rankings()
    assert find_remaining_strings() == []


def test_erased_term_is_returned_with_placeholder(author_posts, call_api):
    term_id = get_term_id("بلطوشي")
    delete_author_posts("mona")
    update_rankings()
    assert call_api("GET", f"/terms/{term_id}").json["term"]["term"] == DELETED_PLACEHOLDER


def test_author_deletion_keeps_shared_and_reviewed_terms(author_posts):
    delete_author_posts("mona")
    update_rankings()
    assert get_stored_term("كلام").uses == 1
    assert get_stored_term("شنكوتي").verdict == "novel"
    assert get_stored_term("والقرطبوس").term == "والقرطبوس"


def test_erased_spellings_are_counted_when_reused(author_posts, worker):
    delete_author_posts("mona")
    update_rankings()
    add_labelled_posts([Post("بلطوشي الزغبوطش #عنواني_السري", "7", "ali")])
    run_until_idle(worker)
    assert [get_stored_term(word).uses for word in ("بلطوشي", "زغبوطش", "#عنواني_السري")] == [1, 2, 1]
    assert get_status().idle
    assert_counts_match_recount()


@pytest.mark.parametrize("is_during_recount", [False, True])
def test_author_deletion_expedites_baseline_recount(database, monkeypatch, is_during_recount):
    monkeypatch.setattr(model_state, "DEBOUNCE_INTERVAL", timedelta())
    monkeypatch.setattr(model_state, "MAX_UNTHROTTLED_POSTS", 0)
    monkeypatch.setattr(model_state, "RECOUNT_DELAY_PER_POST", timedelta(days=1))
    monkeypatch.setattr(model_sync, "YIELD_INTERVAL_TEXTS", 100)
    ingest_posts([Post("مدفونش هنا", "1", "mona"), *make_posts("كلام", 120)], baseline=True)
    assert model_sync.recount_baseline_if_due(lambda: is_during_recount and delete_author_posts("mona"))
    if not is_during_recount:
        delete_author_posts("mona")
    assert is_in_baseline_sample("مدفونش")
    assert model_sync.recount_baseline_if_due(lambda: None)
    assert not is_in_baseline_sample("مدفونش")
