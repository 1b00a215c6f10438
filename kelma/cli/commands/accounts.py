"""The `kelma token`, `kelma user` and `kelma login` commands."""

import sys
from typing import TYPE_CHECKING

import click

from kelma.records import ROLES, Role
from kelma.runtime.address import get_site_url
from kelma.runtime.system import open_system
from kelma.runtime.terminal import print_table

if TYPE_CHECKING:
    from kelma.services.accounts.management import AccountKind

ROLE_HELP = "ingest posts, edits and deletes; viewer reads and analyses; reviewer also decides; admin does everything."
USER_ROLES = [role for role in ROLES if role != "ingest"]


@click.group("token")
def manage_tokens() -> None:
    """Tokens, with which programs call the API."""


@manage_tokens.command("create")
@click.argument("name")
@click.option("--role", type=click.Choice(ROLES), required=True, help=ROLE_HELP)
def create_token(name: str, role: Role) -> None:
    """Print a new token. Only its hash is kept, so it can't be shown again."""
    from kelma.services.accounts import management

    with open_system():
        click.echo(management.create_token(name, role))


@manage_tokens.command("list")
def list_tokens() -> None:
    """Print each token's name, role and date."""
    _print_accounts("token")


@manage_tokens.command("revoke")
@click.argument("name")
def revoke_token(name: str) -> None:
    """Make a token stop working, at once."""
    _revoke_account("token", name)


@click.group("user")
def manage_users() -> None:
    """People who sign in to the dashboard."""


@manage_users.command("add")
@click.argument("name")
@click.option("--role", type=click.Choice(USER_ROLES), default="reviewer", show_default=True, help=ROLE_HELP)
@click.option("--no-password", is_flag=True, help="They sign in only with links from `kelma login NAME`.")
def add_user(name: str, role: Role, no_password: bool) -> None:
    """Add a user. Asks for their password, or reads it from standard input."""
    from kelma.services.accounts import management

    password = None if no_password else _read_password()
    with open_system():
        account = management.add_user(name, role, password)
    click.echo(f"Added {account.name}, with the role {role}.", err=True)


@manage_users.command("list")
def list_users() -> None:
    """Print each user's name, role and date."""
    _print_accounts("user")


@manage_users.command("passwd")
@click.argument("name")
def change_password(name: str) -> None:
    """Set a user's password, and end their sessions and feed keys."""
    from kelma.services.accounts import management

    password = _read_password()
    with open_system():
        management.set_password(name, password)
    click.echo("The password is set.", err=True)


@manage_users.command("role")
@click.argument("name")
@click.argument("role", type=click.Choice(USER_ROLES))
def change_role(name: str, role: Role) -> None:
    """Give a user another role, at once."""
    from kelma.services.accounts import management

    with open_system():
        management.set_role(name, role)
    click.echo(f"The role is now {role}.", err=True)


@manage_users.command("revoke")
@click.argument("name")
def revoke_user(name: str) -> None:
    """Shut a user out, and end their sessions. Their votes stay."""
    _revoke_account("user", name)


@click.command("login")
@click.argument("name", required=False)
@click.option("--url", metavar="URL", help="Where browsers reach the dashboard, if not on this machine's loopback.")
def print_sign_in_link(name: str | None, url: str | None) -> None:
    """Print a link that signs NAME in, once. With no name, it signs in the first admin."""
    from kelma.services.accounts import sign_in

    with open_system():
        click.echo((url or get_site_url()).rstrip("/") + sign_in.create_link(name))
    click.echo(f"It works once, within {sign_in.LINK_TTL_MINUTES} minutes, while kelma is up.", err=True)


def _print_accounts(kind: "AccountKind") -> None:
    from kelma.services.accounts import management

    with open_system():
        accounts = management.list_accounts(kind)
    print_table(
        ("name", "role", "created"),
        [(account.name, account.role, account.created_at.date()) for account in accounts],
    )


def _revoke_account(kind: "AccountKind", name: str) -> None:
    from kelma.services.accounts import management

    with open_system():
        management.revoke_account(kind, name)
    click.echo(f"The {kind} is revoked.", err=True)


def _read_password() -> str:
    """Read a password from a prompt or standard input. An option would expose it in `ps` and the shell history."""
    if sys.stdin.isatty():
        return click.prompt("Password", hide_input=True, confirmation_prompt=True, err=True)
    return sys.stdin.buffer.readline().decode("utf-8-sig", "surrogateescape").rstrip("\r\n")
