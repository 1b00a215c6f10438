"""Store, find, enable and remove taggers, without loading them."""

import contextlib
import json
import os
import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import IO

from sqlalchemy import Connection, Row

from kelma.db.engine import snapshot, transaction
from kelma.db.locks import counts_transaction
from kelma.db.taggers import tagging_queue, versions
from kelma.db.taggers.tags import TagFilter, get_stream_tag_shares
from kelma.errors import KelmaError, NotFound
from kelma.services.system.broker import wake_workers
from kelma.taggers.archive import read_manifest
from kelma.taggers.examples import MAX_LABEL_LENGTH, normalize_label

MAX_NAME_LENGTH = 40
NAME_PATTERN = re.compile(rf"\w[\w-]{{0,{MAX_NAME_LENGTH - 1}}}")
MAX_TAG_LENGTH = MAX_NAME_LENGTH + 1 + MAX_LABEL_LENGTH
CHUNK_SIZE_BYTES = 2**22


@dataclass(frozen=True, slots=True)
class TaggingBacklog:
    post_count: int  # a post counts once for each tagger that it is queued for
    is_busy: bool  # a tagger that has a problem does not count as busy
    problem: str | None


def validate_tagger_name(name: str) -> str:
    """Return `name`, or raise KelmaError unless it matches `NAME_PATTERN`."""
    if not NAME_PATTERN.fullmatch(name):
        raise KelmaError(f"A tagger's name is up to {MAX_NAME_LENGTH} letters, digits, - and _, got {name[:60]!r}.")
    return name


def store_tagger(name: str, file: IO[bytes], token: uuid.UUID) -> int:
    """Store the tagger archive `file` as the next version of `name`, and return the version number.

    `token` is an idempotency key: a second call with the same one stores nothing.
    """
    manifest, size = read_manifest(file), file.seek(0, os.SEEK_END)
    metadata = {
        "method": manifest.method,
        "labels": manifest.labels,
        "report": json.dumps(manifest.report),
        "size": size,
    }
    file.seek(0)
    with transaction() as db:
        return versions.insert_version(
            db, validate_tagger_name(name), token, iter(lambda: file.read(CHUNK_SIZE_BYTES), b""), **metadata
        )


def list_versions() -> Sequence[Row]:
    """Return every version of every tagger."""
    with transaction() as db:
        return versions.list_versions(db)


def get_tagger_versions(name: str, version: int | None = None) -> Sequence[Row]:
    """Return `version` of the tagger `name`, or all its versions, latest first. Raise NotFound if there is none."""
    with transaction() as db:
        all_versions = versions.list_versions(db, validate_tagger_name(name))
    if not all_versions:
        raise NotFound(f"There is no tagger called {name}. `kelma tagger list` lists the stored taggers.")
    if matching := [tagger for tagger in all_versions if version in (None, tagger.version)]:
        return matching
    raise NotFound(f"The tagger {name} has no version {version}. Its latest is {all_versions[0].version}.")


@contextlib.contextmanager
def open_tagger_archive(tagger_id: int) -> Iterator[IO[bytes]]:
    """Yield a temporary file that holds the stored archive of `tagger_id`."""
    with tempfile.TemporaryFile(prefix="kelma-") as file:
        with transaction() as db:
            file.writelines(versions.iter_file_parts(db, tagger_id))
        file.seek(0)
        yield file


def enable_tagger(name: str, version: int | None = None) -> Row:
    """Enable `version` of the tagger `name`, by default the latest.

    Any other version is disabled and loses its tags.
    """
    tagger = get_tagger_versions(name, version)[0]
    with counts_transaction() as db:
        versions.start_tagging(db, name, tagger.id)
    wake_workers()
    return tagger


def disable_tagger(name: str) -> None:
    """Disable the tagger `name`."""
    get_tagger_versions(name)
    with counts_transaction() as db:
        versions.end_tagging(db, name)
    wake_workers()


def remove_tagger(name: str, version: int | None = None) -> None:
    """Delete `version` of the tagger `name`, or all its versions.

    Each step commits separately, so that the counts lock is not held while a large archive is deleted.
    """
    for tagger in get_tagger_versions(name, version):
        if tagger.tagging_id:
            disable_tagger(name)
        with transaction() as db:
            versions.delete_version(db, tagger.id)


def parse_tag_filter(tag: str) -> TagFilter:
    """Parse `tag`, such as `mood:negative`, into a filter.

    An unknown tagger or label raises NotFound, because an empty result would look valid.
    """
    name, _, label = tag.partition(":")
    with snapshot() as db:
        enabled = {tagger.name: tagger for tagger in versions.list_enabled_taggers(db)}
    if not (tagging := enabled.get(name.strip())):
        choices = f"The enabled ones are {', '.join(enabled)}" if enabled else "None is enabled"
        raise NotFound(f"A tag is TAGGER:LABEL, and no enabled tagger is called {name!r}. {choices}.")
    matching_labels = [choice for choice in tagging.labels if normalize_label(choice) == normalize_label(label)]
    if not matching_labels:
        raise NotFound(f"The tagger {tagging.name} has no label {label!r}. It has {', '.join(tagging.labels)}.")
    return TagFilter(tagging.id, matching_labels[0])


def list_tag_choices(db: Connection) -> list[tuple[str, str]]:
    """Return a (tagger name, label) pair for each label of each enabled tagger."""
    return [(tagger.name, label) for tagger in versions.list_enabled_taggers(db) for label in tagger.labels]


def get_tagging_backlog(db: Connection, stream_post_count: int) -> TaggingBacklog:
    """Return the tagging work that remains for a stream of `stream_post_count` posts."""
    enabled = versions.list_enabled_taggers(db)
    failed_counts = {tagger.name: tagging_queue.count_failed_posts(db, tagger) for tagger in enabled}
    problems = [f"{tagger.name}: {tagger.problem}" for tagger in enabled if tagger.problem] + [
        f"{name}: It failed on {count:,} of the posts. `kelma tagger enable` tries them again."
        for name, count in failed_counts.items()
        if count
    ]
    tagged_count = sum(tag_share.count for tag_share in get_stream_tag_shares(db))
    is_busy = any(not tagger.problem and tagging_queue.has_pending_posts(db, tagger) for tagger in enabled)
    remaining_count = len(enabled) * stream_post_count - tagged_count - sum(failed_counts.values())
    is_busy = is_busy or tagging_queue.find_tagging_to_clean_up(db) is not None
    return TaggingBacklog(remaining_count, is_busy, " ".join(problems) or None)


def has_untagged_posts(db: Connection, import_id: int) -> bool:
    """Return whether any post of `import_id` is still queued for a tagger that has no problem."""
    return any(
        not tagger.problem and tagging_queue.has_pending_import_posts(db, tagger, import_id)
        for tagger in versions.list_enabled_taggers(db)
    )
