"""The review workflow in Chromium."""

import csv
import io

import pytest
from playwright.sync_api import expect

from kelma.rendering.i18n import load_translations
from kelma.services.accounts.management import add_user
from kelma.services.reviews.decisions import Target, Vote, cast_votes, list_current_votes
from kelma.services.reviews.entries import get_term_entries
from kelma.services.terms import queues
from tests.support.browser_actions import (
    INTENDED_WORD,
    MISSPELLING,
    PASSWORD,
    WORDS,
    expect_current_term,
    expect_verdicts,
    get_term_by_id,
    hold_next_request,
    wait_for_route,
)
from tests.support.factories import get_term_id
from tests.support.processes import wait_until

# The character that each physical key produces on an Arabic layout.
ARABIC_LAYOUT = {"KeyJ": "ت", "KeyK": "ن", "KeyX": "ء", "KeyZ": "ئ", "KeyC": "ؤ", "KeyO": "خ", "KeyE": "ث", "KeyU": "ع"}
ARABIC_LAYOUT |= {"KeyA": "ش", "KeyF": "ب", "Slash": "ظ"} | {f"Digit{digit}": "٠١٢٣٤٥٦٧"[digit] for digit in range(8)}


def create_key_presser(page, language):
    """Return a function that presses physical keys in `page` on the keyboard layout of `language`."""
    devtools = page.context.new_cdp_session(page)

    def press_keys(*codes):
        for code in codes:
            if language == "ar" and code in ARABIC_LAYOUT:
                key = {"code": code, "key": ARABIC_LAYOUT[code]}
                devtools.send("Input.dispatchKeyEvent", key | {"type": "keyDown", "text": ARABIC_LAYOUT[code]})
                devtools.send("Input.dispatchKeyEvent", key | {"type": "keyUp"})
            else:
                page.keyboard.press(code)

    return press_keys


def focus_by_tabbing(page, selector):
    """Press Tab until the focused element of `page` matches `selector`."""
    for _ in range(80):
        if page.evaluate("selector => document.activeElement.matches(selector)", selector):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"Tab never reaches {selector}")


