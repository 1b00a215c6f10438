"""Form handlers that cast and undo votes."""

from collections.abc import Sequence
from typing import cast

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import Schema

from kelma.api.dashboard import display_labels
from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.dashboard.filters import parse_listing
from kelma.api.dashboard.navigation import redirect_to_next
from kelma.api.v1.fields import build_integer_field
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import Vote
from kelma.db.terms.queries import Term
from kelma.errors import NotFound
from kelma.records import Verdict
from kelma.rendering.i18n import gettext as _
from kelma.rendering.i18n import isolate_bidi, ngettext
from kelma.services.reviews import decisions
from kelma.services.terms.lookup import get_terms_by_id
from kelma.services.terms.queues import get_queue_update

blueprint = Blueprint("votes", __name__)


class TargetForm(Schema):
    term_id = build_integer_field("The term.", required=True, data_key="term")
    sense_id = build_integer_field("One of its senses.", data_key="sense")
    post_id = build_integer_field("The post of one of its uses.", data_key="post")
    position = build_integer_field("That use's word index in the post.")


class UndoForm(Schema):
    change_id = build_integer_field("The decision to undo. The reviewer's latest if it is left out.", data_key="change")


@blueprint.post("/decisions")
@require_permission("decide")
def cast_votes() -> ResponseReturnValue:
    """Cast the form's `verdict` on each of its targets, as one change."""
    form, verdict = request.form, request.form["verdict"]
    votes = [
        Vote(target, cast(Verdict, verdict), _read_correction(target), form.get("note")) for target in _read_targets()
    ]
    change_id = decisions.cast_votes(get_current_account(), votes, settle="settle" in form)
    terms = _load_terms([vote.target.term_id for vote in votes])
    flash(f"{_describe_terms(terms)}: {_(display_labels.VERDICTS[verdict])}")
    return _render_changed_rows(terms, change_id) if "list" in form else redirect_to_next()


def _read_targets() -> list[Target]:
    """Return the vote target for each `term` field of the submitted form."""
    fields = request.form.to_dict()
    return [
        Target(**parse_arguments(TargetForm, fields | {"term": term_id})) for term_id in request.form.getlist("term")
    ]


def _read_correction(target: Target) -> str | None:
    """Return the submitted correction for `target`. A queue submits one correction field for each term."""
    form = request.form
    if form["verdict"] != "misspelled":
        return None
    return form.get(f"correction-{target.term_id}", form.get("correction") if len(form.getlist("term")) == 1 else None)


@blueprint.post("/decisions/rows")
@require_permission("decide")
def get_rows() -> ResponseReturnValue:
    """Return the stored state of a queue's rows. It is a POST since there may be too many ids for a URL."""
    return _render_changed_rows(_load_terms([target.term_id for target in _read_targets()]))


@blueprint.post("/undo")
@require_permission("decide")
def undo_decision() -> ResponseReturnValue:
    """Undo the form's `change`, or else the reviewer's latest decision."""
    try:
        terms = _load_terms(decisions.undo_change(get_current_account(), **parse_arguments(UndoForm, request.form)))
    except NotFound as error:
        raise NotFound(_("You have no decision left to undo.")) from error
    flash(_("Undone: %(terms)s") % {"terms": _describe_terms(terms)})
    if "list" in request.form:
        return _render_changed_rows(terms, with_order="change" not in request.form)
    if "stay" in request.form:
        return redirect_to_next()
    return redirect(url_for("term.show_term", term_id=terms[0].id, **parse_listing().arguments), 303)


def _load_terms(term_ids: Sequence[int]) -> list[Term]:
    """Return the current state of the terms `term_ids`, ranked in the request's queue."""
    return get_terms_by_id(term_ids, parse_listing().filter.queue)


def _describe_terms(terms: Sequence[Term]) -> str:
    """Return the text of a single term, or else the number of `terms`, for a flash message."""
    if len(terms) == 1:
        return isolate_bidi(terms[0].term)
    return ngettext("%(num)s term", "%(num)s terms", len(terms)) % {"num": len(terms)}


def _render_changed_rows(terms: Sequence[Term], change_id: int | None = None, with_order: bool = False) -> str:
    """Render the parts of a queue's page that depend on `terms`. `with_order` adds the list's ids, to insert rows."""
    listing = parse_listing("novel")
    update = get_queue_update(terms, listing, get_current_account().id, with_order)
    return render_template("changed_rows.html", **vars(update), listing=listing, change_id=change_id)
