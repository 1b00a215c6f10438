"""Endpoints for how long each source's posts are kept."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, Integer, List, String

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import build_boolean_field, build_integer_field
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.db.retention.rules import MAX_RETENTION_DAYS
from kelma.services.posts import retention

blueprint = APIBlueprint("retention", __name__)
DAYS_DESCRIPTION = "The age at which a post is pruned. With none, posts are kept as long as the source's terms allow"


class SourceRetention(ResponseSchema):
    source = String()
    days = Integer(allow_none=True, **describe_field(DAYS_DESCRIPTION))
    include_imports = Boolean()
    terms_days = Integer(allow_none=True, **describe_field("The limit in the source's terms, if it is enforced"))
    stored_posts = Integer(**describe_field("Labelled posts of the stream"))
    pruned_posts = Integer()


class Retention(ResponseSchema):
    sources = build_nested_list_field(SourceRetention, "Each source that has stream posts, a listener or a rule")


class RetentionQuery(Schema):
    days = build_integer_field(DAYS_DESCRIPTION, 1, MAX_RETENTION_DAYS, load_default=None)
    include_imports = build_boolean_field("Also prune the posts that came from files", load_default=False)


class RetentionChange(RetentionQuery):
    days = build_integer_field(DAYS_DESCRIPTION, 1, MAX_RETENTION_DAYS, required=True, allow_none=True)
    confirm = build_boolean_field("Required for a stricter rule, or to exceed the source's terms", load_default=False)


class RetentionPreview(ResponseSchema):
    posts = Integer(**describe_field("How many would be pruned now"))
    warnings = List(String(), **describe_field("Empty if the change needs no confirmation"))


@blueprint.get("/retention")
@require_permission("read")
@blueprint.output(Retention)
def list_retention() -> dict[str, Any]:
    """List how long each source's posts are kept."""
    return {"sources": retention.list_retention()}


@blueprint.get("/retention/<source>/preview")
@require_permission("administer")
@blueprint.input(RetentionQuery, "query")
@blueprint.output(RetentionPreview)
def preview_retention(source: str, query_data: dict[str, Any]) -> retention.RetentionPreview:
    """Count the posts that a rule would prune. Nothing is changed."""
    return retention.preview_retention(source, **query_data)


@blueprint.put("/retention/<source>")
@require_permission("administer")
@blueprint.input(RetentionChange)
@blueprint.output(Retention)
@blueprint.doc(responses={409: "The change needs `confirm`. The message says how many posts would be pruned"})
def set_retention(source: str, json_data: dict[str, Any]) -> dict[str, Any]:
    """Set how long a source's posts are kept.

    Older posts lose their text, uses and vectors. Daily counts, trends, decisions and entries are kept.
    """
    retention.set_retention(source, **json_data)
    return {"sources": retention.list_retention()}
