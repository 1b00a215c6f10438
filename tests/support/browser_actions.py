"""Sample words and assertions for the browser tests of reviewing."""

from playwright.sync_api import expect

from kelma.db.engine import transaction
from kelma.db.terms.queries import get_term
from tests.support.factories import make_filler_word
from tests.support.processes import wait_until

PASSWORD = "a long password"
WORDS = [make_filler_word(9000 + index) for index in range(12)]
MISSPELLING = "مبروم"
INTENDED_WORD = "مبروك"


def get_term_by_id(term_id):
    with transaction() as db:
        return get_term(db, term_id)


def expect_verdicts(term_ids, verdicts):
    wait_until(lambda: [get_term_by_id(term_id).verdict for term_id in term_ids] == verdicts, 10)


def expect_current_term(page, term_id):
    expect(page.locator("#terms > [aria-current]")).to_have_id(f"term-{term_id}")
    expect(page.locator("#panel h2")).to_have_text(get_term_by_id(term_id).term)


def wait_for_interception(page):
    """Send a request, after which a new route is active. It fails on a blank page, whose navigation serves instead."""
    page.evaluate("fetch('/healthz').then(() => true, () => false)")


def hold_next_request(page, pattern):
    """Intercept the next request that matches `pattern`. The returned list receives its route."""
    routes = []
    # With `times=1`, interception would be switched off while the page's next requests are in flight.
    page.route(pattern, lambda route: route.fallback() if routes else routes.append(route))
    wait_for_interception(page)
    return routes


def fail_next_request(page, pattern):
    page.route(pattern, lambda route: route.abort(), times=1)
    wait_for_interception(page)


def wait_for_route(page, routes):
    """Return the intercepted route. Playwright runs route handlers only during its own calls."""
    wait_until(lambda: page.evaluate("true") and routes, 10)
    return routes[0]
