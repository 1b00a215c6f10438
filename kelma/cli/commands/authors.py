"""The `kelma authors` commands."""

import click

from kelma.cli.commands.imports import process_pending_work, wait_option
from kelma.cli.file_options import print_message
from kelma.errors import NotFound
from kelma.runtime.system import open_system
from kelma.runtime.terminal import escape_text
from kelma.services.posts.editing import delete_author_posts


@click.group("authors")
def manage_authors() -> None:
    """The people who wrote the posts."""


@manage_authors.command("delete")
@click.argument("name")
@click.option("--source", help="Only on this source.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
@wait_option
def delete_author(name: str, source: str | None, yes: bool, wait: bool) -> None:
    """Delete every post of an author, in the stream and the baseline. Sent again, those posts stay gone."""
    if not yes:
        click.confirm(f"Delete every post of {escape_text(name)}, for good?", abort=True, err=True)
    with open_system() as system:
        if not (deleted_count := delete_author_posts(name, source)):
            raise NotFound(f"No post is by {name!r}. Write the name exactly as the posts have it.")
        print_message(f"Deleted {deleted_count:,} posts.")
        process_pending_work(system, wait)
