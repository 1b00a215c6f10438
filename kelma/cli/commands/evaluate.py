"""The `kelma evaluate` command, which compares kelma's accuracy with the published method's."""

from typing import TYPE_CHECKING

import click

from kelma.cli.file_options import INPUT_PATH, encoding_option, open_input_paths, print_message
from kelma.errors import KelmaError
from kelma.formats.archives import create_input_file
from kelma.formats.labelled_words import read_labelled_words
from kelma.records import LABELS, LabelledWord
from kelma.runtime.system import open_system
from kelma.runtime.terminal import print_table
from kelma.words.evaluation import EvaluationScores

if TYPE_CHECKING:
    from kelma.services.model.evaluation import Evaluation


@click.command("evaluate")
@click.argument("file", type=INPUT_PATH, required=False)
@encoding_option
def evaluate_labels(file: str | None, encoding: str | None) -> None:
    """Score kelma and the published method, and suggest thresholds.

    Each row of FILE has a text, a word in it, its right label and, for a typo, its correction. With no FILE, the
    reviewers' decisions are the right labels.
    """
    from kelma.cli.progress import create_progress_bars
    from kelma.services.model import evaluation

    gold_words = _read_gold_labels(file, encoding) if file else []
    with open_system():
        if not (gold_words := gold_words or evaluation.list_reviewed_words()):
            raise KelmaError("Reviewers have decided nothing yet. Decide some terms, or give a labelled file.")
        with create_progress_bars(transient=True) as bars:
            task = bars.add_task("Scoring", total=len(gold_words))
            result = evaluation.evaluate_model(gold_words, lambda scored_count: bars.advance(task, scored_count))
    _print_evaluation(result)


def _read_gold_labels(file: str, encoding: str | None) -> list[LabelledWord]:
    """Return the labelled words in `file`. Any invalid row is an error, because a partial score would mislead."""
    with open_input_paths(file) as paths:
        rows = [row for path in paths for row in read_labelled_words(create_input_file(*path), encoding)]
    gold_words = [row for row in rows if isinstance(row, LabelledWord)]
    for row in rows:
        if not isinstance(row, LabelledWord):
            print_message(row)
    if not gold_words or len(gold_words) < len(rows):
        raise KelmaError("Nothing was scored. Each row needs a text, a word in it, and a label.")
    return gold_words


def _print_evaluation(evaluation: "Evaluation") -> None:
    for name, scores in (("kelma", evaluation.kelma), ("The published method", evaluation.published)):
        click.echo(f"{name}, with the right label by row and the one given by column:")
        print_table(
            ["", *LABELS],
            ([expected, *(scores.confusion[expected, predicted] for predicted in LABELS)] for expected in LABELS),
        )
        click.echo()
    methods = {"kelma": evaluation.kelma, "kelma, tuned": evaluation.kelma_tuned}
    methods |= {"published": evaluation.published, "published, tuned": evaluation.published_tuned}
    headings = ["Method", "Novel threshold", "Meaning threshold", "Labels right", "Corrections right"]
    print_table(headings, ([name, *_format_scores(scores)] for name, scores in methods.items()))
    current, suggested = evaluation.kelma.thresholds, evaluation.kelma_tuned.thresholds
    click.echo(
        f"\nSuggested thresholds: novel {suggested.novel:.2f}, meaning {suggested.meaning:.2f}. "
        f"At depth full they flag {evaluation.compute_flag_rate(suggested):.0f} in 1,000 of these posts' "
        f"other words, against {evaluation.compute_flag_rate(current):.0f} now."
    )


def _format_scores(scores: EvaluationScores) -> list[str]:
    corrections = f"{sum(scores.corrections)} of {len(scores.corrections)}"
    return [f"{scores.thresholds.novel:.2f}", f"{scores.thresholds.meaning:.2f}", f"{scores.accuracy:.1%}", corrections]
