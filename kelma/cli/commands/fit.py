"""The `kelma fit` command, which refits the learned parameters."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from kelma.cli.file_options import INPUT_PATH, open_input_paths, print_message
from kelma.errors import KelmaError
from kelma.formats.annotated_posts import read_annotated_posts
from kelma.formats.archives import InputFile, create_input_file
from kelma.formats.posts import ParsedPost, ReadOptions, read_posts
from kelma.parameters import BUNDLED_DIRECTORY, save_parameters
from kelma.samples import load_class_examples, load_sample_typos
from kelma.words.baseline import Baseline


@click.command("fit")
@click.argument("files", nargs=-1, type=INPUT_PATH)
@click.option(
    "--output",
    "output_directory",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="A new or empty directory for the parameters.",
)
@click.option("--baseline", "baseline_files", multiple=True, type=INPUT_PATH, help="A file of older posts. Repeatable.")
def fit_parameters(files: tuple[str, ...], output_directory: Path, baseline_files: tuple[str, ...]) -> None:
    """Fit the learned parameters to the labelled posts in FILES, and to the bundled ones.

    Each file is JSON Lines from one stream. A model with too few examples keeps its bundled parameters. To use the
    result, set KELMA_PARAMETERS to the directory and restart kelma, which then scores the stored posts again.
    """
    if output_directory.exists() and any(output_directory.iterdir()):
        raise KelmaError(f"{output_directory} is not empty. Give --output a new directory.")
    streams = [*map(read_annotated_posts, _iter_input_files(files)), load_class_examples(), load_sample_typos()]
    baseline = Baseline.from_texts(_iter_baseline_texts(baseline_files))
    from kelma.fitting.pipeline import iter_fitted_parameters  # imports torch

    output_directory.mkdir(parents=True, exist_ok=True)
    os.environ["KELMA_PARAMETERS"] = str(output_directory)  # Each model is fitted on the ones saved before it.
    for name, parameters in iter_fitted_parameters(streams, baseline):
        save_parameters(name, parameters, output_directory)
        click.echo(f"Fitted {name}.")
    for path in sorted(BUNDLED_DIRECTORY.glob("*.json")):
        if not (output_directory / path.name).exists():
            click.echo(f"Kept the bundled {path.stem}: too few examples.")


def _iter_input_files(arguments: Sequence[str]) -> Iterator[InputFile]:
    for argument in arguments:
        with open_input_paths(argument) as paths:
            yield from (create_input_file(*path) for path in paths)


def _iter_baseline_texts(arguments: Sequence[str]) -> Iterator[str]:
    """Yield the text of each post in the files `arguments`, and print each problem."""
    for file in _iter_input_files(arguments):
        for item in read_posts(file, ReadOptions()):
            if isinstance(item, ParsedPost):
                yield item.post.text
            else:
                print_message(item)
