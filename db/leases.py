"""Leases and retries for any table that serves as a work queue."""

import uuid
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from sqlalchemy import ColumnElement, Connection, Table, func

from kelma.backoff import Backoff

UNCLAIMED: dict[str, Any] = {"claim": None, "leased_until": None}


@dataclass(frozen=True)
class LeasedQueue:
    """A table with `claim`, `leased_until` and `attempts` columns. Each `condition` selects the rows to update."""

    table: Table
    lease_duration: timedelta
    max_attempts: int
    # True: an attempt is counted when it starts, so a row whose lease expired can simply be claimed again.
    # False: it is counted when it fails, and the queue's own sweep must release or fail the expired rows.
    counts_attempt_on_claim: bool
    backoff: Backoff | None = None  # None: a failed row is retried at once

    @property
    def is_expired(self) -> ColumnElement[bool]:
        """The condition that a row is claimed and its lease has expired."""
        return self.table.c.claim.is_not(None) & (self.table.c.leased_until < func.now())

    @property
    def is_claimable(self) -> ColumnElement[bool]:
        """The condition that a worker may claim a row."""
        is_unclaimed = self.table.c.claim.is_(None)
        return is_unclaimed | self.is_expired if self.counts_attempt_on_claim else is_unclaimed

    @property
    def is_last_attempt(self) -> ColumnElement[bool]:
        """The condition that a row has no retry left if its latest claim fails."""
        return self.table.c.attempts + int(not self.counts_attempt_on_claim) >= self.max_attempts

    def claim_rows(self, db: Connection, condition: ColumnElement[bool]) -> uuid.UUID:
        """Lease the rows that match `condition`, which the caller has locked, and return the new claim's token."""
        token = uuid.uuid4()
        lease = {"claim": token, "leased_until": func.now() + self.lease_duration}
        self._update_rows(db, condition, lease, attempt_increment=int(self.counts_attempt_on_claim))
        return token

    def renew_leases(self, db: Connection, condition: ColumnElement[bool]) -> None:
        """Extend the leases of the rows that match `condition` to `lease_duration` from now."""
        self._update_rows(db, condition, {"leased_until": func.now() + self.lease_duration})

    def release_rows(self, db: Connection, condition: ColumnElement[bool], **values: Any) -> None:
        """End the claim on the rows that match `condition` without counting an attempt, and set `values`."""
        self._update_rows(db, condition, UNCLAIMED | values, attempt_increment=-int(self.counts_attempt_on_claim))

    def fail_rows(self, db: Connection, condition: ColumnElement[bool], **values: Any) -> None:
        """End the claim on the rows that match `condition`, count an attempt, and set `values`."""
        self._update_rows(db, condition, UNCLAIMED | values, attempt_increment=int(not self.counts_attempt_on_claim))

    def get_retry_delay(self, attempt_count: int, min_delay_seconds: float = 0) -> timedelta | None:
        """Return the delay after `attempt_count` failed attempts, or None if no retry is left."""
        if attempt_count >= self.max_attempts:
            return None
        if not self.backoff:
            return timedelta()
        requested_seconds = min(min_delay_seconds, self.backoff.max_seconds)
        return timedelta(seconds=max(self.backoff.get_delay(attempt_count), requested_seconds))

    def _update_rows(
        self, db: Connection, condition: ColumnElement[bool], values: dict[str, Any], attempt_increment: int = 0
    ) -> None:
        attempts = {"attempts": self.table.c.attempts + attempt_increment} if attempt_increment else {}
        db.execute(self.table.update().where(condition).values(attempts | values))
