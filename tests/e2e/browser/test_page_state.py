"""Pages keep unsaved input, show errors until they are resolved, and never show stale data."""

import pytest
from playwright.sync_api import expect

from kelma.db.engine import transaction
from kelma.db.tables.terms import terms
from kelma.services.accounts.management import add_user, ensure_command_line_account
from kelma.services.accounts.sign_in import create_link
from kelma.services.alerts.watchlist import add_watches
from kelma.services.reviews.decisions import list_current_votes
from kelma.services.reviews.entries import get_term_entries, update_entry
from tests.support.browser_actions import (
    MISSPELLING,
    PASSWORD,
    WORDS,
    expect_current_term,
    expect_verdicts,
    fail_next_request,
    hold_next_request,
    wait_for_route,
)
from tests.support.dashboard_corpus import add_senses
from tests.support.factories import add_labelled_posts, get_term_id, make_posts, make_slip_evidence, update_rankings
from tests.support.processes import wait_until

PHONE_VIEWPORT = {"width": 360, "height": 740}
CORRECTION = "تصحيح"


@pytest.fixture
def page(open_page, queue):
    return open_page("mona")


@pytest.fixture
def post_id(queue):
    """A post whose third word is a misspelling."""
    return add_labelled_posts(make_posts(MISSPELLING, 1), evidence={MISSPELLING: make_slip_evidence("مبروك")})[0]


def wait_for_polls(page):
    """Wait until a poll that started after this call has been applied to `page`."""
    for _ in range(2):
        with page.expect_request(lambda request: request.method == "GET"):
            pass


def merge_word(page, word):
    """Merge `word` into the term that is open in `page`."""
    page.get_by_label("Another spelling").fill(word)
    page.keyboard.press("Enter")
    expect(page.locator("#history")).to_contain_text("Merged")


def locate_statistic(page, title):
    """Return the locator of the statistic labelled `title`."""
    return page.locator(f".statistics div:has(> dt:text-is('{title}')) dd")


def open_use_form(page, post_id):
    """Open the vote form of the third word of the post `post_id`, and return its table row."""
    page.goto(f"/posts/{post_id}")
    row = page.locator(".report tbody tr").nth(2)
    row.get_by_text("Decide this use").click()
    return row


def test_poll_does_not_clear_error(page):
    page.goto("/alerts")
    fail_next_request(page, "**/alerts/watch")
    page.locator("textarea").fill(WORDS[0])
    page.get_by_role("button", name="Watch", exact=True).click()
    expect(page.get_by_role("alert")).to_be_visible()
    wait_for_polls(page)
    assert page.get_by_role("alert").is_visible()


