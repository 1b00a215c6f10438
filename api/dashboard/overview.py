"""The Overview page, which is the live report, and the About page."""

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.v1.reports import ReportParameters, build_report_response, build_report_selection
from kelma.services.terms.overview import get_overview

blueprint = Blueprint("overview", __name__)


@blueprint.get("/")
@require_permission("read")
def show_overview() -> ResponseReturnValue:
    """Render the report on the query's period, by default the stream's last week."""
    parameters = _parse_parameters()
    overview = get_overview(build_report_selection(parameters, get_current_account()), parameters["limit"])
    return render_template("overview.html", **vars(overview), is_live=True)


@blueprint.get("/report")
@require_permission("read")
def download_report() -> ResponseReturnValue:
    """Send the report on the query's period as a file."""
    return build_report_response(_parse_parameters(), get_current_account())


def _parse_parameters() -> dict:
    parameters = parse_arguments(ReportParameters, request.args)
    if "tag" not in parameters:  # The form submits min_tag_share even if no tag is selected.
        parameters.pop("min_tag_share", None)
    return parameters


@blueprint.get("/about")
@require_permission("read")
def show_about() -> ResponseReturnValue:
    """Render the page that explains the method."""
    return render_template("about.html")
