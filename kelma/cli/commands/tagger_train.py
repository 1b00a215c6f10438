"""The `kelma tagger train` command.

The input is validated before training starts, and a trained tagger is not lost if the database is unavailable.
"""

import contextlib
import io
import shlex
import shutil
import sys
import time
import uuid
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
import filelock
from rich.markup import escape

from kelma.backoff import Backoff
from kelma.cli.atomic_write import open_atomic
from kelma.cli.commands.tagger_apply import iter_texts, iter_valid_rows, text_column_option
from kelma.cli.error_messages import format_user_error
from kelma.cli.file_options import (
    INPUT_PATH,
    combine_decorators,
    encoding_option,
    exit_with_status,
    get_input_name,
    open_input_paths,
    print_message,
)
from kelma.cli.progress import create_progress_bars
from kelma.db.errors import DATABASE_OUTAGE_ERRORS
from kelma.errors import KelmaError
from kelma.formats.archives import create_input_file
from kelma.formats.columns import Problem
from kelma.formats.json_lines import encode_json_line
from kelma.formats.labelled_posts import TextRow, read_labelled_texts
from kelma.runtime.system import open_system
from kelma.runtime.terminal import escape_text
from kelma.services.posts.import_parser import ImportCounts
from kelma.services.taggers.registry import store_tagger, validate_tagger_name
from kelma.settings import read_settings
from kelma.taggers.archive import METHODS
from kelma.taggers.examples import validate_examples
from kelma.taggers.post_tagger import PostTagger
from kelma.taggers.protocol import Example, ProgressCallback

STORE_BACKOFF = Backoff(1, 60)
MAX_STORE_RETRY_COUNT = 10
LOG_INTERVAL_SECONDS = 30  # when there is no terminal for a progress bar
NON_NEGATIVE_INTEGER = click.IntRange(0)
FRACTION = click.FloatRange(0, 1)
AUGMENT_VALUES: dict[str, dict[str, object]] = {
    "ensemble": {"fill-mask": True, "none": False},
    "finetune": {"back-translation": "back-translation", "none": None},
}

# The names match the fields of each method's Options, whose defaults apply to omitted options.
method_options = combine_decorators(
    click.option("--model", help="The model to fine-tune, or the masked model that fills up the ensemble's classes."),
    click.option("--seed", type=click.IntRange(0, 2**31 - 1), help="For the random choices."),
    click.option(
        "--augment", metavar="KIND", help="fill-mask for the ensemble, back-translation for fine-tuning, or none."
    ),
    click.option("--rounds", type=click.IntRange(1, 20), help="Ensemble: the rounds of voting on the pool."),
    click.option("--threshold", type=FRACTION, help="Ensemble: the confidence that the first round asks for."),
    click.option("--decay", type=FRACTION, help="Ensemble: what each later round takes off the threshold."),
    click.option("--held-out", type=FRACTION, help="Ensemble: the share of the examples that is kept for the report."),
    click.option("--self-label/--no-self-label", default=None, help="Ensemble: learn from what each round labels."),
    click.option("--gru/--no-gru", default=None, help="Ensemble: have a GRU vote. By default, from 3,000 examples."),
    click.option("--search/--no-search", default=None, help="Ensemble: search for each voter's settings."),
    click.option("--epochs", type=click.IntRange(1), help="Fine-tuning: the most passes over the examples."),
    click.option(
        "--frozen-layers",
        type=NON_NEGATIVE_INTEGER,
        help="Fine-tuning: how many of the lowest layers stay as they are.",
    ),
    click.option(
        "--tuned-layers", type=NON_NEGATIVE_INTEGER, help="Fine-tuning: how many layers above those are trained."
    ),
    click.option("--bilingual/--no-bilingual", default=None, help="Fine-tuning: also read each post in English."),
    click.option("--english-model", metavar="MODEL", help="The encoder for --bilingual."),
    click.option("--translator", metavar="MODEL", help="The model that translates into English."),
    click.option("--back-translator", metavar="MODEL", help="The one out of English, if it is another."),
    click.option("--language", help="The language of the posts, as the translator spells it."),
)


