"""The page that lists disagreements and the reviewers' agreement."""

from flask import Blueprint, render_template
from flask.typing import ResponseReturnValue

from kelma.api.dashboard.access import require_permission
from kelma.api.dashboard.filters import parse_listing
from kelma.services.reviews import decisions
from kelma.services.reviews.disagreement_examples import attach_examples

blueprint = Blueprint("disagreements", __name__)

PAGE_SIZE_DISAGREEMENTS = 25


@blueprint.get("/disagreements")
@require_permission("read")
def show_disagreements() -> ResponseReturnValue:
    """Render one page of unsettled disagreements, and the agreement statistics."""
    offset = parse_listing().offset
    open_disagreements = decisions.list_disagreements(PAGE_SIZE_DISAGREEMENTS + 1, offset)
    has_more = len(open_disagreements) > PAGE_SIZE_DISAGREEMENTS
    return render_template(
        "disagreements.html",
        disagreements=attach_examples(open_disagreements[:PAGE_SIZE_DISAGREEMENTS]),
        next_offset=offset + PAGE_SIZE_DISAGREEMENTS if has_more else None,
        agreement=decisions.compute_reviewer_agreement(),
    )
