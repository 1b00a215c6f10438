"""Store the retention rules, and the position of the sweep that applies them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import BigInteger, ColumnElement, Connection, Row, case, exists, func, select
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_upsert, update_singleton_row
from kelma.db.locks import CountsConnection
from kelma.db.tables.posts import totals
from kelma.db.tables.retention import pruning_state, retention_rules
from kelma.terms.ranking.periods import StreamPosition

# How long a source's terms of service allow a fetched post to be stored. `posts_expiry_idx` must cover each source.
TERMS_LIMIT_DAYS = {"youtube": 30}
MAX_RETENTION_DAYS = 36_500
SWEEP_INTERVAL = timedelta(hours=1)


@dataclass(frozen=True, slots=True)
class RetentionRule:
    """How long the posts of `source` are kept."""

    source: str
    days: int | None = None  # None keeps all that the source's terms allow
    include_imports: bool = False
    confirmed_at: datetime | None = None  # None until the rule is stored

    @property
    def terms_days(self) -> int | None:
        """The limit that the source's terms set, unless `days` overrides it with a longer one."""
        limit = TERMS_LIMIT_DAYS.get(self.source)
        return limit if limit and (self.days or 0) <= limit else None

    def is_stricter_than(self, current: "RetentionRule | None") -> bool:
        """Return whether this rule can prune a post that `current` keeps. A `current` of None keeps every post."""
        if self.terms_days and not (current and current.terms_days):
            return True
        if not (self.days and current and current.days):
            return self.days is not None
        return self.days < current.days or (self.include_imports and not current.include_imports)


def read_rules(db: Connection) -> dict[str, RetentionRule]:
    """Return the stored rules, by source."""
    return {row.source: RetentionRule(**row._mapping) for row in db.execute(select(retention_rules))}


def store_rule(db: CountsConnection, rule: RetentionRule) -> None:
    """Store `rule`, or delete the source's rule if it sets no limit, and restart the sweep."""
    if rule.days or rule.terms_days:
        values = {"days": rule.days, "include_imports": rule.include_imports, "confirmed_at": rule.confirmed_at}
        db.execute(build_upsert(insert(retention_rules).values(source=rule.source, **values), values))
    else:
        db.execute(retention_rules.delete().filter_by(source=rule.source))
    _schedule_sweep(db, func.now())


def enable_terms_limit(db: Connection, source: str) -> None:
    """Give `source` the default rule if its terms set a limit and it has no rule. A listener's report calls this."""
    if source in TERMS_LIMIT_DAYS:
        statement = insert(retention_rules).values(source=source).on_conflict_do_nothing()
        if db.execute(statement).rowcount:
            _schedule_sweep(db, func.now())


def store_sweep_position(db: CountsConnection, source: str, position: StreamPosition | None) -> None:
    """Record that the sweep continues in `source` after `position`, or from its start if that is None."""
    after_time, after_id = position or (None, None)
    update_singleton_row(db, pruning_state, source=source, after_time=after_time, after_id=after_id)


def finish_sweep(db: CountsConnection) -> None:
    """Schedule the next sweep, `SWEEP_INTERVAL` from now."""
    _schedule_sweep(db, func.now() + SWEEP_INTERVAL)


def _schedule_sweep(db: Connection, due_at: ColumnElement[datetime]) -> None:
    due_at = case((exists().select_from(retention_rules), due_at))
    update_singleton_row(db, pruning_state, due_at=due_at, source="", after_time=None, after_id=None)


def count_source_posts(db: Connection) -> Sequence[Row]:
    """Return each source that has labelled stream posts, with its stored and its pruned post count."""
    is_pruned = totals.c.period == "pruned"
    counts = (
        func.coalesce(func.sum(totals.c.posts).filter(condition), 0).cast(BigInteger)
        for condition in (~is_pruned, is_pruned)
    )
    return db.execute(select(totals.c.source, *counts).where(~totals.c.baseline).group_by(totals.c.source)).all()
