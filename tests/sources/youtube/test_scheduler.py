from collections import Counter
from dataclasses import dataclass

from kelma.sources.youtube.jobs.queue import StrideScheduler


@dataclass(eq=False)
class FakeQueue:
    name: str
    due_at: float = 0

    def find_job(self, now):
        return self.name if now >= self.due_at else None


def count_jobs(scheduler, now):
    return Counter(scheduler.select_job(now) for _ in range(100))


def test_idle_queue_yields_its_fraction_and_accumulates_no_credit():
    scheduler = StrideScheduler({FakeQueue("a"): 0.25, FakeQueue("b"): 0.25, FakeQueue("c", due_at=1): 0.5})
    assert count_jobs(scheduler, now=0) == {"a": 50, "b": 50}
    assert 49 <= count_jobs(scheduler, now=1)["c"] <= 52
