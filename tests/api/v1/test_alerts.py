"""The endpoints for alerts, the watchlist and the alert settings."""

from tests.support.factories import get_term_id, make_posts
from tests.support.live_stream import CODE_WORD, NOVEL_WORD


def list_alert_terms(call, query):
    """Return the term of each alert that GET /alerts lists for `query`."""
    return [alert["term"] for alert in call("GET", f"/alerts?{query}", role="viewer").json["alerts"]]


def test_viewer_cannot_add_watches(call_api):
    assert call_api("POST", "/watchlist", {"terms": [CODE_WORD]}, role="viewer").status_code == 403


def test_spellings_of_one_word_create_one_watch(call_api, live_stream):
    watchlist = call_api("POST", "/watchlist", {"terms": [CODE_WORD, "بطيخه"]}, role="reviewer").json["watchlist"]
    assert [(watch["kind"], watch["term_id"], watch["uses"]) for watch in watchlist] == [("word", None, 0)]


def test_removed_watch_gets_404(call_api, live_stream):
    (watch,) = call_api("POST", "/watchlist", {"terms": [CODE_WORD]}).json["watchlist"]
    assert [call_api("DELETE", f"/watchlist/{watch['id']}").status_code for _ in range(2)] == [204, 404]


def test_min_authors_below_limit_gets_422(call_api):
    assert call_api("PATCH", "/alerts/settings", {"min_authors": 2}).status_code == 422


def test_patch_keeps_omitted_alert_settings(call_api):
    assert call_api("PATCH", "/alerts/settings", {"min_watched_authors": 2}).json["min_authors"] == 5


def test_alerts_are_filtered_by_id_kind_and_term(call_api, live_stream):
    call_api("POST", "/watchlist", {"terms": [CODE_WORD]})
    call_api("PATCH", "/alerts/settings", {"min_watched_authors": 2})
    live_stream.send_posts(make_posts(CODE_WORD, 2) + make_posts(NOVEL_WORD, 5))
    expected_terms_by_query = {
        "": [NOVEL_WORD, CODE_WORD],
        "after=0": [CODE_WORD, NOVEL_WORD],
        "after=1": [NOVEL_WORD],
        "before=2": [CODE_WORD],
        "kind=new_word": [NOVEL_WORD],
        f"term_id={get_term_id(NOVEL_WORD)}": [NOVEL_WORD],
        f"term_id={2**63 - 1}": [],
    }
    assert {query: list_alert_terms(call_api, query) for query in expected_terms_by_query} == expected_terms_by_query
