"""Views that sign in, sign out, and set the language and theme."""

import re
from datetime import timedelta

from flask import Blueprint, render_template, request, session
from flask.typing import ResponseReturnValue
from flask_login import current_user, login_user, logout_user

from kelma.api.dashboard.access import SessionUser, get_current_account
from kelma.api.dashboard.navigation import redirect_to_next
from kelma.errors import Overloaded
from kelma.rendering.i18n import LANGUAGES
from kelma.rendering.i18n import gettext as _
from kelma.services.accounts import sign_in as sign_in_service
from kelma.services.accounts.management import Account

blueprint = Blueprint("sign_in", __name__)

PREFERENCES = {"language": LANGUAGES, "theme": ("auto", "light", "dark")}
# The user agents of the services that fetch a link when it is pasted into a chat or an email.
PREVIEW_AGENT_PATTERN = re.compile(
    "bot|preview|crawler|spider|facebookexternalhit|whatsapp|viber|slack|discord|embed|iframely|ms-office", re.I
)
PREFETCH_HEADERS = ("Sec-Purpose", "Purpose", "X-Purpose", "X-Moz")


@blueprint.get("/login")
def show_form() -> ResponseReturnValue:
    """Render the sign-in form, or redirect if the user is already signed in."""
    return redirect_to_next() if current_user.is_authenticated else render_template("sign_in.html")


@blueprint.post("/login")
def sign_in_with_password() -> ResponseReturnValue:
    """Sign in with the form's `name` and `password`. Too many attempts get a 429."""
    try:
        account = sign_in_service.authenticate_password(
            request.form["name"], request.form["password"], request.remote_addr or ""
        )
    except Overloaded:
        error_message = _("Too many attempts. Wait %(minutes)s minutes, or use a sign-in link.")
        error_message %= {"minutes": sign_in_service.ATTEMPT_WINDOW_MINUTES}
        return render_template("sign_in.html", error_message=error_message), 429
    return _complete_sign_in(account, _("The name or the password is wrong."))


@blueprint.route("/login/<code>", methods=("GET", "POST"))
def sign_in_with_link(code: str) -> ResponseReturnValue:
    """Sign in with the single-use `code`. A link preview gets a confirmation form, so the code stays valid."""
    if _is_link_preview():
        return render_template("confirm_link.html")
    account = sign_in_service.authenticate_link(code)
    if not account and current_user.is_authenticated:
        return redirect_to_next()
    return _complete_sign_in(account, _("This link has been used, or has expired."))


def _is_link_preview() -> bool:
    """Return whether the request may come from a link preview bot or a browser prefetch."""
    is_bot = bool(PREVIEW_AGENT_PATTERN.search(request.user_agent.string))
    is_prefetch = any(map(request.headers.get, PREFETCH_HEADERS))
    return request.method == "HEAD" or (request.method == "GET" and (is_bot or is_prefetch))


def _complete_sign_in(account: Account | None, error_message: str) -> ResponseReturnValue:
    """Start a session for `account` and redirect. If it is None, render the form with `error_message` and a 401."""
    if not account:
        return render_template("sign_in.html", error_message=error_message), 401
    session.clear()
    login_user(SessionUser(account))
    return redirect_to_next()


@blueprint.post("/logout")
def sign_out() -> ResponseReturnValue:
    """End the session on the server as well as in the browser, which invalidates copies of the cookie."""
    if current_user.is_authenticated:
        sign_in_service.revoke_sessions(get_current_account())
    logout_user()
    return redirect_to_next()


@blueprint.post("/preferences")
def save_preferences() -> ResponseReturnValue:
    """Store the submitted language or theme in a cookie."""
    response = redirect_to_next()
    for name, choices in PREFERENCES.items():
        if request.form.get(name) in choices:
            response.set_cookie(name, request.form[name], timedelta(days=365), httponly=True, samesite="Lax")
    return response
