"""The changes that a listener sends to the API, and their grouping into few requests."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, NamedTuple

PostFields = dict[str, Any]  # in the format of `POST /posts`


class Change(NamedTuple):
    """One operation on the stored posts. The spool stores it as a JSON array."""

    kind: Literal["post", "baseline", "edit", "delete", "delete_author"]
    subject: Any  # the post's fields, the post's id, or the author's `id` and the deletion cutoff `until`


@dataclass(frozen=True, slots=True)
class Event:
    """One message from a service. Most have no changes."""

    timestamp: datetime | None  # None if the message is malformed
    changes: Sequence[Change] = ()


@dataclass
class ChangeBatch:
    """Changes that keep their effect when applied by kind: posts, then baseline posts, then edits, then deletions."""

    posts: list[PostFields] = field(default_factory=list)
    baseline_posts: list[PostFields] = field(default_factory=list)  # new, edited or refreshed
    edits: list[PostFields] = field(default_factory=list)
    deleted_ids: set[str] = field(default_factory=set)
    deleted_authors: set[str] = field(default_factory=set)
    until: str | None = None  # the latest closing time among `deleted_authors`


def group_changes(changes: Iterable[Change]) -> Iterator[ChangeBatch]:
    """Group `changes` into batches, deferring deletions so that those between two posts need no extra request.

    A deletion is never moved past a later post with the same id or author.
    """
    batch = ChangeBatch()
    for kind, subject in changes:
        if kind == "delete":
            batch.deleted_ids.add(subject)
        elif kind == "delete_author":
            batch.deleted_authors.add(subject["id"])
            batch.until = max(subject["until"], batch.until or "")
        else:
            if subject["id"] in batch.deleted_ids or subject["author"] in batch.deleted_authors:
                yield batch
                batch = ChangeBatch()
            {"post": batch.posts, "baseline": batch.baseline_posts, "edit": batch.edits}[kind].append(subject)
    yield batch
