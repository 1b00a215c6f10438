"""Manage the YouTube channels and videos to follow, and store the baseline comments that their listener sends."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from sqlalchemy import Connection

from kelma.db.engine import transaction
from kelma.db.locks import acquire_lock, counts_transaction
from kelma.db.posts import youtube_targets as targets_db
from kelma.db.posts.listeners import find_stored_values, refresh_baseline_posts
from kelma.db.posts.storage import find_post, replace_text
from kelma.errors import Conflict, Message, NotFound
from kelma.services.posts.ingest import IngestResult, Rejection, add_validated_posts, validate_posts
from kelma.services.system.broker import wake_workers
from kelma.sources.youtube.targets import (
    MAX_TARGET_COUNT,
    TargetKind,
    TargetStatus,
    build_target_url,
    get_target_kind,
    parse_reference,
)

NO_BASELINE_MESSAGE = "No YouTube channel or video has a baseline_size. An admin sets one on the Live page."


@dataclass(frozen=True, kw_only=True)
class StoredTarget(TargetStatus):
    """A followed channel or video, with the listener's latest report on it."""

    id: int
    baseline_size: int
    added_at: datetime
    reported_at: datetime | None

    @property
    def kind(self) -> TargetKind:
        return get_target_kind(self.reference)

    @property
    def url(self) -> str:
        return build_target_url(self.reference)


def _read_targets(db: Connection) -> list[StoredTarget]:
    return [StoredTarget(**row._asdict()) for row in targets_db.list_targets(db)]


def list_targets() -> list[StoredTarget]:
    """Return every target, in the order of their addition."""
    with transaction() as db:
        return _read_targets(db)


def add_targets(texts: Sequence[str], baseline_size: int | None = None) -> list[StoredTarget]:
    """Atomically follow the URLs, handles and ids in `texts`, and return their targets.

    `baseline_size` also applies to those that are followed already, unless it is None.
    """
    references = list(dict.fromkeys(map(parse_reference, texts)))
    with transaction() as db:
        acquire_lock(db, "youtube targets")
        if len({*references, *(target.reference for target in _read_targets(db))}) > MAX_TARGET_COUNT:
            raise Conflict(
                Message(
                    "At most {limit:,} channels and videos can be followed. Remove some first.", limit=MAX_TARGET_COUNT
                )
            )
        if references:
            targets_db.insert_targets(db, references)
        if baseline_size is not None:
            targets_db.set_baseline_size(db, references, baseline_size)
        return [target for target in _read_targets(db) if target.reference in references]


def remove_target(target: int | str) -> None:
    """Stop following `target`, given as kelma's id for it or as `add_targets` accepts it. Its comments are kept."""
    filters: dict[str, int | str] = (
        {"id": target} if isinstance(target, int) else {"reference": parse_reference(target)}
    )
    with transaction() as db:
        if not targets_db.delete_target(db, **filters):
            raise NotFound(Message("That channel or video is not followed."))


def sync_targets(statuses: Sequence[TargetStatus]) -> list[StoredTarget]:
    """Store the listener's `statuses`, and return the targets that it must follow."""
    with transaction() as db:
        acquire_lock(db, "youtube targets")
        for status in statuses:
            targets_db.store_status(db, status)
        return _read_targets(db)


def store_baseline_comments(items: Sequence[object]) -> IngestResult:
    """Add the posts `items` to the baseline, under the source `youtube`. One that is there is updated and refreshed.

    The baseline is otherwise only for admins to change, so all are rejected unless an admin has set a `baseline_size`.
    """
    if not any(target.baseline_size for target in list_targets()):
        return IngestResult(0, 0, [], [Rejection(index, NO_BASELINE_MESSAGE) for index in range(len(items))])
    valid_posts, rejected = validate_posts(items)
    # Of several versions of a comment, the last is current.
    latest_posts = {str(post.id): replace(post, source="youtube") for post in valid_posts.values()}
    with transaction() as db:
        stored_ids = find_stored_values(db, "youtube", "external_id", list(latest_posts), include_baseline=False)
    if stored_ids:  # A first fill does not wait for the counts lock.
        _refresh_stored_comments({external_id: latest_posts[external_id].text for external_id in stored_ids})
    with transaction() as db:
        result = add_validated_posts(
            db,
            {index: latest_posts[str(post.id)] for index, post in valid_posts.items()},
            import_id=None,
            baseline=True,
        )
    wake_workers()
    return replace(result, rejected=sorted(rejected + result.rejected))


def _refresh_stored_comments(texts_by_id: Mapping[str, str]) -> None:
    """Restart the retention period of the baseline comments in `texts_by_id`, and replace each text that differs."""
    with counts_transaction() as db:
        for external_id, stored_text in refresh_baseline_posts(db, list(texts_by_id)).items():
            if stored_text != texts_by_id[external_id] and (post := find_post(db, "youtube", external_id)):
                replace_text(db, post, texts_by_id[external_id])
