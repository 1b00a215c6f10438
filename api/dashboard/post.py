"""The page of one post, with every word scored."""

from flask import Blueprint, abort, render_template
from flask.typing import ResponseReturnValue

from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.rendering.i18n import gettext as _
from kelma.services.posts.editing import request_full_scoring
from kelma.services.posts.retrieval import find_post_with_own_votes

blueprint = Blueprint("post", __name__)


@blueprint.get("/posts/<int:post_id>")
@require_permission("read")
def show_post(post_id: int) -> ResponseReturnValue:
    """Render the post `post_id`, and queue it for full scoring if some of its words are unscored."""
    result = find_post_with_own_votes(post_id, get_current_account().id)
    if not result:
        abort(404, _("There is no such post. It may have been deleted."))
    annotated_post, own_votes = result
    post = annotated_post.post
    is_scoring = post.state != "failed" and not post.baseline and (post.depth != "full" or post.priority is not None)
    if is_scoring:
        request_full_scoring(post_id)
    return render_template("post.html", **vars(annotated_post), is_scoring=is_scoring, own_votes=own_votes)
