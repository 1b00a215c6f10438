"""Phone number masking and author counts in serialized alerts."""

from dataclasses import replace

from kelma.formats.alert_payloads import build_webhook_body, write_atom
from kelma.services.alerts.listing import list_alerts
from kelma.services.alerts.watchlist import add_watches
from tests.support.factories import make_posts
from tests.support.live_stream import NOVEL_WORD

PHONE_HASHTAG = "#كلمني_01012345678_واتس"


def test_phone_in_hashtag_is_masked_in_alert_webhook_and_feed(live_stream):
    add_watches([PHONE_HASHTAG])
    live_stream.send_posts(make_posts(PHONE_HASHTAG, 5))
    (alert,) = list_alerts(9, kind="watched")
    assert alert.term == "#كلمني_<PHONE>_واتس"
    assert {example.text[example.start : example.end] for example in alert.examples} == {alert.term}
    assert b"12345678" not in build_webhook_body(alert) + write_atom([(alert, "http://localhost")], "http://localhost")


def test_alert_counts_no_authors_for_posts_without_authors(live_stream):
    live_stream.send_posts([replace(post, author=None) for post in make_posts(NOVEL_WORD, 5)])
    (alert,) = list_alerts(9)
    assert alert.authors == 0
    assert alert.posts == 5
