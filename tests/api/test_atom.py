"""The Atom feed and its keys."""

from dataclasses import replace

import pytest
from lxml import etree, html

from kelma.formats.alert_payloads import ATOM_NAMESPACE
from kelma.services.accounts.management import revoke_account
from tests.support.factories import make_posts
from tests.support.live_stream import NOVEL_WORD


@pytest.fixture
def feeds(call_api):
    """Two feeds that belong to a viewer."""
    return [call_api("POST", "/feeds", {"name": "desk"}, role="viewer").json for _ in range(2)]


def test_feed_escapes_post_text(app, call_api, live_stream):
    first_post, *other_posts = make_posts(NOVEL_WORD, 5)
    markup_text = f"<script>alert(1)</script> \x0b ]]> &amp; {first_post.text}"
    live_stream.send_posts([replace(first_post, text=markup_text, url="javascript:alert(1)"), *other_posts])
    url = call_api("POST", "/feeds", {"name": "desk"}, role="viewer").json["url"]
    response = app.test_client().get(url)
    (entry,) = etree.fromstring(response.data).findall(f"{{{ATOM_NAMESPACE}}}entry")
    content = html.fromstring(entry.findtext(f"{{{ATOM_NAMESPACE}}}content"))
    assert {element.tag for element in content.iter()} == {"div", "p", "blockquote", "b"}
    assert markup_text.replace("\x0b", "\ufffd") in content.text_content()


def test_feed_is_atom_without_its_key(app, call_api, live_stream):
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    url = call_api("POST", "/feeds", {"name": "desk"}, role="viewer").json["url"]
    response = app.test_client().get(url)
    assert response.mimetype == "application/atom+xml" and url.partition("key=")[2] not in response.text


def test_unchanged_feed_gets_304(app, call_api, live_stream):
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    url = call_api("POST", "/feeds", {"name": "desk"}, role="viewer").json["url"]
    response = app.test_client().get(url)
    assert app.test_client().get(url, headers={"If-None-Match": response.headers["ETag"]}).status_code == 304


def test_feed_key_is_accepted_as_basic_password(app, feeds):
    key = feeds[0]["url"].partition("key=")[2]
    assert app.test_client().get("/alerts.atom", auth=("any", key)).status_code == 200


def test_feed_key_does_not_authenticate_api(app, feeds):
    key = feeds[0]["url"].partition("key=")[2]
    assert app.test_client().get("/api/v1/alerts", headers={"Authorization": f"Bearer {key}"}).status_code == 401


def test_feed_requires_valid_key(app, feeds):
    client = app.test_client()
    assert client.get("/alerts.atom").status_code == client.get("/alerts.atom?key=x").status_code == 401


def test_only_admin_lists_feeds_of_other_accounts(call_api, feeds):
    assert [len(call_api("GET", "/feeds", role=role).json["feeds"]) for role in ("reviewer", "admin")] == [0, 2]


def test_reviewer_cannot_revoke_feed_of_another_account(call_api, feeds):
    assert call_api("DELETE", f"/feeds/{feeds[0]['id']}", role="reviewer").status_code == 404


def test_revoking_feed_invalidates_only_its_key(app, call_api, feeds):
    assert call_api("DELETE", f"/feeds/{feeds[0]['id']}", role="viewer").status_code == 204
    assert [app.test_client().get(feed["url"]).status_code for feed in feeds] == [401, 200]


def test_revoking_account_invalidates_its_feeds(app, feeds):
    revoke_account("token", "viewer")
    assert app.test_client().get(feeds[1]["url"]).status_code == 401
