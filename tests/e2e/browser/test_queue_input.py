"""A queue saves only the verdicts and corrections that the reviewer intended."""

import csv
import io

import pytest
from playwright.sync_api import expect

from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.services.accounts.management import add_user
from kelma.services.reviews.decisions import cast_votes
from tests.support.browser_actions import (
    INTENDED_WORD,
    MISSPELLING,
    expect_current_term,
    expect_verdicts,
    fail_next_request,
    get_term_by_id,
    hold_next_request,
    wait_for_route,
)
from tests.support.factories import get_term_id
from tests.support.processes import wait_until

CORRECTION = "تصحيح"


@pytest.fixture
def page(open_page, queue):
    """The queue of new words, open as a reviewer."""
    page = open_page("mona")
    page.goto("/queues")
    expect_current_term(page, queue[0])
    return page


def assert_row_state(page, row_term_id, expected_text):
    """Wait until the row of `row_term_id` shows `expected_text` as its verdict."""
    expect(page.locator(f"#state-{row_term_id}")).to_have_text(expected_text)


def decide_with_correction(page, correction):
    """Mark the current term as misspelled with `correction`, using the keyboard."""
    page.keyboard.press("KeyC")
    page.keyboard.type(correction)
    page.keyboard.press("Enter")


def download_terms(page):
    """Download the queue's CSV export, and return its terms in order."""
    page.locator("[popovertarget=export]").click()
    with page.expect_download() as download:
        page.locator("#export").get_by_text("CSV", exact=True).click()
    return [row["term"] for row in csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))]


def test_export_includes_rows_decided_on_page(page, queue):
    page.keyboard.type("a1")
    assert_row_state(page, queue[-1], "New word")
    assert sorted(download_terms(page)) == sorted(get_term_by_id(row_term_id).term for row_term_id in queue)


def test_export_preserves_list_order(page, queue):
    page.goto("/queues?sort=term")
    assert download_terms(page) == page.locator("#terms .word").all_inner_texts()


def test_export_waits_for_pending_vote(page, queue):
    routes = hold_next_request(page, "**/decisions*")
    page.keyboard.type("7")
    page.locator("[popovertarget=export]").click()
    with page.expect_download() as download:
        page.locator("#export").get_by_text("CSV", exact=True).click()
        wait_for_route(page, routes).continue_()
    assert "noise" in download.value.path().read_text("utf-8-sig")


def test_enter_on_checkbox_does_not_submit(page, queue):
    page.locator(f"#term-{queue[1]} [type=checkbox]").check()
    page.keyboard.press("Enter")
    page.keyboard.type("5")
    assert_row_state(page, queue[1], "Name")
    expect_verdicts(queue[:3], [None, "name", None])


def test_select_all_excludes_decided_rows(page, queue):
    page.keyboard.type("15a7")
    expect_verdicts(queue, ["novel", "name", *["noise"] * (len(queue) - 2)])


def test_cursor_skips_decided_rows(page, queue):
    page.keyboard.type("j5kk17")
    expect_verdicts(queue[:3], ["novel", "name", "noise"])


def test_double_click_decides_one_term(page, queue):
    page.get_by_role("button", name="Noise").dblclick()
    page.keyboard.type("5")
    expect_verdicts(queue[:3], ["noise", "name", None])


def test_verdict_key_after_last_row_is_ignored(page, queue):
    page.locator(f"#term-{queue[-1]} .post").click()
    page.keyboard.type("17")
    page.locator(f"#term-{queue[0]} .post").click()
    page.keyboard.type("5")
    assert_row_state(page, queue[0], "Name")
    assert get_term_by_id(queue[-1]).verdict == "novel"


def test_last_row_can_be_reselected_and_decided_again(page, queue):
    page.locator(f"#term-{queue[-1]} .post").click()
    page.keyboard.type("1k7")
    expect_verdicts(queue[-2:], [None, "noise"])


def test_undo_after_failed_save_keeps_previous_decision(page, queue):
    page.keyboard.type("1")
    assert_row_state(page, queue[0], "New word")
    fail_next_request(page, "**/decisions*")
    page.keyboard.type("7")
    expect(page.locator(f"#term-{queue[1]}").get_by_text("Not saved")).to_be_visible()
    page.keyboard.type("z")
    expect_current_term(page, queue[1])
    expect(page.get_by_role("alert")).to_be_hidden()
    page.keyboard.type("5")
    expect_verdicts(queue[:2], ["novel", "name"])


