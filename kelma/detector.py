"""The detector, which labels the words of posts without any service."""

import functools
import logging
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, overload

from kelma.errors import KelmaError
from kelma.model.calibration import Calibration, load_or_fit_calibration
from kelma.model.class_probe import ClassProbe
from kelma.model.context_features import ContextFeaturizer
from kelma.model.embeddings import UseEmbedder
from kelma.model.forking import limit_threads_if_forked
from kelma.model.hub import choose_model
from kelma.model.inference import InferencePipeline
from kelma.model.scorer import Scorer
from kelma.model.spelling_inference import FastSpellingPipeline, FullSpellingPipeline
from kelma.records import DEPTHS, Decision, Depth, Evidence, Span, Thresholds, Token
from kelma.settings import read_settings
from kelma.terms.phrases import MAX_TERM_LENGTH
from kelma.terms.reviews.decision_scope import get_covering_decision
from kelma.text.arabizi.evidence import discount_transliteration
from kelma.text.frequencies import load_general_frequencies
from kelma.text.inputs import iter_texts
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import clean_word
from kelma.words.baseline import Baseline
from kelma.words.clitics import find_headword
from kelma.words.correction_transfer import adapt_decision
from kelma.words.edits import CorrectedText, CorrectionOptions, correct_text
from kelma.words.labels import label_token
from kelma.words.lexicon import Lexicon
from kelma.words.spaced_forms import find_solid_form, find_span_decisions

log = logging.getLogger(__name__)

BATCH_SIZE_POSTS = 1000
CACHE_SIZE_WORDS = 100_000


