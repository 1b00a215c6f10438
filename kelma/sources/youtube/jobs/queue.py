"""The base class of job queues, and the scheduler that divides the quota among them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from kelma.sources.events import Change
from kelma.sources.youtube.client import YouTubeClient
from kelma.sources.youtube.parameters import YouTubeParameters
from kelma.sources.youtube.state import State

# A job sends one request. It first saves the time of its attempt, so that a failing job does not block its queue.
Job = Callable[[], Sequence[Change]]


@dataclass(eq=False)
class JobQueue(ABC):
    """Derives jobs of one kind from `state`."""

    api: YouTubeClient
    state: State
    parameters: YouTubeParameters

    @abstractmethod
    def find_job(self, now: float) -> Job | None:
        """Return the most urgent job at `now`, or None if none is due."""


class StrideScheduler:
    """Selects jobs from the queues in `fractions`, in proportion to those fractions among the queues that have work."""

    def __init__(self, fractions: Mapping[JobQueue, float]) -> None:
        self.fractions = fractions
        self.virtual_times = dict.fromkeys(fractions, 0.0)

    def select_job(self, now: float) -> Job | None:
        """Return the next job at `now`, or None if every queue is idle."""
        for queue, virtual_time in sorted(self.virtual_times.items(), key=lambda item: item[1]):
            if job := queue.find_job(now):
                # An idle queue accumulates no credit.
                self.virtual_times = {other: max(value, virtual_time) for other, value in self.virtual_times.items()}
                self.virtual_times[queue] += 1 / self.fractions[queue]
                return job
        return None
