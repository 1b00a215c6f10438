"""Form handlers that edit a term's entry, picked examples and variants."""

from flask import Blueprint, flash, request
from flask.typing import ResponseReturnValue
from marshmallow import Schema

from kelma.api.dashboard import display_labels
from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.dashboard.navigation import redirect_to_next
from kelma.api.v1.fields import build_integer_field, build_string_field
from kelma.errors import NotFound
from kelma.rendering.i18n import gettext as _
from kelma.rendering.i18n import isolate_bidi
from kelma.services.reviews import entries, variants
from kelma.services.terms.lookup import find_term_id_by_spelling

blueprint = Blueprint("entries", __name__, url_prefix="/terms/<int:term_id>")


class EntryForm(Schema):
    sense_id = build_integer_field("The sense that the entry is for.", data_key="sense")


class ExampleForm(Schema):
    post_id = build_integer_field("The post.", required=True, data_key="post")
    position = build_integer_field("The word's index in the post.", required=True)


class MergeForm(Schema):
    word = build_string_field(200, "Any spelling of the other term.", required=True)


@blueprint.post("/entry")
@require_permission("decide")
def save_entry(term_id: int) -> ResponseReturnValue:
    """Store the entry fields of `term_id` that differ from their `old_` values.

    A form that was opened earlier therefore cannot overwrite another reviewer's edits to other fields.
    """
    form = request.form
    changes = {
        name: form.get(name)
        for name in display_labels.ENTRY_FIELDS
        if form.get(name, "") != form.get(f"old_{name}", "")
    }
    entries.update_entry(get_current_account(), term_id, changes, **parse_arguments(EntryForm, form))
    flash(_("The entry is saved."))
    return redirect_to_next()


@blueprint.post("/examples")
@require_permission("decide")
def pick_example(term_id: int) -> ResponseReturnValue:
    """Add the submitted use to the picked examples of `term_id`, or remove it."""
    use = parse_arguments(ExampleForm, request.form)
    is_picked = request.form["picked"] == "yes"
    entries.pick_example(get_current_account(), term_id, use["post_id"], use["position"], is_picked)
    return redirect_to_next()


@blueprint.post("/merge")
@require_permission("decide")
def merge_term(term_id: int) -> ResponseReturnValue:
    """Merge the term that has the form's `word` into `term_id`."""
    word = parse_arguments(MergeForm, request.form)["word"]
    other_term_id = find_term_id_by_spelling(word)
    if not other_term_id:
        raise NotFound(_("No post has the word %(word)s.") % {"word": isolate_bidi(word)})
    variants.merge_terms(get_current_account(), other_term_id, term_id)
    flash(_("%(word)s is now counted under this term.") % {"word": isolate_bidi(word)})
    return redirect_to_next()


@blueprint.post("/split")
@require_permission("decide")
def split_term(term_id: int) -> ResponseReturnValue:
    """Move the selected variants of `term_id` to a new term."""
    variants.split_term(get_current_account(), term_id, request.form.getlist("variant"))
    flash(_("Those variants are now a term of their own."))
    return redirect_to_next()
