"""The `kelma tagger apply`, `explain` and `pool` commands."""

import contextlib
import itertools
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict, astuple
from typing import IO, TypeVar

import click

from kelma.cli.commands.export import FORMAT_HELP, resolve_format, write_output
from kelma.cli.file_options import INPUT_PATH, encoding_option, exit_with_status, open_input_paths, print_message
from kelma.errors import KelmaError
from kelma.formats.archives import create_input_file
from kelma.formats.columns import Problem
from kelma.formats.json_lines import encode_json_line
from kelma.formats.labelled_posts import TextRow, read_texts
from kelma.formats.spreadsheets import write_csv, write_xlsx
from kelma.runtime.system import open_system
from kelma.runtime.terminal import print_table
from kelma.services.posts.import_parser import ImportCounts
from kelma.services.taggers.registry import get_tagger_versions, open_tagger_archive
from kelma.taggers.archive import PoolLabel, read_pool
from kelma.taggers.examples import clean_text
from kelma.taggers.post_tagger import PostTagger

T = TypeVar("T")

BATCH_SIZE_TEXTS = 256
POOL_FORMATS = ("jsonl", "csv", "xlsx")
version_option = click.option("--version", type=int, help="By default, the latest.")
text_column_option = click.option(
    "--text-column", metavar="NAME", help="The name or number of the column with the text."
)


@click.command("apply")
@click.argument("name")
@click.argument("file", type=INPUT_PATH)
@version_option
@click.option("--full", is_flag=True, help="Add each row's place and text, and the chance of every label.")
@text_column_option
@encoding_option
def apply_tagger(
    name: str, file: str, version: int | None, full: bool, text_column: str | None, encoding: str | None
) -> None:
    """Print a JSON line of label and confidence for each row that has text, in the file's order."""
    tagger, counts = load_tagger(name, version), ImportCounts()
    rows = iter_valid_rows(iter_texts(file, text_column, encoding), counts)
    while batch := list(itertools.islice(rows, BATCH_SIZE_TEXTS)):
        for row, tag in zip(batch, tagger.tag([row.text for row in batch]), strict=True):
            extra_fields = {"chances": tag.chances, "place": row.location, "text": clean_text(row.text)} if full else {}
            sys.stdout.buffer.write(encode_json_line({"label": tag.label, "confidence": tag.confidence} | extra_fields))
        sys.stdout.buffer.flush()
    exit_with_status(counts.unreadable, counts.rejected)


@click.command("explain")
@click.argument("name")
@click.argument("text")
@version_option
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, one model a line.")
def explain_prediction(name: str, text: str, version: int | None, as_json: bool) -> None:
    """Show which words drove the vote of each model of an ensemble."""
    votes = load_tagger(name, version).explain(text)
    if as_json:
        sys.stdout.buffer.writelines(encode_json_line(asdict(vote)) for vote in votes)
        return
    rows = [
        (vote.model, vote.label, f"{vote.confidence:.2f}", f"{weight:+.3f}" if word else None, word)
        for vote in votes
        for word, weight in vote.words.items() or [("", 0)]
    ]
    print_table(["model", "vote", "confidence", "weight", "word"], rows)


@click.command("pool")
@click.argument("name")
@version_option
@click.option("--output", "-o", type=click.Path(dir_okay=False), default="-", help="By default, standard output.")
@click.option("--format", type=click.Choice(POOL_FORMATS), help=FORMAT_HELP)
@click.option("--all", "every_text", is_flag=True, help="The texts that stayed unlabelled too.")
def export_pool(name: str, version: int | None, output: str, format: str | None, every_text: bool) -> None:
    """Export the texts that an ensemble labelled as it trained, marked as labelled by the model."""
    with _open_tagger_version(name, version) as file:
        pool_labels = read_pool(file)
    if not pool_labels:
        raise KelmaError(f"{name} was trained with no pool.")
    selected = [pool_label for pool_label in pool_labels if every_text or pool_label.label is not None]
    write_output(_serialize_pool(selected, resolve_format(format, output)), output)
    print_message(
        f"Exported {len(selected):,} of the pool's {len(pool_labels):,} texts. "
        "Their labels are the model's, not a person's."
    )


def _serialize_pool(pool_labels: list[PoolLabel], format: str) -> Iterable[bytes]:
    """Return `pool_labels` as chunks of bytes in `format`."""
    if format not in POOL_FORMATS:
        raise KelmaError(f"--format must be one of {', '.join(POOL_FORMATS)}, got {format!r}.")
    columns = [*PoolLabel.__dataclass_fields__, "labelled_by"]
    rows = [[*astuple(pool_label), None if pool_label.label is None else "model"] for pool_label in pool_labels]
    if format == "jsonl":
        return (encode_json_line(dict(zip(columns, row, strict=True))) for row in rows)
    return write_csv([columns, *rows]) if format == "csv" else write_xlsx([columns, *rows], "pool")


@contextlib.contextmanager
def _open_tagger_version(name: str, version: int | None) -> Iterator[IO[bytes]]:
    """Yield the stored archive of the tagger `name` at `version`, or at its latest version if that is None."""
    with open_system(), open_tagger_archive(get_tagger_versions(name, version)[0].id) as file:
        yield file


def load_tagger(name: str, version: int | None) -> PostTagger:
    with _open_tagger_version(name, version) as file:
        return PostTagger.load(file)


def iter_texts(argument: str, column: str | None, encoding: str | None) -> Iterator[TextRow | Problem]:
    """Yield the texts and problems in `column` of the files that `argument` names."""
    with open_input_paths(argument) as paths:
        for path in paths:
            yield from read_texts(create_input_file(*path), column, encoding)


def iter_valid_rows(items: Iterable[T | Problem], counts: ImportCounts) -> Iterator[T]:
    """Yield the valid `items`. Print each problem, and record it in `counts`."""
    for item in items:
        if isinstance(item, Problem):
            counts.record_problem(item)
            print_message(item)
        else:
            yield item
