"""Keep the query planner's statistics current while the tables grow quickly."""

from sqlalchemy import Connection, func, select, text

from kelma.db.tables.posts import totals


def refresh_statistics(db: Connection) -> None:
    """Run ANALYZE if `uses` has more than twice the rows that the planner estimates.

    Autovacuum checks once a minute. In a new database, that is long enough to plan a table scan for each term.
    """
    estimated_use_count = db.execute(text("SELECT reltuples FROM pg_class WHERE oid = 'uses'::regclass")).scalar_one()
    stored_use_count = db.scalar(select(func.sum(totals.c.words)).where(totals.c.period != "pruned")) or 0
    if stored_use_count > 2 * estimated_use_count + 500:
        db.execute(text("ANALYZE (SKIP_LOCKED) posts, uses, words, terms, phrase_uses, rankings, burst_state"))
