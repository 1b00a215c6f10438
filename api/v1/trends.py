"""Endpoints for the stories of a period, and for any phrase."""

from typing import Any

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, Date, DateTime, Float, Integer, Nested, String

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import build_date_field, build_integer_field, build_string_field
from kelma.api.v1.schemas import (
    ResponseSchema,
    SeriesBin,
    StoryTerm,
    Term,
    TermWithSeries,
    build_nested_list_field,
    describe_field,
)
from kelma.api.v1.terms import Use
from kelma.db.terms import queries as terms_db
from kelma.services.terms import details, phrases, stories
from kelma.services.terms.series import MAX_SERIES_BINS
from kelma.terms.phrases import MAX_TERM_LENGTH

blueprint = APIBlueprint("trends", __name__)


class SeriesParameters(Schema):
    max_bins = build_integer_field(
        "The most bins in each series", 0, MAX_SERIES_BINS, load_default=stories.DEFAULT_STORY_BINS, data_key="bins"
    )


class HistoryParameters(SeriesParameters):
    since = build_date_field("Took off or faded on this UTC day or later")
    until = build_date_field("Took off or faded on this UTC day or earlier")
    limit = build_integer_field(
        "How many of each", 1, stories.MAX_STORY_COUNT, load_default=stories.DEFAULT_STORY_COUNT
    )


class PhraseParameters(SeriesParameters):
    text = build_string_field(MAX_TERM_LENGTH, "Two words or more", 1, required=True, data_key="q")


class NewPhrase(Schema):
    phrase = build_string_field(MAX_TERM_LENGTH, "Two to five words", 1, required=True)


class Story(ResponseSchema):
    id = Integer(**describe_field("Of the term that names the story"))
    term = String()
    story = build_nested_list_field(StoryTerm, "The other terms that rose or fell in the same posts")
    first_day = Date(**describe_field("Of its higher rate"))
    last_day = Date()
    uses = Integer(**describe_field("On those days"))
    times = Float(allow_none=True, **describe_field("That rate over the earlier one, or the later one for a fade"))
    series = build_nested_list_field(SeriesBin, "Over the period, and as many days on each side")
    example = Nested(Use, allow_none=True)


class Takeoff(Story):
    takeoff_at = DateTime(attribute="turned_at")


class Fade(Story):
    faded_at = DateTime(attribute="turned_at")


class History(ResponseSchema):
    takeoffs = build_nested_list_field(Takeoff, "Strongest first")
    fades = build_nested_list_field(Fade, "Strongest first")


class PhraseMatch(ResponseSchema):
    term = Nested(TermWithSeries)
    is_exact = Boolean(**describe_field(f"If false, only {phrases.MAX_LOOKUP_USES:,} of its uses were counted"))
    examples = build_nested_list_field(Use, "The newest uses")


@blueprint.get("/stories")
@require_permission("read")
@blueprint.input(HistoryParameters, "query")
@blueprint.output(History)
def list_stories(query_data: dict[str, Any]) -> stories.History:
    """List the stories that took off, and those that faded, in a period or in the whole stream."""
    return stories.get_history(**query_data)


@blueprint.get("/phrases")
@require_permission("read")
@blueprint.input(PhraseParameters, "query")
@blueprint.output(PhraseMatch)
def look_up_phrase(query_data: dict[str, Any]) -> phrases.PhraseMatch:
    """Count any phrase, with its series and newest uses. Nothing is stored."""
    return phrases.look_up_phrase(**query_data)


@blueprint.post("/phrases")
@require_permission("decide")
@blueprint.input(NewPhrase)
@blueprint.output(Term, 201)
def track_phrase(json_data: dict[str, Any]) -> terms_db.Term:
    """Make a phrase a term, so that it can be decided, ranked and exported."""
    return details.get_term(phrases.track_phrase(json_data["phrase"]))
