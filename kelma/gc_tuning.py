"""Tune the garbage collector for a worker's throughput and memory use."""

import contextlib
import ctypes
import gc
from collections.abc import Iterator

# At the default threshold, the collector repeatedly traverses a batch's rows while they are in use.
GC_THRESHOLD_ALLOCATIONS = 100_000


@contextlib.contextmanager
def defer_collection() -> Iterator[None]:
    """Disable the collector in a block that allocates many long-lived objects, and freeze them afterwards."""
    with disable_collection():
        yield
        freeze_heap()


@contextlib.contextmanager
def disable_collection() -> Iterator[None]:
    """Disable the collector in a block that allocates many objects with no reference cycles."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def freeze_heap() -> None:
    """Collect garbage, and exclude the surviving objects from later collections."""
    gc.unfreeze()
    release_memory()
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD_ALLOCATIONS)


def release_memory() -> None:
    """Collect garbage and return free heap memory to the operating system."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc retains freed memory until trimmed.
        trim(0)
