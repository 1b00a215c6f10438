"""Label text without storing it. A worker computes the evidence, and the caller applies thresholds and decisions."""

import contextlib
import json
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, astuple, dataclass
from typing import Any

from celery.exceptions import TimeoutError as ResultTimeoutError
from celery.result import AsyncResult
from sqlalchemy import Connection

from kelma.db.engine import transaction
from kelma.db.posts.tokens import get_word_classes, get_word_decisions
from kelma.db.system.stored_settings import read_thresholds
from kelma.errors import KelmaError, Message, Unavailable
from kelma.records import Decision, Depth, Evidence, Span, Thresholds, Token
from kelma.services.posts.validation import MAX_TEXT_LENGTH, sanitize_text
from kelma.services.system.broker import REDIS_ERRORS, get_celery_app, get_redis, wake_workers
from kelma.services.system.status import get_worker_problem
from kelma.terms.reviews.decision_scope import SenseDecisions, get_covering_decision
from kelma.text.arabizi.words import iter_latin_matches
from kelma.text.tokenization import tokenize_arabic_script
from kelma.words.edits import CorrectedText, CorrectionOptions, Edit, apply_edits
from kelma.words.labels import label_token
from kelma.words.spaced_forms import find_span_decisions, iter_word_pairs

MAX_TEXT_COUNT = 20
MAX_WORD_COUNT = 1000
TIMEOUT_SECONDS = 120  # long enough for a worker to load its model first
# Requests are queued in this Redis list. A Celery message cannot be cancelled by its sender, and once prefetched it
# cannot be served between the time slices of a long step.
REQUESTS_KEY = "kelma:analysis-requests"


class InputTooLarge(KelmaError):
    """The input exceeds the limits of one analysis request."""


@dataclass(frozen=True, slots=True)
class AnalysisRequest:
    texts: list[str]
    depth: Depth
    result_id: str  # in Celery's result backend
    correction_options: dict[str, Any] | None = None  # if set, the result is each text's edits


@dataclass(frozen=True, slots=True)
class ExaminedText:
    """A text with the span, evidence and headword of each word."""

    text: str
    words: list[tuple[Span, Evidence, str]]
    egyptian_probability: float = 0.0

    def to_json(self) -> list[Any]:
        """Serialize this text as JSON-compatible lists, for Celery's result backend."""
        return json.loads(json.dumps(astuple(self), default=float))  # Evidence can hold numpy scalars.

    @classmethod
    def from_json(cls, value: Sequence[Any]) -> "ExaminedText":
        """Deserialize a `value` that `to_json` returned."""
        text, words, egyptian_probability = value
        words = [(Span(*span), Evidence(*evidence), headword) for span, evidence, headword in words]
        return cls(text, words, egyptian_probability)


def label_texts(
    texts: Sequence[str], depth: Depth = "full", thresholds: Thresholds | None = None, timeout: float = TIMEOUT_SECONDS
) -> list[list[Token]]:
    """Return the labelled tokens of each of `texts`, scored at `depth`. `timeout` is in seconds."""
    return label_examined_texts(examine_texts(texts, depth, timeout), thresholds)


def label_examined_texts(examined: Sequence[ExaminedText], thresholds: Thresholds | None = None) -> list[list[Token]]:
    """Label the `examined` texts with `thresholds`, which default to the stored ones.

    This needs no worker, so it is fast enough to call on every change of a threshold slider.
    """
    with transaction() as db:
        active_thresholds = thresholds or read_thresholds(db)
        headwords = {span.word: headword for examined_text in examined for span, _, headword in examined_text.words}
        span_lists = [[span for span, _, _ in examined_text.words] for examined_text in examined]
        decision_lists = read_span_decisions(db, span_lists, headwords)
        classes = get_word_classes(db, headwords)

    def label_text(examined_text: ExaminedText, decisions: Sequence[Decision | SenseDecisions | None]) -> list[Token]:
        tokens = []
        for (span, evidence, _), decision in zip(examined_text.words, decisions, strict=True):
            covering_decision = get_covering_decision(decision, evidence, active_thresholds)
            text, term_class = examined_text.text, classes.get(span.word)
            tokens.append(label_token(text, span, evidence, active_thresholds, covering_decision, False, term_class))
        return tokens

    return list(map(label_text, examined, decision_lists))