@click.command("train")
@click.argument("name")
@click.argument("file", type=INPUT_PATH)
@click.option("--pool", type=INPUT_PATH, help="Unlabelled texts for the ensemble to label and learn from.")
@click.option("--method", type=click.Choice(METHODS), default=METHODS[0], show_default=True)
@text_column_option
@click.option("--label-column", metavar="NAME", help="The name or number of the column with the label.")
@click.option("--pool-column", metavar="NAME", help="The pool's column of text. By default, as --text-column.")
@encoding_option
@click.option("--dry-run", is_flag=True, help="Check the files, print the examples as JSON Lines, and train nothing.")
@method_options
def train_tagger(name: str, file: str, pool: str | None, method: str, dry_run: bool, **parameters: Any) -> None:
    """Train a tagger on a file of texts and labels, and store it as the next version.

    It reads every format that `kelma ingest` does. An interrupted fine-tuning carries on when the same command is
    run again. The stream is tagged only after `kelma tagger enable`.
    """
    validate_tagger_name(name)
    text_column, label_column, pool_column, encoding = map(
        parameters.pop, ("text_column", "label_column", "pool_column", "encoding")
    )
    options, counts = _build_method_options(method, parameters), ImportCounts()
    column_names = {role: column for role, column in (("text", text_column), ("label", label_column)) if column}
    examples = _read_examples(file, column_names, encoding, counts)
    pool_texts = _read_pool_texts(pool, pool_column or text_column, encoding, counts) if pool else []
    if dry_run:
        sys.stdout.buffer.writelines(encode_json_line(example._asdict()) for example in examples)
    else:
        _train_and_store_tagger(name, examples, pool_texts, method, options)
    exit_with_status(0, counts.rejected)


