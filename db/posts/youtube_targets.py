"""Queries for the YouTube channels and videos to follow."""

from collections.abc import Collection, Sequence
from dataclasses import asdict
from datetime import timedelta

from sqlalchemy import Connection, Row, func, select
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition
from kelma.db.tables.listeners import youtube_targets
from kelma.sources.youtube.parameters import YouTubeParameters
from kelma.sources.youtube.targets import TargetStatus

# A reported title may already be as old as the listener's lookup interval.
MAX_TITLE_AGE = timedelta(seconds=YouTubeParameters.max_storage_duration - YouTubeParameters.lookup_interval)


def list_targets(db: Connection) -> Sequence[Row]:
    """Return every target, in the order of their addition."""
    return db.execute(select(youtube_targets).order_by(youtube_targets.c.id)).all()


def insert_targets(db: Connection, references: Sequence[str]) -> None:
    """Add a target for each of `references` that has none."""
    db.execute(insert(youtube_targets).on_conflict_do_nothing(), [{"reference": value} for value in references])


def set_baseline_size(db: Connection, references: Collection[str], baseline_size: int) -> None:
    """Set the `baseline_size` of the targets with `references`."""
    statement = youtube_targets.update().where(build_any_condition(youtube_targets.c.reference, references))
    db.execute(statement.values(baseline_size=baseline_size))


def delete_target(db: Connection, **filters: int | str) -> bool:
    """Delete the target whose columns match `filters`, and return whether it existed."""
    return bool(db.execute(youtube_targets.delete().filter_by(**filters)).rowcount)


def store_status(db: Connection, status: TargetStatus) -> None:
    """Store `status` as the latest report on its target, if that still exists."""
    statement = youtube_targets.update().filter_by(reference=status.reference)
    db.execute(statement.values(**asdict(status), reported_at=func.now()))


def erase_stale_titles(db: Connection) -> None:
    """Erase the titles that were last reported more than `MAX_TITLE_AGE` ago."""
    is_stale = youtube_targets.c.title.is_not(None) & (youtube_targets.c.reported_at < func.now() - MAX_TITLE_AGE)
    db.execute(youtube_targets.update().where(is_stale).values(title=None))
