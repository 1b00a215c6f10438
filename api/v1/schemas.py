"""Response schemas that several endpoints share."""

from typing import Any

from apiflask import Schema
from apiflask.fields import Boolean, Date, DateTime, Field, Float, Function, Integer, List, Nested, String
from apiflask.validators import OneOf
from marshmallow import missing

from kelma.db.terms import queries as terms_db
from kelma.records import LABELS, QUEUES, SCRIPTS, VERDICTS, WORD_CLASSES


class ResponseSchema(Schema):
    """The base class of response schemas. Every field is always present, possibly as null."""

    def on_bind_field(self, field_name: str, field_obj: Field) -> None:
        """Mark `field_obj` as required in the OpenAPI document."""
        field_obj.required = True

    def get_attribute(self, obj: Any, attr: str, default: Any) -> Any:
        """Return `attr` of `obj`, and raise if it is missing, where marshmallow would silently omit the field."""
        value = super().get_attribute(obj, attr, default)
        if value is missing:
            raise AttributeError(f"{type(self).__name__} requires {attr!r}, which {type(obj).__name__} does not have.")
        return value


def describe_field(description: str) -> dict[str, Any]:
    """Return the keyword arguments that give a field its OpenAPI `description`."""
    return {"metadata": {"description": description}}


class Token(ResponseSchema):
    text = String(**describe_field("The post's own text[start:end]"))
    start = Integer(**describe_field("In code points"))
    end = Integer()
    word = String(**describe_field("The text cleaned: no tashkeel, tatweel or elongation, and standard letters"))
    script = String(
        validate=OneOf(SCRIPTS), **describe_field("`latin` for Arabizi, whose `word` is its Arabic spelling")
    )
    label = String(validate=OneOf(LABELS))
    relevance = Float(
        allow_none=True, **describe_field("How well it fits its context, from 0 to 1. Null if it was not scored")
    )
    correction = String(allow_none=True, **describe_field("Empty for the second part of a split word"))
    confidence = Float(allow_none=True, **describe_field("The probability that the correction is right"))
    reason = String()
    reviewed = Boolean(**describe_field("The label is the reviewers', not the model's"))


def _get_correction(term: terms_db.Term) -> str | None:
    """Return the reviewers' correction of a misspelled `term`, else the model's. Other terms have none."""
    return (term.correction or term.suggestion) if (term.verdict or term.queue) == "misspelled" else None


class StoryTerm(ResponseSchema):
    id = Integer()
    term = String()


class Term(ResponseSchema):
    id = Integer()
    term = String()
    kind = String(**describe_field("word, hashtag, phrase, or latin for a Latin word that is not Arabizi"))
    variants = List(String(), **describe_field("The words counted under it, commonest first"))
    uses = Integer(**describe_field("In the stream, without the baseline"))
    authors = Integer()
    window_uses = Integer()
    reference_uses = Integer()
    baseline_uses = Integer()
    pruned_uses = Integer(**describe_field("The part of `uses` whose posts are no longer stored"))
    first_seen = DateTime(allow_none=True)
    egyptian_share = Float(allow_none=True, **describe_field("The share of its posts that read as Egyptian"))
    word_class = String(
        allow_none=True,
        data_key="class",
        validate=OneOf((*WORD_CLASSES, None)),
        **describe_field("The likeliest class. Null for a common, established or seldom used term"),
    )
    class_probability = Float(allow_none=True)
    class_reasons = List(String(), attribute="class_explanations", **describe_field("Facts that support the class"))
    suggested_origin = String(
        allow_none=True, **describe_field("The model's guess for a loan, such as `English: hang`")
    )
    queue = String(allow_none=True, validate=OneOf((*QUEUES, None)))
    score = Float(allow_none=True, **describe_field("Its rank in that queue: higher is better"))
    reason = String(allow_none=True, attribute="explanation", **describe_field("Why it is in that queue"))
    verdict = String(allow_none=True, validate=OneOf((*VERDICTS, None)), **describe_field("The decision in force"))
    correction = Function(_get_correction, allow_none=True, metadata={"type": ["string", "null"]})
    decided_at = DateTime(allow_none=True)
    changed_at = DateTime()
    takeoff_at = DateTime(allow_none=True, **describe_field("When its rate in the stream rose sharply, if it did"))
    story = List(Nested(StoryTerm), **describe_field("The terms that are listed under it in that queue"))


class SeriesBin(ResponseSchema):
    first_day = Date()
    last_day = Date()
    uses = Integer(attribute="count")
    words = Integer(attribute="total", **describe_field("All words of the stream on those days"))


class TermWithSeries(Term):
    id = Integer(allow_none=True, **describe_field("Null for a phrase that was looked up and is not tracked"))
    series = List(Nested(SeriesBin), **describe_field("Its uses in the stream over time, oldest first"))


class Entry(ResponseSchema):
    headword = String(allow_none=True)
    part_of_speech = String(allow_none=True)
    definition = String(allow_none=True)
    standard_equivalent = String(allow_none=True)
    gloss = String(allow_none=True)
    register = String(allow_none=True)
    origin = String(allow_none=True, **describe_field("As a reviewer wrote or kept it. `-` dismisses the suggestion"))


class Vote(ResponseSchema):
    reviewer = String()
    verdict = String(validate=OneOf(VERDICTS))
    correction = String(allow_none=True)
    note = String(allow_none=True)
    sense_id = Integer(allow_none=True, attribute="target.sense_id")
    post_id = Integer(allow_none=True, attribute="target.post_id")
    position = Integer(allow_none=True, attribute="target.position")
    settles = Boolean()
    change_id = Integer()
    created_at = DateTime()


def build_nested_list_field(schema: type[ResponseSchema], description: str = "") -> List:
    """Build a response field that is a list of `schema` objects."""
    return List(Nested(schema), **describe_field(description) if description else {})
