"""Parse a term list's filters, sort order and offset from the URL."""

from dataclasses import dataclass
from typing import Any

from flask import request

from kelma.api.dashboard.access import get_current_account
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.v1.fields import build_choice_field, build_integer_field
from kelma.api.v1.terms import QueueFilters
from kelma.db.terms.queries import SORTS, TermFilter
from kelma.records import VERDICTS, Queue
from kelma.services.terms.queues import TermListQuery


class TermListParameters(QueueFilters):
    verdict = build_choice_field(("all", "unvoted", *VERDICTS), "Undecided terms, if it is left out.")
    sort = build_choice_field(SORTS, "The order.", load_default="score")
    offset = build_integer_field("How many terms to skip.", maximum=10**9, load_default=0)


@dataclass(frozen=True)
class Listing(TermListQuery):
    """A term list as the URL specifies it."""

    arguments: dict[str, Any]  # the query parameters that reproduce the list in a link


def parse_listing(default_queue: Queue | None = None) -> Listing:
    """Parse the term list from the request's query, using `default_queue` if it names no queue."""
    filters: dict[str, Any] = {"queue": default_queue} | parse_arguments(TermListParameters, request.args)
    sort, offset, verdict = filters.pop("sort"), filters.pop("offset"), filters.pop("verdict", None)
    if "tag" not in filters:  # The form submits min_tag_share even if no tag is selected.
        filters.pop("min_tag_share", None)
    if filters.get("word_class") == "name" and filters["queue"] == "novel":  # Most names are in no queue.
        filters["queue"], sort = None, "uses" if sort == "score" else sort
    filters_by_verdict: dict[str | None, dict[str, Any]] = {
        None: {"undecided": True},
        "all": {},
        "unvoted": {"not_voted_by": get_current_account().id},
    }
    term_filter = TermFilter(**filters, **filters_by_verdict.get(verdict, {"verdict": verdict}))
    keys = [field.data_key or name for name, field in TermListParameters().fields.items() if name != "offset"]
    arguments = {"queue": default_queue} | {key: request.args[key] for key in keys if request.args.get(key)}
    return Listing(term_filter, sort, offset, {key: value for key, value in arguments.items() if value})
