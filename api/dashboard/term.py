"""A term's page, its side panel in a queue, and the word lookup."""

from flask import Blueprint, abort, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import Schema

from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.dashboard.filters import parse_listing
from kelma.api.v1.fields import build_choice_field, build_integer_field, build_string_field
from kelma.api.v1.taggers import build_tag_field
from kelma.db.terms.concordance import MAX_SAMPLE_USES, MAX_TAG_SCAN_USES, UseFilter
from kelma.rendering.i18n import gettext as _
from kelma.services.terms import lookup
from kelma.services.terms.review_page import PAGE_CONCORDANCE_LINES, ConcordanceQuery, get_review_page, get_review_panel

blueprint = Blueprint("term", __name__)


class ConcordanceParameters(Schema):
    period = build_choice_field(("stream", "window", "reference"), "Which posts.", load_default=None)
    order = build_choice_field(("newest", "before", "after", "fit"), "How the lines are sorted.", load_default="newest")
    variant = build_string_field(200, "Only this spelling.", load_default=None)
    sense = build_integer_field("Only this sense.", load_default=None)
    tagged = build_tag_field("Only the posts with this tag", load_default=None)
    line = build_integer_field("The first line to show.", maximum=MAX_SAMPLE_USES, load_default=0)


@blueprint.get("/terms/<int:term_id>")
@require_permission("read")
def show_term(term_id: int) -> ResponseReturnValue:
    """Render the page of `term_id`, with the concordance lines that the query selects."""
    parameters, listing = parse_arguments(ConcordanceParameters, request.args), parse_listing()
    use_filter = UseFilter(parameters["period"], parameters["variant"], parameters["sense"], parameters["tagged"])
    concordance_query = ConcordanceQuery(use_filter, parameters["order"], parameters["line"])
    page = get_review_page(
        term_id, listing, concordance_query, get_current_account().id, check_recount="recount" in request.args
    )
    if not page:
        abort(404, _("There is no such term."))
    limits = {
        "page_size": PAGE_CONCORDANCE_LINES,
        "max_uses": MAX_SAMPLE_USES,
        "max_tag_search_uses": MAX_TAG_SCAN_USES,
    }
    return render_template("term.html", **vars(page), listing=listing, concordance_options=parameters | limits)


@blueprint.get("/terms/<int:term_id>/panel")
@require_permission("read")
def show_panel(term_id: int) -> ResponseReturnValue:
    """Render the evidence panel of `term_id`, which a queue displays beside its list."""
    listing = parse_listing()
    panel = get_review_panel(term_id, listing.filter, get_current_account().id)
    if not panel:
        abort(404, _("There is no such term."))
    return render_template("term/panel.html", **vars(panel), listing=listing)


@blueprint.get("/terms")
@require_permission("read")
def look_up_word() -> ResponseReturnValue:
    """Redirect to the term that has the word `q`, or show its uses as a phrase and the terms that begin with it."""
    word = parse_listing().filter.search or ""
    result = lookup.look_up_word(word)
    if result.term_id:
        return redirect(url_for("term.show_term", term_id=result.term_id))
    return render_template("look_up.html", word=word, summaries=result.prefix_matches, phrase=result.phrase)
