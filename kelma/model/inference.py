"""Compute the evidence for each word of some posts. Cheap steps run first, and the model resolves the rest."""

import itertools
import statistics
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kelma.model.calibration import Calibration
from kelma.model.context_features import ContextFeaturizer
from kelma.model.scorer import ScoringRequest
from kelma.records import WORD_CLASSES, Depth, Evidence, Span, Thresholds
from kelma.text.context_window import WordSequence
from kelma.text.frequencies import get_general_frequency
from kelma.text.language_detection import is_other_language
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.words.correction import Correction, join_words
from kelma.words.function_words import is_function_word
from kelma.words.hypotheses import ESTABLISHED_FREQUENCY, Hypotheses
from kelma.words.labels import judge
from kelma.words.lexicon import Lexicon
from kelma.words.posterior import (
    CorrectionModel,
    build_evidence,
    is_ambiguous,
    load_correction_model,
    select_candidates,
)
from kelma.words.proper_names import get_name_cues
from kelma.words.word_classifier import ProbeFunction, estimate_novelty, predict_classes

MIN_NAME_CORRECTION_PROBABILITY = 0.9  # A name can often be split in two, or be one edit from a word.
MAX_SHORT_WORD_LENGTH = 3  # Nearly every listed word this short is one edit from a more frequent one.
# A longer post goes through the model in slices, so that the caller can do other work between them.
MAX_UNSLICED_WORDS = 150
WORDS_PER_SLICE = 32
NON_WORD_BASES = ("laughter", "cut_off", "masked", "foreign")

Item = TypeVar("Item")


@dataclass
class WordState:
    """One use of a word, and its intermediate results."""

    post_spans: Sequence[Span]
    sequence: WordSequence
    index: int
    hypotheses: Hypotheses
    probabilities: list[float] = field(default_factory=list)  # of the corrections in `hypotheses`
    relevance: float | None = None
    class_probabilities: list[float] | None = None

    @property
    def span(self) -> Span:
        return self.post_spans[self.index]

    def build_requests(self, candidates: Iterable[int]) -> list[ScoringRequest]:
        """Return the scoring request of the word as written, then that of each correction index in `candidates`."""
        requests: list[ScoringRequest] = [self.sequence.replace_word(self.index, self.span.word)]
        for correction in map(self.hypotheses.corrections.__getitem__, candidates):
            start, word_count = correction.get_word_range(self.index)
            requests.append(self.sequence.replace_word(start, correction.text, word_count))
        return requests

    def needs_rescoring(self, depth: Depth) -> bool:
        """Return whether the masked model should score the corrections: at `depth` fast, if the label could change."""
        if not self.probabilities:
            return False
        if depth == "full":
            return bool(select_candidates(self.probabilities))
        classes = self.class_probabilities
        return is_ambiguous(self.probabilities) and not (
            classes and classes[WORD_CLASSES.index("name")] == max(classes)
        )

    def compute_evidence(self, lexicon: Lexicon) -> Evidence:
        """Return the evidence from the results so far. A word that the baseline of `lexicon` establishes is not new."""
        basis, novel_probability = estimate_novelty(
            self.span.word, self.hypotheses.basis, self.class_probabilities, lexicon
        )
        is_name = basis == "name" and max(self.probabilities, default=0.0) < MIN_NAME_CORRECTION_PROBABILITY
        evidence = build_evidence(self.hypotheses, [] if is_name else self.probabilities, novel_probability)
        if self.class_probabilities is None and self.relevance is None:
            return evidence
        return replace(evidence, basis=basis, relevance=self.relevance, class_probabilities=self.class_probabilities)


