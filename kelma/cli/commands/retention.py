"""The `kelma retention` commands."""

import click

from kelma.cli.commands.imports import process_pending_work, wait_option
from kelma.cli.file_options import print_message
from kelma.db.retention.rules import MAX_RETENTION_DAYS
from kelma.runtime.system import open_system
from kelma.runtime.terminal import escape_text, print_table
from kelma.services.posts.retention import SourceRetention, list_retention, preview_retention, set_retention

yes_option = click.option("--yes", is_flag=True, help="Don't ask first.")


@click.group("retention")
def manage_retention() -> None:
    """How long each source's posts are kept.

    Older posts lose their text, uses and vectors. Daily counts, trends, decisions and entries are kept.
    """


@manage_retention.command("list")
def print_retention() -> None:
    """Print each source's limit, and how many of its posts are stored and pruned."""
    with open_system():
        rows = [(row.source, _format_limit(row), row.stored_posts, row.pruned_posts) for row in list_retention()]
    print_table(["source", "kept for", "stored", "pruned"], rows)


def _format_limit(retention: SourceRetention) -> str:
    if retention.days:
        return f"{retention.days:,} days, imports {'included' if retention.include_imports else 'excluded'}"
    return f"{retention.terms_days} days, by its terms" if retention.terms_days else "no limit"


@manage_retention.command("set")
@click.argument("source")
@click.option("--days", required=True, type=click.IntRange(1, MAX_RETENTION_DAYS), help="Prune posts of this age.")
@click.option("--include-imports", is_flag=True, help="Also prune the posts that came from files.")
@click.option("--dry-run", is_flag=True, help="Print how many posts would be pruned now, and change nothing.")
@yes_option
@wait_option
def set_retention_age(source: str, days: int, include_imports: bool, dry_run: bool, yes: bool, wait: bool) -> None:
    """Prune a source's posts at an age. A stricter rule says how many posts would go, and asks first."""
    if dry_run:
        with open_system():
            click.echo(preview_retention(source, days, include_imports).posts)
    else:
        _change_rule(source, days, include_imports, yes, wait)


@manage_retention.command("reset")
@click.argument("source")
@yes_option
@wait_option
def reset_retention_age(source: str, yes: bool, wait: bool) -> None:
    """Keep a source's posts as long as its terms allow. Pruned posts do not return."""
    _change_rule(source, None, False, yes, wait)


def _change_rule(source: str, days: int | None, include_imports: bool, yes: bool, wait: bool) -> None:
    with open_system() as system:
        preview = preview_retention(source, days, include_imports)
        if all(row.source != source for row in list_retention()):
            print_message(f"No stream post has the source {escape_text(source)} yet. See `kelma retention list`.")
        for warning in preview.warnings:
            print_message(escape_text(warning))
        if preview.warnings and not yes:
            click.confirm("Apply this rule?", abort=True, err=True)
        set_retention(source, days, include_imports, confirm=bool(preview.warnings))
        print_message("The rule is saved.")
        if preview.posts:
            process_pending_work(system, wait)
