"""The listener's local state, in SQLite: each target's cursors, and an index of the comments to check again.

A token with the role `ingest` cannot read posts from kelma, so the index is kept here. It holds no text and no author.
Times are Unix times.
"""

import sqlite3
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, ClassVar, Literal, TypeVar

from kelma.sources.youtube.targets import TargetState

Corpus = Literal["stream", "baseline"]


@dataclass(kw_only=True)
class Target:
    """A followed channel or video."""

    TABLE: ClassVar = "targets"

    id: str  # its canonical reference
    start_at: float  # Comments from this time enter the stream, and earlier ones the baseline.
    state: TargetState = "pending"
    youtube_id: str | None = None
    title: str | None = None
    looked_up_at: float = 0
    comment_count: int = 0
    active_until: float = 0
    polled_at: float = 0
    retry_at: float = 0
    failure_count: int = 0
    cursor: float  # Every thread up to this time has been read.
    next_cursor: float = 0  # the newest thread of the current scan
    page_token: str | None = None  # the next page of an unfinished scan
    baseline_size: int = 0
    baseline_count: int = 0
    baseline_page_token: str | None = None
    baseline_polled_at: float = 0
    baseline_failure_count: int = 0
    is_baseline_exhausted: bool = False

    @property
    def needs_baseline(self) -> bool:
        """Whether more older comments are both requested and available."""
        return self.baseline_count < self.baseline_size and not self.is_baseline_exhausted


@dataclass(kw_only=True)
class Video:
    """A video that has had new comments."""

    TABLE: ClassVar = "videos"

    id: str
    target_id: str
    active_until: float = 0
    polled_at: float


@dataclass(kw_only=True)
class IndexEntry:
    """A comment that was sent to kelma, or the top-level comment of a thread whose replies are tracked."""

    TABLE: ClassVar = "comments"

    id: str
    parent_id: str | None = None
    target_id: str
    video_id: str | None
    corpus: Corpus | None = None  # None if the comment was not sent
    digest: bytes | None = None
    stored_at: float  # when kelma's copy, or else this entry, was created or refreshed
    check_at: float | None = None
    missing_since: float | None = None  # the first check that omitted it, unless a later response had it
    last_reply_at: float = 0
    reply_count: int = 0
    replies_due_at: float | None = None  # set while the thread has replies that were not fetched
    reply_page_token: str | None = None


Record = TypeVar("Record", Target, Video, IndexEntry)
INDEX_STATEMENTS = """
CREATE INDEX IF NOT EXISTS videos_active_idx ON videos (active_until);
CREATE INDEX IF NOT EXISTS comments_parent_idx ON comments (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX IF NOT EXISTS comments_stored_idx ON comments (stored_at);
CREATE INDEX IF NOT EXISTS comments_check_idx ON comments (parent_id IS NULL, check_at);
CREATE INDEX IF NOT EXISTS comments_replies_idx ON comments (replies_due_at) WHERE replies_due_at IS NOT NULL;
"""


class State:
    """The records in the SQLite file `path`. Changes are durable only after `commit`."""

    def __init__(self, path: Path) -> None:
        self.connection = sqlite3.connect(path)
        self.connection.row_factory = sqlite3.Row
        self.connection.execute("PRAGMA secure_delete = ON")
        for record_type in (Target, Video, IndexEntry):
            columns = ", ".join(column.name for column in fields(record_type))
            self.connection.execute(
                f"CREATE TABLE IF NOT EXISTS {record_type.TABLE} ({columns}, PRIMARY KEY (id)) WITHOUT ROWID"
            )
        self.connection.executescript(INDEX_STATEMENTS)

    def commit(self) -> None:
        self.connection.commit()

    def roll_back(self) -> None:
        self.connection.rollback()

    def close(self) -> None:
        """Close the file, and discard uncommitted changes."""
        self.connection.close()

    def save_record(self, record: Record) -> None:
        """Insert or replace `record`."""
        values = vars(record)
        statement = f"REPLACE INTO {record.TABLE} ({', '.join(values)}) VALUES ({', '.join('?' * len(values))})"
        self.connection.execute(statement, list(values.values()))

    def find_record(self, record_type: type[Record], record_id: str) -> Record | None:
        """Return the record of `record_type` that has `record_id`, or None."""
        return next(iter(self._select_records(record_type, "id = ?", record_id)), None)

    def delete_record(self, record: Record) -> None:
        self.connection.execute(f"DELETE FROM {record.TABLE} WHERE id = ?", [record.id])

    def list_targets(self) -> list[Target]:
        """Return every target, oldest first."""
        return self._select_records(Target, "1 ORDER BY start_at, id")

    def list_active_videos(self, min_active_until: float, max_polled_at: float) -> list[Video]:
        """Return the followed videos that are active past `min_active_until`, and unpolled since `max_polled_at`."""
        condition = "active_until >= ? AND polled_at <= ? AND target_id IN (SELECT id FROM targets)"
        return self._select_records(Video, condition, min_active_until, max_polled_at)

    def list_replies(self, thread_id: str) -> list[IndexEntry]:
        """Return the indexed replies of `thread_id`."""
        return self._select_records(IndexEntry, "parent_id = ?", thread_id)

    def list_next_checks(self, is_top_level: bool, limit: int) -> list[IndexEntry]:
        """Return the `limit` top-level comments, or replies, whose checks are due first."""
        condition = "(parent_id IS NULL) = ? AND check_at IS NOT NULL ORDER BY check_at LIMIT ?"
        return self._select_records(IndexEntry, condition, is_top_level, limit)

    def find_incomplete_thread(self, now: float) -> IndexEntry | None:
        """Return the thread whose replies have been due the longest at `now`, or None."""
        condition = "replies_due_at <= ? ORDER BY replies_due_at LIMIT 1"
        return next(iter(self._select_records(IndexEntry, condition, now)), None)

    def delete_expired_records(self, cutoff: float) -> None:
        """Delete the comments that were stored before `cutoff`, and the videos with no activity since then.

        A target whose baseline comments expired restarts its fill.
        """
        expired_comments = "FROM comments WHERE stored_at < :cutoff AND corpus = 'baseline'"
        self.connection.execute(
            f"""UPDATE targets SET baseline_page_token = NULL, is_baseline_exhausted = 0,
            baseline_count = max(0, baseline_count - (SELECT count(*) {expired_comments} AND target_id = targets.id))
            WHERE id IN (SELECT target_id {expired_comments})""",
            {"cutoff": cutoff},
        )
        self.connection.execute("DELETE FROM comments WHERE stored_at < ?", [cutoff])
        self.connection.execute("DELETE FROM videos WHERE active_until < ?", [cutoff])

    def _select_records(self, record_type: type[Record], condition: str, *values: Any) -> list[Record]:
        """Return the records of `record_type` that match the SQL `condition`, whose parameters are `values`."""
        rows = self.connection.execute(f"SELECT * FROM {record_type.TABLE} WHERE {condition}", values)
        return [record_type(**row) for row in rows]
