"""Suggest the origin of a new word, if it is an English loan."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from kelma.terms.ranking.term_statistics import TermStatistics
from kelma.text.normalization import normalize_orthography
from kelma.words.loanwords import find_english_source


@dataclass(frozen=True, slots=True)
class OriginConfig:
    max_spelling_count: int = 5
    min_log_likelihood_ratio: float = 2.5  # of a spelling as English against Arabic
    min_use_fraction: float = 0.5  # of those spellings' uses, which must read as English


CONFIG = OriginConfig()


def suggest_origin(spellings: Iterable[TermStatistics], config: OriginConfig = CONFIG) -> str | None:
    """Return an origin such as `English: hang` for the term with these `spellings`, or None.

    Each frequent spelling that reads as English votes for its source word, weighted by its uses.
    """
    # A spelling from a word list may have no use.
    weights = Counter({spelling.word: 1 + spelling.uses + spelling.baseline_uses for spelling in spellings})
    frequent_weights = dict(weights.most_common(config.max_spelling_count))
    votes: Counter[str] = Counter()
    for word, weight in frequent_weights.items():
        source = find_english_source(normalize_orthography(word).replace(" ", ""))
        if source and source.log_likelihood_ratio > config.min_log_likelihood_ratio:
            votes[source.word] += weight
    is_loan = votes.total() > config.min_use_fraction * sum(frequent_weights.values())
    return f"English: {votes.most_common(1)[0][0]}" if is_loan else None
