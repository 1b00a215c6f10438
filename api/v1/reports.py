"""The endpoint that downloads the report on a period."""

from typing import Any

from apiflask import APIBlueprint, FileSchema, Schema
from flask import Response

from kelma.api.v1.auth import get_current_account, require_permission
from kelma.api.v1.exports import build_download_response
from kelma.api.v1.fields import (
    build_boolean_field,
    build_choice_field,
    build_date_field,
    build_fraction_field,
    build_integer_field,
    build_string_field,
)
from kelma.api.v1.taggers import build_tag_field
from kelma.db.terms.queries import TermFilter
from kelma.rendering.documents import MAX_TITLE_LENGTH
from kelma.rendering.i18n import LANGUAGES
from kelma.services.accounts.management import Account
from kelma.services.exports.lexicon import ExportSelection
from kelma.services.posts.validation import MAX_FIELD_LENGTHS
from kelma.services.reports.builder import DEFAULT_ITEM_COUNT, MAX_ITEM_COUNT, export_report
from kelma.services.reports.items import DEFAULT_EXAMPLE_COUNT, MAX_EXAMPLE_COUNT
from kelma.services.reviews.targets import MAX_WORD_LENGTH

blueprint = APIBlueprint("reports", __name__)


class ReportParameters(Schema):
    since = build_date_field("The first UTC day. By default, the stream's")
    until = build_date_field("The last UTC day. By default, the stream's")
    language = build_choice_field(LANGUAGES, "Of the report's own text", load_default="en")
    title = build_string_field(MAX_TITLE_LENGTH, "The report's heading", 1)
    source = build_string_field(MAX_FIELD_LENGTHS["source"], "Count only the posts of this source", 1)
    search = build_string_field(MAX_WORD_LENGTH, "Only this word, or the words that begin so", 1, data_key="q")
    min_egyptian = build_fraction_field("Only terms with at least this share of posts that read as Egyptian")
    tag = build_tag_field("Only terms used in posts with this tag")
    min_tag_share = build_fraction_field("With `tag`: at least this share of a term's tagged uses have it")
    accepted = build_boolean_field("Only what reviewers marked novel or new_meaning")
    limit = build_integer_field("Items in each section", 1, MAX_ITEM_COUNT, load_default=DEFAULT_ITEM_COUNT)
    examples = build_integer_field("For each item", 0, MAX_EXAMPLE_COUNT, load_default=DEFAULT_EXAMPLE_COUNT)
    authors = build_boolean_field("Name the authors. For admins")
    unmasked = build_boolean_field("Leave handles, addresses and phone numbers in the text. For admins")


@blueprint.get("/report")
@require_permission("read")
@blueprint.input(ReportParameters, "query")
@blueprint.output(FileSchema(), content_type="text/html", description="The file")
def download_report(query_data: dict[str, Any]) -> Response:
    """Download one self-contained HTML file on a period: its stories, new words, new meanings and what faded.

    `Kelma-Backlog` counts the posts that wait to be labelled.
    """
    return build_report_response(query_data, get_current_account())


def build_report_response(parameters: dict[str, Any], account: Account) -> Response:
    """Build the response that sends the report for the validated `parameters` as an attachment."""
    selection = build_report_selection(parameters, account)
    return build_download_response(
        export_report(selection, parameters["language"], parameters["limit"], parameters.get("title"))
    )


def build_report_selection(parameters: dict[str, Any], account: Account) -> ExportSelection:
    """Build the selection from the validated `parameters`. `authors` and `unmasked` require an admin `account`."""
    if parameters.get("authors") or parameters.get("unmasked"):
        account.require_permission("administer")
    filters = {name: parameters[name] for name in parameters.keys() & TermFilter.__dataclass_fields__}
    options = {name: parameters[name] for name in parameters.keys() & {"accepted", "examples", "authors", "unmasked"}}
    return ExportSelection(TermFilter(**filters), **options)
