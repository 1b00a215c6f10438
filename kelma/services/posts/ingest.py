"""Accept posts. They are committed to Postgres before any worker is notified."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from kelma.db.engine import transaction
from kelma.db.posts.import_references import insert_references, lock_posts
from kelma.db.posts.storage import (
    PostKey,
    find_deleted_file_ids,
    find_known_posts,
    get_post_key,
    insert_posts,
    lock_ingestion,
)
from kelma.db.retention.fingerprints import find_pruned_keys
from kelma.records import Post
from kelma.services.posts.validation import InvalidPost, parse_post, validate_post
from kelma.services.system.broker import wake_workers


@dataclass(frozen=True, slots=True, order=True)
class Rejection:
    index: int
    message: str


@dataclass(frozen=True, slots=True)
class IngestResult:
    accepted: int
    duplicates: int
    ids: list[str]  # of the accepted posts and the duplicates, in input order
    rejected: list[Rejection]


def ingest_posts(items: Sequence[object], *, import_id: int | None = None, baseline: bool = False) -> IngestResult:
    """Store `items`, each a Post or its JSON, and notify the workers. `import_id` is None for live posts."""
    with transaction() as db:
        result = add_posts(db, items, import_id=import_id, baseline=baseline)
    if result.accepted:
        wake_workers()
    return result


def add_posts(
    db: Connection, items: Sequence[object], *, import_id: int | None = None, baseline: bool = False
) -> IngestResult:
    """Validate and store `items` as `ingest_posts` does, inside the caller's transaction."""
    valid_posts, rejected = validate_posts(items)
    result = add_validated_posts(db, valid_posts, import_id, baseline)
    return replace(result, rejected=sorted(rejected + result.rejected))


def add_validated_posts(
    db: Connection, valid_posts: Mapping[int, Post], import_id: int | None, baseline: bool
) -> IngestResult:
    """Store `valid_posts`, which maps input indices to results of `validate_post`.

    A post is rejected only if its id is already stored with a different text.
    """
    lock_ingestion(db)
    keys = list(map(get_post_key, valid_posts.values()))
    stored_posts = find_known_posts(db, keys)
    stored_posts |= dict.fromkeys(find_deleted_file_ids(db, (key for key in keys if key not in stored_posts)))
    shared_ids = {key: row.id for key, row in stored_posts.items() if row and row.import_id != import_id}
    locked_ids = lock_posts(db, shared_ids.values(), shared=True)
    for key, post_id in shared_ids.items():
        if post_id not in locked_ids:  # Its import was removed after the lookup.
            del stored_posts[key]
    new_posts: dict[PostKey, Post] = {}
    ids, rejected, duplicate_ids = [], [], set()
    for (index, post), key in zip(valid_posts.items(), keys, strict=True):
        existing = stored_posts[key] if key in stored_posts else new_posts.setdefault(key, post)
        if existing and existing.text != post.text:
            rejected.append(Rejection(index, f"The id {post.id} is known, with another text. Use PUT to edit a post."))
        else:
            ids.append(key[1])
            if key in shared_ids:
                duplicate_ids.add(shared_ids[key])
    # Checked last, so that a post which was pruned after the lookup is recognized too.
    for key in () if baseline else find_pruned_keys(db, new_posts):
        del new_posts[key]
    insert_posts(db, list(new_posts.values()), import_id, baseline)
    insert_references(db, duplicate_ids & locked_ids, import_id)
    return IngestResult(len(new_posts), len(ids) - len(new_posts), ids, rejected)


def validate_posts(items: Sequence[object]) -> tuple[dict[int, Post], list[Rejection]]:
    """Return the valid posts among `items` by index, and a rejection for each of the others."""
    valid_posts, rejected = {}, []
    for index, item in enumerate(items):
        try:
            valid_posts[index] = validate_post(item if isinstance(item, Post) else parse_post(item))
        except InvalidPost as error:
            rejected.append(Rejection(index, str(error)))
    return valid_posts, rejected
