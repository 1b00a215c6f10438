"""The `kelma export` commands, which write terms or tokens to a file."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from kelma.cli.atomic_write import open_atomic
from kelma.cli.file_options import combine_decorators, parse_date_option, print_message
from kelma.db.terms.queries import SORTS, TermFilter
from kelma.errors import KelmaError
from kelma.records import QUEUES, VERDICTS
from kelma.rendering.i18n import LANGUAGES
from kelma.runtime.system import open_system
from kelma.services.exports.lexicon import MAX_EXAMPLE_COUNT
from kelma.services.exports.streaming import (
    GLOSSARY_FORMATS,
    TERM_FORMATS,
    TOKEN_FORMATS,
    Export,
    ExportSelection,
    export_terms,
    export_tokens,
)
from kelma.services.taggers.registry import parse_tag_filter

DATE_TYPE = click.DateTime(["%Y-%m-%d"])
shared_options = combine_decorators(
    click.option("--output", "-o", type=click.Path(dir_okay=False), default="-", help="By default, standard output."),
    click.option("--queue", type=click.Choice(QUEUES), help="Only the terms of this queue."),
    click.option("--search", metavar="WORD", help="Only this word, or the words that begin so."),
    click.option("--verdict", type=click.Choice(VERDICTS), help="Only what was decided so."),
    click.option("--accepted", is_flag=True, help="Only what reviewers marked novel, new_meaning or misspelled."),
    click.option("--undecided", is_flag=True, help="Only what waits for a decision."),
    click.option("--since", type=DATE_TYPE, metavar="DAY", help="Used on this UTC day or later."),
    click.option("--until", type=DATE_TYPE, metavar="DAY", help="Used on this UTC day or earlier."),
    click.option("--takeoff-since", type=DATE_TYPE, metavar="DAY", help="Took off on this UTC day or later."),
    click.option("--takeoff-until", type=DATE_TYPE, metavar="DAY", help="Took off on this UTC day or earlier."),
    click.option("--source", help="Used on this source."),
    click.option("--min-egyptian", type=click.FloatRange(0, 1), help="At least this Egyptian."),
    click.option("--tag", metavar="TAGGER:LABEL", help="Used in posts with this tag."),
    click.option("--min-tag-share", type=click.FloatRange(0, 1), help="At least this share of its uses have --tag."),
    click.option("--min-score", type=float, help="Scored at least this in its queue."),
    click.option("--changed-since", metavar="TIME", callback=parse_date_option, help="Only changes, and removals."),
    click.option("--authors", is_flag=True, help="Name the authors."),
    click.option("--unmasked", is_flag=True, help="Leave handles, addresses and phone numbers in the text."),
)
FORMAT_HELP = "By default, the extension of --output, or jsonl."


@click.group("export")
def export_data() -> None:
    """Write terms or tokens to a file, which appears whole or not at all."""


@export_data.command("terms")
@click.option("--format", type=click.Choice(TERM_FORMATS), help=FORMAT_HELP)
@shared_options
@click.option(
    "--examples",
    type=click.IntRange(0, MAX_EXAMPLE_COUNT),
    help="For each entry. By default all that reviewers picked, and others up to 3.",
)
@click.option("--sort", type=click.Choice(SORTS), default="score", show_default=True, help="The order of the entries.")
@click.option(
    "--language", type=click.Choice(LANGUAGES), default="en", show_default=True, help="Of a glossary's labels."
)
@click.option("--title", help="Of a glossary.")
def run_term_export(**options: Any) -> None:
    """Export the terms that are flagged or decided, with their entries and examples.

    The formats html and docx are a glossary: only the accepted entries, in Arabic alphabetical order.
    """
    _run_export(export_terms, **options)


@export_data.command("tokens")
@click.option("--format", type=click.Choice(TOKEN_FORMATS), help=FORMAT_HELP)
@shared_options
@click.option("--all", "every_post", is_flag=True, help="The posts with no flagged word too.")
def run_token_export(**options: Any) -> None:
    """Export the posts that have a flagged word, token by token, with decisions applied."""
    _run_export(export_tokens, **options)


def _run_export(
    export_function: Callable[[str, ExportSelection], Export], format: str | None, output: str, **filters: Any
) -> None:
    """Run `export_function` with the command's `filters`, and write the result to `output`."""
    format = resolve_format(format, output)
    selection_options = {name: filters.pop(name) for name in filters.keys() & ExportSelection.__dataclass_fields__}
    dates = {
        name: filters[name] and filters[name].date() for name in ("since", "until", "takeoff_since", "takeoff_until")
    }
    with open_system():
        filters["tag"] = None if filters["tag"] is None else parse_tag_filter(filters["tag"])
        result = export_function(format, ExportSelection(TermFilter(**filters | dates), **selection_options))
        write_output(result.chunks, output)
    if result.backlog:
        print_message(
            f"{result.backlog:,} posts wait to be labelled or tagged, and this export does not have their labels."
        )
    next_step = (
        "" if format in GLOSSARY_FORMATS else f" For what changes from here on: --changed-since {result.timestamp}"
    )
    print_message(f"Exported.{next_step}")


def resolve_format(format: str | None, output: str) -> str:
    """Return `format`, or else the extension of `output`, or else jsonl."""
    format = format or Path(output).suffix.lower().lstrip(".") or "jsonl"
    if output == "-" and format in ("xlsx", *GLOSSARY_FORMATS) and sys.stdout.isatty():
        raise KelmaError(f"The format {format} can't be shown on a terminal. Name a file with --output.")
    return format


def write_output(chunks: Iterable[bytes], output: str) -> None:
    """Write `chunks` to `output`: atomically for a regular file, and to standard output for `-`."""
    path = Path(output)
    try:
        if output == "-" or (path.exists() and not path.is_file()):  # A pipe or a device cannot be replaced.
            with click.open_file(output, "wb") as stream:
                stream.writelines(chunks)
        else:
            with open_atomic(path.resolve()) as stream:
                stream.writelines(chunks)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise KelmaError(f"Can't write {output}: {error.strerror}.") from error
