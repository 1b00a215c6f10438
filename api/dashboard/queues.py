"""The queue pages, and the export of a queue's terms or tokens."""

from dataclasses import replace

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue
from marshmallow import Schema

from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.dashboard.filters import parse_listing
from kelma.api.v1.exports import build_download_response
from kelma.api.v1.fields import build_choice_field, build_integer_field
from kelma.rendering.i18n import LANGUAGES, get_language
from kelma.services.exports.streaming import (
    DATA_FORMATS,
    GLOSSARY_FORMATS,
    TOKEN_FORMATS,
    ExportSelection,
    export_terms,
    export_tokens,
)
from kelma.services.system.status import describe_queue_shortfall, get_status
from kelma.services.terms.queues import get_queue_page

blueprint = Blueprint("queues", __name__)


class TermIdForm(Schema):
    term_id = build_integer_field("A term on the page.", maximum=2**31 - 1, required=True)


class GlossaryForm(Schema):
    format = build_choice_field(GLOSSARY_FORMATS, "The kind of file.", load_default="html")
    language = build_choice_field(LANGUAGES, "The language of the labels.", load_default=get_language)


@blueprint.get("/queues")
@require_permission("read")
def show_queue() -> ResponseReturnValue:
    """Render one page of the queue that the query specifies. An empty page shows the system's status."""
    listing = parse_listing("novel")
    queue_page = get_queue_page(listing, get_current_account().id)
    return render_template(
        "queue.html",
        **vars(queue_page),
        listing=listing,
        shortfall=describe_queue_shortfall(listing.arguments["queue"]),
        status=None if queue_page.rows else get_status(),
        formats={"terms": DATA_FORMATS, "tokens": TOKEN_FORMATS, "glossary": GLOSSARY_FORMATS},
    )


@blueprint.route(f"/export/terms.<any{tuple(DATA_FORMATS)}:format>", methods=["GET", "POST"])
@require_permission("read")
def download_terms(format: str) -> ResponseReturnValue:
    """Stream the listed terms as a file in `format`."""
    return build_download_response(export_terms(format, _read_selection()))


@blueprint.route(f"/export/tokens.<any{tuple(TOKEN_FORMATS)}:format>", methods=["GET", "POST"])
@require_permission("read")
def download_tokens(format: str) -> ResponseReturnValue:
    """Stream the tokens of the listed terms' posts as a file in `format`."""
    return build_download_response(export_tokens(format, _read_selection()))


@blueprint.get("/export/glossary")
@require_permission("read")
def download_glossary() -> ResponseReturnValue:
    """Send the glossary of all accepted entries as a file."""
    form = parse_arguments(GlossaryForm, request.args)
    return build_download_response(export_terms(form["format"], ExportSelection(language=form["language"])))


def _read_selection() -> ExportSelection:
    """Return the export selection for the listed terms, in list order.

    The form's `term_ids` adds the rows that were decided on the page.
    """
    listing = parse_listing()
    term_ids = tuple(
        parse_arguments(TermIdForm, {"term_id": text})["term_id"] for text in request.form.get("term_ids", "").split()
    )
    return ExportSelection(replace(listing.filter, include_ids=term_ids), sort=listing.sort)
