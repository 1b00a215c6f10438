"""Compute only the evidence that correcting a text needs: no word classes, and no relevance."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from kelma.model.context_features import ContextFeaturizer
from kelma.model.inference import InferencePipeline, WordState, build_word_states, collect_evidence
from kelma.records import Evidence, Span
from kelma.text.normalization import normalize_orthography
from kelma.words.hypotheses import Hypotheses
from kelma.words.posterior import CorrectionModel, load_correction_model
from kelma.words.spelling_variants import compute_spelling_plausibility


@dataclass(frozen=True)
class FastSpellingPipeline:
    """Judges only the words that could get a confident correction, and never runs the masked model."""

    featurizer: ContextFeaturizer
    correction_model: CorrectionModel = field(default_factory=load_correction_model)
    max_frequency: float = 1e-7  # of the word as written
    min_odds: float = 0.3  # of its best correction against the word, before its context is considered

    def examine_spelling(self, texts: Sequence[str]) -> list[list[tuple[Span, Evidence]]]:
        """Return the evidence for each word of `texts`."""
        results = []
        for text in texts:
            words = list(build_word_states(self.featurizer, text, self._get_hypotheses))
            for word in filter(self._has_likely_correction, words):
                rows = self.featurizer.correction_featurizer.compute_features(
                    word.sequence, word.index, word.hypotheses
                )
                word.probabilities = self.correction_model.predict_probabilities(word.hypotheses.corrections, rows)
            results.append(_pair_with_evidence(self.featurizer, words))
        return results

    def _get_hypotheses(self, word: str) -> Hypotheses:
        generator = self.featurizer.hypothesis_generator
        frequency = generator.lexicon.get_frequency(normalize_orthography(word))
        is_common = frequency * compute_spelling_plausibility(word) > self.max_frequency
        return Hypotheses("listed", frequency) if is_common else generator.get_hypotheses(word)

    def _has_likely_correction(self, word: WordState) -> bool:
        min_weight = self.min_odds * (word.hypotheses.valid_weight + word.hypotheses.neologism_weight)
        return any(correction.weight > min_weight for correction in word.hypotheses.corrections)


class FullSpellingPipeline(InferencePipeline):
    """Judges every word, and has the masked model score every likely correction."""

    def examine_spelling(self, texts: Sequence[str]) -> list[list[tuple[Span, Evidence]]]:
        """Return the evidence for each word of `texts`."""
        posts = [list(build_word_states(self.featurizer, text)) for text in texts]
        all_words = [word for words in posts for word in words]
        for word in all_words:
            self._predict_corrections(word)
        self._score_candidates([word for word in all_words if word.needs_rescoring("full")], "full")
        return [_pair_with_evidence(self.featurizer, words) for words in posts]


def _pair_with_evidence(featurizer: ContextFeaturizer, words: Sequence[WordState]) -> list[tuple[Span, Evidence]]:
    evidence = collect_evidence(words, featurizer.hypothesis_generator.lexicon)
    return list(zip((word.span for word in words), evidence, strict=True))
