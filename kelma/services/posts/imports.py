"""Import files of posts, and list, move and remove imports."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection

from kelma.db.engine import transaction
from kelma.db.posts import imports as imports_db
from kelma.db.posts.import_references import insert_references
from kelma.db.posts.storage import find_known_posts, get_post_key
from kelma.errors import Conflict, KelmaError, Message, NotFound
from kelma.formats.archives import InputFile
from kelma.formats.columns import Problem
from kelma.formats.posts import ReadOptions
from kelma.records import Post
from kelma.services.posts.editing import move_import_posts, remove_import_posts
from kelma.services.posts.import_parser import ImportCounts, append_content_hash, is_same_post, iter_arabic_posts
from kelma.services.posts.ingest import add_posts, add_validated_posts
from kelma.services.posts.validation import MIN_TIMESTAMP, sanitize_text
from kelma.services.system.broker import wake_workers

# A post counts as its text plus an overhead, so a batch is about 2,500 tweets or 20 long posts.
BATCH_SIZE_CHARACTERS = 500_000
POST_OVERHEAD_CHARACTERS = 100


@dataclass(kw_only=True)
class Import(ImportCounts):
    id: int
    name: str
    baseline: bool
    created_at: datetime
    finished_at: datetime | None
    is_listed: bool = True  # false if it supplied no post, so that its record was deleted


def import_files(
    name: str,
    files: Iterable[InputFile],
    options: ReadOptions,
    baseline: bool = False,
    report_problem: Callable[[Problem], object] = lambda problem: None,
) -> Import:
    """Import the posts in `files` under `name`, into the baseline if `baseline` is set, and return the record.

    Each batch is committed with its counts, so an interrupted import keeps the batches that it has read.
    `report_problem` is called for each rejected row or unreadable file.
    """
    if options.date and not MIN_TIMESTAMP <= options.date <= datetime.now(UTC):
        raise KelmaError(Message("The date of a file must be between {year} and today.", year=MIN_TIMESTAMP.year))
    with transaction() as db:
        record = Import(**imports_db.insert_import(db, sanitize_text(name), baseline)._mapping)
    try:
        # One batch is stored while the next is read. Leaving the block, even by an exception, waits for that batch.
        with ThreadPoolExecutor(1) as writer:
            pending_write = writer.submit(lambda: None)
            for batch in _iter_batches(iter_arabic_posts(files, options, record), report_problem):
                pending_write.result()
                pending_write = writer.submit(_store_batch, record, batch, _copy_skipped_counts(record), options.date)
            pending_write.result()
    finally:
        with transaction() as db:
            imports_db.finish_import(db, record.id)
            record.is_listed = not imports_db.delete_import_if_empty(db, record.id)
        wake_workers()
    record.finished_at = datetime.now(UTC)
    return record


def _iter_batches(items: Iterable[Post | Problem], report_problem: Callable[[Problem], object]) -> Iterator[list[Post]]:
    """Yield the posts in `items` in batches, and pass each problem to `report_problem`."""
    batch, size = [], 0
    for item in items:
        if isinstance(item, Problem):
            report_problem(item)
            continue
        batch.append(item)
        size += len(item.text) + POST_OVERHEAD_CHARACTERS
        if size >= BATCH_SIZE_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch  # even if it is empty, since the last counts are stored with it


def _copy_skipped_counts(counts: ImportCounts) -> dict[str, object]:
    """Return a copy of the current `counts` of the rows that are in no batch."""
    return {name: copy(getattr(counts, name)) for name in ("rejected", "not_arabic", "unreadable", "problems")}


def _store_batch(record: Import, batch: Sequence[Post], counts: dict[str, object], date: datetime | None) -> None:
    """Store `batch` and the import's `counts` in one transaction. `date` is assigned to undated posts."""
    with transaction() as db:
        if not imports_db.is_import_in_progress(db, record.id):
            raise Conflict(
                Message(
                    "Import {import_id} was moved or removed while it was being read. Import the file again.",
                    import_id=record.id,
                )
            )
        last_post_id = imports_db.get_max_post_id(db) if date else 0
        added_count = _add_batch(db, record, batch)
        record.added += added_count
        record.repeated += len(batch) - added_count
        imports_db.update_import(db, record.id, added=record.added, repeated=record.repeated, **counts)
        if date:
            imports_db.set_undated_post_dates(db, record.id, date, after_id=last_post_id)
    wake_workers()


def _add_batch(db: Connection, record: Import, batch: Sequence[Post]) -> int:
    """Insert `batch` for the import `record`, and return the number of new posts."""
    result = add_validated_posts(db, dict(enumerate(batch)), record.id, record.baseline)
    added_count = result.accepted
    if conflicts := [batch[rejection.index] for rejection in result.rejected]:
        stored_posts = find_known_posts(db, [get_post_key(post) for post in conflicts])
        distinct_posts, shared_ids = [], set()
        for post in conflicts:
            row = stored_posts[get_post_key(post)]
            if not is_same_post(post, row.text if row else ""):
                distinct_posts.append(post)
            elif row and row.import_id != record.id:
                shared_ids.add(row.id)
        insert_references(db, shared_ids, record.id)  # `add_validated_posts` has locked them.
        renamed_posts = list(map(append_content_hash, distinct_posts))
        added_count += add_posts(db, renamed_posts, import_id=record.id, baseline=record.baseline).accepted
    return added_count


def list_imports() -> list[Import]:
    """Return every import's record."""
    with transaction() as db:
        return [Import(**row._mapping) for row in imports_db.list_imports(db)]


def get_import(import_id: int) -> Import:
    """Return the record of `import_id`, or raise NotFound."""
    with transaction() as db:
        row = imports_db.find_import(db, import_id)
    if not row:
        raise NotFound(Message("There is no import {import_id}.", import_id=import_id))
    return Import(**row._mapping)


def count_import_posts(import_id: int, **filters: object) -> int:
    """Count the posts of `import_id`, including shared ones, whose columns equal `filters`."""
    with transaction() as db:
        return imports_db.count_import_posts(db, import_id, **filters)


def remove_import(import_id: int) -> int:
    """Remove `import_id`, and return the number of deleted posts.

    If this is interrupted, the import stays listed and can be removed again.
    """
    _stop_import(import_id)
    removed_count = remove_import_posts(import_id)
    with transaction() as db:
        imports_db.delete_import_if_empty(db, import_id)
    return removed_count


def move_import(import_id: int, baseline: bool) -> int:
    """Move `import_id` to the baseline, or to the stream if not `baseline`, and return the number of moved posts.

    They are labelled again, and so is the stream once the baseline is recounted.
    """
    _stop_import(import_id)
    moved_count = move_import_posts(import_id, baseline)
    with transaction() as db:
        imports_db.update_import(db, import_id, baseline=baseline)
    # An overlapping import that was moved at the same time may have left the shared posts to this one.
    return moved_count + move_import_posts(import_id, baseline)


def _stop_import(import_id: int) -> None:
    """Mark `import_id` as finished, which stops any process that is still reading its files."""
    get_import(import_id)
    with transaction() as db:
        imports_db.finish_import(db, import_id)
