"""Rendering and accessibility of every page, checked with Chromium and axe-core."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from kelma.db.engine import transaction
from kelma.db.posts.storage import find_post
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.tables.posts import posts
from kelma.services.accounts.management import add_user
from kelma.services.posts.ingest import ingest_posts
from kelma.services.reviews.decisions import cast_votes
from tests.support.dashboard_corpus import (
    NEW_MEANING_WORD,
    UNSAFE_MARKUP_POST,
    load_sample_corpus,
    serve_analysis_requests,
)
from tests.support.factories import get_term_id
from tests.support.fake_tagger import tag_stream

PHONE_VIEWPORT = {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def paths(server_url):
    load_sample_corpus()
    tag_stream("المزاج", ["إيجابي", "negative", "a_very_long_label_" * 5])
    for name, verdict in (("admin", "novel"), ("منى", "foreign")):
        cast_votes(add_user(name, "admin", None), [Vote(Target(get_term_id("هايب")), verdict)])
    ingest_posts([{"id": "bad", "text": "منشور لم يكتمل"}])
    with transaction() as db:
        db.execute(
            posts.update().filter_by(external_id="bad").values(state="failed", priority=None, error="Timed out.")
        )
        post_id = find_post(db, "api", UNSAFE_MARKUP_POST.id).id
    queue_paths = ["/queues?verdict=all", "/queues?queue=new_meaning"]
    other_paths = ["/disagreements", "/live", "/settings", "/about", "/terms?q=ريد", "/terms/999999"]
    return [
        "/",
        *queue_paths,
        f"/terms/{get_term_id(NEW_MEANING_WORD)}?queue=new_meaning",
        f"/posts/{post_id}",
        *other_paths,
    ]


def iter_pages(visit, paths, **options):
    """Yield a browser page at each of `paths`, and at the sign-in, analysis and upload steps."""
    page = visit(**options)
    page.goto("/login")
    yield page
    page = visit("admin", **options)
    for path in paths:
        page.goto(path)
        if path.startswith("/queues") and page.locator("#panel").is_visible():
            page.wait_for_selector("#evidence")
        yield page
    page.goto("/queues?q=غائب")
    page.locator("[popovertarget=filter-dialog]").click()
    yield page
    page.goto("/analyse")
    with serve_analysis_requests():
        page.locator("textarea").fill(f"{UNSAFE_MARKUP_POST.text} مبروم {NEW_MEANING_WORD}")
        page.keyboard.press("Control+Enter")
        page.wait_for_selector("#labels")
    yield page
    page.goto("/uploads")
    yield page
    page.locator("[type=file]").set_input_files({"name": "a.txt", "mimeType": "", "buffer": "نص قصير".encode()})
    page.locator("#upload .primary").click()
    page.wait_for_selector("#upload table")
    yield page


@pytest.mark.parametrize("options", [
    {"language": "ar", "color_scheme": "light"},
    {"language": "en", "color_scheme": "dark", "viewport": PHONE_VIEWPORT},
], ids=["Arabic, light, desktop", "English, dark, phone"])  # fmt: skip
def test_pages_have_no_serious_axe_violations_or_overflow(open_page, paths, options):
    serious_violations = []
    for page in iter_pages(open_page, paths, **options):
        violations = Axe().run(page).response["violations"]
        serious_violations += [
            (page.url, violation["id"], violation["nodes"][0]["html"], violation["nodes"][0]["failureSummary"])
            for violation in violations
            if violation["impact"] in ("serious", "critical")
        ]
        assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"], page.url
    assert serious_violations == []


def test_post_text_is_escaped_and_flagged_word_is_highlighted(open_page, paths):
    page = open_page("admin")
    page.goto(paths[4])
    assert page.locator(".post.whole").text_content() == UNSAFE_MARKUP_POST.text
    expect(page.locator(".post.whole mark")).to_have_text(["كرينج"])
    expect(page.locator("main img, main a[href^=javascript]")).to_have_count(0)


def test_highlighting_preserves_right_to_left_order(open_page, paths):
    page = open_page("admin", viewport={"width": 1600, "height": 800})
    page.goto(paths[4])
    script = """post => [...post.childNodes].filter(node => node.textContent.trim()).map(node => {
        const range = new Range(); range.selectNode(node); return range.getBoundingClientRect().right })"""
    right_edges = page.locator(".post.whole").evaluate(script)
    assert len(right_edges) > 3 and right_edges == sorted(right_edges, reverse=True)


def test_arabic_fields_are_right_to_left_on_english_page(open_page, paths):
    page = open_page("admin")
    page.goto(paths[3])
    for name in ("q", "headword", "definition", "standard_equivalent", "word"):
        field = page.locator(f"[name={name}]:visible").first
        field.focus()
        expect(field).to_have_css("direction", "rtl")


def test_bundled_fonts_are_loaded(open_page, paths):
    page = open_page("admin")
    page.goto(paths[3])
    script = "document.fonts.ready.then(fonts => [...fonts].map(font => font.status))"
    assert page.evaluate(script) == ["loaded", "loaded"]


def test_theme_button_sets_color_scheme(open_page, paths):
    page = open_page("admin", color_scheme="light")
    page.goto("/about")
    page.get_by_label("Account and theme").click()
    page.get_by_role("button", name="Dark").click()
    expect(page.locator("html")).to_have_css("color-scheme", "dark")


def test_concordance_sort_updates_lines_and_url(open_page, paths):
    page = open_page("admin")
    page.goto(paths[3])
    page.get_by_role("link", name="Word to the left").click()
    expect(page.locator("#order-after")).to_have_attribute("aria-current", "true")
    expect(page.locator("#concordance .after").first).to_contain_text("اوي")
    assert "order=after" in page.url


def test_threshold_slider_relabels_without_worker(open_page, paths):
    page = open_page("admin")
    page.goto("/analyse")
    with serve_analysis_requests():
        page.locator("textarea").fill("الف مبروم")
        page.get_by_role("button", name="Analyse the text").click()
        expect(page.locator("#misspelled-words")).to_contain_text("مبروك")
    page.get_by_label("New word threshold").press("End")
    expect(page.locator("#novel-words")).to_contain_text("مبروم")


def test_live_page_retries_failed_post(open_page, paths):
    page = open_page("admin")
    page.goto("/live")
    page.get_by_role("button", name="Retry", exact=True).click()
    expect(page.locator("#failed")).to_be_hidden()
    ingest_posts([{"text": "منشور آخر"}])
    expect(page.locator("#activity div:has(> dt:text('Posts to label')) dd")).to_have_text("2")
