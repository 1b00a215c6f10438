"""The `kelma imports` commands."""

import click

from kelma.cli.file_options import print_message
from kelma.cli.progress import wait_until_idle
from kelma.runtime.system import System, ensure_workers, open_system
from kelma.runtime.terminal import escape_text, print_table
from kelma.services.posts.imports import count_import_posts, get_import, list_imports, move_import, remove_import

wait_option = click.option("--wait", is_flag=True, help="Show progress until labels and rankings have followed.")


@click.group("imports")
def manage_imports() -> None:
    """The files of posts that were imported, into the stream or the baseline."""


@manage_imports.command("list")
def print_imports() -> None:
    """Print every import, newest first."""
    with open_system():
        rows = [
            (
                record.id,
                record.name,
                "baseline" if record.baseline else "stream",
                f"{record.created_at:%Y-%m-%d %H:%M}",
                record.row_count,
                record.added,
                record.repeated,
                record.rejected,
                record.not_arabic,
            )
            for record in list_imports()
        ]
    print_table(["id", "name", "in", "when (UTC)", "read", "added", "repeated", "rejected", "not Arabic"], rows)


@manage_imports.command("remove")
@click.argument("import_id", metavar="ID", type=int)
@click.option("--yes", is_flag=True, help="Don't ask first.")
@wait_option
def remove_imported_posts(import_id: int, yes: bool, wait: bool) -> None:
    """Remove an import, and the posts that no other import or live source supplied.

    Decisions on terms are kept, and the file can be imported again.
    """
    with open_system() as system:
        record, post_count = get_import(import_id), count_import_posts(import_id)
        if not yes:
            click.confirm(f"Remove the {post_count:,} posts of {escape_text(record.name)}?", abort=True, err=True)
        print_message(f"Removed {(removed_count := remove_import(import_id)):,} posts.")
        if post_count > removed_count:
            print_message(
                f"Kept {post_count - removed_count:,} posts that another import or the live stream also supplied."
            )
        process_pending_work(system, wait)


@manage_imports.command("move")
@click.argument("import_id", metavar="ID", type=int)
@click.argument("destination", type=click.Choice(["stream", "baseline"]))
@wait_option
def move_imported_posts(import_id: int, destination: str, wait: bool) -> None:
    """Move an import's posts to the stream or to the baseline."""
    with open_system() as system:
        print_message(f"Moved {move_import(import_id, destination == 'baseline'):,} posts to the {destination}.")
        if shared_count := count_import_posts(import_id, baseline=destination != "baseline"):
            print_message(f"Did not move {shared_count:,} posts that another import or the live stream also supplied.")
        process_pending_work(system, wait)


def process_pending_work(system: System, wait: bool) -> None:
    """Ensure that a worker runs in `system`, and wait for it if `wait` is set or the worker is temporary."""
    ensure_workers(system)
    if wait or system.has_temporary_worker:
        wait_until_idle("Labelling and ranking")
