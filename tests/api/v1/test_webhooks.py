"""The endpoints for webhooks."""

import re

from kelma.services.alerts.webhooks import add_webhook


def test_reviewer_cannot_manage_webhooks(call_api):
    for method, path in (("GET", ""), ("POST", ""), ("POST", "/1/test"), ("POST", "/1/retry"), ("DELETE", "/1")):
        assert call_api(method, f"/webhooks{path}", role="reviewer").status_code == 403


def test_private_webhook_url_is_rejected(call_api, receiver):
    assert "--private" in call_api("POST", "/webhooks", {"url": receiver.url}).json["message"]


def test_webhook_secret_and_path_are_not_listed(call_api):
    created = call_api("POST", "/webhooks", {"url": "https://hooks.invalid/hidden-path"}).json
    assert created["secret"].startswith("whsec_")
    assert not re.search("whsec|hidden-path", call_api("GET", "/webhooks").text)


def test_webhook_can_be_deleted(call_api):
    created = call_api("POST", "/webhooks", {"url": "https://hooks.invalid/hidden-path"}).json
    assert call_api("DELETE", f"/webhooks/{created['id']}").status_code == 204


def test_test_delivery_is_signed_and_recorded(call_api, receiver):
    webhook_id, secret = add_webhook(receiver.url, private=True)
    assert call_api("POST", f"/webhooks/{webhook_id}/test").json["delivered"]
    assert receiver.requests[0].is_signed_with(secret) and receiver.requests[0].event["type"] == "alert.test"
    assert [webhook["outcome"] for webhook in call_api("GET", "/webhooks").json["webhooks"]] == ["It answered 204."]
