"""Reject live posts while too many are queued. Imported and baseline posts have lower priority and do not count."""

from kelma.db.engine import transaction
from kelma.db.system.queue_metrics import is_live_queue_full
from kelma.errors import Overloaded
from kelma.settings import read_settings


def enforce_backlog_limit() -> None:
    """Raise Overloaded if the number of queued live posts has reached `max_backlog`."""
    max_backlog = read_settings().max_backlog
    with transaction() as db:
        if is_live_queue_full(db, max_backlog):
            raise Overloaded(f"{max_backlog:,} live posts or more wait to be labelled. Send this batch again later.")
