"""The `kelma analyze` command, which labels a text or the posts of a file, and stores nothing."""

import dataclasses
import itertools
import math
import os
import re
from collections.abc import Iterator

import click

from kelma.cli.file_options import encoding_option, exit_with_status, open_input_paths, print_message
from kelma.formats.archives import SUPPORTED_NAME, create_input_file
from kelma.formats.columns import Problem
from kelma.formats.json_lines import encode_json_line
from kelma.formats.posts import ParsedPost, ReadOptions, read_posts
from kelma.records import DEPTHS, Depth, Token
from kelma.runtime.system import open_system
from kelma.runtime.terminal import print_table

ANALYSIS_TIMEOUT_SECONDS = 1800
BATCH_SIZE_POSTS = 100
HEADINGS = ["Word", "Label", "Relevance", "Correction", "Confidence", "Reason"]


def _reject_nan(context: click.Context, option: click.Parameter, value: float | None) -> float | None:
    if value is not None and math.isnan(value):
        raise click.BadParameter("nan is not in the range 0<=x<=1.")
    return value


@click.command("analyze")
@click.argument("words", metavar="TEXT|FILE...", nargs=-1, required=True)
@click.option("--depth", type=click.Choice(DEPTHS), default="full", show_default=True, help="full scores every word.")
@click.option(
    "--novel-threshold", "novel", type=click.FloatRange(0, 1), callback=_reject_nan, help="[default: the stored one]"
)
@click.option(
    "--meaning-threshold",
    "meaning",
    type=click.FloatRange(0, 1),
    callback=_reject_nan,
    help="[default: the stored one]",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines, one token a line.")
@click.option("--text-column", metavar="NAME", help="The name, path or number of a file's column with the text.")
@encoding_option
def analyze_text(
    words: tuple[str, ...],
    depth: Depth,
    as_json: bool,
    text_column: str | None,
    encoding: str | None,
    **thresholds: float | None,
) -> None:
    """Print each word's label, relevance and correction.

    The arguments are a text, or files of posts as `kelma ingest` reads them, or - for standard input. The baseline and
    the reviewers' decisions apply, as they do to the stream. Nothing is stored.
    """
    overrides = {name: threshold for name, threshold in thresholds.items() if threshold is not None}
    if _are_input_paths(words):
        options = ReadOptions({"text": text_column} if text_column else {}, encoding=encoding)
        _analyze_files(words, options, depth, overrides, as_json)
        return
    tokens = _label_text(" ".join(words), depth, overrides)
    if not tokens:
        click.echo("The text has no Arabic word.", err=True)
    elif as_json:
        click.echo(b"".join(encode_json_line(dataclasses.asdict(token)) for token in tokens), nl=False)
    else:
        print_table(HEADINGS, map(_format_token_row, tokens))


def _are_input_paths(arguments: tuple[str, ...]) -> bool:
    """Return whether `arguments` name inputs. Raises a usage error if they all look like files, and one is missing."""
    missing = [argument for argument in arguments if argument != "-" and not os.path.exists(argument)]  # noqa: PTH110
    if missing and all(SUPPORTED_NAME.fullmatch(name) and not re.search(r"\s|://", name) for name in missing):
        raise click.UsageError(f"The file {missing[0]!r} does not exist.")
    return not missing


def _analyze_files(
    arguments: tuple[str, ...], options: ReadOptions, depth: Depth, threshold_overrides: dict[str, float], as_json: bool
) -> None:
    """Print the tokens of each post in the inputs in `arguments`, and exit with the resulting status."""
    from kelma.services.model import analysis
    from kelma.services.model.local_analysis import examine_with_detector
    from kelma.services.model.model_sync import load_detector
    from kelma.services.system.thresholds import get_thresholds

    problem_counts = {"files": 0, "rows": 0}

    def iter_posts() -> Iterator[ParsedPost]:
        for argument in arguments:
            with open_input_paths(argument) as paths:
                for item in (item for path in paths for item in read_posts(create_input_file(*path), options)):
                    if isinstance(item, Problem):
                        problem_counts["rows" if item.location else "files"] += 1
                        print_message(item)
                    else:
                        yield item

    posts = iter_posts()
    if batch := list(itertools.islice(posts, BATCH_SIZE_POSTS)):
        with open_system():
            detector = load_detector(None).detector
            thresholds = dataclasses.replace(get_thresholds(), **threshold_overrides)
            while batch:
                examined = examine_with_detector(detector, [parsed.post.text for parsed in batch], depth)
                _print_post_tokens(batch, analysis.label_examined_texts(examined, thresholds), as_json)
                batch = list(itertools.islice(posts, BATCH_SIZE_POSTS))
    exit_with_status(problem_counts["files"], problem_counts["rows"])


def _print_post_tokens(posts: list[ParsedPost], token_lists: list[list[Token]], as_json: bool) -> None:
    pairs = [(parsed, token) for parsed, tokens in zip(posts, token_lists, strict=True) for token in tokens]
    if as_json:
        for parsed, token in pairs:
            source = {"file": parsed.file, "location": parsed.record.row.location, "id": parsed.post.id}
            click.echo(encode_json_line(source | dataclasses.asdict(token)), nl=False)
    elif pairs:
        rows = ([parsed.record.row.location, *_format_token_row(token)] for parsed, token in pairs)
        print_table(["Post", *HEADINGS], rows)


def _label_text(text: str, depth: Depth, threshold_overrides: dict[str, float]) -> list[Token]:
    """Have a worker label `text` at `depth`, with `threshold_overrides` applied to the stored thresholds."""
    from kelma.cli.progress import create_progress_bars, wait_for_model
    from kelma.services.model import analysis
    from kelma.services.system.thresholds import get_thresholds

    analysis.validate_input_size([text])
    with open_system(workers=True), create_progress_bars(transient=True) as bars:
        bars.add_task("Waiting for a worker and its model", total=None)
        wait_for_model()
        thresholds = dataclasses.replace(get_thresholds(), **threshold_overrides)
        return analysis.label_texts([text], depth, thresholds, timeout=ANALYSIS_TIMEOUT_SECONDS)[0]


def _format_token_row(token: Token) -> list[str | None]:
    relevance, confidence = (None if score is None else f"{score:.2f}" for score in (token.relevance, token.confidence))
    return [
        token.word,
        token.label,
        relevance,
        token.correction,
        confidence,
        None if token.label == "normal" else token.reason,
    ]
