"""Terminal output that escapes control characters in untrusted text."""

import contextlib
import re
import sys
from collections.abc import Iterable, Sequence

import click

# Control characters start escape sequences, direction overrides reorder the line, and a surrogate can't be printed.
UNSAFE_CHARACTERS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_text(text: object) -> str:
    """Return `text` as one line, with each unsafe character written as an escape sequence."""
    return UNSAFE_CHARACTERS.sub(lambda match: " " if match[0].isspace() else ascii(match[0])[1:-1], str(text))


def print_warning(text: object) -> None:
    """Print `text` to standard error, ignoring write errors so that a full disk does not stop the process."""
    with contextlib.suppress(OSError):
        print(escape_text(text), file=sys.stderr)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print `rows` under `headings`: aligned on a terminal, and tab-separated otherwise. None is an empty cell."""
    cells = [["" if cell is None else escape_text(cell) for cell in row] for row in rows]
    if not sys.stdout.isatty():
        click.echo("\n".join("\t".join(row) for row in [headings, *cells]))
        return
    from rich.console import Console
    from rich.table import Table

    table = Table(*headings, box=None)
    for row in cells:
        table.add_row(*row)
    Console(markup=False, emoji=False, highlight=False).print(table)
