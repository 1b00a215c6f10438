"""The outputs of `kelma correct`, which appear only when they are complete and never replace an input."""

import bz2
import contextlib
import gzip
import lzma
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import click

from kelma.cli.atomic_write import open_atomic
from kelma.errors import KelmaError

COMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def check_output_paths(output_paths: Iterable[Path], input_paths: Iterable[Path]) -> None:
    """Raise KelmaError if one of `output_paths` is a directory, or the same file as an input or another output."""
    used_keys = set(map(_get_file_key, input_paths))
    for path in output_paths:
        if path.is_dir():
            raise KelmaError(f"The output {path} is a directory.")
        if _get_file_key(path) in used_keys:
            raise KelmaError(f"The output {path} is also an input or another output. Choose another name.")
        used_keys.add(_get_file_key(path))


def _get_file_key(path: Path) -> object:
    return (path.stat().st_dev, path.stat().st_ino) if path.exists() else path.resolve()


@contextlib.contextmanager
def open_output(path: Path | None) -> Iterator[IO[bytes]]:
    """Yield a stream to `path`, compressed if its suffix says so, or to standard output if `path` is None."""
    if path is None:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
    elif path.exists() and not path.is_file():  # A device or a pipe must not be replaced.
        with path.open("wb") as device:
            yield device
    elif not path.parent.is_dir():
        raise click.FileError(str(path), "its directory does not exist")
    else:
        compress = COMPRESSORS.get(path.suffix.lower(), lambda stream, mode: contextlib.nullcontext(stream))
        with open_atomic(path) as stream, compress(stream, "wb") as compressed:
            yield compressed


@contextlib.contextmanager
def open_output_directory(directory: Path) -> Iterator[Path]:
    """Yield a staging directory, whose files are moved to `directory` if the block succeeds."""
    parent = next(path for path in (directory.absolute(), *directory.absolute().parents) if path.exists())
    with tempfile.TemporaryDirectory(prefix=".kelma-", dir=parent) as staging_directory:
        yield Path(staging_directory)
        for path in [path for path in Path(staging_directory).rglob("*") if path.is_file()]:
            target = directory / path.relative_to(staging_directory)
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.move(path, target)
