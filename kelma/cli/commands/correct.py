"""The `kelma correct` command, which writes files of posts back with their texts corrected."""

import contextlib
import functools
import os
import sys
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO, Any

import click

from kelma.cli.correction_output import check_output_paths, open_output, open_output_directory
from kelma.cli.file_options import INPUT_PATH, encoding_option, exit_with_status, open_input_paths, print_message
from kelma.cli.progress import create_progress_bars
from kelma.cli.read_progress import ReadProgress
from kelma.errors import KelmaError
from kelma.formats.archives import COMPRESSION_SUFFIX
from kelma.formats.columns import Problem
from kelma.formats.json_lines import encode_json_line
from kelma.formats.paths import format_path
from kelma.formats.posts import ReadOptions
from kelma.formats.rewriting.changes import Corrector, TextRow
from kelma.formats.rewriting.file_corrector import FileCorrector, choose_conversion, get_output_paths
from kelma.gc_tuning import defer_collection
from kelma.records import DEPTHS
from kelma.runtime.system import open_system
from kelma.settings import read_settings
from kelma.words.edits import CorrectedText, CorrectionOptions

EPILOG = """Reads what `kelma ingest` reads, and - for standard input. One file keeps its format, and only its corrected
words change. XML, and several files in one output, become JSON Lines. An output named *.jsonl, *.csv or *.tsv converts
the rows. Exits with 0 if every row was read, 3 if some were not, and 1, leaving no output file, on an error."""


@dataclass
class CorrectionReport:
    """Counts the texts, edits and problems, and writes each row's edits to `edits_output`."""

    edits_output: IO[bytes] | None = None
    text_count: int = 0
    changed_count: int = 0
    edit_count: int = 0
    problem_count: int = 0

    def record_problem(self, problem: Problem) -> None:
        self.problem_count += 1
        print_message(problem)

    def record_row(self, file_name: str, row: TextRow) -> None:
        self.text_count += len(row.texts)
        for path, corrected in row.changes.items():
            self.changed_count += 1
            self.edit_count += len(corrected.edits)
            source = {"file": file_name, "location": row.row.location, "column": format_path(path)}
            for edit in corrected.edits if self.edits_output else ():
                fields = {**source, "original": row.texts[path][edit.start : edit.end], **asdict(edit)}
                self.edits_output.write(encode_json_line(fields))  # type: ignore[union-attr]


@click.command("correct", epilog=EPILOG)
@click.argument("files", nargs=-1, required=True, type=INPUT_PATH)
@click.option(
    "--output", "-o", default="-", metavar="PATH", help="A file, or a directory/.  [default: standard output]"
)
@click.option(
    "--edits", "edits_path", type=click.Path(path_type=Path), help="Also write each edit here, as JSON Lines."
)
@click.option(
    "--min-confidence",
    type=click.FloatRange(0, 1),
    default=CorrectionOptions().min_confidence,
    show_default=True,
    help="Apply a correction if it is at least this likely to be right.",
)
@click.option("--remove-lengthening", is_flag=True, help="Remove tatweel and expressively repeated letters.")
@click.option("--remove-tashkeel", is_flag=True, help="Remove short vowels and other diacritics.")
@click.option("--unify-spellings", is_flag=True, help="Use the baseline's usual spelling of each word.")
@click.option("--transliterate", is_flag=True, help="Write Arabizi in Arabic letters.")
@click.option("--depth", type=click.Choice(DEPTHS), default="fast", show_default=True, help="full also runs the model.")
@click.option("--text-column", metavar="NAME", help="The name, path or number of the column with the text.")
@encoding_option
@click.option("--private-chats", is_flag=True, help="Also read the private chats of a whole-account export.")
def correct_files(
    files: tuple[str, ...],
    output: str,
    edits_path: Path | None,
    text_column: str | None,
    encoding: str | None,
    private_chats: bool,
    **correction_options: Any,
) -> None:
    """Write the same rows and columns, with the text corrected.

    The baseline and the reviewers' decisions apply if KELMA_HOME has a database. Nothing is stored.
    """
    options, report = CorrectionOptions(**correction_options), CorrectionReport()
    columns = {"text": text_column} if text_column else {}
    read_options = ReadOptions(columns, encoding=encoding, private_chats=private_chats)
    with contextlib.ExitStack() as stack:
        paths = [path for file in files for path in stack.enter_context(open_input_paths(file, private_chats))]
        progress = ReadProgress(paths)
        corrector = FileCorrector(progress.files, read_options, print_message, report.record_problem, report.record_row)
        members = corrector.list_members()
        output_path = None if output == "-" else Path(output)
        other_paths, input_paths = [edits_path] if edits_path else [], [path for path, _ in paths]
        if edits_path:
            check_output_paths(other_paths, input_paths)
            report.edits_output = stack.enter_context(open_output(edits_path))
        if output_path and (output_path.is_dir() or output.endswith(os.sep)):
            check_output_paths([*(output_path / path for path in get_output_paths(members)), *other_paths], input_paths)
            directory = stack.enter_context(open_output_directory(output_path))
            corrector.write_directory(members, stack.enter_context(_open_corrector(options, progress)), directory)
        else:
            suffix = Path(COMPRESSION_SUFFIX.sub("", output.lower())).suffix
            if conversion_suffix := choose_conversion(members, suffix):
                print_message(f"Writing the rows as {conversion_suffix[1:].upper()}.")
            elif not output_path and members[0].format in ("xlsx", "parquet") and sys.stdout.isatty():
                raise KelmaError("The output is binary. Name a file with --output.")
            check_output_paths([output_path, *other_paths] if output_path else [], input_paths)
            stream = stack.enter_context(open_output(output_path))
            correct = stack.enter_context(_open_corrector(options, progress))
            corrector.write_stream(members, conversion_suffix, correct, stream)
    print_message(
        f"{report.text_count:,} texts read: {report.changed_count:,} changed by {report.edit_count:,} edits, "
        f"{report.problem_count:,} rows not read."
    )
    exit_with_status(0, report.problem_count)


@contextlib.contextmanager
def _open_corrector(options: CorrectionOptions, progress: ReadProgress) -> Iterator[Corrector]:
    """Load the model, and yield a function that corrects texts with `options` and shows `progress`."""
    with contextlib.ExitStack() as stack:
        bars = create_progress_bars(transient=True)
        if sys.stderr.isatty():
            stack.enter_context(bars)
        task = bars.add_task("Loading the model", total=None)
        correct = _load_corrector(options, stack)

        def correct_with_progress(texts: list[str]) -> list[CorrectedText]:
            results = correct(texts)
            bars.update(task, description="Correcting", total=progress.total_bytes, completed=progress.get_read_bytes())
            return list(results)

        yield correct_with_progress


def _load_corrector(options: CorrectionOptions, stack: contextlib.ExitStack) -> Corrector:
    """Return a function that corrects texts. It uses the home's database, for as long as `stack`, if there is one."""
    settings = read_settings()
    if settings.database_url or (settings.home / "postgres").is_dir():
        from kelma.services.model.local_analysis import correct_with_stored_decisions
        from kelma.services.model.model_sync import load_detector

        stack.enter_context(open_system())
        return functools.partial(correct_with_stored_decisions, load_detector(None).detector, options=options)
    with defer_collection():
        from kelma.detector import Detector  # imports torch

        detector = Detector()
    return functools.partial(detector.correct, **asdict(options))
