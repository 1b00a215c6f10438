"""The `kelma report` command, which writes one HTML file on a period."""

from datetime import datetime
from typing import Any

import click

from kelma.cli.commands.export import DATE_TYPE, write_output
from kelma.cli.file_options import print_message
from kelma.db.terms.queries import TermFilter
from kelma.rendering.i18n import LANGUAGES
from kelma.runtime.system import open_system
from kelma.services.exports.lexicon import ExportSelection
from kelma.services.reports.builder import DEFAULT_ITEM_COUNT, MAX_ITEM_COUNT, export_report
from kelma.services.reports.items import DEFAULT_EXAMPLE_COUNT, MAX_EXAMPLE_COUNT
from kelma.services.taggers.registry import parse_tag_filter


@click.command("report")
@click.option("--since", type=DATE_TYPE, metavar="DAY", help="The first UTC day. By default, the stream's.")
@click.option("--until", type=DATE_TYPE, metavar="DAY", help="The last UTC day. By default, the stream's.")
@click.option("--output", "-o", type=click.Path(dir_okay=False), required=True, help="The file; - is standard output.")
@click.option("--language", type=click.Choice(LANGUAGES), default="en", show_default=True)
@click.option("--title", help="The report's heading.")
@click.option("--source", help="Count only the posts of this source.")
@click.option("--search", metavar="WORD", help="Only this word, or the words that begin so.")
@click.option("--min-egyptian", type=click.FloatRange(0, 1), help="Only terms that are at least this Egyptian.")
@click.option("--tag", metavar="TAGGER:LABEL", help="Only terms used in posts with this tag.")
@click.option("--min-tag-share", type=click.FloatRange(0, 1), help="At least this share of its uses have --tag.")
@click.option("--accepted", is_flag=True, help="Only what reviewers marked novel or new_meaning.")
@click.option(
    "--limit",
    type=click.IntRange(1, MAX_ITEM_COUNT),
    default=DEFAULT_ITEM_COUNT,
    show_default=True,
    help="Items in each section.",
)
@click.option(
    "--examples",
    type=click.IntRange(0, MAX_EXAMPLE_COUNT),
    default=DEFAULT_EXAMPLE_COUNT,
    show_default=True,
    help="For each item.",
)
@click.option("--authors", is_flag=True, help="Name the authors.")
@click.option("--unmasked", is_flag=True, help="Leave handles, addresses and phone numbers in the text.")
def write_report(
    since: datetime | None,
    until: datetime | None,
    output: str,
    language: str,
    title: str | None,
    limit: int,
    tag: str | None,
    **filters: Any,
) -> None:
    """Write one HTML file on a period: its stories, new words, new meanings and what faded."""
    options = {name: filters.pop(name) for name in ("accepted", "examples", "authors", "unmasked")}
    with open_system():
        term_filter = TermFilter(
            since=since.date() if since else None,
            until=until.date() if until else None,
            tag=None if tag is None else parse_tag_filter(tag),
            **filters,
        )
        result = export_report(ExportSelection(term_filter, **options), language, limit, title)
    write_output(result.chunks, output)
    if result.backlog:
        print_message(f"{result.backlog:,} posts wait to be labelled, and this report does not count them.")
