"""Set the window and the reference by date."""

from kelma.db.locks import counts_transaction
from kelma.db.ranking.periods import store_period_dates
from kelma.services.system.broker import wake_workers
from kelma.terms.ranking.periods import PeriodDates, validate_dates


def set_period_dates(dates: PeriodDates) -> None:
    """Store `dates` as the bounds of the periods. The workers then reassign the posts and rerank the queues."""
    validate_dates(dates)
    with counts_transaction() as db:
        store_period_dates(db, dates)
    wake_workers()