@dataclass(frozen=True)
class InferencePipeline:
    featurizer: ContextFeaturizer
    calibration: Calibration
    correction_model: CorrectionModel = field(default_factory=load_correction_model)

    def examine(
        self,
        texts: Sequence[str],
        depth: Depth,
        watched: Callable[[str], bool],
        probe: ProbeFunction,
        yield_callback: Callable[[], object],
    ) -> list[list[tuple[Span, Evidence]]]:
        """Return the evidence for each word of `texts`, calling `yield_callback` between units of work.

        At `depth` fast, the model scores only ambiguous and `watched` words. `probe` gives its view of a word's class.
        """
        posts = [list(_iter_with_callback(build_word_states(self.featurizer, text), yield_callback)) for text in texts]
        for word in _iter_with_callback(itertools.chain(*posts), yield_callback):
            self._predict_corrections(word)
        classifiable = [[word for word in words if self._is_classifiable(word)] for words in posts]
        for batch in _iter_with_callback(_split_into_batches(classifiable), yield_callback):
            self._classify_words([word for words in batch for word in words], probe)
        uncertain = [[word for word in words if word.needs_rescoring(depth)] for words in posts]
        for batch in _iter_with_callback(_split_into_batches(uncertain), yield_callback):
            self._score_candidates([word for words in batch for word in words], depth)
        unscored = ([word for word in words if word.relevance is None] for words in posts)
        to_score = [[word for word in words if depth == "full" or watched(word.span.word)] for words in unscored]
        for batch in _iter_with_callback(_split_into_batches(to_score), yield_callback):
            self._score_relevance(batch)
        lexicon = self.featurizer.hypothesis_generator.lexicon
        return [
            list(zip((word.span for word in words), collect_evidence(words, lexicon), strict=True)) for words in posts
        ]

    def _is_classifiable(self, word: WordState) -> bool:
        return word.hypotheses.basis not in NON_WORD_BASES and self.featurizer.class_featurizer.is_uncommon(
            word.span.word
        )

    def _classify_words(self, words: Sequence[WordState], probe: ProbeFunction) -> None:
        """Set the class probabilities of each of `words`."""
        featurizer = self.featurizer.class_featurizer
        features = featurizer.compute_features([(word.post_spans, word.index) for word in words])
        predicted = predict_classes(featurizer.classifier, features, [word.span.word for word in words], probe)
        for word, probabilities in zip(words, predicted.tolist(), strict=True):
            word.class_probabilities = probabilities

    def _predict_corrections(self, word: WordState) -> None:
        """Set the probabilities of the corrections of `word`, without the masked model."""
        if word.hypotheses.corrections:
            rows = self.featurizer.correction_featurizer.compute_features(word.sequence, word.index, word.hypotheses)
            word.probabilities = self.correction_model.predict_probabilities(word.hypotheses.corrections, rows)

    def _score_candidates(self, words: Sequence[WordState], depth: Depth) -> None:
        """Rescore the likeliest corrections of each of `words` with the masked model."""
        for word, (fit, fit_gains) in zip(words, self.compute_fits(words, depth), strict=True):
            word.probabilities = self.correction_model.rescore_probabilities(word.probabilities, fit_gains)
            word.relevance = self.calibration.compute_relevance(fit)

    def compute_fits(self, words: Sequence[WordState], depth: Depth) -> Iterator[tuple[float, dict[int, float]]]:
        """Yield the fit of each of `words`, and how much better its likeliest corrections fit, by their index."""
        candidates = [select_candidates(word.probabilities) for word in words]
        requests = [
            request for word, indices in zip(words, candidates, strict=True) for request in word.build_requests(indices)
        ]
        scored = self.featurizer.compute_features(requests, branching=depth == "fast")
        fits = (statistics.fmean(map(self.calibration.compute_fit, features)) for features in scored)
        for indices in candidates:
            word_fit, *correction_fits = itertools.islice(fits, len(indices) + 1)
            yield word_fit, {index: fit - word_fit for index, fit in zip(indices, correction_fits, strict=True)}

    def _score_relevance(self, posts: Sequence[Sequence[WordState]]) -> None:
        """Set the relevance of each word in `posts`."""
        posts = [words for words in posts if words]
        requests = [(words[0].sequence, [word.index for word in words]) for words in posts]
        for words, scored in zip(posts, self.featurizer.compute_features(requests), strict=True):
            for word, features in zip(words, scored, strict=True):
                word.relevance = self.calibration.compute_relevance(self.calibration.compute_fit(features))


def build_word_states(
    featurizer: ContextFeaturizer, text: str, get_hypotheses: Callable[[str], Hypotheses] | None = None
) -> Iterator[WordState]:
    """Tokenize `text`, and yield each word with its hypotheses, from `get_hypotheses` or else from `featurizer`."""
    get_hypotheses = get_hypotheses or featurizer.hypothesis_generator.get_hypotheses
    spans, is_foreign = tokenize(text), is_other_language(text)
    sequence = WordSequence.from_text(text, spans)
    for index, span in enumerate(spans):
        if is_foreign or span.cut_off:
            yield WordState(spans, sequence, index, Hypotheses("foreign" if is_foreign else "cut_off", 0.0))
            continue
        word = WordState(spans, sequence, index, get_hypotheses(span.word))
        previous_key = normalize_orthography(spans[index - 1].word) if span.joined else ""
        # A hashtag runs words together on purpose, and a name after a title only looks like several words.
        if span.hashtag or (word.hypotheses.corrections and get_name_cues(previous_key, "").follows_title):
            word.hypotheses = _accept_run_on_words(word.hypotheses)
        if word.hypotheses.corrections and len(span.word) <= MAX_SHORT_WORD_LENGTH and get_general_frequency(span.word):
            _drop_unsupported_corrections(featurizer, word)
        if word.hypotheses.valid_weight < ESTABLISHED_FREQUENCY:
            _add_join_corrections(featurizer, word, spans)
        yield word


