"""The stories page, and the form that tracks a phrase."""

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from kelma.api.dashboard.access import require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.v1.trends import HistoryParameters, NewPhrase
from kelma.services.system.status import get_status
from kelma.services.terms import phrases
from kelma.services.terms.stories import get_history

blueprint = Blueprint("trend_pages", __name__)


@blueprint.get("/stories")
@require_permission("read")
def show_stories() -> ResponseReturnValue:
    """Render the stories that took off and those that faded in the period that the query specifies."""
    parameters = parse_arguments(HistoryParameters, request.args)
    history = get_history(**parameters)
    status = None if history.takeoffs or history.fades else get_status()
    return render_template("stories.html", history=history, parameters=parameters, status=status)


@blueprint.post("/phrases")
@require_permission("decide")
def track_phrase() -> ResponseReturnValue:
    """Make the form's phrase a term, and redirect to its page."""
    term_id = phrases.track_phrase(parse_arguments(NewPhrase, request.form)["phrase"])
    return redirect(url_for("term.show_term", term_id=term_id), 303)
