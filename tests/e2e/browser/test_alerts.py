"""The alert pages, in Arabic on a phone."""

import re

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from kelma.services.accounts.management import add_user
from kelma.services.alerts.watchlist import list_watches
from kelma.services.alerts.webhooks import add_webhook
from tests.support.factories import make_posts
from tests.support.live_stream import CODE_WORD, NOVEL_WORD


@pytest.fixture
def page(open_page, live_stream):
    """An admin's browser page, after one alert has fired."""
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    return open_page(add_user("admin", "admin", None).name, "ar", viewport={"width": 360, "height": 740})


def assert_accessible(page):
    """Assert that `page` has no horizontal overflow and no serious axe-core violation."""
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    violations = Axe().run(page).response["violations"]
    assert not [violation["id"] for violation in violations if violation["impact"] in ("serious", "critical")]


def test_watch_form_adds_each_line(page):
    page.goto("/alerts")
    page.fill("#terms", f"{CODE_WORD}\n\n#يوم_الغضب")
    page.click("#watch")
    expect(page.locator("#watchlist li")).to_have_count(2)
    assert_accessible(page)


def test_alerted_term_can_be_watched_from_its_page(page):
    page.goto("/alerts")
    page.click("article h2 a")
    page.click("#watch")
    expect(page.locator("#watching [name=id]")).to_have_count(1)
    assert list_watches()[0].term == NOVEL_WORD


def test_test_delivery_outcome_is_translated(page, receiver):
    add_webhook(receiver.url, private=True)
    page.goto("/alerts/settings")
    page.click("#send_test_delivery-1")
    expect(page.locator("#webhooks")).to_contain_text("ردّ بالرمز \u2068204\u2069.")
    assert_accessible(page)


def test_webhook_secret_is_shown_once(page):
    page.goto("/alerts/settings")
    page.fill("[name=url]", "https://hooks.invalid/a")
    page.click("#add-webhook")
    expect(page.locator("[name=once]")).to_have_value(re.compile("whsec_"))
    assert_accessible(page)
    page.reload()
    assert "whsec_" not in page.content()
