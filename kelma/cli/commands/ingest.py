"""The `kelma ingest` and `kelma baseline add` commands, which import files of posts."""

import sys
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import click

from kelma.cli.file_options import (
    INPUT_PATH,
    combine_decorators,
    encoding_option,
    exit_with_status,
    open_input_paths,
    parse_date_option,
    print_message,
)
from kelma.formats.archives import create_input_file
from kelma.formats.columns import Problem
from kelma.formats.json_lines import encode_json_line
from kelma.formats.posts import ReadOptions
from kelma.records import Post
from kelma.services.posts.import_parser import ImportCounts, iter_arabic_posts

COLUMN_OPTIONS = {"text": "text", "id": "id", "author": "author", "date": "created_at", "url": "url"}
POST_FIELDS = [post_field.name for post_field in fields(Post)]
EPILOG = """Reads JSON Lines, JSON, CSV, TSV, XLSX, XML, Parquet, WhatsApp chats and plain text; zip, tar, gzip, bzip2
and xz files of them; folders; and - for standard input. Exits with 0 if every row was read, 3 if some were rejected,
and 1 if a file could not be read or has no post."""
post_file_parameters = combine_decorators(
    click.argument("files", nargs=-1, required=True, type=INPUT_PATH),
    click.option("--wait", is_flag=True, help="Show progress until the posts are labelled and ranked."),
    click.option("--dry-run", is_flag=True, help="Print the posts as JSON Lines, and start nothing."),
    *(
        click.option(
            f"--{name}-column", metavar="NAME", help=f"The name, path or number of the column with the {name}."
        )
        for name in COLUMN_OPTIONS
    ),
    click.option("--source", help="Where the posts are from, such as facebook."),
    click.option("--date", callback=parse_date_option, help="Count rows with no date as of this: 2021, or 2021-06-30."),
    click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read a date such as 01/02/2024."),
    encoding_option,
    click.option("--private-chats", is_flag=True, help="Also read the private chats of a whole-account export."),
)


@click.command("ingest", epilog=EPILOG)
@post_file_parameters
def ingest_files(**options: Any) -> None:
    """Add files of posts to the stream.

    Posts that are there already are passed over. If nothing else is running, this command labels the posts
    itself, as with --wait.
    """
    _import_post_files(baseline=False, **options)


@click.group("baseline")
def manage_baseline() -> None:
    """The text that shows how the language was."""


@manage_baseline.command("add", epilog=EPILOG)
@post_file_parameters
def add_baseline_files(**options: Any) -> None:
    """Add files of posts to the baseline. The stream is then labelled and ranked against it."""
    _import_post_files(baseline=True, **options)


def _import_post_files(files: Sequence[str], baseline: bool, wait: bool, dry_run: bool, **parser_options: Any) -> None:
    """Import `files` into the stream or the `baseline`, or only print their posts if `dry_run` is set."""
    column_names = {
        role: name for option, role in COLUMN_OPTIONS.items() if (name := parser_options.pop(f"{option}_column"))
    }
    options = ReadOptions(column_names, **parser_options)
    if dry_run:
        _print_posts(files, options)
    else:
        from kelma.cli.import_progress import import_and_wait  # A dry run loads no SQLAlchemy or Celery.

        import_and_wait(files, options, baseline, wait)


def _print_posts(arguments: Sequence[str], options: ReadOptions) -> None:
    """Print the Arabic posts in the inputs in `arguments` as JSON Lines, and exit with the resulting status."""
    counts = ImportCounts()
    for argument in arguments:
        with open_input_paths(argument, options.private_chats) as paths:
            for item in iter_arabic_posts((create_input_file(*path) for path in paths), options, counts):
                if isinstance(item, Problem):
                    print_message(item)
                else:
                    counts.added += 1
                    sys.stdout.buffer.write(encode_json_line({name: getattr(item, name) for name in POST_FIELDS}))
    for note in counts.notes:
        print_message(note)
    print_message(
        f"{counts.row_count:,} read: {counts.added:,} printed, "
        f"{counts.rejected:,} rejected, {counts.not_arabic:,} not Arabic."
    )
    exit_with_status(counts.unreadable, counts.rejected)
