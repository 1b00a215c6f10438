"""The `kelma import terms` command, which reads an edited export or a word list as decisions."""

import sys
from collections.abc import Iterator
from dataclasses import asdict

import click

from kelma.cli.file_options import INPUT_PATH, encoding_option, exit_with_status, open_input_paths, print_message
from kelma.formats.archives import create_input_file
from kelma.formats.columns import Problem
from kelma.formats.json_lines import encode_json_line
from kelma.formats.lexicon import WordListRow, read_word_list
from kelma.records import VERDICTS, Verdict


@click.group("import")
def import_decisions() -> None:
    """Read decisions in from a file. For posts, see `kelma ingest`."""


@import_decisions.command("terms")
@click.argument("file", type=INPUT_PATH)
@click.option("--verdict", type=click.Choice(VERDICTS), help="For the rows that give none, as in a bare list of words.")
@click.option("--dry-run", is_flag=True, help="Print what each row says as JSON Lines, and start nothing.")
@encoding_option
def import_term_file(file: str, verdict: Verdict | None, dry_run: bool, encoding: str | None) -> None:
    """Read an edited export, or your own word list, as decisions and entries.

    An export that nobody edited changes nothing. Exits with 0 if every row was read, 3 if some were rejected,
    and 1 if the file could not be read.
    """
    with open_input_paths(file) as paths:
        rows = (row for path in paths for row in read_word_list(create_input_file(*path), verdict, encoding))
        problems = _print_rows(rows) if dry_run else _apply_rows(rows)
    exit_with_status(sum(problem.location is None for problem in problems), len(problems))


def _print_rows(rows: Iterator[WordListRow | Problem]) -> list[Problem]:
    """Print the valid `rows` as JSON Lines, and return the problems."""
    problems = []
    for row in rows:
        if isinstance(row, Problem):
            problems.append(row)
            print_message(row)
        else:
            fields = {name: value for name, value in asdict(row).items() if name != "location"}
            sys.stdout.buffer.write(encode_json_line(fields))
    return problems


def _apply_rows(rows: Iterator[WordListRow | Problem]) -> list[Problem]:
    """Store `rows` as decisions and entries, print a summary, and return the problems."""
    from kelma.runtime.system import open_system
    from kelma.services.accounts.management import ensure_command_line_account
    from kelma.services.reviews.word_lists import import_terms

    with open_system():
        outcome = import_terms(ensure_command_line_account(), rows)
    for problem in outcome.problems:
        print_message(problem)
    rejected_count = sum(problem.location is not None for problem in outcome.problems)
    print_message(
        f"{outcome.row_count:,} read: {outcome.decision_count:,} decided, {outcome.entry_count:,} entries written, "
        f"{outcome.variant_count:,} variants joined, {rejected_count:,} rejected."
    )
    return outcome.problems
