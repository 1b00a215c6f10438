"""Endpoints for a term's entry, examples, variants and history."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, DateTime, Dict, Integer, Nested, String

from kelma.api.v1.auth import get_current_account, require_permission
from kelma.api.v1.fields import build_free_text_field, build_integer_field, build_list_field, build_string_field
from kelma.api.v1.schemas import Entry, ResponseSchema, Term, build_nested_list_field, describe_field
from kelma.services.reviews import variants
from kelma.services.reviews.entries import MAX_ENTRY_FIELD_LENGTHS, pick_example, update_entry
from kelma.services.reviews.history import list_term_history
from kelma.services.reviews.targets import MAX_WORD_LENGTH
from kelma.services.terms.details import get_term

blueprint = APIBlueprint("editing", __name__)
EXAMPLE_ROUTE = "/terms/<int:id>/examples/<int:post_id>/<int:position>"

ENTRY_CHANGE_FIELDS: dict[str, Any] = {
    **{
        name: build_free_text_field(max_length, "Null or blank clears it", allow_none=True)
        for name, max_length in MAX_ENTRY_FIELD_LENGTHS.items()
    },
    "sense_id": build_integer_field("To write the entry of one sense", 1, load_default=None),
}


class Merge(Schema):
    into = build_integer_field("The term that takes this one in", 1, required=True)


class Split(Schema):
    variants = build_list_field(
        build_string_field(MAX_WORD_LENGTH, "One of the term's variants"),
        1000,
        "The spellings that leave",
        min_length=1,
    )


class Written(ResponseSchema):
    entry = Nested(Entry)


class Regrouped(ResponseSchema):
    term = Nested(Term)


class Event(ResponseSchema):
    kind = String(**describe_field("decided, settled, undone, entry, picked, unpicked, merged or split"))
    by = String()
    created_at = DateTime()
    change_id = Integer()
    undone = Boolean()
    details = Dict()


class History(ResponseSchema):
    history = build_nested_list_field(Event, "Newest first")


@blueprint.patch("/terms/<int:id>/entry")
@require_permission("decide")
@blueprint.input(ENTRY_CHANGE_FIELDS, schema_name="EntryChanges")
@blueprint.output(Written)
def change_entry(id: int, json_data: dict[str, Any]) -> dict[str, Any]:
    """Update the given fields in the entry of a term or a sense."""
    sense_id = json_data.pop("sense_id")
    return {"entry": update_entry(get_current_account(), id, json_data, sense_id)}


@blueprint.put(EXAMPLE_ROUTE, endpoint="pick")
@require_permission("decide")
@blueprint.output({}, 204)
def add_picked_example(id: int, post_id: int, position: int) -> None:
    """Pick a use as one of the term's best examples."""
    pick_example(get_current_account(), id, post_id, position)


@blueprint.delete(EXAMPLE_ROUTE, endpoint="unpick")
@require_permission("decide")
@blueprint.output({}, 204)
def remove_picked_example(id: int, post_id: int, position: int) -> None:
    """Remove a use from the term's picked examples."""
    pick_example(get_current_account(), id, post_id, position, picked=False)


@blueprint.post("/terms/<int:id>/merge", endpoint="merge")
@require_permission("decide")
@blueprint.input(Merge)
@blueprint.output(Regrouped)
@blueprint.doc(responses={409: "They were decided differently, are one term already, or are not both words"})
def merge_term(id: int, json_data: dict[str, Any]) -> dict[str, Any]:
    """Merge a term into another. Its id then redirects there."""
    variants.merge_terms(get_current_account(), id, json_data["into"])
    return {"term": get_term(id)}


@blueprint.post("/terms/<int:id>/split", endpoint="split")
@require_permission("decide")
@blueprint.input(Split)
@blueprint.output(Regrouped, 201)
@blueprint.doc(responses={409: "No variant would be left, or the term is a hashtag or a phrase"})
def split_term(id: int, json_data: dict[str, Any]) -> dict[str, Any]:
    """Split some of a term's variants into a new term."""
    term_id = variants.split_term(get_current_account(), id, json_data["variants"])
    return {"term": get_term(term_id)}


@blueprint.get("/terms/<int:id>/history")
@require_permission("read")
@blueprint.output(History)
def get_history(id: int) -> dict[str, Any]:
    """List every change that reviewers made to a term."""
    return {"history": list_term_history(id)}
