"""Read and change the stored thresholds, and read the period dates that are displayed with them."""

from kelma.db.engine import transaction
from kelma.db.locks import counts_transaction
from kelma.db.ranking import period_totals
from kelma.db.system import stored_settings
from kelma.records import Thresholds
from kelma.services.system.broker import wake_workers
from kelma.terms.ranking.periods import PeriodDates


def get_thresholds() -> Thresholds:
    """Return the stored thresholds."""
    with transaction() as db:
        return stored_settings.read_thresholds(db)


def set_thresholds(thresholds: Thresholds) -> None:
    """Store `thresholds`. Labels change at once, and the queues when the workers have ranked the terms again."""
    with counts_transaction() as db:
        stored_settings.write_thresholds(db, thresholds)
    wake_workers()


def get_dates() -> PeriodDates:
    """Return the stored dates of the window and the reference."""
    with transaction() as db:
        return stored_settings.read_period_dates(db)


def get_thresholds_and_dates() -> tuple[Thresholds, PeriodDates]:
    """Return the stored thresholds and period dates."""
    with transaction() as db:
        return stored_settings.read_thresholds(db), stored_settings.read_period_dates(db)


def get_settings_summary() -> tuple[Thresholds, PeriodDates, period_totals.PeriodSizes]:
    """Return the stored thresholds, the period dates and the sizes of the periods."""
    with transaction() as db:
        return (
            stored_settings.read_thresholds(db),
            stored_settings.read_period_dates(db),
            period_totals.get_period_sizes(db),
        )