def _build_method_options(method: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """Return the training options for `method` from the command's `parameters`, omitting the unset ones."""
    options = {name: value for name, value in parameters.items() if value is not None}
    if kind := options.get("augment"):
        if kind not in AUGMENT_VALUES[method]:
            raise click.UsageError(f"With --method {method}, --augment is {' or '.join(AUGMENT_VALUES[method])}.")
        options["augment"] = AUGMENT_VALUES[method][kind]
    if method == "ensemble" and "model" in options and not options.get("augment"):
        raise click.UsageError("--model needs --method finetune, or else --augment fill-mask.")
    return options


def _train_and_store_tagger(
    name: str, examples: list[Example], pool: list[str], method: str, options: dict[str, Any]
) -> None:
    with open_system():  # Fail before training if the database is unreachable.
        directory = read_settings().home / "taggers" / name
    with _lock_training_directory(directory):
        with _show_training_progress() as progress:
            checkpoint_directory = directory / "checkpoints"
            tagger = PostTagger.train(
                examples, pool, method, progress=progress, checkpoints=checkpoint_directory, **options
            )
        version = _store_with_backup(name, tagger, directory)
        shutil.rmtree(checkpoint_directory, ignore_errors=True)
    click.echo("\n".join(map(escape_text, tagger.report["summary"])))
    print_message(f"Stored as version {version} of {name}. To tag the stream with it: kelma tagger enable {name}")


def _read_examples(
    argument: str, column_names: dict[str, str], encoding: str | None, row_counts: ImportCounts
) -> list[Example]:
    """Return the labelled examples in the files that `argument` names, and print their count by label."""
    with open_input_paths(argument) as paths:
        rows = _collect_valid_rows(
            (item for path in paths for item in read_labelled_texts(create_input_file(*path), column_names, encoding)),
            row_counts,
        )
    labelled = [(row.text, row.label) for row in rows if row.label is not None]
    if unlabelled_count := len(rows) - len(labelled):
        print_message(
            f"{get_input_name(argument)}: Rows with no label are left out: {unlabelled_count:,}. "
            "They can go in a --pool."
        )
    examples = validate_examples(labelled)
    label_counts = ", ".join(
        f"{label} {count:,}" for label, count in Counter(example.label for example in examples).most_common()
    )
    columns = ", ".join(dict.fromkeys(repr(row.column) for row in rows))
    print_message(
        f"{get_input_name(argument)}: {len(examples):,} examples, labelled by column {columns}: {label_counts}."
    )
    return examples


def _read_pool_texts(argument: str, column: str | None, encoding: str | None, counts: ImportCounts) -> list[str]:
    if not (texts := [row.text for row in _collect_valid_rows(iter_texts(argument, column, encoding), counts)]):
        raise KelmaError(f"{get_input_name(argument)}: The pool has no row with text.")
    print_message(f"{get_input_name(argument)}: {len(texts):,} texts in the pool.")
    return texts


def _collect_valid_rows(items: Iterable[TextRow | Problem], counts: ImportCounts) -> list[TextRow]:
    """Return the valid `items`. An invalid row is reported and skipped, but an unreadable file is an error."""
    rows = list(items)
    if file_problem := next((item for item in rows if isinstance(item, Problem) and not item.location), None):
        raise KelmaError(str(file_problem))
    return list(iter_valid_rows(rows, counts))


@contextlib.contextmanager
def _lock_training_directory(directory: Path) -> Iterator[None]:
    """Lock `directory`, because concurrent training runs for one name would write the same checkpoints."""
    directory.parent.mkdir(0o700, exist_ok=True)
    directory.mkdir(exist_ok=True)
    try:
        lock = filelock.FileLock(directory / "lock").acquire(blocking=False)
    except filelock.Timeout:
        raise KelmaError(
            f"Another command is training {directory.name}. Wait for it, or choose another name."
        ) from None
    try:
        with lock:
            yield
    except KeyboardInterrupt:
        if any(directory.glob("checkpoints/*")):
            print_message("To carry on from the last checkpoint, run the same command again.")
        raise


@contextlib.contextmanager
def _show_training_progress() -> Iterator[ProgressCallback]:
    """Yield a callback that updates a progress bar, or logs periodically when there is no terminal."""
    with create_progress_bars(transient=True) as bars:
        bar, logged_at = bars.add_task("Starting", total=1), -float("inf")

        def update_progress(step: str, fraction: float) -> None:
            nonlocal logged_at
            bars.update(bar, description=escape(escape_text(step)), completed=fraction)
            if not bars.console.is_terminal and time.monotonic() - logged_at > LOG_INTERVAL_SECONDS:
                logged_at = time.monotonic()
                print_message(f"{fraction:.0%} {step}")

        yield update_progress


def _store_with_backup(name: str, tagger: PostTagger, directory: Path) -> int:
    """Store `tagger` and return its version. A copy stays in `directory` until the database has it."""
    idempotency_key, file = uuid.uuid4(), io.BytesIO()
    backup_path = directory / f"trained-{time.strftime('%Y%m%d-%H%M%S')}.zip"
    tagger.save(file)
    # A full local disk must not prevent storing the tagger in the database.
    with contextlib.suppress(OSError), open_atomic(backup_path) as stream:
        stream.write(file.getvalue())
    try:
        version = _store_with_retries(name, file, idempotency_key)
    except BaseException:
        if backup_path.exists():
            print_message(
                f"The tagger is safe in a file. To store it: kelma tagger add {name} {shlex.quote(str(backup_path))}"
            )
        raise
    backup_path.unlink(missing_ok=True)
    return version


def _store_with_retries(name: str, file: io.BytesIO, idempotency_key: uuid.UUID) -> int:
    """Store `file` as the next version of `name`, retrying with backoff while the database is unavailable."""
    for failure_count in range(1, MAX_STORE_RETRY_COUNT + 1):
        try:
            with open_system():
                return store_tagger(name, file, idempotency_key)
        except (KelmaError, *DATABASE_OUTAGE_ERRORS) as error:
            delay = STORE_BACKOFF.get_delay(failure_count)
            print_message(f"{format_user_error(error)} Trying again in {delay:g} s.")
            time.sleep(delay)
    with open_system():
        return store_tagger(name, file, idempotency_key)
