"""Endpoints for imported files of posts."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, DateTime, Integer, List, String

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import build_choice_field
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.services.posts import imports

blueprint = APIBlueprint("imports", __name__)


class Import(ResponseSchema):
    id = Integer()
    name = String()
    baseline = Boolean()
    read = Integer(attribute="row_count", **describe_field("Rows: the sum of the next four"))
    added = Integer()
    repeated = Integer()
    rejected = Integer()
    not_arabic = Integer()
    unreadable = Integer(**describe_field("Files that could not be read to their end"))
    problems = List(String(), **describe_field("The first few"))
    created_at = DateTime()
    finished_at = DateTime(allow_none=True, **describe_field("Null while it is being read"))


class Imports(ResponseSchema):
    imports = build_nested_list_field(Import, "Newest first")


class Moved(ResponseSchema):
    moved = Integer(**describe_field("How many posts"))


class Move(Schema):
    to = build_choice_field(("stream", "baseline"), "Where its posts are to be", required=True)


@blueprint.get("/imports")
@require_permission("administer")
@blueprint.output(Imports)
def list_imports() -> dict[str, Any]:
    """List the imports."""
    return {"imports": imports.list_imports()}


@blueprint.post("/imports/<int:id>/move")
@require_permission("administer")
@blueprint.input(Move)
@blueprint.output(Moved)
def move_import(id: int, json_data: dict[str, Any]) -> dict[str, int]:
    """Move an import's posts to the stream or the baseline. Labels and rankings follow."""
    return {"moved": imports.move_import(id, baseline=json_data["to"] == "baseline")}


@blueprint.delete("/imports/<int:id>")
@require_permission("administer")
@blueprint.output({}, 204)
def remove_import(id: int) -> None:
    """Remove an import, and the posts that nothing else supplied. The file can be imported again."""
    imports.remove_import(id)
