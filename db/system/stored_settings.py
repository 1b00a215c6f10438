"""The settings that users change while kelma runs."""

from dataclasses import asdict, fields
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.dialects.postgresql import insert

from kelma.db.bulk import build_upsert, get_singleton_row, update_singleton_row
from kelma.db.locks import CountsConnection
from kelma.db.ranking.scores import mark_queue_stale, mark_stale
from kelma.db.tables.system import periods, stored_settings
from kelma.db.tables.terms import terms, uses, words
from kelma.records import Thresholds
from kelma.terms.ranking.periods import PeriodDates
from kelma.terms.ranking.term_statistics import MIN_INDEPENDENT_USES
from kelma.words.labels import MIN_CONFIDENCE


def read_setting(db: Connection, name: str) -> dict[str, Any]:
    """Return the stored setting `name`, or an empty dict if it is unset."""
    return db.scalar(select(stored_settings.c.value).filter_by(name=name)) or {}


def write_setting(db: Connection, name: str, value: dict[str, Any]) -> None:
    """Store `value` as the setting `name`."""
    statement = insert(stored_settings).values(name=name, value=value, changed_at=func.now())
    db.execute(build_upsert(statement, ["value", "changed_at"]))


def read_thresholds(db: Connection) -> Thresholds:
    """Return the stored thresholds, with defaults for those that are unset."""
    return Thresholds(**read_setting(db, "thresholds"))


def write_thresholds(db: CountsConnection, thresholds: Thresholds) -> None:
    """Store `thresholds`. They apply to tokens at once, and to the queues at the next ranking."""
    if thresholds.novel != read_thresholds(db).novel:
        _schedule_threshold_rerank(db)
    write_setting(db, "thresholds", asdict(thresholds))


def _schedule_threshold_rerank(db: CountsConnection) -> None:
    """Schedule the ranking of every term whose queue can depend on the novel threshold, queued now or not."""
    mark_queue_stale(db, "novel", "misspelled")
    update_singleton_row(db, periods, rerank_after=0)
    # That rerank skips terms under MIN_INDEPENDENT_USES uses, which can enter only `misspelled`.
    corrected_ids = select(uses.c.word_id).where(uses.c.correction.is_not(None), uses.c.doubt >= MIN_CONFIDENCE)
    has_corrected_use = terms.c.id.in_(select(words.c.term_id).where(words.c.id.in_(corrected_ids)))
    mark_stale(db, (terms.c.uses < MIN_INDEPENDENT_USES) & has_corrected_use)


def read_period_dates(db: Connection) -> PeriodDates:
    """Return the window and reference dates that the user set."""
    return PeriodDates(*get_singleton_row(db, periods, *(periods.c[field.name] for field in fields(PeriodDates))))
