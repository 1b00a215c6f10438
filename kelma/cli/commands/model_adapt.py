"""The `kelma model adapt` command, which continues masked language model training on the baseline."""

import shlex
from pathlib import Path
from typing import Any

import click

from kelma.cli.file_options import print_message
from kelma.runtime.system import open_system

POSITIVE_INTEGER = click.IntRange(min=1)


@click.command("adapt")
@click.argument("output_directory", metavar="FOLDER", type=click.Path(path_type=Path, resolve_path=True))
@click.option("--from", "base_model", metavar="NAME", help="The model to start from, if not the database's.")
@click.option("--minutes", type=click.FloatRange(0, min_open=True), default=30, show_default=True, help="At most.")
@click.option(
    "--epochs", type=POSITIVE_INTEGER, default=2, show_default=True, help="The most passes over the baseline."
)
@click.option("--steps", type=POSITIVE_INTEGER, help="The most steps, of 32 posts each.")
def adapt_to_baseline(output_directory: Path, base_model: str | None, **budget: Any) -> None:
    """Train the model further on the baseline's text, and save it in a new FOLDER.

    Prints the loss on held-out posts before and after. Nothing changes until you run `kelma model use FOLDER`.
    """
    from kelma.cli.progress import create_progress_bars
    from kelma.model.hub import choose_model
    from kelma.services.model.adaptation import adapt_model, sample_baseline_texts, validate_output_directory
    from kelma.services.model.selection import ensure_recorded_model

    validate_output_directory(output_directory)
    with open_system():
        model, texts = choose_model(base_model) if base_model else ensure_recorded_model(), sample_baseline_texts()
    with create_progress_bars() as bars:
        bar = bars.add_task("Starting", total=1)
        from kelma.model.adaptation import TrainingBudget  # Importing torch takes seconds.

        result = adapt_model(
            model.name,
            texts,
            TrainingBudget(**budget),
            output_directory,
            lambda step, fraction: bars.update(bar, description=step, completed=fraction),
            model.revision,
        )
    click.echo(f"Trained for {result.steps:,} steps: {result.epochs:.2f} passes over {result.posts:,} posts.")
    click.echo(f"Loss on {result.held_out:,} held-out posts: {result.before:.3f} before, {result.after:.3f} after.")
    print_message(f"To score with it, run: kelma model use {shlex.quote(str(output_directory))}")
