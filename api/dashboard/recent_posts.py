"""The page of recently labelled and failed posts."""

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue
from marshmallow import Schema

from kelma.api.dashboard.access import require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.dashboard.navigation import redirect_to_next
from kelma.api.v1.fields import build_integer_field, build_string_field
from kelma.rendering.i18n import gettext as _
from kelma.services.posts import editing, youtube
from kelma.services.posts.retrieval import get_recent_activity
from kelma.services.system.status import get_status
from kelma.sources.youtube.targets import MAX_BASELINE_SIZE

blueprint = Blueprint("live", __name__)

MAX_RECENT_POSTS = 30
MAX_FAILED_POSTS = 20


class RetryForm(Schema):
    post_id = build_integer_field("One failed post. All of them if it is left out.", data_key="post")


class NewTargetsForm(Schema):
    targets = build_string_field(100_000, "Separated by white space.", required=True)
    baseline_size = build_integer_field("Older comments of each for the baseline.", 0, MAX_BASELINE_SIZE)


class TargetForm(Schema):
    id = build_integer_field("The id of the channel or video.", required=True)


@blueprint.get("/live")
@require_permission("read")
def show_activity() -> ResponseReturnValue:
    """Render the most recently labelled and failed posts, the system's status and the YouTube targets."""
    activity = get_recent_activity(MAX_RECENT_POSTS, MAX_FAILED_POSTS)
    return render_template("live.html", activity=activity, status=get_status(), youtube_targets=youtube.list_targets())


@blueprint.post("/live/retry")
@require_permission("administer")
def retry_failed_posts() -> ResponseReturnValue:
    """Requeue the failed post in the form's `post`, or all failed posts if it is omitted."""
    post_count = editing.retry_failed_posts(**parse_arguments(RetryForm, request.form))
    flash(_("Posts queued again: %(count)s") % {"count": post_count})
    return redirect_to_next()


@blueprint.post("/live/youtube")
@require_permission("administer")
def add_youtube_targets() -> ResponseReturnValue:
    """Follow each channel and video in the form's `targets`."""
    form = parse_arguments(NewTargetsForm, request.form)
    youtube.add_targets(form["targets"].split(), form.get("baseline_size"))
    return redirect_to_next()


@blueprint.post("/live/youtube/remove")
@require_permission("administer")
def remove_youtube_target() -> ResponseReturnValue:
    """Stop following the channel or video with the form's `id`."""
    youtube.remove_target(parse_arguments(TargetForm, request.form)["id"])
    return redirect_to_next()
