"""The `kelma model` commands."""

import os

import click

from kelma.cli.commands.model_adapt import adapt_to_baseline
from kelma.runtime.system import ensure_workers, open_system
from kelma.runtime.terminal import escape_text


@click.group("model", commands=[adapt_to_baseline])
def manage_model() -> None:
    """The masked language model that scores the words."""


@manage_model.command("use")
@click.argument("name")
@click.option("--wait", is_flag=True, help="Show progress until every post is scored again.")
def switch_model(name: str, wait: bool) -> None:
    """Switch to a model on the hub or in a folder, and score the posts again.

    Decisions are kept. The work carries on from where it stopped whenever a worker runs. If nothing
    else is running, this command does it, as with --wait.
    """
    if not name:  # An unset shell variable gives this, and it would select the default model.
        raise click.UsageError("NAME is empty.")
    from kelma.cli.progress import wait_until_idle
    from kelma.services.model.selection import prepare_model, select_model

    with open_system() as system:
        select_model(_verify_model(name))
        os.environ["KELMA_MODEL"] = model_name = prepare_model().name  # This command overrides the variable.
        click.echo(f"The model is {escape_text(model_name)}", err=True)
        ensure_workers(system)
        if wait or system.has_temporary_worker:
            wait_until_idle("Scoring the posts again")


def _verify_model(name: str) -> str:
    """Load the model `name` to verify it, and return its resolved name.

    A switch deletes the stored vectors and stops the old model, so the new one must be known to work.
    """
    from kelma.cli.progress import create_progress_bars
    from kelma.model.hub import choose_model

    resolved_name = choose_model(name).name
    with create_progress_bars(transient=True) as bars:
        bars.add_task("Fetching and trying the model", total=None)
        from kelma.model.loading import load_pretrained  # Importing torch takes seconds.

        load_pretrained(resolved_name)
    return resolved_name
