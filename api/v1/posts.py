"""Endpoints that ingest, read, edit and delete posts."""

from dataclasses import asdict
from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, DateTime, Float, Integer, List, Raw, String
from apiflask.validators import OneOf
from marshmallow import INCLUDE
from sqlalchemy import Row

from kelma.api.v1 import schemas
from kelma.api.v1.auth import get_current_account, require_permission
from kelma.api.v1.fields import build_integer_field, build_list_field, build_string_field
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.api.v1.taggers import PostTag
from kelma.api.v1.web_url import WebUrl
from kelma.errors import NotFound
from kelma.services.posts import editing
from kelma.services.posts.backpressure import enforce_backlog_limit
from kelma.services.posts.ingest import IngestResult, ingest_posts
from kelma.services.posts.retrieval import find_annotated_post, get_failed_posts
from kelma.services.posts.validation import MAX_BATCH_SIZE_POSTS, MAX_FIELD_LENGTHS

blueprint = APIBlueprint("posts", __name__)
POST_ROUTE = "/posts/<source>/<post_id:id>"
POST_NOT_FOUND_MESSAGE = "There is no post with that source and id."
AMBIGUOUS_ID_RESPONSE = {409: "Several imported posts had that id in their files. The message gives their stored ids"}

# These are for the OpenAPI document only. `kelma.services.posts.validation` validates posts, including imported ones.
TEXT_SCHEMA = {"type": "string", "pattern": r"[^\s\x1c-\x1f\x85]", "maxLength": MAX_FIELD_LENGTHS["text"]}
POST_SCHEMA = {
    "type": "object",
    "required": ["text"],
    "properties": {
        "text": TEXT_SCHEMA,
        **{
            name: {"type": ["string", "integer", "null"], "maxLength": MAX_FIELD_LENGTHS[name]}
            for name in ("id", "source", "author", "url")
        },
        "created_at": {"type": ["string", "null"], "description": "ISO 8601, in UTC unless it names a zone"},
    },
}


class Batch(Schema):
    posts = build_list_field(
        Raw(allow_none=True, metadata={"anyOf": [POST_SCHEMA, {"description": "Anything else is rejected alone"}]}),
        MAX_BATCH_SIZE_POSTS,
        "Only `text` is required. A post that is sent again counts as a duplicate",
    )


class Edit(Schema):
    class Meta:
        unknown = INCLUDE

    text = String(
        required=True, metadata=TEXT_SCHEMA | {"description": "`author`, `created_at` and `url` may come with it"}
    )


class Rejection(ResponseSchema):
    index = Integer()
    message = String()


class Received(ResponseSchema):
    accepted = Integer()
    duplicates = Integer()
    ids = List(String(), **describe_field("Of the accepted and the duplicates, in the order given"))
    rejected = build_nested_list_field(Rejection)


class StoredToken(schemas.Token):
    position = Integer(**describe_field("Its place among the post's words, from 0"))
    term_id = Integer()
    sense_id = Integer(allow_none=True)


class BarePost(ResponseSchema):
    source = String()
    id = String(attribute="external_id")
    post_id = Integer(
        attribute="row_id", **describe_field("kelma's own number for it. With a position, it names one use")
    )
    state = String(validate=OneOf(("queued", "done", "failed")))
    error = String(allow_none=True)
    text = String()
    author = String(allow_none=True)
    url = WebUrl(allow_none=True)
    created_at = DateTime()
    baseline = Boolean()


class Post(BarePost):
    egyptian = Float(
        attribute="egyptian_probability", allow_none=True, **describe_field("The chance that it is in Egyptian Arabic")
    )
    tokens = build_nested_list_field(StoredToken, "Empty until it is done")
    tags = build_nested_list_field(PostTag, "From each enabled tagger that has reached it")


class Posts(ResponseSchema):
    posts = build_nested_list_field(BarePost)


class Count(ResponseSchema):
    posts = Integer()


@blueprint.post("/posts", endpoint="send_posts")
@require_permission("post")
@blueprint.input(Batch)
@blueprint.output(Received, 202)
@blueprint.doc(responses={429: "Too many live posts wait. Nothing was stored: see Retry-After"})
def submit_posts(json_data: dict[str, Any]) -> IngestResult:
    """Queue posts.

    They are stored before this answers. A bad post is rejected alone.
    """
    enforce_backlog_limit()
    return ingest_posts(json_data["posts"])


@blueprint.get(POST_ROUTE)
@require_permission("read")
@blueprint.output(Post)
@blueprint.doc(responses={**AMBIGUOUS_ID_RESPONSE})
def get_post(source: str, id: str) -> dict[str, Any]:
    """Read a post, with its labelled words."""
    annotated_post = find_annotated_post(source, id)
    if not annotated_post:
        raise NotFound(POST_NOT_FOUND_MESSAGE)
    tokens = [
        asdict(use.token) | {"position": use.position, "term_id": use.term_id, "sense_id": use.sense_id}
        for use in annotated_post.stored_tokens
    ]
    return _serialize_post(annotated_post.post) | {"tokens": tokens, "tags": annotated_post.tags}


@blueprint.put(POST_ROUTE)
@require_permission("post")
@blueprint.input(Edit)
@blueprint.output({}, 204)
@blueprint.doc(responses={**AMBIGUOUS_ID_RESPONSE})
def edit_post(source: str, id: str, json_data: dict[str, Any]) -> None:
    """Edit a post.

    With a new text it is labelled again, and its old words are no longer counted. A post in the baseline
    needs an admin.
    """
    if not editing.edit_post(
        source, id, json_data, include_baseline=get_current_account().has_permission("administer")
    ):
        raise NotFound(POST_NOT_FOUND_MESSAGE)


@blueprint.delete(POST_ROUTE)
@require_permission("post")
@blueprint.output({}, 204)
@blueprint.doc(responses={**AMBIGUOUS_ID_RESPONSE, 422: "No post can have that source or id"})
def delete_post(source: str, id: str) -> None:
    """Delete a post for good, even one that has yet to arrive. A post in the baseline needs an admin."""
    editing.delete_post(source, id, include_baseline=get_current_account().has_permission("administer"))


@blueprint.delete("/authors/<post_id:author>")
@require_permission("administer")
@blueprint.input(
    {"source": build_string_field(MAX_FIELD_LENGTHS["source"], "Only on this source", min_length=1)}, "query"
)
@blueprint.output(Count)
def delete_author(author: str, query_data: dict[str, Any]) -> dict[str, int]:
    """Delete every post of an author."""
    return {"posts": editing.delete_author_posts(author, **query_data)}


@blueprint.get("/posts/failed", endpoint="list_failed")
@require_permission("read")
@blueprint.input({"limit": build_integer_field("How many", 1, 1000, load_default=50)}, "query")
@blueprint.output(Posts)
def list_failed_posts(query_data: dict[str, Any]) -> dict[str, Any]:
    """List the posts that could not be labelled, newest first."""
    return {"posts": [_serialize_post(post) for post in get_failed_posts(query_data["limit"])]}


@blueprint.post("/posts/retry", endpoint="retry_failed")
@require_permission("administer")
@blueprint.input({"post_id": build_integer_field("Only this one", 1)}, "query")
@blueprint.output(Count, 202)
def retry_failed_posts(query_data: dict[str, Any]) -> dict[str, int]:
    """Queue the failed posts again."""
    return {"posts": editing.retry_failed_posts(**query_data)}


def _serialize_post(post: Row[Any]) -> dict[str, Any]:
    """Return the columns of `post` as a dictionary, with its primary key under `row_id`."""
    return post._asdict() | {"row_id": post.id}
