"""Correct files of posts into one stream, or into a directory."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from kelma.errors import KelmaError
from kelma.formats.archives import COMPRESSION_SUFFIX, PRIVATE_CHATS_LEFT_OUT, InputFile, unpack_file
from kelma.formats.columns import Problem
from kelma.formats.parse_diagnostics import ReadingNotes
from kelma.formats.posts import PostReader, ReadOptions
from kelma.formats.rewriting.changes import Corrector, TextRow, correct_rows, iter_text_rows
from kelma.formats.rewriting.conversion import CONVERSION_SUFFIXES, convert_rows
from kelma.formats.rewriting.same_format import FileFormat, detect_format, rewrite_file, wrap_as_text
from kelma.formats.rows import READ_ERRORS

# The output suffixes that name a format. With any other, the output has the format of the input.
FORMAT_SUFFIXES = (*CONVERSION_SUFFIXES, ".json", ".xlsx", ".parquet", ".xml", ".zip", ".tar", ".xls", ".ods")


@dataclass(frozen=True)
class Member:
    """An unpacked input file."""

    name: str
    suffix: str
    format: FileFormat


@dataclass(frozen=True)
class FileCorrector:
    """Corrects `files`. `report_row` receives each row with the name of its file, after its correction."""

    files: Sequence[InputFile]
    options: ReadOptions
    report_note: Callable[[str], object]
    report_problem: Callable[[Problem], object]
    report_row: Callable[[str, TextRow], object]

    def list_members(self) -> list[Member]:
        """Return the unpacked files. Raises KelmaError if one is not in a readable format."""
        members = []
        for file in self._iter_unpacked_files():
            columns = PostReader(file, self.options, ReadingNotes(file.name, self.report_note)).columns
            with _name_read_errors(file):
                members.append(Member(file.name, file.suffix, detect_format(file, columns, self.options.encoding)))
        if not members:
            raise KelmaError(PRIVATE_CHATS_LEFT_OUT)
        return members

    def write_stream(
        self, members: Sequence[Member], conversion_suffix: str | None, correct: Corrector, output: IO[bytes]
    ) -> None:
        """Write all `members` to `output`, in the format of `conversion_suffix` or, if that is None, in their own."""
        if conversion_suffix:
            rows = (row for file in self._iter_unpacked_files() for row in self._iter_corrected_rows(file, correct))
            with wrap_as_text(output, "utf-8", "backslashreplace") as text_output:
                is_delimited = all(member.suffix in (".csv", ".tsv") for member in members)
                convert_rows(rows, conversion_suffix, text_output, escapes_formulas=not is_delimited)
        else:
            for member, file in zip(members, self._iter_unpacked_files(), strict=True):
                self._write_member(member, file, correct, output)

    def write_directory(self, members: Sequence[Member], correct: Corrector, directory: Path) -> None:
        """Write each of `members` to its path under `directory`."""
        for member, path, file in zip(members, get_output_paths(members), self._iter_unpacked_files(), strict=True):
            (directory / path).parent.mkdir(parents=True, exist_ok=True)
            with (directory / path).open("xb") as output:
                self._write_member(member, file, correct, output)

    def _write_member(self, member: Member, file: InputFile, correct: Corrector, output: IO[bytes]) -> None:
        rows = self._iter_corrected_rows(file, correct)
        if member.format == "xml":
            with wrap_as_text(output, "utf-8", "backslashreplace") as text_output:
                convert_rows(rows, ".jsonl", text_output, escapes_formulas=False)
        else:
            rewrite_file(file, member.format, self.options.encoding, rows, output)

    def _iter_unpacked_files(self) -> Iterator[InputFile]:
        for file in self.files:
            with _name_read_errors(file):
                yield from (
                    member for member in unpack_file(file) if self.options.private_chats or not member.is_private
                )

    def _iter_corrected_rows(self, file: InputFile, correct: Corrector) -> Iterator[TextRow]:
        def iter_rows() -> Iterator[TextRow]:
            with _name_read_errors(file):
                yield from iter_text_rows(file, self.options, self.report_note, self.report_problem)

        for row in correct_rows(iter_rows(), correct):
            self.report_row(file.name, row)
            yield row


def choose_conversion(members: Sequence[Member], output_suffix: str) -> str | None:
    """Return the suffix of the format to convert `members` to, or None if the only one keeps its format.

    `output_suffix` is that of the output file, or empty. Raises KelmaError if that format cannot be written.
    """
    first, *others = members
    own_suffixes = {
        "lines": (".csv", ".tsv") if first.suffix not in FORMAT_SUFFIXES else (),
        "json": (".json", ".jsonl", ".ndjson") if first.suffix not in FORMAT_SUFFIXES else (),
    }.get(first.format, (f".{first.format}",))
    is_same_format = output_suffix not in FORMAT_SUFFIXES or output_suffix in (first.suffix, *own_suffixes)
    if is_same_format and not others and first.format != "xml":
        return None
    if output_suffix in CONVERSION_SUFFIXES or not output_suffix:
        return output_suffix or ".jsonl"
    subject = f"{len(members):,} files" if others else first.name
    own_format = "" if others or first.format == "xml" else "with the input's extension, "
    raise KelmaError(
        f"Cannot write {subject} as {output_suffix}. Name the output {own_format}*.jsonl, *.csv or *.tsv, "
        "or give a directory, ending in a slash."
    )


def get_output_paths(members: Sequence[Member]) -> list[Path]:
    """Return the path of each of `members` relative to their common directory. An archive becomes a directory."""
    part_lists = [[part for part in PurePosixPath(member.name).parts if part not in ("/", "..")] for member in members]
    shared_count = 0
    while all(
        len(parts) > shared_count + 1 and parts[shared_count] == part_lists[0][shared_count] for parts in part_lists
    ):
        shared_count += 1
    paths = [
        Path(COMPRESSION_SUFFIX.sub("", "/".join(parts[shared_count:])) + (".jsonl" if member.format == "xml" else ""))
        for member, parts in zip(members, part_lists, strict=True)
    ]
    if len(set(paths)) < len(paths):
        raise KelmaError("Two of the files would have the same name in the output directory. Correct them separately.")
    return paths


@contextlib.contextmanager
def _name_read_errors(file: InputFile) -> Iterator[None]:
    """Raise any read error of the block as a KelmaError that names `file`."""
    try:
        yield
    except READ_ERRORS as error:
        raise KelmaError(f"{file.name}: {error}") from error
