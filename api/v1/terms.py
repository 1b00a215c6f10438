"""Endpoints for the queues, and for one term with its evidence."""

from typing import Any, get_args

from apiflask import APIBlueprint, Schema
from apiflask.fields import Boolean, DateTime, Float, Integer, List, Nested, String

from kelma.api.v1.auth import require_permission
from kelma.api.v1.fields import (
    StrictFloat,
    build_boolean_field,
    build_choice_field,
    build_date_field,
    build_datetime_field,
    build_fraction_field,
    build_integer_field,
    build_string_field,
)
from kelma.api.v1.schemas import Entry, ResponseSchema, TermWithSeries, Vote, build_nested_list_field, describe_field
from kelma.api.v1.taggers import TagShare, build_tag_field
from kelma.api.v1.web_url import WebUrl
from kelma.db.terms import queries as terms_db
from kelma.db.terms.concordance import MAX_SAMPLE_USES, Order, Period, UseFilter
from kelma.records import QUEUES, VERDICTS, WORD_CLASSES
from kelma.services.posts.validation import MAX_FIELD_LENGTHS
from kelma.services.reviews.targets import MAX_WORD_LENGTH
from kelma.services.system.status import describe_queue_shortfall
from kelma.services.terms import details, queues
from kelma.services.terms.series import DEFAULT_SERIES_BINS, MAX_SERIES_BINS

blueprint = APIBlueprint("terms", __name__)


class QueueFilters(Schema):
    """The query parameters that filter terms. The attribute names match those of `TermFilter`."""

    queue = build_choice_field(QUEUES, "Only the terms of this queue")
    search = build_string_field(
        MAX_WORD_LENGTH, "A word or phrase, or its first letters. Hamza and tashkeel don't matter", 1, data_key="q"
    )
    since = build_date_field("Used on this UTC day or later")
    until = build_date_field("Used on this UTC day or earlier")
    takeoff_since = build_date_field("Took off on this UTC day or later")
    takeoff_until = build_date_field("Took off on this UTC day or earlier")
    source = build_string_field(MAX_FIELD_LENGTHS["source"], "Used on this source", 1)
    word_class = build_choice_field(WORD_CLASSES, "Only terms with this likeliest class", data_key="class")
    min_egyptian = build_fraction_field("At least this share of its posts read as Egyptian")
    tag = build_tag_field("Used in a post with this tag")
    min_tag_share = build_fraction_field("With `tag`: at least this share of its tagged uses have it")
    min_score = StrictFloat(**describe_field("Scored at least this"))
    verdict = build_choice_field(VERDICTS, "Decided so")
    changed_since = build_datetime_field("Changed at this time or later")


class PaginationParameters(Schema):
    limit = build_integer_field("How many", 1, 1000, load_default=50)
    offset = build_integer_field("How many to pass over", maximum=10**9, load_default=0)


class TermListParameters(QueueFilters, PaginationParameters):
    include_decided = build_boolean_field("False by default, unless `q`, `verdict` or `changed_since` is given")
    sort = build_choice_field(terms_db.SORTS, "The order", load_default="score")
    bins = build_integer_field("The most bins in each series", 0, MAX_SERIES_BINS, load_default=DEFAULT_SERIES_BINS)


class UseFilters(PaginationParameters):
    period = build_choice_field(get_args(Period), "By default, the stream and the baseline", load_default=None)
    variant = build_string_field(MAX_WORD_LENGTH, "Only this spelling", 1)
    sense_id = build_integer_field("Only this sense", 1)
    tag = build_tag_field("Only in posts with this tag")
    order = build_choice_field(
        get_args(Order), "By date, by the word before or after, or worst fit first", load_default="newest"
    )


class Terms(ResponseSchema):
    terms = build_nested_list_field(TermWithSeries)
    total = Integer(**describe_field("How many match, on all pages"))
    total_is_exact = Boolean(
        **describe_field("If false, at least `total` match. It is past this page's end if more follow")
    )
    note = String(allow_none=True, **describe_field("Says so when the queue has too little to go on"))


class Use(ResponseSchema):
    post_id = Integer()
    position = Integer()
    text = String(**describe_field("The whole post"))
    start = Integer()
    end = Integer()
    source = String()
    author = String(allow_none=True)
    url = WebUrl(allow_none=True)
    created_at = DateTime()
    dated = Boolean(**describe_field("False for a row with no date: `created_at` is its file's, or when it was read"))
    baseline = Boolean()


class Uses(ResponseSchema):
    uses = build_nested_list_field(Use, f"From a sample of {MAX_SAMPLE_USES:,}. Posts with the same text come once")


class Sense(ResponseSchema):
    id = Integer()
    is_new = Boolean(**describe_field("The reference lacks it"))
    substitutes = List(String(), **describe_field("The words that the model would put in its place"))
    reference_share = Float()
    window_share = Float()
    verdict = String(allow_none=True)
    correction = String(allow_none=True)
    entry = Nested(Entry)
    examples = build_nested_list_field(Use)


class Dossier(ResponseSchema):
    term = Nested(TermWithSeries)
    entry = Nested(Entry)
    senses = build_nested_list_field(Sense)
    examples = build_nested_list_field(Use, "The newest uses")
    picked_examples = build_nested_list_field(Use, "The uses that reviewers picked")
    tags = build_nested_list_field(TagShare, "Its uses in the stream, by the labels of each enabled tagger")
    votes = build_nested_list_field(Vote, "Each reviewer's vote on the term, its senses and its uses")


@blueprint.get("/terms")
@require_permission("read")
@blueprint.input(TermListParameters, "query")
@blueprint.output(Terms)
def list_terms(query_data: dict[str, Any]) -> dict[str, Any]:
    """List a queue, best first, or look a word or phrase up.

    With neither `queue` nor `q`, it lists the terms of all queues.
    """
    sort, limit, offset, bins = (query_data.pop(name) for name in ("sort", "limit", "offset", "bins"))
    include_decided = query_data.pop(
        "include_decided", bool(query_data.keys() & {"search", "verdict", "changed_since"})
    )
    term_filter = terms_db.TermFilter(
        **query_data, undecided=not include_decided, flagged=not query_data.keys() & {"queue", "search", "word_class"}
    )
    note = describe_queue_shortfall(term_filter.queue) if term_filter.queue else None
    return vars(queues.list_terms(queues.TermListQuery(term_filter, sort, offset), limit, bins)) | {"note": note}


@blueprint.get("/terms/<int:id>")
@require_permission("read")
@blueprint.output(Dossier)
def get_term(id: int) -> details.TermDetails:
    """Read a term, with its senses, examples, entry and votes.

    The id of a merged term leads to the term that it joined.
    """
    return details.get_term_details(id)


@blueprint.get("/terms/<int:id>/uses")
@require_permission("read")
@blueprint.input(UseFilters, "query")
@blueprint.output(Uses)
def list_uses(id: int, query_data: dict[str, Any]) -> dict[str, Any]:
    """List a term's uses in their posts."""
    order, limit, offset = (query_data.pop(name) for name in ("order", "limit", "offset"))
    return {"uses": details.list_term_uses(id, UseFilter(**query_data), order, limit, offset)}
