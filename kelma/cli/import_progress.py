"""Run imports with progress bars, and print their summaries."""

import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO

from rich.markup import escape
from rich.progress import Progress

from kelma.cli.file_options import exit_with_status, get_input_name, open_input_paths, print_message
from kelma.cli.progress import create_progress_bars
from kelma.errors import Unavailable
from kelma.formats.archives import InputFile, create_input_file
from kelma.formats.posts import ReadOptions
from kelma.runtime.system import ensure_workers, open_system
from kelma.runtime.terminal import escape_text
from kelma.services.posts.imports import Import, import_files, list_imports
from kelma.services.system.status import get_import_progress, get_status


def import_and_wait(arguments: Sequence[str], options: ReadOptions, baseline: bool, wait: bool) -> None:
    """Import the inputs in `arguments` into the stream or the `baseline`, and exit with the resulting status.

    Wait for labelling if `wait` is set or the only worker is temporary.
    """
    with open_system() as system:
        records, failed_count = [_import_input(argument, options, baseline) for argument in arguments], 0
        if any(record.added or record.repeated for record in records):
            ensure_workers(system)
            failed_count = _wait_for_imports(records) if wait or system.has_temporary_worker else 0
    if failed_count:
        print_message(
            f"{failed_count:,} could not be labelled. The dashboard's Live page shows why, and can try them again."
        )
    exit_with_status(
        sum(record.unreadable for record in records), failed_count + sum(record.rejected for record in records)
    )


def _import_input(argument: str, options: ReadOptions, baseline: bool) -> Import:
    """Import the files that `argument` names, and print the summary."""
    with open_input_paths(argument, options.private_chats) as paths, create_progress_bars(transient=True) as bars:
        files = (_track_file_progress(path, name, bars) for path, name in paths)
        record = import_files(get_input_name(argument), files, options, baseline, print_message)
    for note in record.notes:
        print_message(note)
    print_message(
        f"{record.name}: {record.row_count:,} read, {record.added:,} added, {record.repeated:,} repeated, "
        f"{record.rejected:,} rejected, {record.not_arabic:,} not Arabic."
        + (f" This is import {record.id}." if record.is_listed else "")
    )
    if record.repeated > record.added and any(other_import.baseline != baseline for other_import in list_imports()):
        print_message("A post is in the stream or the baseline, never both. `kelma imports move` moves an import.")
    return record


def _track_file_progress(path: Path, name: str, bars: Progress) -> InputFile:
    """Return the file at `path`, with a progress bar in `bars` that restarts each time it is opened."""
    for task_id in bars.task_ids:
        bars.remove_task(task_id)
    bar = bars.add_task(escape(f"Reading {escape_text(name)}"))

    def open_with_progress() -> IO[bytes]:
        bars.update(bar, completed=0)
        return bars.open(path, "rb", task_id=bar)

    return replace(create_input_file(path, name), open=open_with_progress)


def _wait_for_imports(records: Sequence[Import]) -> int:
    """Wait until the posts of the imports in `records` are labelled and ranked, and return how many failed."""
    with create_progress_bars() as bars:
        bar = bars.add_task("Labelling", total=None)
        while True:
            states = [get_import_progress(record.id) for record in records]
            total_count = sum(state.total for state in states)
            processed_count = sum(state.done + state.failed for state in states)
            is_finished = all(state.finished for state in states)
            step = "Ranking" if processed_count == total_count else "Labelling"
            bars.update(bar, description="Labelled and ranked" if is_finished else step)
            bars.update(bar, total=total_count + 1, completed=processed_count + is_finished)
            if is_finished:
                return sum(state.failed for state in states)
            if problem := get_status().problem:
                raise Unavailable(problem)
            time.sleep(0.5)
