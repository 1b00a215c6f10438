"""Endpoints for reviewers' votes, disagreements and agreement."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Float, Integer, List, Nested, String

from kelma.api.v1.auth import get_current_account, require_permission
from kelma.api.v1.fields import (
    build_boolean_field,
    build_choice_field,
    build_free_text_field,
    build_integer_field,
    build_list_field,
)
from kelma.api.v1.schemas import ResponseSchema, Term, Vote, build_nested_list_field, describe_field
from kelma.api.v1.terms import PaginationParameters
from kelma.db.reviews import votes
from kelma.db.reviews.targets import Target
from kelma.records import VERDICTS
from kelma.services.reviews import decisions
from kelma.services.reviews.targets import MAX_NOTE_LENGTH, MAX_WORD_LENGTH
from kelma.services.terms import details
from kelma.terms.reviews import consensus

blueprint = APIBlueprint("decisions", __name__)
MAX_DECISIONS_PER_REQUEST = 1000
NOT_A_WORD_RESPONSE: Any = {409: "One use was named, and the term is a hashtag or a phrase"}


class VoteFields(Schema):
    verdict = build_choice_field(VERDICTS, "`name`, `foreign` and `noise` label the words `normal`", required=True)
    correction = build_free_text_field(MAX_WORD_LENGTH, "With `misspelled` only", load_default=None)
    note = build_free_text_field(MAX_NOTE_LENGTH, "For the other reviewers", load_default=None)
    sense_id = build_integer_field("To decide one sense of the term", 1, load_default=None)
    post_id = build_integer_field("With `position`, to decide one use of the term", 1, load_default=None)
    position = build_integer_field("The word's place in that post, from 0", load_default=None)


class SettleFields(Schema):
    settle = build_boolean_field("An admin's last word, which holds against any votes", load_default=False)


class Decision(VoteFields, SettleFields):
    pass


class TermBallot(VoteFields):
    term_id = build_integer_field("The term", 1, required=True)


class Decisions(SettleFields):
    decisions = build_list_field(Nested(TermBallot), MAX_DECISIONS_PER_REQUEST, "All are cast, or none", min_length=1)


class Change(ResponseSchema):
    change_id = Integer(**describe_field("DELETE /decisions/{change_id} takes it back"))


class Decided(Change):
    term = Nested(Term)


class Undone(ResponseSchema):
    term_ids = List(Integer())


class Disagreement(ResponseSchema):
    term_id = Integer(attribute="target.term_id")
    term = String()
    verdict = String(**describe_field("The one in force meanwhile"))
    votes = build_nested_list_field(Vote)


class Disagreements(ResponseSchema):
    disagreements = build_nested_list_field(Disagreement)


class Agreement(ResponseSchema):
    items = Integer(**describe_field("Terms, senses and uses that two reviewers or more voted on"))
    reviewers = Integer()
    percent = Float(allow_none=True, **describe_field("Of the pairs of votes on an item, averaged over the items"))
    alpha = Float(allow_none=True, **describe_field("Krippendorff's: 1 is perfect agreement, and 0 is chance"))


@blueprint.post("/terms/<int:id>/decisions", endpoint="decide")
@require_permission("decide")
@blueprint.input(Decision)
@blueprint.output(Decided, 201)
@blueprint.doc(responses=NOT_A_WORD_RESPONSE)
def cast_vote(id: int, json_data: dict[str, Any]) -> dict[str, Any]:
    """Vote on a term, one of its senses, or one use.

    Queues and labels follow at once, in past posts too.
    """
    vote = _build_vote(json_data | {"term_id": id})
    change_id = decisions.cast_votes(get_current_account(), [vote], json_data["settle"])
    return {"change_id": change_id, "term": details.get_term(id)}


@blueprint.post("/decisions", endpoint="decide_many")
@require_permission("decide")
@blueprint.input(Decisions)
@blueprint.output(Change, 201)
@blueprint.doc(responses=NOT_A_WORD_RESPONSE)
def cast_votes(json_data: dict[str, Any]) -> dict[str, int]:
    """Cast many votes as one change."""
    new_votes = [_build_vote(fields) for fields in json_data["decisions"]]
    return {"change_id": decisions.cast_votes(get_current_account(), new_votes, json_data["settle"])}


@blueprint.delete("/decisions/<int:change_id>", endpoint="undo")
@require_permission("decide")
@blueprint.output(Undone)
def undo_change(change_id: int) -> dict[str, Any]:
    """Undo a change's votes.

    Only an admin can undo another's. They stay in the history.
    """
    return {"term_ids": decisions.undo_change(get_current_account(), change_id)}


@blueprint.get("/disagreements")
@require_permission("read")
@blueprint.input(PaginationParameters, "query")
@blueprint.output(Disagreements)
def list_disagreements(query_data: dict[str, Any]) -> dict[str, Any]:
    """List what reviewers disagree on, and no admin has settled."""
    return {"disagreements": decisions.list_disagreements(**query_data)}


@blueprint.get("/agreement")
@require_permission("read")
@blueprint.output(Agreement)
def get_agreement() -> consensus.Agreement:
    """Get the inter-rater agreement."""
    return decisions.compute_reviewer_agreement()


def _build_vote(fields: dict[str, Any]) -> votes.Vote:
    """Build a `Vote` from the validated `fields` of one decision."""
    target = Target(fields["term_id"], fields["sense_id"], fields["post_id"], fields["position"])
    return votes.Vote(target, fields["verdict"], fields["correction"], fields["note"])
