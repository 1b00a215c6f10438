"""Synchronize a worker's detector, the baseline's counts and the grouping of words with the database."""

from dataclasses import dataclass

from sqlalchemy import Row

from kelma.gc_tuning import freeze_heap, release_memory
from kelma.services.model.model_sync import (
    LoadedDetector,
    calibrate_detector,
    load_detector,
    record_parameters,
    recount_baseline_if_due,
    regroup_batch,
)
from kelma.workers.time_budget import YieldCallback


@dataclass
class ModelCache:
    """The detector that one worker holds in memory."""

    loaded: LoadedDetector | None = None

    @property
    def is_calibrated(self) -> bool:
        return self.loaded is not None and self.loaded.calibrated

    def is_stale(self, state: Row) -> bool:
        """Return whether the loaded detector differs from the version or baseline_revision in `state`."""
        return not self.loaded or (self.loaded.version, self.loaded.baseline_revision) != (
            state.version,
            state.baseline_revision,
        )

    def reload_detector(self) -> None:
        """Load the current detector, reusing what is still valid of the previous one."""
        is_replacement = self.loaded is not None
        if not is_replacement:  # Only at start-up, so that workers with different parameters do not alternate forever.
            record_parameters()
        self.loaded = load_detector(self.loaded)
        if is_replacement:
            freeze_heap()

    def get_loaded(self) -> LoadedDetector:
        """Return the loaded detector, which may not be calibrated yet."""
        assert self.loaded, "The dispatcher loads the detector before any step that needs it."
        return self.loaded

    def ensure_calibrated(self) -> LoadedDetector:
        """Return the detector, after fitting its calibration or waiting for the worker that does."""
        while not self.is_calibrated:
            self.loaded = calibrate_detector(self.get_loaded())
            freeze_heap()
        return self.get_loaded()


def recount_baseline(model: ModelCache, yield_callback: YieldCallback) -> bool:
    """Count a changed baseline. Return False if it is still changing, or another worker is counting it."""
    if has_counted := recount_baseline_if_due(yield_callback, model.loaded):
        release_memory()
    return has_counted


def regroup_words(model: ModelCache) -> bool:
    """Move one slice of words under their current headwords."""
    loaded = model.get_loaded()
    regroup_batch(loaded.detector.get_headword, loaded.version)
    return True
