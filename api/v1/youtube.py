"""Endpoints for the YouTube channels and videos to follow, and for their listener."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import DateTime, Integer, Nested, String
from apiflask.validators import OneOf

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import (
    build_boolean_field,
    build_choice_field,
    build_integer_field,
    build_list_field,
    build_string_field,
)
from kelma.api.v1.posts import Batch, Received
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.services.posts import youtube
from kelma.services.posts.ingest import IngestResult
from kelma.services.posts.validation import MAX_FIELD_LENGTHS
from kelma.sources.youtube.targets import (
    MAX_BASELINE_SIZE,
    MAX_TARGET_COUNT,
    MAX_TITLE_LENGTH,
    TARGET_KINDS,
    TARGET_STATES,
    TargetStatus,
)

blueprint = APIBlueprint("youtube", __name__, tag="YouTube")
YOUTUBE_ROUTE = "/sources/youtube"
BASELINE_SIZE_DESCRIPTION = "The most older comments of each target to add to the baseline"


class NewYouTubeTargets(Schema):
    targets = build_list_field(
        build_string_field(MAX_FIELD_LENGTHS["url"], "The URL or id of a channel or video, or an @handle"),
        MAX_TARGET_COUNT,
        "A text that names neither is a 422",
    )
    baseline_size = build_integer_field(BASELINE_SIZE_DESCRIPTION, 0, MAX_BASELINE_SIZE)


class YouTubeTargetStatus(Schema):
    reference = build_string_field(100, "A video id, a channel id, `@handle` or `user/NAME`", required=True)
    state = build_choice_field(TARGET_STATES, "The result of the last request for it", required=True)
    title = build_string_field(MAX_TITLE_LENGTH, "As YouTube gives it", required=True, allow_none=True)
    comments = build_integer_field("Sent to the stream", required=True)
    baseline_comments = build_integer_field("Fetched for the baseline", required=True)
    baseline_complete = build_boolean_field("`baseline_size` is reached, or no older comment is left", required=True)


class YouTubeTargetStatuses(Schema):
    targets = build_list_field(Nested(YouTubeTargetStatus), MAX_TARGET_COUNT, "Unknown ones are ignored")


class YouTubeAssignment(ResponseSchema):
    reference = String()
    baseline_size = Integer(**describe_field(BASELINE_SIZE_DESCRIPTION))


class YouTubeAssignments(ResponseSchema):
    targets = build_nested_list_field(YouTubeAssignment)


class YouTubeTarget(YouTubeAssignment, YouTubeTargetStatus):
    id = Integer()
    kind = String(validate=OneOf(TARGET_KINDS))
    url = String()
    added_at = DateTime()
    reported_at = DateTime(allow_none=True, **describe_field("Of the listener's last report on it"))


class YouTubeTargets(ResponseSchema):
    targets = build_nested_list_field(YouTubeTarget)


@blueprint.get(f"{YOUTUBE_ROUTE}/targets")
@require_permission("read")
@blueprint.output(YouTubeTargets)
def list_youtube_targets() -> dict[str, Any]:
    """List the YouTube channels and videos that are followed."""
    return {"targets": youtube.list_targets()}


@blueprint.post(f"{YOUTUBE_ROUTE}/targets")
@require_permission("administer")
@blueprint.input(NewYouTubeTargets)
@blueprint.output(YouTubeTargets, 201)
@blueprint.doc(responses={409: "Too many are followed"})
def add_youtube_targets(json_data: dict[str, Any]) -> dict[str, Any]:
    """Follow YouTube channels and videos: all of them, or none.

    One that is followed already keeps its `baseline_size`, unless another is given.
    """
    return {"targets": youtube.add_targets(json_data["targets"], json_data.get("baseline_size"))}


@blueprint.delete(f"{YOUTUBE_ROUTE}/targets/<int:id>")
@require_permission("administer")
@blueprint.output({}, 204)
def remove_youtube_target(id: int) -> None:
    """Stop following a channel or video. Its stored comments stay until they expire."""
    youtube.remove_target(id)


@blueprint.post(f"{YOUTUBE_ROUTE}/sync")
@require_permission("post")
@blueprint.input(YouTubeTargetStatuses)
@blueprint.output(YouTubeAssignments)
def sync_youtube_targets(json_data: dict[str, Any]) -> dict[str, Any]:
    """Report the state of the listener's targets, and get those that it must follow."""
    return {"targets": youtube.sync_targets([TargetStatus(**status) for status in json_data["targets"]])}


@blueprint.post(f"{YOUTUBE_ROUTE}/baseline")
@require_permission("post")
@blueprint.input(Batch)
@blueprint.output(Received, 202)
def send_youtube_baseline(json_data: dict[str, Any]) -> IngestResult:
    """Add older comments to the baseline, or update them and restart their retention period.

    Their source is `youtube`. All are rejected unless a target has a `baseline_size`.
    """
    return youtube.store_baseline_comments(json_data["posts"])
