"""Rank one term in the queues `novel` and `misspelled`."""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from kelma.records import Queue, Thresholds, WordClass
from kelma.terms.classification.classifier import classify_term
from kelma.terms.classification.explanation import explain_class
from kelma.terms.classification.feedback import FeedbackModel
from kelma.terms.origins import suggest_origin
from kelma.terms.ranking.misspelled import rank_misspelled
from kelma.terms.ranking.novel import rank_novel
from kelma.terms.ranking.reasons import Ranking
from kelma.terms.ranking.term_statistics import CorpusSizes, TermStatistics, merge_statistics
from kelma.text.normalization import normalize_orthography
from kelma.words.clitics import find_stem

COUNT_BASED_QUEUES: tuple[Queue, ...] = ("novel", "misspelled")


@dataclass(frozen=True, slots=True)
class TermFeatures:
    """A term's kind and key, with the statistics of each of its spellings."""

    kind: str
    key: str | None
    spellings: Sequence[TermStatistics]  # most frequent first; a hashtag or a phrase has one
    misspellings: Container[str] = ()  # the spellings that were decided `misspelled` before a merge
    is_decided_novel: bool = False


@dataclass(frozen=True, slots=True)
class TermRanking:
    """A term's ranking in each queue, and the summary values computed with it."""

    spelling: str
    rankings: dict[Queue, Ranking | None]
    egyptian_share: float | None
    suggestion: str | None
    authors: int | None  # None if the sample does not have all its uses
    word_class: WordClass | None = None
    class_probability: float | None = None
    class_reasons: list[dict[str, Any]] | None = None
    suggested_origin: str | None = None


def rank_term(
    features: TermFeatures, corpus_sizes: CorpusSizes, thresholds: Thresholds, feedback_model: FeedbackModel
) -> TermRanking:
    """Classify and rank the term with these `features` in each of `COUNT_BASED_QUEUES`."""
    # A merged misspelling counts as uses, but neither names the term nor makes it novel or misspelled.
    correct_spellings = [
        statistics for statistics in features.spellings if statistics.word not in features.misspellings
    ] or features.spellings
    spelling = _select_display_spelling(replace(features, spellings=correct_spellings))
    term_statistics = merge_statistics(spelling, features.spellings)
    correct_statistics = merge_statistics(spelling, correct_spellings) if features.misspellings else term_statistics
    classification = classify_term(correct_spellings, corpus_sizes, thresholds)
    word_class = classification.word_class if classification else None
    misspelled = rank_misspelled(correct_statistics, thresholds, word_class)
    novel = rank_novel(spelling, classification, feedback_model) if classification and not misspelled else None
    occurrences = term_statistics.occurrences
    egyptian_probabilities = [occurrence.egyptian_probability for occurrence in occurrences]
    has_all_uses = len(occurrences) == term_statistics.uses
    may_be_loan = features.kind in ("word", "phrase") and (features.is_decided_novel or word_class == "novel")
    return TermRanking(
        spelling=term_statistics.word,
        rankings={"novel": novel, "misspelled": misspelled},
        egyptian_share=fmean(egyptian_probabilities) if occurrences else None,
        suggestion=str(misspelled.values["correction"]) if misspelled else None,
        authors=len({occurrence.author for occurrence in occurrences} - {None}) if has_all_uses else None,
        word_class=word_class,
        class_probability=round(max(classification.probabilities.values()), 3) if classification else None,
        class_reasons=explain_class(classification, correct_statistics, corpus_sizes) if classification else None,
        suggested_origin=suggest_origin(correct_spellings) if may_be_loan else None,
    )


def _select_display_spelling(features: TermFeatures) -> str:
    """Return the plainest frequent spelling: the headword, or else the form with the fewest letters in affixes."""
    min_uses = max(statistics.uses + statistics.baseline_uses for statistics in features.spellings) / 5
    frequent_spellings = [
        statistics for statistics in features.spellings if statistics.uses + statistics.baseline_uses >= min_uses
    ]

    def get_sort_key(word: str) -> tuple[bool, int]:
        return normalize_orthography(word) != features.key, len(word) - len(find_stem(word))

    words = [statistics.word for statistics in frequent_spellings]
    return min(words, key=get_sort_key) if len(words) > 1 else words[0]
