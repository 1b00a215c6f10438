"""Endpoints that export terms and tokens as files."""

from typing import Any

from apiflask import APIBlueprint, FileSchema
from flask import Response, request

from kelma.api.v1.auth import get_current_account, require_permission
from kelma.api.v1.fields import build_boolean_field, build_choice_field, build_integer_field, build_string_field
from kelma.api.v1.terms import QueueFilters
from kelma.db.terms.queries import SORTS, TermFilter
from kelma.rendering.documents import MAX_TITLE_LENGTH
from kelma.rendering.i18n import LANGUAGES
from kelma.services.exports.lexicon import MAX_EXAMPLE_COUNT
from kelma.services.exports.streaming import (
    TERM_FORMATS,
    TOKEN_FORMATS,
    Export,
    ExportSelection,
    export_terms,
    export_tokens,
)

blueprint = APIBlueprint("exports", __name__)
SELECTION_OPTIONS = ("accepted", "authors", "unmasked", "examples", "every_post", "sort", "language", "title")
SEND_TIMEOUT_SECONDS = 60


class ExportOptions(QueueFilters):
    undecided = build_boolean_field("Only what waits for a decision")
    accepted = build_boolean_field("Only what reviewers marked novel, new_meaning or misspelled")
    authors = build_boolean_field("Name the authors. For admins")
    unmasked = build_boolean_field("Leave handles, addresses and phone numbers in the text. For admins")


class TermExportOptions(ExportOptions):
    format = build_choice_field(TERM_FORMATS, "The kind of file", load_default="jsonl")
    examples = build_integer_field(
        "How many for each entry. By default all that reviewers picked, and others up to 3", 0, MAX_EXAMPLE_COUNT
    )
    sort = build_choice_field(SORTS, "The order of the entries. By score by default")
    language = build_choice_field(LANGUAGES, "Of a glossary's labels. English by default")
    title = build_string_field(MAX_TITLE_LENGTH, "Of a glossary")


class TokenExportOptions(ExportOptions):
    format = build_choice_field(TOKEN_FORMATS, "The kind of file", load_default="jsonl")
    every_post = build_boolean_field("The posts with no flagged word too", data_key="all")


@blueprint.get("/exports/terms", endpoint="terms")
@require_permission("read")
@blueprint.input(TermExportOptions, "query")
@blueprint.output(FileSchema(), content_type="*/*", description="The file")
def download_terms(query_data: dict[str, Any]) -> Response:
    """Export terms: all that are flagged or decided, unless filtered.

    The formats `html` and `docx` are a glossary: only the accepted entries, in Arabic alphabetical order.
    `Kelma-As-Of` is the `changed_since` for the next export. `Kelma-Backlog` counts the posts that wait to be labelled.
    """
    return build_download_response(export_terms(query_data.pop("format"), _build_selection(query_data)))


@blueprint.get("/exports/tokens", endpoint="tokens")
@require_permission("read")
@blueprint.input(TokenExportOptions, "query")
@blueprint.output(FileSchema(), content_type="*/*", description="The file")
def download_tokens(query_data: dict[str, Any]) -> Response:
    """Export the tokens of posts: those with a flagged word, unless filtered.

    The headers are those of the export of terms.
    """
    return build_download_response(export_tokens(query_data.pop("format"), _build_selection(query_data)))


def _build_selection(query: dict[str, Any]) -> ExportSelection:
    """Build the export selection from the validated `query`. `authors` and `unmasked` require an admin."""
    options = {name: query.pop(name) for name in SELECTION_OPTIONS if name in query}
    if options.get("authors") or options.get("unmasked"):
        get_current_account().require_permission("administer")
    return ExportSelection(TermFilter(**query), **options)


def build_download_response(export: Export) -> Response:
    """Build the response that streams `export` as an attachment.

    A client that stops reading is disconnected, which releases its thread and its database snapshot.
    """
    if client_socket := request.environ.get("gunicorn.socket"):
        client_socket.settimeout(SEND_TIMEOUT_SECONDS)
    headers = {
        "Content-Disposition": f'attachment; filename="{export.filename}"',
        "Kelma-As-Of": export.timestamp,
        "Kelma-Backlog": str(export.backlog),
    }
    return Response(export.chunks, headers=headers, content_type=export.media_type)