def _drop_unsupported_corrections(featurizer: ContextFeaturizer, word: WordState) -> None:
    """Drop each short correction of `word` that is not a function word and has no baseline bigram with a neighbour."""

    def is_supported(correction: Correction) -> bool:
        if len(correction.text) > MAX_SHORT_WORD_LENGTH or is_function_word(normalize_orthography(correction.text)):
            return True
        corrected, indices = word.sequence.replace_word(word.index, correction.text)
        return any(featurizer.cooccurrence.count_outer_bigrams(corrected.words, indices[0], indices[-1]))

    word.hypotheses = replace(word.hypotheses, corrections=tuple(filter(is_supported, word.hypotheses.corrections)))


def _add_join_corrections(featurizer: ContextFeaturizer, word: WordState, spans: Sequence[Span]) -> None:
    """Add corrections that join `word` to a more frequent neighbour, whose frequency is divided out."""
    generator, index = featurizer.hypothesis_generator, word.index
    for start, neighbour in ((index - 1, index - 1), (index, index + 1)):
        if 0 <= start < len(spans) - 1 and spans[start + 1].joined:
            joined = join_words(spans[start].word, spans[start + 1].word, generator.lexicon, generator.error_model)
            if not joined:
                continue
            neighbour_frequency = featurizer.estimate_frequency(spans[neighbour].word)
            if neighbour_frequency > featurizer.estimate_frequency(word.span.word):
                correction = replace(
                    joined, slip=joined.slip / neighbour_frequency, includes_previous_word=start < index
                )
                word.hypotheses = replace(word.hypotheses, corrections=(*word.hypotheses.corrections, correction))


def _iter_with_callback(items: Iterable[Item], yield_callback: Callable[[], object]) -> Iterator[Item]:
    """Iterate over `items`, and call `yield_callback` after each one has been processed."""
    for item in items:
        yield item
        yield_callback()


def _split_into_batches(posts: Sequence[list[WordState]]) -> Iterator[list[list[WordState]]]:
    """Yield one batch for each slice of a long post's words, and then one batch of all the short posts."""
    short_posts = []
    for words in filter(None, posts):
        if len(words[0].sequence.words) <= MAX_UNSLICED_WORDS:
            short_posts.append(words)
        else:
            yield from ([words[offset : offset + WORDS_PER_SLICE]] for offset in range(0, len(words), WORDS_PER_SLICE))
    yield short_posts


def collect_evidence(words: Sequence[WordState], lexicon: Lexicon) -> list[Evidence]:
    """Return the evidence for `words`. A split word's first part has its correction, and the second an empty one."""
    results = [word.compute_evidence(lexicon) for word in words]
    joined_indices: set[int] = set()
    for word, evidence in zip(words, list(results), strict=True):
        best = next((other for other in word.hypotheses.corrections if other.text == evidence.correction), None)
        if not best or best.edit.operation != "split" or word.index in joined_indices:
            continue
        start, _ = best.get_word_range(word.index)
        if start in joined_indices or judge(evidence, Thresholds())[0] != "misspelled":
            # No threshold may apply the correction to one part alone.
            results[word.index] = replace(evidence, correction=None, confidence=None)
            continue
        joined_indices |= {start, start + 1}
        for index, correction in ((start, best.text), (start + 1, "")):
            results[index] = replace(evidence, correction=correction, relevance=words[index].relevance)
    return results


def _accept_run_on_words(hypotheses: Hypotheses) -> Hypotheses:
    """Return `hypotheses` with run-on words treated as valid, as they are in a hashtag."""
    phrases = [correction for correction in hypotheses.corrections if " " in correction.text]
    other_corrections = tuple(correction for correction in hypotheses.corrections if correction not in phrases)
    return replace(
        hypotheses,
        valid_weight=hypotheses.valid_weight + sum(phrase.frequency for phrase in phrases),
        corrections=other_corrections,
    )
