"""Bearer token authentication and permission checks."""

from collections.abc import Callable
from typing import Any, cast

from apiflask import APIBlueprint, HTTPError, HTTPTokenAuth
from flask import Response, request

from kelma.api.errors import build_json_error_response
from kelma.services.accounts.management import ROLE_PERMISSIONS, Account, Permission, find_token_account

token_auth = HTTPTokenAuth(realm="kelma", description="From `kelma token create NAME --role ROLE`.")


def require_permission(permission: Permission) -> Callable[[Any], Any]:
    """Return a view decorator that requires a token whose role has `permission`."""
    return APIBlueprint("auth", __name__).auth_required(
        token_auth, roles=[role for role in ROLE_PERMISSIONS if permission in ROLE_PERMISSIONS[role]]
    )


def get_current_account() -> Account:
    """Return the account of the request's bearer token."""
    return cast(Account, token_auth.current_user)


@token_auth.verify_token
def verify_token(token: str | None) -> Account | None:
    """Return the account that `token` belongs to, or None if it is missing, unknown or revoked."""
    return find_token_account(token) if token else None


@token_auth.get_user_roles
def get_role(account: Account) -> str:
    """Return the role of `account`, which is checked against the roles that a view allows."""
    return account.role


@token_auth.error_processor
def build_auth_error_response(error: HTTPError) -> Response:
    """Build the JSON response for a 401 or 403 `error`, with a message that names its cause."""
    if error.status_code == 403:
        error.message = "This token's role does not allow this call."
    elif request.authorization:
        error.message = "The token is wrong, or was revoked."
    else:
        error.message = "Send the header `Authorization: Bearer TOKEN`. `kelma token create` makes a token."
    return build_json_error_response(error)
