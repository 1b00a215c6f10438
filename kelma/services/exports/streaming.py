"""Export terms and tokens as a byte stream, from one database snapshot."""

import contextlib
import itertools
import threading
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from sqlalchemy import Connection

from kelma.db.engine import snapshot, transaction
from kelma.db.exports import selection as exports_db
from kelma.db.posts.tokens import read_tokens
from kelma.db.taggers.tags import get_post_tags
from kelma.errors import KelmaError, Overloaded
from kelma.formats.glossary.docx import DOCX_MEDIA_TYPE, write_docx
from kelma.formats.glossary.html import write_html
from kelma.formats.glossary.layout import GlossaryOptions, build_glossary
from kelma.formats.json_lines import encode_json_line
from kelma.formats.redaction import find_masked_offsets
from kelma.formats.spreadsheets import write_csv, write_xlsx
from kelma.formats.tbx import write_tbx
from kelma.formats.term_export import build_column_names, build_entry_row, serialize_entry
from kelma.formats.token_export import LabelledPost, build_corpus_tokens, write_conll, write_corpus_jsonl
from kelma.records import Post
from kelma.rendering.documents import HTML_MEDIA_TYPE
from kelma.services.exports.lexicon import ExportSelection, count_example_columns, iter_entries
from kelma.services.system.status import get_status
from kelma.services.taggers.registry import list_tag_choices

__all__ = ["TERM_FORMATS", "TOKEN_FORMATS", "Export", "ExportSelection", "export_terms", "export_tokens"]

DATA_FORMATS = ("csv", "xlsx", "jsonl", "tbx")
GLOSSARY_FORMATS = ("html", "docx")
TERM_FORMATS = (*DATA_FORMATS, *GLOSSARY_FORMATS)
TOKEN_FORMATS = ("jsonl", "conll")
MEDIA_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/x-ndjson",
    "tbx": "application/x-tbx+xml",
    "html": HTML_MEDIA_TYPE,
    "docx": DOCX_MEDIA_TYPE,
    "conll": "text/plain; charset=utf-8",
}
CHUNK_SIZE_BYTES = 2**16
# An export holds a web thread, and one of the pool's 15 connections, until its client has read it.
MAX_CONCURRENT_EXPORTS = 4
_export_slots = threading.BoundedSemaphore(MAX_CONCURRENT_EXPORTS)


@dataclass(frozen=True)
class Export:
    filename: str
    media_type: str
    chunks: Iterator[bytes]
    backlog: int  # the number of posts that are queued for labelling, rescoring or tagging
    as_of: datetime  # includes every earlier change, so the next export can use it as `changed_since`

    @property
    def timestamp(self) -> str:
        return f"{self.as_of:%Y-%m-%dT%H:%M:%S.%fZ}"


def export_terms(format: str, selection: ExportSelection) -> Export:
    """Start an export of the terms in `selection`, in `format`, one of `TERM_FORMATS`."""
    if format in GLOSSARY_FORMATS:
        return _start_export("glossary", format, TERM_FORMATS, lambda db: _write_glossary(db, format, selection))
    return _start_export("terms", format, TERM_FORMATS, lambda db: _write_terms(db, format, selection))


def export_tokens(format: str, selection: ExportSelection) -> Export:
    """Start an export of the labelled posts in `selection`, in `format`, one of `TOKEN_FORMATS`."""
    write = write_conll if format == "conll" else write_corpus_jsonl
    return _start_export(
        "tokens", format, TOKEN_FORMATS, lambda db: write(_iter_labelled_posts(db, selection), selection.authors)
    )


def _start_export(
    export_kind: str, format: str, formats: tuple[str, ...], write: Callable[[Connection], Iterable[bytes]]
) -> Export:
    """Validate `format` against `formats`, and return an Export whose writer has already started."""
    if format not in formats:
        raise KelmaError(f"The format of {export_kind} must be one of {', '.join(formats)}, got {format!r}.")
    with transaction() as db:
        as_of = exports_db.get_commit_watermark(db)
    status, chunks = get_status(), _iter_chunks(write)
    next(chunks)
    filename = f"kelma-{export_kind}-{as_of:%Y-%m-%d}.{format}"
    return Export(filename, MEDIA_TYPES[format], chunks, status.queued + status.rescoring + status.untagged, as_of)


