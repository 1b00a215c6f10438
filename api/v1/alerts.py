"""Endpoints for alerts, the watchlist and the alert settings."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import DateTime, Float, Integer, String
from apiflask.validators import OneOf

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import (
    build_boolean_field,
    build_choice_field,
    build_integer_field,
    build_list_field,
    build_string_field,
)
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.db.terms.grouping import MAX_WORD_LENGTH
from kelma.services.alerts import listing as alerts_service
from kelma.services.alerts import watchlist
from kelma.terms.alerts.burst_detection import ALERT_KINDS, MAX_AUTHORS, MAX_COOLDOWN_HOURS, MIN_AUTHORS, AlertSettings

blueprint = APIBlueprint("alerts", __name__)


class AlertExample(ResponseSchema):
    text = String(**describe_field("The post around the term, with handles, addresses and phone numbers masked"))
    start = Integer(**describe_field("The term is text[start:end], in code points"))
    end = Integer()
    relevance = Float(
        allow_none=True, **describe_field("How well the word fits its context. Null if it was not scored")
    )
    source = String()
    url = String(allow_none=True, **describe_field("Null if it would name the author"))
    created_at = DateTime()


class Alert(ResponseSchema):
    id = Integer(**describe_field("It rises with each alert"))
    uuid = String(**describe_field("The `webhook-id` of its deliveries, and its id in the feed"))
    kind = String(validate=OneOf(ALERT_KINDS))
    term = String()
    term_id = Integer()
    reason = String()
    posts = Integer(**describe_field("That raised it: one for each author, not counting copies"))
    authors = Integer(**describe_field("Of those posts, less deleted ones. Zero if they came with no author"))
    times = Float(allow_none=True, **describe_field("Its rate over its usual one. Null if it had hardly been seen"))
    created_at = DateTime()
    examples = build_nested_list_field(AlertExample, "Its first posts, less any that were since deleted or edited")


class Alerts(ResponseSchema):
    alerts = build_nested_list_field(Alert)


class AlertFilters(Schema):
    kind = build_choice_field(ALERT_KINDS, "Only this kind")
    term_id = build_integer_field("Only this term's")
    before = build_integer_field("Only those with a lower id")
    after = build_integer_field("Only those with a higher id, oldest first. Poll with the last id that you have")
    limit = build_integer_field("How many", minimum=1, maximum=200, load_default=50)


class AlertSettingChanges(Schema):
    min_authors = build_integer_field("The fewest authors of an alert", minimum=MIN_AUTHORS, maximum=MAX_AUTHORS)
    min_watched_authors = build_integer_field("The same, for a watched term", minimum=1, maximum=MAX_AUTHORS)
    cooldown_hours = build_integer_field("How long a term is silent after its alert", maximum=MAX_COOLDOWN_HOURS)
    only_watched = build_boolean_field("Alert on the watchlist alone")


class StoredAlertSettings(ResponseSchema, AlertSettingChanges):
    pass


class Watch(ResponseSchema):
    id = Integer()
    term = String()
    kind = String(**describe_field("word, hashtag, phrase or latin"))
    term_id = Integer(allow_none=True, **describe_field("Null until a post has this spelling"))
    uses = Integer(**describe_field("In the stream"))
    created_at = DateTime()


class Watchlist(ResponseSchema):
    watchlist = build_nested_list_field(Watch, "Newest first")


class Watches(Schema):
    terms = build_list_field(
        build_string_field(MAX_WORD_LENGTH, "A word, a hashtag or a phrase. Arabizi is transliterated", 1),
        watchlist.MAX_WATCH_COUNT,
        "Seen yet or not",
        1,
    )


@blueprint.get("/alerts")
@require_permission("read")
@blueprint.input(AlertFilters, "query")
@blueprint.output(Alerts)
def list_alerts(query_data: dict[str, Any]) -> dict[str, Any]:
    """List the alerts, newest first.

    A webhook's body is `{"type": "alert.KIND", "timestamp", "data"}`, where `data` is one of these.
    """
    return {"alerts": alerts_service.list_alerts(**query_data)}


@blueprint.get("/alerts/settings")
@require_permission("read")
@blueprint.output(StoredAlertSettings)
def get_alert_settings() -> AlertSettings:
    """Read the minimum of authors and the cooldown."""
    return alerts_service.update_alert_settings()


@blueprint.patch("/alerts/settings")
@require_permission("administer")
@blueprint.input(AlertSettingChanges)
@blueprint.output(StoredAlertSettings)
def change_alert_settings(json_data: dict[str, Any]) -> AlertSettings:
    """Change the settings that are given, for the posts to come."""
    return alerts_service.update_alert_settings(**json_data)


@blueprint.get("/watchlist")
@require_permission("read")
@blueprint.output(Watchlist)
def list_watches() -> dict[str, Any]:
    """List what is watched."""
    return {"watchlist": watchlist.list_watches()}


@blueprint.post("/watchlist", endpoint="watch")
@require_permission("decide")
@blueprint.input(Watches)
@blueprint.output(Watchlist, 201)
@blueprint.doc(responses={409: "The watchlist is full"})
def add_watches(json_data: dict[str, Any]) -> dict[str, Any]:
    """Watch words, hashtags and phrases: all of them, or none.

    One that is watched already stays as it is.
    """
    return {"watchlist": watchlist.add_watches(json_data["terms"])}


@blueprint.delete("/watchlist/<int:id>", endpoint="unwatch")
@require_permission("decide")
@blueprint.output({}, 204)
def remove_watch(id: int) -> None:
    """Stop watching an entry. Its alerts stay."""
    watchlist.remove_watch(id)
