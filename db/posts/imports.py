"""Queries on the record of each import."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, Row, func, select

from kelma.db.posts.import_references import select_import_posts
from kelma.db.tables.imports import imports
from kelma.db.tables.posts import posts


def insert_import(db: Connection, name: str, baseline: bool) -> Row[Any]:
    """Insert and return an unfinished import called `name`, for the `baseline` or the stream."""
    return db.execute(imports.insert().values(name=name, baseline=baseline).returning(imports)).one()


def is_import_in_progress(db: Connection, import_id: int) -> bool:
    """Return whether `import_id` is unfinished. If so, its row is locked until the transaction ends."""
    unfinished = select(imports.c.id).filter_by(id=import_id, finished_at=None)
    return db.scalar(unfinished.with_for_update(key_share=True)) is not None


def update_import(db: Connection, import_id: int, **values: Any) -> None:
    """Set the column `values` of the import `import_id`."""
    db.execute(imports.update().filter_by(id=import_id).values(values))


def set_undated_post_dates(db: Connection, import_id: int, date: datetime, after_id: int) -> None:
    """Set `date` on the undated posts of `import_id` whose ids are above `after_id`, to assign them to a period.

    They stay marked as undated, and so attest no first use.
    """
    statement = posts.update().filter_by(import_id=import_id, dated=False)
    db.execute(statement.where(posts.c.id > after_id).values(created_at=date))


def get_max_post_id(db: Connection) -> int:
    """Return the highest post id, or 0 if there are no posts."""
    return db.scalar(select(func.max(posts.c.id))) or 0


def finish_import(db: Connection, import_id: int) -> None:
    """Mark `import_id` as finished, unless it is already."""
    db.execute(imports.update().filter_by(id=import_id, finished_at=None).values(finished_at=func.now()))


def find_import(db: Connection, import_id: int) -> Row[Any] | None:
    """Return the import `import_id`, or None if it is unknown or outside the range of the id column."""
    return db.execute(select(imports).filter_by(id=import_id)).first() if 0 < import_id < 2**31 else None


def list_imports(db: Connection) -> Sequence[Row[Any]]:
    """Return all imports, newest first."""
    return db.execute(select(imports).order_by(imports.c.id.desc())).all()


def delete_import_if_empty(db: Connection, import_id: int) -> bool:
    """Delete the record of `import_id` if it has no posts, and return whether it was deleted."""
    has_posts = select(select_import_posts(import_id).c.id).exists()
    return db.execute(imports.delete().where(imports.c.id == import_id, ~has_posts)).rowcount > 0


def count_import_posts(db: Connection, import_id: int, **filters: object) -> int:
    """Count the posts of `import_id` whose columns have the values in `filters`."""
    return db.execute(
        select(func.count()).select_from(select_import_posts(import_id)).filter_by(**filters)
    ).scalar_one()
