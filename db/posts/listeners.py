"""Queries for source listeners: their health reports, and the stored posts that their deletion events match."""

from collections.abc import Sequence
from dataclasses import asdict

from sqlalchemy import Connection, case, func, select, true
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_any_condition, build_upsert
from kelma.db.tables.listeners import sources
from kelma.db.tables.posts import posts
from kelma.sources.health import SILENCE_TIMEOUT, TERMINAL_STATES, Health, SourceHealth

# The only baseline posts that a listener may change are those that YouTube's listener supplied.
IS_LISTENER_BASELINE = posts.c.baseline & (posts.c.source == "youtube") & posts.c.import_id.is_(None)


def store_health(db: Connection, source: str, health: Health) -> None:
    """Store `health` as the latest report of the listener for `source`."""
    values = asdict(health) | {"reported_at": func.now()}
    db.execute(build_upsert(insert(sources).values(source=source, **values), values))


def list_source_health(db: Connection) -> list[SourceHealth]:
    """Return each source's latest report. Silence is measured by the database's clock, as a listener's may be wrong."""
    is_silent = sources.c.state.not_in(TERMINAL_STATES) & (sources.c.reported_at < func.now() - SILENCE_TIMEOUT)
    state = case((is_silent, "silent"), else_=sources.c.state).label("state")
    query = select(state, *(column for column in sources.c if column.name != "state")).order_by(sources.c.source)
    return [SourceHealth(**row._asdict()) for row in db.execute(query)]


def delete_health(db: Connection, source: str) -> None:
    """Delete the report of the listener for `source`."""
    db.execute(sources.delete().filter_by(source=source))


def find_stored_values(
    db: Connection, source: str, column_name: str, values: Sequence[str], include_baseline: bool
) -> Sequence[str]:
    """Return those of `values` that a stored post of `source` has in the column `column_name`."""
    query = select(posts.c[column_name]).where(
        posts.c.source == source, build_any_condition(posts.c[column_name], values)
    )
    is_writable = true() if include_baseline else ~posts.c.baseline | IS_LISTENER_BASELINE
    return db.scalars(query.where(is_writable).distinct()).all()


def refresh_baseline_posts(db: Connection, external_ids: Sequence[str]) -> dict[str, str]:
    """Restart the retention period of the listener's baseline posts among `external_ids`. Return their texts by id."""
    statement = posts.update().where(IS_LISTENER_BASELINE, build_any_condition(posts.c.external_id, external_ids))
    rows = db.execute(statement.values(received_at=func.now()).returning(posts.c.external_id, posts.c.text))
    return dict(rows.all())
