"""Serve an `/analyze` or `/correct` request, and return the result through Celery's result backend."""

import logging
from dataclasses import astuple
from typing import TYPE_CHECKING, Any

from kelma.services.model.analysis import AnalysisRequest, pop_request
from kelma.services.model.local_analysis import correct_with_stored_decisions, examine_with_detector
from kelma.services.system.broker import get_celery_app
from kelma.words.edits import CorrectionOptions
from kelma.workers.crash_recovery import Watchdog, compute_timeout_seconds

if TYPE_CHECKING:
    from kelma.detector import Detector

log = logging.getLogger(__name__)


def analyze_next_request(detector: "Detector", watchdog: Watchdog) -> bool:
    """Serve the oldest request. Return False if none is waiting."""
    if not (request := pop_request()):
        return False
    backend = get_celery_app().backend
    try:
        with watchdog(compute_timeout_seconds(["".join(request.texts)])):
            serialized_results = _compute_results(detector, request)
    except Exception as error:
        log.exception("A text could not be analysed")
        # The exception's message may quote the text, so only its type is stored.
        backend.mark_as_failure(request.result_id, RuntimeError(type(error).__name__))
    else:
        backend.mark_as_done(request.result_id, serialized_results)
    return True


def _compute_results(detector: "Detector", request: AnalysisRequest) -> list[Any]:
    """Return the evidence or the edits for each text of `request`, as JSON-compatible lists."""
    if request.correction_options is None:
        return [examined.to_json() for examined in examine_with_detector(detector, request.texts, request.depth)]
    results = correct_with_stored_decisions(detector, request.texts, CorrectionOptions(**request.correction_options))
    return [list(map(astuple, corrected.edits)) for corrected in results]