def _iter_chunks(write: Callable[[Connection], Iterable[bytes]]) -> Iterator[bytes]:
    """Yield an empty chunk once `write` has started, and then its output in chunks.

    The caller consumes the empty chunk, so that an early error is raised before any response header is sent.
    """
    with _hold_export_slot(), snapshot() as db:
        fragments = iter(write(db))
        chunk = bytearray(next(fragments, b""))
        yield b""
        for fragment in fragments:
            chunk += fragment
            if len(chunk) >= CHUNK_SIZE_BYTES:
                yield bytes(chunk)
                chunk.clear()
        yield bytes(chunk)


@contextlib.contextmanager
def _hold_export_slot() -> Iterator[None]:
    """Acquire one of this process's export slots, or raise Overloaded. Waiting for one would block a web thread."""
    if not _export_slots.acquire(blocking=False):
        raise Overloaded(f"{MAX_CONCURRENT_EXPORTS} exports are already running. Try again shortly.")
    try:
        yield
    finally:
        _export_slots.release()


def _write_terms(db: Connection, format: str, selection: ExportSelection) -> Iterable[bytes]:
    """Return the selected entries, serialized in `format`."""
    entries = iter_entries(db, selection)
    if format == "jsonl":
        return (encode_json_line(serialize_entry(entry, selection.authors)) for entry in entries)
    if format == "tbx":
        return write_tbx(entries)
    header = build_column_names(count_example_columns(db, selection), selection.authors, list_tag_choices(db))
    table = itertools.chain([header], (build_entry_row(entry, header) for entry in entries))
    return write_csv(table) if format == "csv" else write_xlsx(table, "terms")


def _write_glossary(db: Connection, format: str, selection: ExportSelection) -> Iterable[bytes]:
    """Return the accepted entries in `selection`, set as a dictionary in `format`."""
    term_filter = selection.terms
    if term_filter.changed_since:
        raise KelmaError(f"A glossary is always complete, so the format {format} cannot have changed_since.")
    if term_filter.undecided or term_filter.verdict not in (None, *exports_db.ACCEPTED_VERDICTS):
        excluded = term_filter.verdict or "undecided"
        raise KelmaError(f"A glossary has only accepted entries, and the filter {excluded} selects none.")
    entries = iter_entries(db, replace(selection, accepted=True, sort="id", is_glossary=True))
    glossary = build_glossary(entries, GlossaryOptions(selection.language, selection.title), datetime.now(UTC).date())
    return [write_html(glossary) if format == "html" else write_docx(glossary)]


def _iter_labelled_posts(db: Connection, selection: ExportSelection) -> Iterator[LabelledPost]:
    """Yield the posts in `selection`, and the removals of an incremental export.

    With no filter on terms, a post is selected if it has a flagged word.
    """
    term_filter, since = selection.terms, selection.terms.changed_since
    needs_flag = not (selection.every_post or term_filter.queue or term_filter.search or term_filter.verdict)
    for batch in exports_db.iter_post_batches(db, term_filter, selection.accepted):
        selected_ids = [post.id for post in batch if post.matches_filter]
        tokens_by_post, tags = read_tokens(db, selected_ids), get_post_tags(db, selected_ids)
        for row in batch:
            tokens = [stored_token.token for stored_token in tokens_by_post.get(row.id, [])]
            if row.matches_filter and (not needs_flag or any(token.label != "normal" for token in tokens)):
                masked_offsets = set() if selection.unmasked else find_masked_offsets(row.text)
                visible_tokens = [token for token in tokens if token.start not in masked_offsets]
                text, corpus_tokens = build_corpus_tokens(row.text, visible_tokens, selection.redact_text)
                date = row.created_at if row.dated else None
                yield LabelledPost(
                    Post(text, row.external_id, row.author, date, row.source, selection.get_post_url(row)),
                    corpus_tokens,
                    tags=tags[row.id],
                )
            elif row.is_revised:
                yield LabelledPost(Post("", row.external_id, source=row.source), removed=True)
    for source, external_id in exports_db.iter_removed_post_keys(db, since) if since else ():
        yield LabelledPost(Post("", external_id, source=source), removed=True)
