"""The thresholds and word frequencies by which words are grouped into families."""

from dataclasses import dataclass

from kelma.text.frequencies import load_general_frequencies
from kelma.words.lexicon import Lexicon


@dataclass(frozen=True, slots=True)
class FamilyConfig:
    """The relative frequencies that separate uncommon words, which are grouped, from established ones."""

    rare_frequency: float = 2e-7  # a rarer form is no evidence of a word
    max_rare_form_frequency: float = 5e-7  # of a form that is too rare to have a meaning of its own
    max_form_frequency: float = 5e-6  # of a form that joins its stem, or another spelling
    common_frequency: float = 2e-5
    baseline_weight: float = 0.05  # A few baseline uses give a new word a high frequency.
    min_lengthening_ratio: float = 5.0  # frequency of a word over that of its form with a doubled letter
    min_vocative_ratio: float = 10.0  # frequency of a word over that of its form with يا
    min_suffix_ratio: float = 3.0  # frequency of a stem over that of its form with ه or ي
    min_english_likeness: float = 4.0  # log-likelihood ratio of a loan as English against Arabic
    min_usual_frequency: float = 5e-8  # of a short loan's spelling, for it to be the key instead of the English word
    min_spelling_ratio: float = 0.03  # probability of a loan's rare spelling over that of its usual one
    min_part_likeness: float = -1.2  # the same for each word of a spaced form, as short words give little evidence
    min_compound_likeness: float = 1.5  # the same for both words together
    min_part_frequency: float = 5e-8
    max_first_part_frequency: float = 1e-4


CONFIG = FamilyConfig()


class WordFrequencies:
    """The frequencies of `lexicon`, or those of wordfreq if it is None."""

    def __init__(self, lexicon: Lexicon | None) -> None:
        self.general = load_general_frequencies()
        self.frequencies = lexicon.frequencies if lexicon else self.general

    def get_frequency(self, key: str) -> float:
        """Return the relative frequency of the normalized word `key`, or 0 if it is unlisted."""
        return self.frequencies.get(key, 0.0)

    def get_established_frequency(self, key: str) -> float:
        """Return the relative frequency of `key` with the baseline discounted."""
        return max(self.general.get(key, 0.0), CONFIG.baseline_weight * self.frequencies.get(key, 0.0))


def is_established(key: str) -> bool:
    """Return whether the normalized word `key` is too frequent in wordfreq to be a form of a new word."""
    return load_general_frequencies().get(key, 0.0) > CONFIG.max_form_frequency
