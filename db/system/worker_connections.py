"""Detect workers by their database connections, which is the only way to see one on another host."""

from sqlalchemy import Connection, column, exists, func, select, table

# Prefixes of application names.
WORKER_APPLICATION_NAME = "kelma worker"
AUXILIARY_WORKER_APPLICATION_NAME = "kelma auxiliary worker"  # a worker without the labelling queue

PG_STAT_ACTIVITY = table("pg_stat_activity", column("application_name"), column("datname"))


def is_worker_connected(db: Connection, name_prefix: str = WORKER_APPLICATION_NAME) -> bool:
    """Return whether a worker whose application name starts with `name_prefix` is connected to this database."""
    in_this_database = PG_STAT_ACTIVITY.c.datname == func.current_database()
    return db.execute(
        select(exists().where(in_this_database, PG_STAT_ACTIVITY.c.application_name.startswith(name_prefix)))
    ).scalar_one()