class Detector:
    """Labels the words of Arabic posts.

    `model` is a name on the hub or a directory, and defaults to KELMA_MODEL. `revision` is its commit hash on the hub,
    and defaults to the cached one. `baseline` is earlier text that defines established usage.
    `decisions` maps words to reviewers' decisions, as `kelma.formats.lexicon.read_lexicon` returns them.
    """

    def __init__(
        self,
        model: str | None = None,
        *,
        revision: str | None = None,
        baseline: Baseline | Iterable[str] = (),
        calibration: bytes | None = None,
        decisions: Mapping[str, Decision] | None = None,
    ) -> None:
        choice = choose_model(model or read_settings().model, revision)
        if choice.notice:
            log.warning(choice.notice)
        with ThreadPoolExecutor(1) as executor:  # Load the word list while the model waits for I/O.
            executor.submit(load_general_frequencies)
            self.scorer = Scorer(choice.name, choice.revision)
        self._model_choice, self._given_decisions = choice, dict(decisions or {})
        self.class_probe = ClassProbe(self.scorer)
        self.embedder = UseEmbedder(self.scorer)
        self.decisions = {
            normalize_orthography(clean_word(word)): decision for word, decision in (decisions or {}).items()
        }
        self._spellings_by_decision: dict[Decision, set[str]] = {}
        for word, decision in (decisions or {}).items():
            self._spellings_by_decision.setdefault(decision, set()).add(clean_word(word))
        self._set_baseline(baseline, calibration)

    def _set_baseline(self, baseline: Baseline | Iterable[str], calibration: bytes | None) -> None:
        self.baseline = (
            baseline
            if isinstance(baseline, Baseline)
            else Baseline.from_texts(filter(None, iter_texts(baseline, "baseline")))
        )
        self.featurizer, self._calibration = ContextFeaturizer(self.scorer, self.baseline), calibration
        self._decisions_by_headword = {self.get_headword(word): decision for word, decision in self.decisions.items()}

    def with_baseline(self, baseline: Baseline | Iterable[str], calibration: bytes | None = None) -> "Detector":
        """Return a detector for `baseline` that shares this one's loaded model."""
        detector = object.__new__(type(self))  # `copy.copy` would call `__reduce__`, and load the model again.
        vars(detector).update(vars(self))
        detector._set_baseline(baseline, calibration)
        return detector

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the model's name instead of its weights, with the baseline, the calibration and the decisions."""
        choice = self._model_choice
        options = {"revision": choice.revision, "calibration": self._calibration, "decisions": self._given_decisions}
        return _restore_detector, (choice.name, self.baseline.to_bytes(), options)

    @property
    def lexicon(self) -> Lexicon:
        return self.featurizer.hypothesis_generator.lexicon

    @property
    def calibration(self) -> bytes:
        """The serialized calibration, which is fitted to the model and the baseline on first use."""
        self._calibration = self._calibration or self.fit_calibration(self.baseline)
        return self._calibration

    def fit_calibration(self, baseline: Baseline, yield_callback: Callable[[], None] = lambda: None) -> bytes:
        """Return the serialized calibration for `baseline`.

        `yield_callback` is called about once a second, and may use this detector.
        """
        return load_or_fit_calibration(self.scorer, baseline, yield_callback)

    def get_headword(self, word: str) -> str:
        """Return the key of the term that `word` is counted under. The key is not always a word."""
        return find_headword(word, self.lexicon)

    def get_decision(self, word: str) -> Decision | None:
        """Return the reviewers' decision that covers `word`, which may be a spaced form, if there is one."""
        if not self.decisions or (" " in word and not find_solid_form(word)):
            return None
        decision = self.decisions.get(normalize_orthography(word))
        decision = decision or self._decisions_by_headword.get(self.get_headword(word))
        return decision and adapt_decision(decision, word[:MAX_TERM_LENGTH], self._spellings_by_decision[decision])

    def examine(
        self,
        texts: Sequence[str],
        depth: Depth = "fast",
        watched: Container[str] = (),
        yield_callback: Callable[[], object] = lambda: None,
    ) -> list[list[tuple[Span, Evidence]]]:
        """Return the span and evidence of each word in `texts`.

        Words whose headword is in `watched` are scored by the model at either `depth`.
        """
        if depth not in DEPTHS:
            raise KelmaError(f"depth must be fast or full, got {depth!r}.")

        def is_watched(word: str) -> bool:
            return bool(watched) and self.get_headword(word) in watched

        pipeline = InferencePipeline(self.featurizer, Calibration.from_bytes(self.calibration))
        batches = (texts[start : start + BATCH_SIZE_POSTS] for start in range(0, len(texts), BATCH_SIZE_POSTS))
        return [
            [(span, discount_transliteration(span, evidence)) for span, evidence in examined]
            for batch in batches
            for examined in pipeline.examine(batch, depth, is_watched, self.class_probe.score_words, yield_callback)
        ]

    def examine_spelling(self, texts: Sequence[str], depth: Depth = "fast") -> list[list[tuple[Span, Evidence]]]:
        """Like `examine`, but compute only the evidence that corrections need."""
        pipeline = (
            FastSpellingPipeline(self.featurizer)
            if depth == "fast"
            else FullSpellingPipeline(self.featurizer, Calibration.from_bytes(self.calibration))
        )
        return [
            [(span, discount_transliteration(span, evidence)) for span, evidence in examined]
            for examined in pipeline.examine_spelling(texts)
        ]

    @overload
    def correct(self, texts: Iterable[str], min_confidence: float = ..., **options: Any) -> list[CorrectedText]: ...
    @overload
    def correct(
        self, texts: Iterable[object], min_confidence: float = ..., **options: Any
    ) -> Sequence[CorrectedText | None]: ...
    def correct(
        self, texts: Iterable[object], min_confidence: float = CorrectionOptions().min_confidence, **options: Any
    ) -> Sequence[CorrectedText | None]:
        """Return each of `texts` corrected, with its edits, or None for a missing value.

        A correction is applied if its probability is at least `min_confidence`. `options` are the other fields of
        `CorrectionOptions`.
        """
        correction_options, inputs = CorrectionOptions(min_confidence, **options), list(iter_texts(texts))
        distinct_texts = list(dict.fromkeys(text for text in inputs if text is not None))
        results: dict[str | None, CorrectedText] = {}
        get_decision = functools.lru_cache(CACHE_SIZE_WORDS)(self.get_decision)
        for start in range(0, len(distinct_texts), BATCH_SIZE_POSTS):
            batch = distinct_texts[start : start + BATCH_SIZE_POSTS]
            for text, words in zip(batch, self.examine_spelling(batch, correction_options.depth), strict=True):
                spans = [span for span, _ in words]
                decisions = find_span_decisions(spans, get_decision) if self.decisions else [None] * len(spans)
                results[text] = correct_text(text, words, decisions, correction_options, self.lexicon)
        return list(map(results.get, inputs))

    def analyze(
        self, texts: Iterable[str], depth: Depth = "full", novel_threshold: float = 0.5, meaning_threshold: float = 0.5
    ) -> list[list[Token]]:
        """Return a labelled token for each Arabic or Arabizi word in `texts`.

        `depth` selects which words the model scores. `novel_threshold` and `meaning_threshold` are between 0 and 1.
        """
        for name, value in (("novel_threshold", novel_threshold), ("meaning_threshold", meaning_threshold)):
            if not 0 <= value <= 1:
                raise KelmaError(f"{name} must be between 0 and 1, got {value}.")
        texts, thresholds = [text or "" for text in iter_texts(texts)], Thresholds(novel_threshold, meaning_threshold)
        watched = {key for key, decision in self._decisions_by_headword.items() if decision.verdict == "new_meaning"}
        return [
            [
                label_token(text, span, evidence, thresholds, get_covering_decision(decision, evidence, thresholds))
                for (span, evidence), decision in zip(
                    examined, find_span_decisions([span for span, _ in examined], self.get_decision), strict=True
                )
            ]
            for text, examined in zip(texts, self.examine(texts, depth, watched), strict=True)
        ]


def _restore_detector(model: str, baseline: bytes, options: dict[str, Any]) -> Detector:
    """Build the detector that `Detector.__reduce__` describes."""
    limit_threads_if_forked()
    return Detector(model, baseline=Baseline.from_bytes(baseline), **options)
