"""Session authentication and permission checks for the dashboard."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from flask import Flask, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from flask_login import LoginManager, UserMixin, current_user

from kelma.api.dashboard.navigation import build_current_url, is_fetch_request
from kelma.rendering.i18n import gettext as _
from kelma.services.accounts.management import Account, Permission
from kelma.services.accounts.sign_in import find_session_account

View = Callable[..., ResponseReturnValue]


@dataclass(frozen=True)
class SessionUser(UserMixin):
    """The Flask-Login user that wraps a signed-in account."""

    account: Account

    def get_id(self) -> str:
        """Return the key that Flask-Login stores in the session cookie."""
        return self.account.session_key


def init_app(app: Flask) -> None:
    """Register Flask-Login on `app`, loading accounts by session key."""
    login_manager = LoginManager(app, add_context_processor=False)
    login_manager.user_loader(
        lambda session_key: (account := find_session_account(session_key)) and SessionUser(account)
    )


def get_current_account() -> Account:
    """Return the signed-in account."""
    return current_user.account


def require_permission(permission: Permission) -> Callable[[View], View]:
    """Return a view decorator that requires a signed-in account whose role has `permission`.

    An anonymous request is redirected to the sign-in page, or gets a 401 if a script sent it.
    """

    def decorate_view(view: View) -> View:
        """Wrap `view` in the permission check."""

        @functools.wraps(view)
        def call_view_if_permitted(**arguments: Any) -> ResponseReturnValue:
            """Call `view` with `arguments` if the account has `permission`."""
            if not current_user.is_authenticated:
                if is_fetch_request():
                    abort(401)
                next_url = build_current_url() if request.method == "GET" else None
                return redirect(url_for("sign_in.show_form", next=next_url))
            g.account = get_current_account()
            if not g.account.has_permission(permission):
                abort(403, _("Your role does not allow this. Ask an admin."))
            return view(**arguments)

        return call_view_if_permitted

    return decorate_view
