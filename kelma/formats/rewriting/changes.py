"""Find the texts in a file's rows, and correct them in batches."""

import collections
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.archives import InputFile
from kelma.formats.column_inference import Inference
from kelma.formats.columns import Problem, Row
from kelma.formats.limits import MAX_JSON_DEPTH
from kelma.formats.parse_diagnostics import ReadingNotes
from kelma.formats.paths import FieldPath, format_path, get_path_value
from kelma.formats.post_records import PostRecord, iter_post_records
from kelma.formats.posts import PostReader, ReadOptions
from kelma.formats.rows import read_rows
from kelma.formats.text_repair import repair_encoding
from kelma.words.edits import CorrectedText

Corrector = Callable[[list[str]], Sequence[CorrectedText]]

BATCH_SIZE_ROWS = 1000
BATCH_SIZE_CHARACTERS = 200_000
PLATFORM_TEXT_KEYS = ("text", "full_text")
GARBLED_TEXT = "Its text is garbled or escaped, and was not corrected. `kelma ingest --dry-run` prints it repaired."


@dataclass(slots=True)
class TextRow:
    """A row with its texts, and the corrected form of those that changed, by path in `row.fields`."""

    row: Row
    texts: dict[FieldPath, str] = field(default_factory=dict)
    changes: dict[FieldPath, CorrectedText] = field(default_factory=dict)

    @property
    def number(self) -> int:
        """The 1-based number of the line or row in the file or sheet."""
        return int(self.row.location.values["number"])  # type: ignore[attr-defined]


def iter_text_rows(
    file: InputFile,
    options: ReadOptions,
    report_note: Callable[[str], object],
    report_problem: Callable[[Problem], object],
) -> Iterator[TextRow]:
    """Yield every readable row of the unpacked `file` in order, including those without a text."""
    notes = ReadingNotes(file.name, report_note)
    columns = PostReader(file, options, notes).columns
    pending: collections.deque[TextRow] = collections.deque()

    def iter_rows() -> Iterator[Row | Problem]:
        for row in read_rows(file, columns, options.encoding, notes.record_ambiguous_quotes):
            if isinstance(row, Row) and row.is_private and not options.private_chats:
                notes.private_count += 1
                continue
            if isinstance(row, Row):
                pending.append(TextRow(row))
            yield row

    def report_text_column(inference: Inference) -> None:
        if path := inference.used_paths.get("text"):
            report_note(f"{file.name}: Took the text from {format_path(path)!r}.")

    for record in iter_post_records(iter_rows(), columns, report_text_column, notes.record_annotator_comments):
        if isinstance(record, Problem):
            report_problem(Problem(record.location, record.message, file.name))
            continue
        while pending[0].row is not record.row:
            yield pending.popleft()
        for path, text in _iter_record_texts(record):
            if _is_garbled(text):
                report_problem(Problem(record.row.location, GARBLED_TEXT, file.name))
            else:
                pending[0].texts[path] = text
    yield from pending
    notes.report_counts()


def _iter_record_texts(record: PostRecord) -> Iterator[tuple[FieldPath, str]]:
    """Yield the path and value of each string that holds the text of `record`, or a segment of it."""
    if "text" not in record.values:
        return
    if path := record.text_path:
        if isinstance(text := get_path_value(record.row.fields, path), str):
            yield path, text
    elif not record.mapping:
        yield from _iter_segments(record.fields, record.prefix)


def _iter_segments(value: Any, path: FieldPath, is_text: bool = False) -> Iterator[tuple[FieldPath, str]]:
    """Yield the strings under a platform's text keys in `value`, which is at `path`."""
    if isinstance(value, str) and is_text:
        yield path, value
    elif isinstance(value, dict) and len(path) < MAX_JSON_DEPTH:
        for key, child in value.items():
            if "hashtags" not in str(key):
                yield from _iter_segments(child, (*path, key), key in PLATFORM_TEXT_KEYS)
    elif isinstance(value, list) and len(path) < MAX_JSON_DEPTH:
        for index, child in enumerate(value):
            yield from _iter_segments(child, (*path, index), is_text)


def _is_garbled(text: str) -> bool:
    try:
        return repair_encoding(text) != text
    except KelmaError:
        return True


def correct_rows(rows: Iterable[TextRow], correct: Corrector) -> Iterator[TextRow]:
    """Yield `rows` with their changes set by `correct`. Only one batch is in memory at a time."""
    for batch in _split_into_batches(rows):
        texts = list(dict.fromkeys(text for row in batch for text in row.texts.values()))
        results = dict(zip(texts, correct(texts), strict=True))
        for row in batch:
            row.changes = {path: results[text] for path, text in row.texts.items() if results[text].edits}
            yield row


def _split_into_batches(rows: Iterable[TextRow]) -> Iterator[list[TextRow]]:
    batch, character_count = [], 0
    for row in rows:
        batch.append(row)
        character_count += sum(map(len, row.texts.values()))
        if len(batch) == BATCH_SIZE_ROWS or character_count >= BATCH_SIZE_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    yield from [batch] if batch else ()


def replace_path_value(value: Any, path: FieldPath, replacement: str) -> Any:
    """Return a copy of `value` that has `replacement` at `path`."""
    if not path:
        return replacement
    copy = value.copy()
    copy[path[0]] = replace_path_value(value[path[0]], path[1:], replacement)
    return copy
