"""Endpoints for listeners' health reports and deletions."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import String
from apiflask.validators import OneOf

from kelma.api.v1.auth import get_current_account, require_permission
from kelma.api.v1.fields import (
    build_choice_field,
    build_datetime_field,
    build_integer_field,
    build_list_field,
    build_string_field,
)
from kelma.api.v1.posts import Count
from kelma.api.v1.schemas import ResponseSchema, describe_field
from kelma.errors import KelmaError, NotFound
from kelma.records import LIVE_SOURCES
from kelma.services.posts.listener_health import record_listener_health, remove_listener_health
from kelma.services.posts.listeners import apply_deletions
from kelma.services.posts.validation import MAX_BATCH_SIZE_POSTS, MAX_FIELD_LENGTHS
from kelma.sources import health

blueprint = APIBlueprint("sources", __name__)
SOURCE_ROUTE = "/sources/<source>"


class Report(Schema):
    state = build_choice_field(
        tuple(state for state in health.STATES if state != "silent"), "What it is doing", required=True
    )
    started_at = build_datetime_field("The counts are since then")
    last_event_at = build_datetime_field("Of the last thing heard from the service", allow_none=True)
    last_post_at = build_datetime_field("Of the last post that was kept", allow_none=True)
    events = build_integer_field("Messages heard, in any language")
    accepted = build_integer_field("New posts that the API took")
    edited = build_integer_field("Edits passed on")
    deleted = build_integer_field("Stored posts that were deleted")
    rejected = build_integer_field("Posts that the API refused, and messages that could not be read")
    reconnects = build_integer_field("Connections that failed or ended")
    spool_bytes = build_integer_field("Waiting on the listener's disk")
    daily_usage = build_integer_field("Today's posts from X, or units of YouTube's quota", allow_none=True)
    daily_limit = build_integer_field("The limit on `daily_usage`", allow_none=True)
    error = build_string_field(health.MAX_ERROR_LENGTH, "The latest, which may since have passed", allow_none=True)
    error_at = build_datetime_field("When that was", allow_none=True)


class Source(ResponseSchema, Report):
    source = String()
    state = String(validate=OneOf(health.STATES), **describe_field("`silent`: it has not reported for a minute"))
    reported_at = build_datetime_field("Of its last report")


class Deletions(Schema):
    ids = build_list_field(
        build_string_field(MAX_FIELD_LENGTHS["id"], "A post's id"), MAX_BATCH_SIZE_POSTS, "Posts that were deleted"
    )
    authors = build_list_field(
        build_string_field(MAX_FIELD_LENGTHS["author"], "An author"),
        MAX_BATCH_SIZE_POSTS,
        "Bluesky's closed accounts. For another source, a 422",
    )
    until = build_datetime_field(
        "Their later posts stay, so a replay spares an account that has come back", allow_none=True
    )


@blueprint.put(f"{SOURCE_ROUTE}/health")
@require_permission("post")
@blueprint.input(Report)
@blueprint.output({}, 204)
def report_health(source: str, json_data: dict[str, Any]) -> None:
    """Report the state of the listener to `bluesky`, `x` or `youtube`."""
    record_listener_health(_require_live_source(source), health.Health(**json_data))


@blueprint.delete(f"{SOURCE_ROUTE}/health", endpoint="forget_source")
@require_permission("administer")
@blueprint.output({}, 204)
def remove_source(source: str) -> None:
    """Remove a stopped listener from the status. Its posts stay."""
    remove_listener_health(_require_live_source(source))


@blueprint.post(f"{SOURCE_ROUTE}/deletions", endpoint="pass_on_deletions")
@require_permission("post")
@blueprint.input(Deletions)
@blueprint.output(Count)
def delete_source_posts(source: str, json_data: dict[str, Any]) -> dict[str, int]:
    """Delete whichever of these posts of `bluesky`, `x` or `youtube` are stored.

    Nothing is remembered of the others. Only an admin's token deletes posts in the baseline, except for those that
    YouTube's listener added.
    """
    if _require_live_source(source) != "bluesky" and json_data["authors"]:
        raise KelmaError(
            f"authors must be empty for the source {source!r}, since only Bluesky reports closed accounts. "
            "To delete an author's posts, ask an admin."
        )
    return {
        "posts": apply_deletions(
            source, **json_data, include_baseline=get_current_account().has_permission("administer")
        )
    }


def _require_live_source(source: str) -> str:
    """Return `source`, or raise `NotFound` if it is not one of `LIVE_SOURCES`."""
    if source not in LIVE_SOURCES:
        raise NotFound(f"source must be one of {', '.join(LIVE_SOURCES)}, got {source!r}.")
    return source
