"""The schema, one module for each area. Import a table from its own module."""

from kelma.db.tables import (
    accounts,
    alerts,
    imports,
    listeners,
    posts,
    retention,
    reviews,
    senses,
    system,
    taggers,
    terms,
    trends,
)
from kelma.db.tables.columns import metadata

__all__ = [
    "accounts",
    "alerts",
    "imports",
    "listeners",
    "metadata",
    "posts",
    "retention",
    "reviews",
    "senses",
    "system",
    "taggers",
    "terms",
    "trends",
]