def test_undo_before_save_fails_keeps_previous_decision(page, queue):
    page.keyboard.type("1")
    assert_row_state(page, queue[0], "New word")
    routes = hold_next_request(page, "**/decisions*")
    page.keyboard.type("7z5")
    wait_for_route(page, routes).abort()
    assert_row_state(page, queue[1], "Name")
    expect_verdicts(queue[:2], ["novel", "name"])


def test_next_undo_retries_failed_undo(page, queue):
    page.keyboard.type("17")
    fail_next_request(page, "**/undo*")
    page.keyboard.type("z")
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.keyboard.type("z")
    expect_verdicts(queue[:2], ["novel", None])
    expect_current_term(page, queue[1])


def test_undo_keeps_decision_from_another_tab(page, open_page, queue):
    page.keyboard.type("1")
    assert_row_state(page, queue[0], "New word")
    other_page = open_page("mona")
    other_page.goto("/queues")
    other_page.keyboard.type("5")
    assert_row_state(other_page, queue[1], "Name")
    page.keyboard.type("z")
    expect_verdicts(queue[:2], [None, "name"])


def test_undo_after_reload_restores_row_at_its_index(page, queue):
    page.keyboard.type("j7")
    assert_row_state(page, queue[1], "Noise")
    page.reload()
    page.keyboard.type("z")
    expect_current_term(page, queue[1])
    expect(page.locator("#terms > li").nth(1)).to_have_id(f"term-{queue[1]}")
    page.keyboard.type("5")
    expect_verdicts(queue[:3], [None, "name", None])


def test_undo_after_reload_works_in_empty_queue(page, queue):
    page.keyboard.type("a7")
    assert_row_state(page, queue[-1], "Noise")
    page.reload()
    page.keyboard.type("z")
    expect(page.locator("#terms > li")).to_have_count(len(queue))


def test_undone_correction_is_not_saved_again(page, queue):
    page.goto("/queues?queue=misspelled")
    decide_with_correction(page, CORRECTION)
    expect(page.locator(f"#state-{get_term_id(MISSPELLING)}")).to_contain_text(CORRECTION)
    page.keyboard.type("z")
    expect(page.get_by_label("Correction")).to_have_value(INTENDED_WORD)
    page.keyboard.type("3")
    wait_until(lambda: get_term_by_id(get_term_id(MISSPELLING)).correction == INTENDED_WORD, 10)


def test_bulk_verdict_keeps_reviewer_correction(page, queue):
    decide_with_correction(page, CORRECTION)
    expect(page.locator(f"#state-{queue[0]}")).to_contain_text(CORRECTION)
    page.goto("/queues?verdict=all")
    page.keyboard.type("xjx3")
    assert_row_state(page, queue[1], "Misspelled")
    assert get_term_by_id(queue[0]).correction == CORRECTION


def test_one_selected_row_saves_its_correction(page, queue):
    page.goto("/queues?queue=misspelled")
    page.keyboard.type("x3")
    wait_until(lambda: get_term_by_id(get_term_id(MISSPELLING)).correction == INTENDED_WORD, 10)


def test_unvoted_filter_hides_other_reviewers_verdicts(page, queue):
    cast_votes(add_user("omar", "reviewer", None), [Vote(Target(queue[0]), "misspelled", CORRECTION)])
    page.goto("/queues?verdict=unvoted")
    page.keyboard.type("5k")
    assert_row_state(page, queue[0], "Name")
    expect(page.locator("#panel .chip")).to_have_text("Name")
    page.keyboard.type("z")
    assert_row_state(page, queue[0], "")
    expect(page.get_by_label("Correction")).to_have_value("")


def test_heading_shows_remaining_term_count(page, queue):
    page.keyboard.type("11")
    expect(page.locator(".list > .row").first).to_contain_text(f"{len(queue) - 2} terms")


def test_shortcut_switches_queue(page):
    page.keyboard.press("KeyQ")
    expect(page.locator(".tabs [aria-current]")).to_contain_text("New meanings")
    page.wait_for_load_state()
    page.keyboard.press("Shift+KeyQ")
    expect(page.locator(".tabs [aria-current]")).to_contain_text("New words")
