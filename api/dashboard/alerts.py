"""Pages for alerts, the watchlist, webhooks and feeds."""

from typing import Any

from flask import Blueprint, flash, render_template, request
from flask.typing import ResponseReturnValue
from marshmallow import Schema

from kelma.api.dashboard.access import get_current_account, require_permission
from kelma.api.dashboard.arguments import parse_arguments
from kelma.api.dashboard.navigation import redirect_to_next
from kelma.api.v1.alerts import AlertFilters, AlertSettingChanges
from kelma.api.v1.fields import build_integer_field, build_string_field
from kelma.api.v1.webhooks import FeedName, WebhookAddress
from kelma.rendering.i18n import gettext as _
from kelma.services.alerts import feed_keys, watchlist, webhooks
from kelma.services.alerts import listing as alerts_service
from kelma.services.alerts.pagination import get_alert_page
from kelma.services.alerts.webhook_client import OUTCOME_MESSAGES

blueprint = Blueprint("alert_pages", __name__, url_prefix="/alerts")

PAGE_SIZE_ALERTS = 20


class WatchForm(Schema):
    terms = build_string_field(100_000, "One on each line.", required=True)


class IdForm(Schema):
    id = build_integer_field("The id of the watch, webhook or feed.", required=True)


def _read_form_id() -> int:
    """Return the validated `id` field of the submitted form."""
    return parse_arguments(IdForm, request.form)["id"]


@blueprint.get("")
@require_permission("read")
def show_alerts() -> ResponseReturnValue:
    """Render one page of alerts, newest first, and the watchlist."""
    filters: dict[str, Any] = parse_arguments(AlertFilters, request.args) | {"limit": PAGE_SIZE_ALERTS, "after": None}
    page = get_alert_page(**filters)
    return render_template(
        "alerts.html",
        alerts=page.alerts,
        has_more=page.has_more,
        watches=watchlist.list_watches(),
        settings=alerts_service.update_alert_settings(),
        filters=filters,
    )


@blueprint.post("/watch")
@require_permission("decide")
def add_watches() -> ResponseReturnValue:
    """Add each non-blank line of the form's `terms` to the watchlist."""
    lines = parse_arguments(WatchForm, request.form)["terms"].splitlines()
    watchlist.add_watches([line.strip() for line in lines if line.strip()])
    return redirect_to_next()


@blueprint.post("/unwatch")
@require_permission("decide")
def remove_watch() -> ResponseReturnValue:
    """Remove the watchlist entry with the form's `id`."""
    watchlist.remove_watch(_read_form_id())
    return redirect_to_next()


@blueprint.get("/settings")
@require_permission("read")
def show_settings() -> ResponseReturnValue:
    """Render the feeds, the webhooks and the alert settings."""
    return _render_settings_page()


@blueprint.post("/settings")
@require_permission("administer")
def change_settings() -> ResponseReturnValue:
    """Store the submitted alert settings. An unchecked `only_watched` is not submitted, so it defaults to false."""
    alerts_service.update_alert_settings(**{"only_watched": False} | parse_arguments(AlertSettingChanges, request.form))
    flash(_("The settings are saved."))
    return redirect_to_next()


@blueprint.post("/webhooks")
@require_permission("administer")
def add_webhook() -> ResponseReturnValue:
    """Add a webhook for the form's `url`, and display its signing secret once."""
    _webhook_id, secret = webhooks.add_webhook(parse_arguments(WebhookAddress, request.form)["url"])
    return _render_settings_page(secret=secret)


@blueprint.post("/webhooks/test")
@require_permission("administer")
def send_test_delivery() -> ResponseReturnValue:
    """Send a test delivery to the webhook with the form's `id`, and flash the outcome."""
    outcome = webhooks.send_test_alert(_read_form_id())
    flash(_("The test was delivered.") if outcome.is_delivered else _("The test failed."))
    return redirect_to_next()


@blueprint.post("/webhooks/retry")
@require_permission("administer")
def retry_webhook() -> ResponseReturnValue:
    """Requeue the pending and failed deliveries of the webhook with the form's `id`."""
    webhooks.retry_webhook(_read_form_id())
    flash(_("Its alerts are being sent again."))
    return redirect_to_next()


@blueprint.post("/webhooks/remove")
@require_permission("administer")
def remove_webhook() -> ResponseReturnValue:
    """Remove the webhook with the form's `id`."""
    webhooks.remove_webhook(_read_form_id())
    return redirect_to_next()


@blueprint.post("/feeds")
@require_permission("read")
def create_feed() -> ResponseReturnValue:
    """Create a feed with the form's `name`, and display its URL once."""
    name = parse_arguments(FeedName, request.form)["name"]
    _feed_id, feed_url = feed_keys.create_feed(get_current_account(), name, request.url_root)
    return _render_settings_page(feed_url=feed_url)


@blueprint.post("/feeds/revoke")
@require_permission("read")
def revoke_feed() -> ResponseReturnValue:
    """Revoke the feed with the form's `id`."""
    feed_keys.revoke_feed(get_current_account(), _read_form_id())
    return redirect_to_next()


def _render_settings_page(secret: str | None = None, feed_url: str | None = None) -> str:
    """Render the alert settings page, with a new webhook `secret` or `feed_url` if there is one.

    These are rendered directly, since a flashed message would store them in the session cookie.
    """
    account = get_current_account()
    return render_template(
        "alert_settings.html",
        settings=alerts_service.update_alert_settings(),
        outcome_messages=OUTCOME_MESSAGES,
        feeds=feed_keys.list_feeds(account),
        webhooks=account.has_permission("administer") and webhooks.list_webhooks(),
        secret=secret,
        feed_url=feed_url,
    )
