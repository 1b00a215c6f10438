"""Endpoints for the receivers of alerts: webhooks and Atom feeds."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, DateTime, Integer, String
from flask import request

from kelma.api.v1.auth import get_current_account, require_permission
from kelma.api.v1.fields import build_string_field
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.services.alerts import feed_keys, webhooks
from kelma.services.alerts.webhook_client import MAX_URL_LENGTH, DeliveryOutcome

blueprint = APIBlueprint("receivers", __name__)


class Webhook(ResponseSchema):
    id = Integer()
    host = String(**describe_field("The URL without its path, which is often a secret"))
    private = Boolean(**describe_field("It may have a private address. Only the command line adds such a one"))
    stopped = Boolean(**describe_field("It answered 410, and gets nothing until it is retried"))
    waiting = Integer(**describe_field("Alerts that it has yet to take"))
    failed = Integer(**describe_field("Alerts that were given up"))
    outcome = String(allow_none=True, **describe_field("Of the last attempt"))
    attempted_at = DateTime(allow_none=True)
    created_at = DateTime()


class Webhooks(ResponseSchema):
    webhooks = build_nested_list_field(Webhook)


class WebhookAddress(Schema):
    url = build_string_field(MAX_URL_LENGTH, "A public https:// address", 1, required=True)


class WebhookSecret(ResponseSchema):
    id = Integer()
    secret = String(**describe_field("For a Standard Webhooks library. It is never shown again"))


class Attempt(ResponseSchema):
    delivered = Boolean(attribute="is_delivered")
    status = Integer(allow_none=True, **describe_field("The receiver's, if it answered"))
    message = String()


class Requeued(ResponseSchema):
    queued = Integer(**describe_field("How many alerts"))


class Feed(ResponseSchema):
    id = Integer()
    name = String()
    owner = String(**describe_field("The account that made it. Revoking that ends the feed"))
    created_at = DateTime()


class Feeds(ResponseSchema):
    feeds = build_nested_list_field(Feed)


class FeedName(Schema):
    name = build_string_field(64, "To tell it from the others", 1, required=True)


class FeedAddress(ResponseSchema):
    id = Integer()
    url = String(**describe_field("It holds the key, and is never shown again"))


@blueprint.get("/webhooks")
@require_permission("administer")
@blueprint.output(Webhooks)
def list_webhooks() -> dict[str, Any]:
    """List the webhooks, and how their deliveries fare."""
    return {"webhooks": webhooks.list_webhooks()}


@blueprint.post("/webhooks")
@require_permission("administer")
@blueprint.input(WebhookAddress)
@blueprint.output(WebhookSecret, 201)
@blueprint.doc(responses={409: "There are too many webhooks"})
def add_webhook(json_data: dict[str, Any]) -> dict[str, Any]:
    """Add a webhook, which gets every alert from now on, signed as Standard Webhooks describes."""
    webhook_id, secret = webhooks.add_webhook(json_data["url"])
    return {"id": webhook_id, "secret": secret}


@blueprint.post("/webhooks/<int:id>/test", endpoint="send_test")
@require_permission("administer")
@blueprint.output(Attempt)
def send_test_delivery(id: int) -> DeliveryOutcome:
    """Send a test delivery, and wait for the outcome."""
    return webhooks.send_test_alert(id)


@blueprint.post("/webhooks/<int:id>/retry")
@require_permission("administer")
@blueprint.output(Requeued)
def retry_webhook(id: int) -> dict[str, int]:
    """Send now all that waits or was given up, and start a webhook that had stopped."""
    return {"queued": webhooks.retry_webhook(id)}


@blueprint.delete("/webhooks/<int:id>")
@require_permission("administer")
@blueprint.output({}, 204)
def remove_webhook(id: int) -> None:
    """Remove a webhook, with what it had yet to take."""
    webhooks.remove_webhook(id)


@blueprint.get("/feeds")
@require_permission("read")
@blueprint.output(Feeds)
def list_feeds() -> dict[str, Any]:
    """List your feeds. An admin sees everyone's."""
    return {"feeds": feed_keys.list_feeds(get_current_account())}


@blueprint.post("/feeds")
@require_permission("read")
@blueprint.input(FeedName)
@blueprint.output(FeedAddress, 201)
@blueprint.doc(responses={409: "The account has too many feeds"})
def create_feed(json_data: dict[str, Any]) -> dict[str, Any]:
    """Make the URL of an Atom feed of the alerts. Its key needs no token, and opens nothing else."""
    feed_id, url = feed_keys.create_feed(get_current_account(), json_data["name"], request.url_root)
    return {"id": feed_id, "url": url}


@blueprint.delete("/feeds/<int:id>")
@require_permission("read")
@blueprint.output({}, 204)
def revoke_feed(id: int) -> None:
    """Make a feed's URL stop working, at once."""
    feed_keys.revoke_feed(get_current_account(), id)
