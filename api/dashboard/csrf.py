"""Reject a form from a signed-out tab or with a stale CSRF token, and report that nothing was saved."""

from urllib.parse import urlsplit

from flask import abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import current_user
from flask_wtf.csrf import CSRFError, CSRFProtect

from kelma.api.dashboard.access import get_current_account
from kelma.api.dashboard.navigation import LOCAL_PATH_PATTERN, is_fetch_request
from kelma.rendering.i18n import gettext as _


def check_form(csrf: CSRFProtect) -> ResponseReturnValue | None:
    """Return the response that rejects the request, or None if it is authenticated and passes the `csrf` check."""
    if request.method == "POST" and request.blueprint != "sign_in" and not current_user.is_authenticated:
        return _redirect_to_sign_in()
    try:
        csrf.protect()
    except CSRFError:
        if not current_user.is_authenticated:
            return _redirect_to_sign_in()
        g.account = get_current_account()
        return render_template("expired_form.html", form_url=_get_form_url()), 403
    return None


def _redirect_to_sign_in() -> ResponseReturnValue:
    """Redirect to the sign-in page, which returns to the form's page. A script's request gets a 401."""
    if is_fetch_request():
        abort(401)
    if request.endpoint != "sign_in.sign_out":
        flash(_("You are signed out, so nothing was saved. Sign in and try again."), "error")
    return redirect(
        url_for("sign_in.show_form", next=request.form.get("next") if _is_sign_in_form() else _get_form_url())
    )


def _is_sign_in_form() -> bool:
    """Return whether the request submits the password form."""
    return request.endpoint == "sign_in.sign_in_with_password"


def _get_form_url() -> str | None:
    """Return the path and query of the page that holds the form, from the Referer header."""
    try:
        referrer = urlsplit(request.referrer or "")
    except ValueError:
        return None
    url = referrer._replace(scheme="", netloc="").geturl()
    return url if LOCAL_PATH_PATTERN.fullmatch(url) else None
