"""Terminate a worker's child process that hangs, and record its claims for its replacement.

The crash record is a memory-mapped file, so a spawned child shares it just as a forked one does. If the whole worker or
its machine is killed, no replacement reads the record, and the posts' leases expire instead.
"""

import contextlib
import ctypes
import math
import mmap
import signal
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from kelma.db.engine import transaction
from kelma.db.posts import labelling_queue
from kelma.db.system.model_state import get_model_state
from kelma.errors import KelmaError

MAX_CONSECUTIVE_CRASHES = 3
MAX_NESTED_CLAIMS = 2  # a batch with a long post, and a batch of short posts that it yields to
BASE_TIMEOUT_SECONDS = 120
MIN_CHARACTERS_PER_SECOND = 25
POST_CRASH_ERROR = "The worker died or hung while it read this post."
CRASH_LOOP_ERROR = (
    "A worker keeps dying, and no post is to blame. Most likely it has too little memory to load the model."
)
PROBE_TEXT = "صباح الخير يا جماعة"  # A failure on this text is the worker's fault, not a post's.

Watchdog = Callable[[float], AbstractContextManager[object]]  # Ends the process if its block exceeds the seconds given.


@contextlib.contextmanager
def terminate_after(timeout_seconds: float) -> Iterator[None]:
    """Have the kernel end this process after `timeout_seconds`, even in native code. An outer timeout is paused."""
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    outer_seconds = signal.alarm(math.ceil(timeout_seconds))
    try:
        yield
    finally:
        signal.alarm(outer_seconds)


def compute_timeout_seconds(texts: Sequence[str]) -> float:
    """Return the time after which the examination of `texts` counts as hung."""
    return BASE_TIMEOUT_SECONDS + max(map(len, texts), default=0) / MIN_CHARACTERS_PER_SECOND


class _SharedState(ctypes.Structure):
    _fields_ = (
        ("is_in_step", ctypes.c_bool),
        ("crash_count", ctypes.c_int),
        ("claim_count", ctypes.c_int),
        ("claim_tokens", ctypes.c_ubyte * 16 * MAX_NESTED_CLAIMS),
    )


def initialize_record_file(path: Path) -> None:
    """Write an empty record to `path`. The file is not sparse, so a full disk cannot fail a later update."""
    path.write_bytes(bytes(ctypes.sizeof(_SharedState)))


class CrashRecord:
    """The state that one child process leaves for the next, in the file at `path` or else in this process's memory."""

    def __init__(self, path: Path | None = None) -> None:
        if path is None:
            memory = mmap.mmap(-1, ctypes.sizeof(_SharedState))
        else:
            if not path.exists():  # The system may purge old temporary files.
                initialize_record_file(path)
            with path.open("r+b") as file:
                memory = mmap.mmap(file.fileno(), ctypes.sizeof(_SharedState))
        self._state = _SharedState.from_buffer(memory)

    @property
    def has_crashed(self) -> bool:
        """Whether the previous step started and never ended. Valid only between steps."""
        return self._state.is_in_step

    def push_claim(self, token: uuid.UUID) -> None:
        """Record `token` as the innermost claim in progress."""
        self._state.claim_tokens[self._state.claim_count][:] = token.bytes
        self._state.claim_count += 1

    def remove_claim(self, token: uuid.UUID) -> None:
        """Remove `token` once its posts are finished or failed. A nested claim that raised is left to expire."""
        self._state.claim_count = self._get_claim_tokens().index(token)

    def reset_crash_count(self) -> None:
        """Reset the count of consecutive crashes, after a step that completed."""
        self._state.crash_count = 0

    @contextlib.contextmanager
    def track_step(self) -> Iterator[None]:
        """Recover from the previous step, then mark the block as running."""
        self._recover_previous_step()
        self._state.is_in_step = True
        try:
            yield
        except Exception:
            self._state.is_in_step = False
            raise
        self._state.is_in_step = False

    def _get_claim_tokens(self) -> list[uuid.UUID]:
        return [uuid.UUID(bytes=bytes(token)) for token in self._state.claim_tokens[: self._state.claim_count]]

    def _recover_previous_step(self) -> None:
        """Count a crash as a failed attempt of the innermost claim, and release every other claim."""
        has_crashed, tokens = self.has_crashed, self._get_claim_tokens()
        if tokens:
            with transaction() as db:
                if has_crashed:
                    labelling_queue.fail_claim(db, tokens[-1], POST_CRASH_ERROR, get_model_state(db).version)
                for token in tokens:
                    labelling_queue.release_claim(db, token)
        self._state.is_in_step, self._state.claim_count = False, 0
        if has_crashed and not tokens:
            self._state.crash_count += 1
            if self._state.crash_count >= MAX_CONSECUTIVE_CRASHES:
                raise KelmaError(CRASH_LOOP_ERROR)