@pytest.mark.parametrize("language", ["en", "ar"])
def test_review_workflow_is_keyboard_accessible(open_page, queue, language):
    page, translate = open_page(language=language), load_translations(language).gettext
    press_keys = create_key_presser(page, language)

    page.goto("/queues")
    expect(page.get_by_label(translate("User name"))).to_be_focused()
    page.keyboard.type("mona")
    press_keys("Tab")
    page.keyboard.type(PASSWORD)
    press_keys("Enter")
    expect_current_term(page, queue[0])

    # Each of the seven verdict keys votes and advances the cursor, at any typing speed.
    press_keys(*(f"Digit{digit}" for digit in range(1, 8)))
    expect_current_term(page, queue[7])
    expect_verdicts(queue[:7], ["novel", "new_meaning", "misspelled", "normal", "name", "foreign", "noise"])
    expect(page.locator("#count-novel")).to_have_text("5")
    expect(page.locator(f"#state-{queue[4]}")).to_have_text(translate("Name"))

    press_keys("KeyZ", "KeyZ")
    expect_current_term(page, queue[5])
    expect_verdicts(queue[4:7], ["name", None, None])

    # A bulk verdict is one change, so one undo reverts it.
    press_keys("KeyX", "KeyJ", "KeyJ", "KeyX", "Digit7")
    expect_verdicts(queue[5:8], ["noise", None, "noise"])
    press_keys("KeyZ")
    expect_verdicts(queue[5:8], [None, None, None])
    expect_current_term(page, queue[5])

    press_keys("KeyC")
    page.keyboard.type("تصحيح 1")
    press_keys("Enter")
    expect_current_term(page, queue[6])
    wait_until(lambda: get_term_by_id(queue[5]).correction == "تصحيح 1", 10)
    expect(page.locator(f"#state-{queue[5]}")).to_contain_text("تصحيح")

    # Edit the entry, pick an example, and cast a verdict that navigates to the next term.
    with page.expect_navigation():
        press_keys("KeyE")
    expect(page.get_by_label(translate("Headword"))).to_be_focused()
    for text in ("رأس", None, None, "تعريف", "فصيح", "a gloss"):
        page.keyboard.type(text) if text else press_keys("ArrowDown")
        press_keys("Tab")
    press_keys("Enter")
    expect(page.locator("#history")).to_contain_text("a gloss")
    entry = vars(get_term_entries(queue[6])[None])
    assert list(entry.values()) == ["رأس", "noun", "تعريف", "فصيح", "a gloss", "informal", None]
    focus_by_tabbing(page, "#concordance .star")
    press_keys("Enter")
    expect(page.locator("#picked mark")).to_have_text(get_term_by_id(queue[6]).term)
    with page.expect_navigation():
        press_keys("Digit1")
    expect(page.locator("h1")).to_have_text(get_term_by_id(queue[7]).term)
    with page.expect_navigation():
        press_keys("KeyU")
    expect_current_term(page, queue[7])

    page.goto("/queues?verdict=novel")
    focus_by_tabbing(page, "[popovertarget=export]")
    press_keys("Enter", "Tab")
    with page.expect_download() as download:
        press_keys("Enter")
    rows = list(csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert len(rows) == 2 and any("a gloss" in row.values() for row in rows)


def test_pagination_while_deciding_skips_no_term(open_page, queue, monkeypatch):
    monkeypatch.setattr(queues, "PAGE_SIZE_TERMS", 4)
    page = open_page("mona")
    page.goto("/queues")
    for row_term_id in queue:
        expect(page.locator("#terms > [aria-current]")).to_have_id(f"term-{row_term_id}")
        page.keyboard.press("Digit4")
    expect_verdicts(queue, ["normal"] * len(queue))


def test_pagination_skips_no_term_after_another_reviewer_decides(open_page, queue, second_reviewer, monkeypatch):
    monkeypatch.setattr(queues, "PAGE_SIZE_TERMS", 4)
    page = open_page("mona")
    held_routes = hold_next_request(page, "**/queues?*offset=*")
    page.goto("/queues")
    route = wait_for_route(page, held_routes)
    cast_votes(second_reviewer, [Vote(Target(term_id), "normal") for term_id in queue[:3]])
    route.continue_()
    expect(page.locator(f"#term-{queue[4]}")).to_be_visible()


# This runs in the page, which guarantees that the first vote is the one that fails.
FAIL_FIRST_POST_SCRIPT = """() => {
  const real = fetch;
  let posts = 0;
  window.fetch = (url, options) => (options.method === "POST" && !posts++ ? Promise.reject() : real(url, options));
}"""


def test_failed_vote_stays_marked_until_resubmitted(open_page, queue):
    page = open_page("mona")
    page.goto("/queues")
    page.evaluate(FAIL_FIRST_POST_SCRIPT)
    page.keyboard.type("12")
    expect(page.locator(f"#state-{queue[1]}")).to_have_text("New meaning")
    expect(page.locator(f"#term-{queue[0]}").get_by_text("Not saved")).to_be_visible()
    expect(page.get_by_role("alert")).to_contain_text("did not answer")
    page.keyboard.type("kk1")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect_verdicts(queue[:3], ["novel", "new_meaning", None])


def test_verdict_during_pending_undo_applies_to_undone_term(open_page, queue):
    page, routes = open_page("mona"), []
    page.goto("/queues")
    page.route("**/undo*", lambda route: routes.append(route))
    with page.expect_request("**/undo*"):
        for key in ("Digit1", "KeyZ", "Digit5"):
            page.keyboard.press(key)
    expect_current_term(page, queue[1])
    routes[0].continue_()
    expect(page.locator(f"#state-{queue[0]}")).to_have_text("Name")
    expect_verdicts(queue[:2], ["name", None])


def test_key_repeat_decides_one_term(open_page, queue):
    page = open_page("mona")
    page.goto("/queues")
    for _ in range(3):
        page.keyboard.down("Digit7")
    expect_current_term(page, queue[1])


def test_misspelled_key_saves_suggested_correction(open_page, queue):
    page = open_page("mona")
    page.goto("/queues?queue=misspelled")
    page.keyboard.press("Digit3")
    wait_until(lambda: get_term_by_id(get_term_id(MISSPELLING)).correction == INTENDED_WORD, 10)


def test_admin_settles_disagreement(open_page, queue):
    add_user("omar", "admin", None)
    for name, key, verdict in (("mona", "Digit1", "New word"), ("omar", "Digit5", "Name")):
        page = open_page(name)
        page.goto("/queues?verdict=unvoted")
        expect_current_term(page, queue[0])
        expect(page.locator(".review .chip:visible")).to_have_count(0)
        page.keyboard.press(key)
        expect(page.locator(f"#state-{queue[0]}")).to_have_text(verdict)
    page.goto("/disagreements")
    expect(page.get_by_label("Agreement", exact=True)).to_contain_text("0%")
    page.get_by_label("Verdict").select_option("name")
    page.get_by_role("button", name="Settle").click()
    expect(page.get_by_text("No disagreement is open")).to_be_visible()
    assert get_term_by_id(queue[0]).verdict == "name"
    assert {vote.verdict for vote in list_current_votes(queue[0])} == {"novel", "name"}


def test_variant_can_be_split_and_merged(open_page, queue):
    page, first_term_id = open_page("mona"), get_term_id(WORDS[0])
    page.goto(f"/terms/{first_term_id}")
    page.get_by_label(f"Select ال{WORDS[0]}").check()
    page.get_by_role("button", name="Split off").click()
    expect(page.locator(".variants li")).to_have_count(1)
    page.get_by_label("Another spelling").fill(f"ال{WORDS[0]}")
    page.keyboard.press("Enter")
    expect(page.locator(".variants li")).to_have_count(2)
    expect(page.locator("#history li")).to_contain_text(["Merged", "Split"])


def test_navigation_shortcut_prompts_for_unsaved_entry(open_page, queue):
    page, dialog_types = open_page("mona"), []
    page.on("dialog", lambda dialog: (dialog_types.append(dialog.type), dialog.dismiss()))
    page.goto(f"/terms/{queue[0]}?queue=novel")
    page.get_by_label("Definition").click()
    page.keyboard.type("نص")
    page.keyboard.press("Escape")
    with page.expect_event("dialog"):
        page.keyboard.press("KeyJ")
    assert dialog_types == ["beforeunload"]
    expect(page.get_by_label("Definition")).to_have_value("نص")


def test_verdict_can_be_cast_by_touch(open_page, queue):
    page = open_page("mona", "ar", viewport={"width": 360, "height": 740}, has_touch=True, is_mobile=True)
    page.goto("/queues")
    page.locator(f"#term-{queue[1]} .post").tap()
    page.get_by_role("button", name="اسم علم").tap()
    expect_verdicts(queue[:2], [None, "name"])
