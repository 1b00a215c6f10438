"""The endpoint that lists taggers, and the schemas and filter field for tags."""

from typing import Any

from apiflask import APIBlueprint
from apiflask.fields import Field, Float, Integer, List, String

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import NO_NUL_PATTERN
from kelma.api.v1.schemas import ResponseSchema, build_nested_list_field, describe_field
from kelma.services.taggers.registry import MAX_TAG_LENGTH, parse_tag_filter
from kelma.services.taggers.tag_counts import get_taggers_and_tag_counts

blueprint = APIBlueprint("taggers", __name__)


class TagField(String):
    """A TAGGER:LABEL string, deserialized to the tag that it names."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **options: Any) -> Any:
        """Return the filter for the tag that `value` names, or raise `NotFound`."""
        return parse_tag_filter(super()._deserialize(value, attr, data, **options)[: MAX_TAG_LENGTH + 1])


def build_tag_field(description: str, **options: Any) -> Field:
    """Build a query field that filters by tag, with the tag syntax appended to `description`."""
    full_description = f"{description}, as TAGGER:LABEL. One that no enabled tagger gives is a 404"
    return TagField(metadata={"description": full_description, "pattern": NO_NUL_PATTERN}, **options)


class PostTag(ResponseSchema):
    tagger = String()
    label = String()
    confidence = Float()


class TagShare(ResponseSchema):
    tagger = String()
    label = String()
    count = Integer()
    share = Float(**describe_field("Among those that this tagger has tagged"))


class Tagger(ResponseSchema):
    name = String()
    version = Integer()
    labels = List(String())
    problem = String(allow_none=True, **describe_field("Why the workers can't use it"))


class Taggers(ResponseSchema):
    taggers = build_nested_list_field(Tagger)
    tags = build_nested_list_field(TagShare, "The stream's posts, by label")


@blueprint.get("/taggers")
@require_permission("read")
@blueprint.output(Taggers)
def list_taggers() -> dict[str, Any]:
    """List the enabled taggers, and how many posts have each tag."""
    taggers, tag_counts = get_taggers_and_tag_counts()
    return {"taggers": taggers, "tags": tag_counts}