def test_poll_error_is_shown_until_poll_succeeds(page):
    page.goto("/live")
    page.route("**/live", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_be_visible()
    page.unroute("**/live")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_error_clears_success_message(page, queue):
    page.goto(f"/terms/{queue[0]}")
    page.get_by_role("button", name="Save the entry").click()
    expect(page.locator("#messages")).to_contain_text("saved")
    fail_next_request(page, "**/entry")
    page.get_by_role("button", name="Save the entry").click()
    expect(page.get_by_role("alert")).to_be_visible()
    expect(page.locator("#messages p")).to_have_count(0)


def test_success_of_other_form_does_not_clear_error(page, queue):
    page.goto(f"/terms/{queue[0]}")
    fail_next_request(page, "**/entry")
    page.get_by_role("button", name="Save the entry").click()
    expect(page.get_by_role("alert")).to_be_visible()
    page.locator("#concordance .star").first.click()
    expect(page.locator("#picked mark")).to_be_visible()
    assert page.get_by_role("alert").is_visible()


def start_slow_entry_save(page, entry_term_id):
    """Submit the term's entry form, and return the intercepted route of the pending request."""
    page.goto(f"/terms/{entry_term_id}")
    routes = hold_next_request(page, "**/entry")
    page.get_by_label("English gloss").click()
    page.keyboard.type("one")
    page.keyboard.press("Control+Enter")
    return wait_for_route(page, routes)


def test_input_typed_during_entry_save_is_kept(page, queue):
    route = start_slow_entry_save(page, queue[0])
    page.keyboard.type(" two")
    route.continue_()
    expect(page.locator("#history")).to_contain_text("one")
    page.keyboard.type(" three")
    expect(page.get_by_label("English gloss")).to_have_value("one two three")


def test_save_submitted_during_pending_save_is_stored(page, queue):
    route = start_slow_entry_save(page, queue[0])
    page.keyboard.type(" two")
    page.keyboard.press("Control+Enter")
    route.continue_()
    expect(page.locator("#history")).to_contain_text("one two")
    assert get_term_entries(queue[0])[None].gloss == "one two"


def test_merge_updates_entry_form_and_keeps_unsaved_text(page):
    update_entry(ensure_command_line_account(), get_term_id(WORDS[2]), {"gloss": "merged gloss"})
    page.goto(f"/terms/{get_term_id(WORDS[1])}")
    page.get_by_label("Definition").fill("نص")
    merge_word(page, WORDS[2])
    expect(page.get_by_label("English gloss")).to_have_value("merged gloss")
    expect(page.get_by_label("Definition")).to_have_value("نص")


def test_merge_updates_senses(page):
    add_senses(get_term_id(WORDS[2]))
    page.goto(f"/terms/{get_term_id(WORDS[1])}")
    merge_word(page, WORDS[2])
    expect(page.get_by_role("heading", name="a new sense")).to_be_visible()


def test_merge_updates_counts_after_ranking(page):
    page.goto(f"/terms/{get_term_id(WORDS[1])}")
    merge_word(page, WORDS[2])
    update_rankings()
    expect(locate_statistic(page, "Authors")).to_have_text("8")


def test_merge_updates_watch_button(page):
    add_watches([WORDS[2]])
    page.goto(f"/terms/{get_term_id(WORDS[1])}")
    merge_word(page, WORDS[2])
    expect(page.locator("#watch")).to_have_text("Stop watching")


def test_split_updates_verdict_bar_and_title(page):
    page.goto(f"/terms/{get_term_id(WORDS[0])}")
    headword = page.locator("h1").inner_text()
    page.get_by_label(f"Select {headword}", exact=True).check()
    page.get_by_role("button", name="Split off").click()
    expect(page.locator("h1")).not_to_have_text(headword)
    expect(page.locator("#chosen")).to_have_text(page.locator("h1").inner_text())
    assert page.title().startswith(page.locator("h1").inner_text())


def test_enter_on_variant_checkbox_does_not_submit(page):
    page.goto(f"/terms/{get_term_id(WORDS[0])}")
    page.get_by_label(f"Select ال{WORDS[0]}").check()
    page.keyboard.press("Enter")
    page.get_by_role("button", name="Watch").click()
    expect(page.locator("#watch")).to_have_text("Stop watching")
    assert get_term_id(f"ال{WORDS[0]}") == get_term_id(WORDS[0])


def test_second_verdict_before_navigation_is_ignored(page, queue):
    page.goto(f"/terms/{queue[0]}?queue=novel")
    with page.expect_navigation():
        page.evaluate("for (const key of [1, 7]) document.querySelector(`[data-key=Digit${key}]`).click()")
    expect_verdicts(queue[:1], ["novel"])


def test_watchlist_updates_use_counts(page):
    add_watches(["زغبوطش"])
    page.goto("/alerts")
    add_labelled_posts(make_posts("زغبوطش", 3))
    expect(page.locator("#watchlist")).to_contain_text("3 uses")


@pytest.mark.parametrize("verdict, correction", [("name", None), ("misspelled", CORRECTION)])
def test_use_form_reopens_with_saved_vote(page, post_id, verdict, correction):
    row = open_use_form(page, post_id)
    row.get_by_label("Correction").fill(CORRECTION)
    row.get_by_label("Verdict").select_option(verdict)
    row.get_by_role("button", name="Vote").click()
    expect(page.locator("#messages")).to_contain_text(MISSPELLING)
    row = open_use_form(page, post_id)
    expect(row.get_by_label("Verdict")).to_have_value(verdict)
    expect(row.get_by_label("Correction")).to_have_value(correction or "مبروك")


def test_use_vote_can_be_undone_from_post_page(page, post_id):
    row = open_use_form(page, post_id)
    row.get_by_role("button", name="Vote").click()
    row.get_by_role("button", name="Undo").click()
    wait_until(lambda: not list_current_votes(get_term_id(MISSPELLING)), 10)


@pytest.mark.parametrize("language", ["en", "ar"])
def test_phone_layout_keeps_word_visible_and_meter_in_cell(open_page, post_id, language):
    page = open_page("mona", language, viewport=PHONE_VIEWPORT)
    page.goto(f"/posts/{post_id}")
    row = page.locator(".report tbody tr").nth(2)
    row.locator("summary").click()
    row.locator("form button").first.scroll_into_view_if_needed()
    expect(row.locator(".word")).to_be_in_viewport(ratio=0.99)
    meter, cell = row.locator(".meter").bounding_box(), row.locator("td:has(.meter)").bounding_box()
    assert cell["x"] - 1 <= meter["x"] and meter["x"] + meter["width"] <= cell["x"] + cell["width"] + 1


def test_signed_out_form_redirects_to_sign_in_and_back(page, queue):
    page.goto(f"/terms/{queue[0]}")
    page.context.clear_cookies()
    page.keyboard.press("Digit1")
    expect(page.locator("#messages")).to_contain_text("nothing was saved")
    page.get_by_label("User name").fill("mona")
    page.get_by_label("Password").fill(PASSWORD)
    page.keyboard.press("Enter")
    page.wait_for_url(f"**/terms/{queue[0]}")


def fail_vote_by_signing_out(page, queue):
    """Vote on the first term of the queue without a session, and wait for the error."""
    page.goto("/queues")
    expect_current_term(page, queue[0])
    page.context.clear_cookies()
    page.keyboard.type("1")
    expect(page.get_by_role("alert").get_by_role("link", name="Sign in")).to_be_visible()
    expect(page.locator(f"#term-{queue[0]}").get_by_text("Not saved")).to_be_visible()


def test_signed_out_queue_resumes_after_sign_in(page, queue):
    fail_vote_by_signing_out(page, queue)
    page.request.get(create_link("mona"), max_redirects=0)
    page.keyboard.type("k1")
    expect_verdicts(queue[:2], ["novel", None])


def test_signed_out_queue_does_not_vote_as_another_account(page, queue):
    fail_vote_by_signing_out(page, queue)
    page.request.get(create_link(add_user("omar", "reviewer", None).name), max_redirects=0)
    page.keyboard.type("k1")
    expect(page.get_by_role("alert")).to_contain_text("has expired")
    assert not list_current_votes(queue[0])


@pytest.mark.parametrize("path", ["/queues?queue=new_meaning", "/live"])
def test_pending_sense_detection_shows_progress(page, path):
    with transaction() as db:
        db.execute(terms.update().values(meanings_stale_since=terms.c.changed_at))
    page.goto(path)
    expect(page.get_by_text("Nothing is waiting here")).to_have_count(0)
    expect(page.get_by_role("progressbar", name="Looking for new meanings")).to_be_visible()


def test_empty_queue_reloads_when_terms_arrive(page):
    page.goto("/queues?queue=misspelled&q=بصراخة")
    add_labelled_posts(make_posts("بصراخة", 4), evidence={"بصراخة": make_slip_evidence("بصراحة")})
    expect(page.locator("#terms > [aria-current]")).to_contain_text("بصراخة")
