"""The stored versions of each tagger, and which of them are enabled."""

import uuid
from collections.abc import Iterable, Iterator, Sequence
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, Row, func, select

from kelma.db.locks import CountsConnection, acquire_lock
from kelma.db.tables.posts import posts
from kelma.db.tables.taggers import tagger_parts, taggers, tagging_queue, taggings

# If more loads than this have started and none has finished within LOAD_TIMEOUT, loading is crashing the workers.
MAX_UNFINISHED_LOADS = 3
LOAD_TIMEOUT = timedelta(minutes=2)
ENABLED_TAGGERS = select(taggings, *taggers.c["name", "version", "labels"]).join_from(taggings, taggers)


def insert_version(db: Connection, name: str, token: uuid.UUID, parts: Iterable[bytes], **values: Any) -> int:
    """Store the file `parts` and column `values` as the next version of the tagger `name`, and return its number.

    If `token` is stored already, that version's number is returned and nothing is written.
    """
    acquire_lock(db, f"tagger {name}")
    if stored_version := db.scalar(select(taggers.c.version).filter_by(token=token)):
        return stored_version
    version = 1 + (db.scalar(select(func.max(taggers.c.version)).filter_by(name=name)) or 0)
    statement = taggers.insert().values(name=name, version=version, token=token, **values)
    tagger_id = db.scalar(statement.returning(taggers.c.id))
    for position, content in enumerate(parts):
        db.execute(tagger_parts.insert(), {"tagger_id": tagger_id, "position": position, "content": content})
    return version


def list_versions(db: Connection, name: str | None = None) -> Sequence[Row]:
    """Return the versions of the tagger `name`, or of all taggers, latest first. An enabled one has a `tagging_id`."""
    query = select(taggers, taggings.c.id.label("tagging_id"), taggings.c.problem).outerjoin(taggings)
    query = query if name is None else query.where(taggers.c.name == name)
    return db.execute(query.order_by(taggers.c.name, taggers.c.version.desc())).all()


def iter_file_parts(db: Connection, tagger_id: int) -> Iterator[bytes]:
    """Yield the parts of the file of `tagger_id` in order, fetching one at a time."""
    query = select(tagger_parts.c.content).filter_by(tagger_id=tagger_id).order_by(tagger_parts.c.position)
    return iter(db.scalars(query.execution_options(yield_per=1)))


def delete_version(db: Connection, tagger_id: int) -> None:
    """Delete the version `tagger_id` and its file."""
    db.execute(taggers.delete().filter_by(id=tagger_id))


def list_enabled_taggers(db: Connection) -> Sequence[Row]:
    """Return each active tagging with its tagger's name, version and labels, ordered by name."""
    return db.execute(ENABLED_TAGGERS.order_by(taggers.c.name)).all()


def start_tagging(db: CountsConnection, name: str, tagger_id: int) -> None:
    """Enable the version `tagger_id` of the tagger `name`, in place of any other version.

    A version that is enabled already keeps its tags, and its failed posts are retried.
    """
    reset_values = {"enabled_at": func.now(), "problem": None, "loads": 0, "loading_since": None}
    if tagging_id := db.scalar(
        taggings.update().filter_by(tagger_id=tagger_id).values(reset_values).returning(taggings.c.id)
    ):
        db.execute(
            tagging_queue.update()
            .filter_by(tagging_id=tagging_id)
            .where(tagging_queue.c.attempts > 1)
            .values(attempts=1)
        )
        return
    end_tagging(db, name)
    next_post_id = select(func.max(posts.c.id) + 1).scalar_subquery()
    db.execute(taggings.insert().values(tagger_id=tagger_id, queued_from=next_post_id))


def end_tagging(db: CountsConnection, name: str) -> None:
    """Disable the tagger `name`. Its tags are hidden at once, and deleted later by the workers."""
    statement = taggings.update().where(taggings.c.tagger_id.in_(select(taggers.c.id).filter_by(name=name)))
    db.execute(statement.values(tagger_id=None, ended_at=func.now(), problem=None))


def record_load_start(db: Connection, tagging_id: int) -> bool:
    """Record that a worker starts to load `tagging_id`. Return False if loading it appears to crash the workers."""
    values = {"loads": taggings.c.loads + 1, "loading_since": func.coalesce(taggings.c.loading_since, func.now())}
    is_crash_loop = (taggings.c.loads > MAX_UNFINISHED_LOADS) & (taggings.c.loading_since < func.now() - LOAD_TIMEOUT)
    return not db.scalar(taggings.update().filter_by(id=tagging_id).values(values).returning(is_crash_loop))


def record_load_result(db: Connection, tagging_id: int, problem: str | None) -> None:
    """Record that a load of `tagging_id` finished, with the error message `problem` if it failed."""
    db.execute(taggings.update().filter_by(id=tagging_id).values(problem=problem, loads=0, loading_since=None))