def read_span_decisions(
    db: Connection, span_lists: Sequence[Sequence[Span]], headwords: Mapping[str, str]
) -> list[list[Decision | SenseDecisions | None]]:
    """Return the stored decision on each span of `span_lists`. `headwords` has the headword of each word."""
    # Two words match only a stored spaced form, so they need no headword.
    spaced_forms = {spelling: "" for spans in span_lists for _, spelling in iter_word_pairs(spans)}
    decisions = get_word_decisions(db, {**headwords, **spaced_forms})
    return [find_span_decisions(spans, decisions.get) for spans in span_lists]


def request_corrections(texts: Sequence[str], options: CorrectionOptions) -> list[CorrectedText]:
    """Have a worker correct `texts` with `options`. Raise Unavailable if none does."""
    edit_lists = request_from_worker(texts, options.depth, correction_options=asdict(options))
    return [apply_edits(text, [Edit(*edit) for edit in edits]) for text, edits in zip(texts, edit_lists, strict=True)]


def examine_texts(texts: Sequence[str], depth: Depth = "full", timeout: float = TIMEOUT_SECONDS) -> list[ExaminedText]:
    """Have a worker examine `texts` at `depth`. Raise Unavailable if it fails, or after `timeout` seconds."""
    return [ExaminedText.from_json(item) for item in request_from_worker(texts, depth, timeout)]


def request_from_worker(
    texts: Sequence[str],
    depth: Depth,
    timeout: float = TIMEOUT_SECONDS,
    correction_options: dict[str, Any] | None = None,
) -> list[Any]:
    """Queue an analysis request, and return the worker's serialized result for each of `texts`."""
    validate_input_size(texts)
    request = AnalysisRequest(list(map(sanitize_text, texts)), depth, str(uuid.uuid4()), correction_options)
    try:
        with _submit_request(request) as result:
            value = _wait_for_result(result, timeout)
    except (*REDIS_ERRORS, RuntimeError) as error:  # Celery's backend raises RuntimeError when it cannot reconnect.
        raise Unavailable(Message("Redis does not answer, so no worker can be asked. Try again shortly.")) from error
    if isinstance(value, Exception):
        raise Unavailable(Message("The worker failed on this text. Its log has the cause."))
    return value


def validate_input_size(texts: Sequence[str]) -> None:
    """Raise InputTooLarge if `texts` exceeds the limit on text count, text length or word count."""
    if len(texts) > MAX_TEXT_COUNT:
        raise InputTooLarge(f"At most {MAX_TEXT_COUNT} texts can be analysed at once, got {len(texts)}.")
    if any(len(text) > MAX_TEXT_LENGTH for text in texts):
        raise InputTooLarge(
            Message("A text is longer than {limit:,} characters. Send it in parts.", limit=MAX_TEXT_LENGTH)
        )
    if sum(len(tokenize_arabic_script(text)) + len(list(iter_latin_matches(text))) for text in texts) > MAX_WORD_COUNT:
        raise InputTooLarge(
            Message("At most {limit:,} words can be analysed at once. Send fewer.", limit=MAX_WORD_COUNT)
        )


@contextlib.contextmanager
def _submit_request(request: AnalysisRequest) -> Iterator[AsyncResult]:
    """Queue `request` for the block, then delete it and its result. Both expire if this process dies first."""
    payload, result = json.dumps(astuple(request)), get_celery_app().AsyncResult(request.result_id)
    with get_redis().pipeline() as pipeline:
        pipeline.rpush(REQUESTS_KEY, payload)
        pipeline.expire(REQUESTS_KEY, TIMEOUT_SECONDS)
        pipeline.execute()
    try:
        yield result
    finally:
        get_redis().lrem(REQUESTS_KEY, 1, payload)
        result.forget()


def _wait_for_result(result: AsyncResult, timeout: float) -> Any:
    """Return the value or the exception in `result`. Raise Unavailable after `timeout` seconds."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        wake_workers("analysis")
        with contextlib.suppress(ResultTimeoutError):
            return result.get(timeout=1, propagate=False)
        if problem := get_worker_problem():
            raise Unavailable(problem)
    raise Unavailable(
        Message("No worker answered in time. It may be loading the model or learning a baseline. Try again.")
    )


def has_requests() -> bool:
    """Return whether any analysis request is queued."""
    return bool(get_redis().exists(REQUESTS_KEY))


def pop_request() -> AnalysisRequest | None:
    """Remove and return the oldest queued request, or return None if there is none."""
    payload = get_redis().lpop(REQUESTS_KEY)
    return AnalysisRequest(*json.loads(payload)) if isinstance(payload, bytes | str) else None
