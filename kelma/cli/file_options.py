"""Options, input handling and exit codes shared by the commands that read files."""

import contextlib
import functools
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from kelma.errors import KelmaError
from kelma.formats.archives import PRIVATE_CHATS_LEFT_OUT, is_private_chat, list_input_paths
from kelma.formats.dates import parse_date
from kelma.formats.decoding import resolve_encoding
from kelma.runtime.terminal import escape_text

EXIT_UNREADABLE_FILE = 1
EXIT_REJECTED_ROWS = 3  # click uses 2 for usage errors
INPUT_PATH = click.Path(exists=True, allow_dash=True)


def combine_decorators(*decorators: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Return one decorator that applies the click `decorators` in the order of a decorator stack."""
    return lambda command: functools.reduce(
        lambda decorated, decorator: decorator(decorated), reversed(decorators), command
    )


def _parse_encoding_option(context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    try:
        return name and resolve_encoding(name)
    except KelmaError as error:
        raise click.BadParameter(str(error)) from None


def parse_date_option(context: click.Context, option: click.Parameter, value: str | None) -> datetime | None:
    """Parse the date in `value`, as a click callback."""
    return None if value is None else parse_date(value)


encoding_option = click.option(
    "--encoding", callback=_parse_encoding_option, help="If not UTF-8, UTF-16 or Windows-1256."
)


@contextlib.contextmanager
def open_input_paths(argument: str, private_chats: bool = False) -> Iterator[list[tuple[Path, str]]]:
    """Yield the path and display name of each file that `argument` names: a file, a directory or a pipe.

    A pipe is copied to a temporary file first, because each file is read more than once. The private
    chats of a whole-account export in a directory are left out, unless `private_chats` is set.
    """
    path = Path(argument)
    if argument != "-" and (path.is_file() or path.is_dir()):
        all_paths = list_input_paths(path)
        paths = [
            child for child in all_paths if private_chats or not is_private_chat(child.relative_to(path).as_posix())
        ]
        if paths != all_paths:
            if not paths:
                raise KelmaError(PRIVATE_CHATS_LEFT_OUT)
            print_message(PRIVATE_CHATS_LEFT_OUT)
        yield [(file_path, str(file_path)) for file_path in paths]
        return
    with tempfile.NamedTemporaryFile(prefix="kelma-") as temporary_file, click.open_file(argument, "rb") as pipe:
        shutil.copyfileobj(pipe, temporary_file)
        temporary_file.flush()
        yield [(Path(temporary_file.name), get_input_name(argument))]


def get_input_name(argument: str) -> str:
    """Return the display name of the input `argument`."""
    return "standard input" if argument == "-" else argument


def print_message(message: object) -> None:
    """Print `message` to standard error, with control characters escaped."""
    print(escape_text(message), file=sys.stderr)


def exit_with_status(unreadable_count: int, rejected_count: int) -> None:
    """Exit with 1 if `unreadable_count` is positive, with 3 if `rejected_count` is, and otherwise with 0."""
    sys.exit(EXIT_UNREADABLE_FILE if unreadable_count else EXIT_REJECTED_ROWS if rejected_count else 0)
