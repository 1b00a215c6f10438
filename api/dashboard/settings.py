"""The settings page: the window, the reference, the thresholds and retention."""

from flask import Blueprint, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from marshmallow import Schema, fields

from kelma.api.dashboard.access import require_permission
from kelma.api.dashboard.arguments import ThresholdsForm, parse_arguments
from kelma.api.dashboard.navigation import redirect_to_next
from kelma.db.retention.rules import MAX_RETENTION_DAYS
from kelma.records import Thresholds
from kelma.rendering.i18n import gettext as _
from kelma.rendering.i18n import translate_message
from kelma.services.posts.retention import ConfirmationRequired, list_retention, preview_retention, set_retention
from kelma.services.system.settings import set_period_dates
from kelma.services.system.status import get_status
from kelma.services.system.thresholds import get_settings_summary, set_thresholds
from kelma.terms.ranking.periods import PeriodDates

blueprint = Blueprint("settings", __name__, url_prefix="/settings")


class PeriodsForm(Schema):
    window_start = fields.Date()
    window_end = fields.Date()
    reference_start = fields.Date()
    reference_end = fields.Date()


class RetentionForm(Schema):
    source = fields.String(required=True)
    days = fields.Integer(load_default=None)
    include_imports = fields.Boolean(load_default=False)


@blueprint.get("")
@require_permission("administer")
def show_settings() -> ResponseReturnValue:
    """Render the forms for the periods, the thresholds and each source's retention."""
    thresholds, dates, sizes = get_settings_summary()
    return render_template(
        "settings.html",
        thresholds=thresholds,
        dates=dates,
        period_sizes=sizes,
        status=get_status(),
        retention=list_retention(),
        max_days=MAX_RETENTION_DAYS,
    )


@blueprint.post("/periods")
@require_permission("administer")
def save_periods() -> ResponseReturnValue:
    """Store the submitted dates of the window and the reference."""
    set_period_dates(PeriodDates(**parse_arguments(PeriodsForm, request.form)))
    flash(_("The periods are saved. The queues will follow shortly."))
    return redirect_to_next()


@blueprint.post("/thresholds")
@require_permission("administer")
def save_thresholds() -> ResponseReturnValue:
    """Store the submitted thresholds."""
    set_thresholds(Thresholds(**parse_arguments(ThresholdsForm, request.form)))
    flash(_("The thresholds are saved."))
    return redirect_to_next()


@blueprint.get("/retention")
@require_permission("administer")
def show_retention_confirmation() -> ResponseReturnValue:
    """Render what the retention rule in the query would prune, with the form that confirms it."""
    rule = parse_arguments(RetentionForm, request.args)
    warnings = map(translate_message, preview_retention(**rule).warnings)
    return render_template("confirm_retention.html", **rule, warnings=warnings)


@blueprint.post("/retention")
@require_permission("administer")
def save_retention() -> ResponseReturnValue:
    """Store the submitted retention rule, or redirect to the page that confirms it."""
    rule = parse_arguments(RetentionForm, request.form)
    try:
        set_retention(**rule, confirm="confirm" in request.form)
    except ConfirmationRequired:
        return redirect(url_for(".show_retention_confirmation", **rule), 303)
    flash(_("The retention rule is saved."))
    return redirect(url_for(".show_settings", _anchor="retention"), 303)
