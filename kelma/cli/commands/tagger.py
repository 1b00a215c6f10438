"""The `kelma tagger` commands that list, enable, save and remove stored taggers."""

import json
import uuid
from pathlib import Path

import click

from kelma.cli.commands.export import write_output
from kelma.cli.commands.tagger_apply import apply_tagger, explain_prediction, export_pool, version_option
from kelma.cli.commands.tagger_train import train_tagger
from kelma.cli.file_options import print_message
from kelma.cli.progress import wait_until_idle
from kelma.errors import KelmaError, Unavailable
from kelma.runtime.system import ensure_workers, open_system
from kelma.runtime.terminal import escape_text, print_table
from kelma.services.system.status import get_status
from kelma.services.taggers import registry
from kelma.taggers.post_tagger import PostTagger, import_method

FILE_PATH = click.Path(dir_okay=False)


@click.group("tagger", commands=[train_tagger, apply_tagger, explain_prediction, export_pool])
def manage_taggers() -> None:
    """Train classifiers of whole posts on your own labels, and run them on the stream."""


@manage_taggers.command("list")
def list_taggers() -> None:
    """Print every version of every tagger."""
    with open_system():
        rows = [
            (
                record.name,
                record.version,
                record.method,
                ", ".join(record.labels),
                f"{record.created_at:%Y-%m-%d %H:%M}",
                f"{record.size / 1e6:.1f}",
                "yes" if record.tagging_id else "no",
                record.problem,
            )
            for record in registry.list_versions()
        ]
    print_table(["name", "version", "method", "labels", "stored (UTC)", "MB", "enabled", "problem"], rows)


@manage_taggers.command("report")
@click.argument("name")
@version_option
@click.option("--plot", type=FILE_PATH, help="Draw an ensemble's rounds in this PNG file.")
@click.option("--json", "as_json", is_flag=True, help="Print the whole report as JSON.")
def print_training_report(name: str, version: int | None, plot: str | None, as_json: bool) -> None:
    """Print what a tagger's training measured."""
    with open_system():
        record = registry.get_tagger_versions(name, version)[0]
    training_report = json.loads(record.report)
    if plot and record.method != "ensemble":
        raise KelmaError("Only an ensemble has rounds to plot, and this tagger was fine-tuned.")
    if plot:
        write_output([import_method(record.method).plot_report(training_report)], plot)
    click.echo(record.report if as_json else "\n".join(map(escape_text, training_report["summary"])))


@manage_taggers.command("enable")
@click.argument("name")
@version_option
@click.option("--wait", is_flag=True, help="Show progress until every post is tagged.")
def enable_tagger(name: str, version: int | None, wait: bool) -> None:
    """Have the workers tag the stream, old posts and new.

    The tags of any other version go. If nothing else is running, this command does the work, as with --wait.
    """
    with open_system() as system:
        print_message(f"Version {registry.enable_tagger(name, version).version} of {name} is enabled.")
        if not (wait or get_status().untagged):
            return
        ensure_workers(system)
        if wait or system.has_temporary_worker:
            wait_until_idle("Tagging")
            if problem := get_status().tagger_problem:
                raise Unavailable(problem)


@manage_taggers.command("disable")
@click.argument("name")
def disable_tagger(name: str) -> None:
    """Stop tagging the stream, and take this tagger's tags off it. The tagger is kept."""
    with open_system():
        registry.disable_tagger(name)
    print_message(f"{name} is disabled.")


@manage_taggers.command("remove")
@click.argument("name")
@click.option("--version", type=int, help="Only this version.")
@click.option("--yes", is_flag=True, help="Don't ask first.")
def remove_tagger(name: str, version: int | None, yes: bool) -> None:
    """Delete every version of a tagger, with its tags."""
    with open_system():
        version_numbers = ", ".join(
            str(record.version) for record in reversed(registry.get_tagger_versions(name, version))
        )
        if not yes:
            click.confirm(f"Delete {name}, version {version_numbers}?", abort=True, err=True)
        registry.remove_tagger(name, version)
    print_message(f"Deleted {name}, version {version_numbers}.")


@manage_taggers.command("save")
@click.argument("name")
@click.argument("file", type=FILE_PATH)
@version_option
def save_tagger(name: str, file: str, version: int | None) -> None:
    """Write a tagger to a file, for Python or for another database."""
    with open_system(), registry.open_tagger_archive(registry.get_tagger_versions(name, version)[0].id) as archive:
        write_output(iter(lambda: archive.read(registry.CHUNK_SIZE_BYTES), b""), file)


@manage_taggers.command("add")
@click.argument("name")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def add_tagger(name: str, file: Path) -> None:
    """Store a saved tagger as the next version. It is loaded first, to see that it works."""
    registry.validate_tagger_name(name)
    PostTagger.load(file)
    with open_system(), file.open("rb") as archive:
        print_message(f"Stored as version {registry.store_tagger(name, archive, uuid.uuid4())} of {name}.")
