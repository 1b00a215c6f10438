"""The features from which the correction classifier judges one candidate for one use of a word."""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

from kelma.text.context_window import WordSequence
from kelma.text.frequencies import get_general_frequency, load_spelling_frequencies
from kelma.text.normalization import normalize_orthography
from kelma.words.char_ngram_model import CharNgramModel
from kelma.words.cooccurrence import CooccurrenceModel
from kelma.words.correction import Correction
from kelma.words.error_model import FINAL_LETTERS, SYSTEMATIC_ERRORS, VOWELS, Edit
from kelma.words.hypotheses import Hypotheses, HypothesisGenerator
from kelma.words.loanwords import compute_loanword_probability, find_english_source, is_established_loanword
from kelma.words.other_dialects import is_other_dialect_word
from kelma.words.proper_names import compute_name_probability, get_name_cues, is_listed_name
from kelma.words.spelling_variants import generate_standard_spellings

PROCLITICS = ("و", "ف", "ب", "ل", "ال", "وال", "بال", "لل", "يا")
ENCLITICS = ("ه", "ها", "هم", "ك", "ي", "نا", "ات", "ين", "ت", "وا")
AFFIX_LETTERS = "وفبلايتنهمكش"
VARIANT_LETTERS = frozenset("ىئءؤةأإ")
SYSTEMATIC_CATEGORIES = {category for category, _ in SYSTEMATIC_ERRORS.values()}
MIN_HOST_LENGTH = 3
MIN_FREQUENCY = 1e-10
RARE_FREQUENCY = 1e-7
PATTERN_CONTEXT_LENGTH = 3
CACHE_SIZE_WORDS = 20_000


class FormFeatures(NamedTuple):
    """How well attested and well formed a spelling is. Frequencies, counts and probabilities are logarithms."""

    frequency: float
    general_frequency: float
    baseline_count: float
    inflected_frequency: float
    paradigm_support: float
    listed_stem_probability: float
    affixed_form_count: float  # of the lexicon's words that add an affix to it
    letter_probability: float  # per letter
    pattern_probability: float  # the same, with a longer context


class HostFeatures(NamedTuple):
    """How well attested a spelling's host is: what remains without the clitics that the edit does not touch.

    A valid word's host also occurs with other clitics, and a typo's seldom does. All values are logarithms.
    """

    sibling_frequency: float  # of the host's other forms
    baseline_sibling_count: float  # of those forms that the baseline has
    bare_frequency: float


class WordFeatures(NamedTuple):
    length: float
    is_listed: float
    is_in_baseline: float
    baseline_size: float
    spelling_fraction: float  # of this spelling among the listed uses of its normalized word
    valid_weight: float
    variant_frequency: float
    host_frequency: float  # of the word without its first or last clitic
    loanword_ratio: float
    english_ratio: float
    english_spelling_probability: float
    is_established_loanword: float
    name_probability: float
    is_listed_name: float
    is_other_dialect: float
    has_inner_ta_marbuta: float
    has_inner_final_letter: float
    has_inner_hamza_alef: float
    has_double_letter: float
    has_article: float


class CandidateFeatures(NamedTuple):
    slip_probability: float
    odds: float  # against the word as written, by frequency and slip probability alone
    listed_odds: float  # the same, against its listed frequency
    weight_fraction: float  # among the word's corrections
    pattern_ratio: float
    is_run_on: float
    is_split: float
    is_deletion: float
    is_insertion: float
    is_transposition: float
    is_doubling: float
    is_keyboard_slip: float
    is_initial: float
    is_final: float
    is_in_prefix: float
    changes_vowel: float
    changes_alef: float
    changes_affix_letter: float
    is_variant: float
    is_phonetic: float
    is_name: float
    inflected_ratio: float
    baseline_count_ratio: float
    part_count: float
    min_part_length: float
    inner_bigram_count: float
    splits_after_final_letter: float
    splits_before_article: float
    is_double_letter_deletion: float
    is_visual: float
    is_final_homophone: float
    is_unrelated_substitution: float
    has_typed_variant_letter: float
    is_in_article: float
    has_proclitic: float
    has_enclitic: float
    follows_proclitic: float
    precedes_enclitic: float
    candidate_count: float
    is_systematic: float
    is_tanween: float
    is_open_ta_marbuta: float
    is_plural_doubling: float
    deletes_alef: float
    changes_consonant: float
    is_in_suffix: float
    is_other_operation_likelier: float


class ContextFeatures(NamedTuple):
    word_bigram_pmi: float
    word_bigram_count: float
    bigram_pmi: float
    max_bigram_count: float
    min_bigram_count: float
    shape_pmi_gain: float
    post_pmi_gain: float
    is_word_repeated: float
    is_correction_in_context: float
    follows_name_cue: float
    other_dialect_count: float
    rare_neighbour_count: float
    rare_word_fraction: float
    context_length: float
    precedes_article: float


FEATURE_NAMES = (
    *(f"word_{name}" for name in FormFeatures._fields),
    *WordFeatures._fields,
    *(f"correction_{name}" for name in FormFeatures._fields),
    *(f"{side}_host_{name}" for side in ("word", "correction") for name in HostFeatures._fields),
    *CandidateFeatures._fields,
    *ContextFeatures._fields,
)


def _log_frequency(frequency: float) -> float:
    return math.log(frequency + MIN_FREQUENCY)


def _generate_affixed_forms(key: str) -> list[str]:
    return [prefix + key for prefix in PROCLITICS] + [key + suffix for suffix in ENCLITICS]


@functools.lru_cache(CACHE_SIZE_WORDS)
def _find_clitic_lengths(key: str, edit: Edit) -> tuple[int, int]:
    """Return the lengths of the longest proclitic and enclitic of `key` that lie outside `edit`."""
    before, after = normalize_orthography(edit.before), normalize_orthography(edit.after)
    capacity = max(len(key) - MIN_HOST_LENGTH, 0)
    prefix_length = max(map(len, filter(before[:capacity].startswith, PROCLITICS)), default=0)
    suffixes = (suffix for suffix in filter(after.endswith, ENCLITICS) if len(suffix) <= capacity - prefix_length)
    return prefix_length, max(map(len, suffixes), default=0)


class CorrectionFeaturizer:
    """Computes rows of `FEATURE_NAMES`, without the masked language model."""

    def __init__(self, generator: HypothesisGenerator, cooccurrence: CooccurrenceModel) -> None:
        self.generator, self.lexicon, self.cooccurrence = generator, generator.lexicon, cooccurrence
        self.get_form_features = functools.lru_cache(CACHE_SIZE_WORDS)(self._compute_form_features)
        self.get_word_features = functools.lru_cache(CACHE_SIZE_WORDS)(self._compute_word_features)
        self.get_host_features = functools.lru_cache(CACHE_SIZE_WORDS)(self._compute_host_features)

    @functools.cached_property
    def pattern_model(self) -> CharNgramModel:
        """A character model whose context is long enough to cover a word's pattern. Calibration never needs it."""
        return CharNgramModel(self.generator.common_keys, PATTERN_CONTEXT_LENGTH)

    def compute_features(self, sequence: WordSequence, index: int, hypotheses: Hypotheses) -> list[tuple[float, ...]]:
        """Return one row for each correction in `hypotheses`, which belong to the word at `index` of `sequence`."""
        word = sequence.words[index]
        key = normalize_orthography(word)
        word_features = (*self.get_form_features(key), *self.get_word_features(word))
        return [
            (
                *word_features,
                *min(map(self.get_form_features, normalize_orthography(correction.text).split())),
                *self.get_host_features(key, *(clitic_lengths := _find_clitic_lengths(key, correction.edit))),
                *self.get_host_features(normalize_orthography(correction.text), *clitic_lengths),
                *self._compute_candidate_features(word, correction, hypotheses),
                *context_features,
            )
            for correction, context_features in zip(
                hypotheses.corrections,
                self._compute_context_features(sequence, index, hypotheses.corrections),
                strict=True,
            )
        ]

    def _compute_form_features(self, key: str) -> FormFeatures:
        inflection, frequencies = self.generator.morphology.score_inflection(key), self.lexicon.frequencies
        return FormFeatures(
            frequency=_log_frequency(self.lexicon.get_frequency(key)),
            general_frequency=_log_frequency(get_general_frequency(key)),
            baseline_count=math.log1p(self.lexicon.counts[key]),
            inflected_frequency=_log_frequency(inflection.frequency),
            paradigm_support=math.log(inflection.support + 1e-7),
            listed_stem_probability=math.log(inflection.listed_stem_probability + 1e-6),
            affixed_form_count=math.log1p(len(frequencies.keys() & _generate_affixed_forms(key))),
            letter_probability=math.log(self.generator.char_model.compute_probability(key)) / (len(key) + 1),
            pattern_probability=math.log(self.pattern_model.compute_probability(key)) / (len(key) + 1),
        )

    def _compute_host_features(self, key: str, prefix_length: int, suffix_length: int) -> HostFeatures:
        host, frequencies = key[prefix_length : len(key) - suffix_length], self.lexicon.frequencies
        siblings = (frequencies.keys() & [host, *_generate_affixed_forms(host)]) - {key}
        return HostFeatures(
            sibling_frequency=_log_frequency(math.fsum(map(frequencies.__getitem__, siblings))),
            baseline_sibling_count=math.log1p(len(self.lexicon.counts.keys() & siblings)),
            bare_frequency=_log_frequency(self.lexicon.get_frequency(host)),
        )

    def _compute_word_features(self, word: str) -> WordFeatures:
        key, general_frequency = normalize_orthography(word), get_general_frequency(word)
        hosts = [key.removeprefix(prefix) for prefix in PROCLITICS] + [key.removesuffix(suffix) for suffix in ENCLITICS]
        host_frequencies = [self.lexicon.get_frequency(host) for host in hosts if 2 < len(host) < len(key)]
        loanword_ratio = compute_loanword_probability(key) / self.generator.char_model.compute_probability(key)
        english_source = find_english_source(key)
        return WordFeatures(
            length=min(len(word), 12),
            is_listed=general_frequency > 0,
            is_in_baseline=self.lexicon.counts[key] > 0,
            baseline_size=math.log(min(max(self.lexicon.word_count, 1e4), 1e6)),
            spelling_fraction=load_spelling_frequencies().get(word, 0.0) / (general_frequency or 1),
            valid_weight=_log_frequency(self.generator.get_hypotheses(word).valid_weight),
            variant_frequency=_log_frequency(self.generator.estimate_variant_frequency(word, 0.0)),
            host_frequency=_log_frequency(max(host_frequencies, default=0.0)),
            loanword_ratio=math.log(min(loanword_ratio, 1e6) + 0.01),
            english_ratio=max(english_source.log_likelihood_ratio, -8) if english_source else -8,
            english_spelling_probability=math.log(
                (english_source.spelling_probability if english_source else 0) + 1e-4
            ),
            is_established_loanword=is_established_loanword(key),
            name_probability=compute_name_probability(key),
            is_listed_name=is_listed_name(key),
            is_other_dialect=is_other_dialect_word(key),
            has_inner_ta_marbuta="ة" in word[:-1],
            has_inner_final_letter=any(letter in FINAL_LETTERS for letter in word[:-2]),
            has_inner_hamza_alef=any(letter in "أإآ" for letter in word[3:-1]),
            has_double_letter=any(first == second for first, second in itertools.pairwise(key)),
            has_article="ال" in key[:3],
        )

    def _compute_candidate_features(
        self, word: str, correction: Correction, hypotheses: Hypotheses
    ) -> CandidateFeatures:
        key, edit, weight = normalize_orthography(word), correction.edit, correction.weight
        parts = normalize_orthography(correction.text).split()
        operation, (category, _) = edit.operation, edit.classify()
        letters = set(normalize_orthography(edit.intended + edit.typed))
        pattern_gain = sum(self.get_form_features(part).pattern_probability * (len(part) + 1) for part in parts)
        inner_counts = [self.cooccurrence.get_bigram_count(*pair) for pair in itertools.pairwise(parts)]
        prefix_length, suffix_length = _find_clitic_lengths(key, edit)
        return CandidateFeatures(
            slip_probability=math.log(correction.slip),
            odds=math.log(weight / (hypotheses.valid_weight + hypotheses.neologism_weight + 1e-14) + 1e-4),
            listed_odds=math.log(weight / (self.lexicon.get_frequency(key) + 1e-9) + 1e-4),
            weight_fraction=math.log(weight / sum(other.weight for other in hypotheses.corrections)),
            pattern_ratio=pattern_gain - self.get_form_features(key).pattern_probability * (len(key) + 1),
            is_run_on=operation == "run_on",
            is_split=operation == "split",
            is_deletion=operation == "deletion",
            is_insertion=operation == "insertion",
            is_transposition=operation == "transposition",
            is_doubling=category == "insertion double",
            is_keyboard_slip=category.endswith("same_row"),
            is_initial=not edit.before,
            is_final=not edit.after,
            is_in_prefix=len(edit.before) < 3 and letters.union(edit.before) <= set(AFFIX_LETTERS),
            changes_vowel=letters <= set(VOWELS),
            changes_alef=letters == {"ا"},
            changes_affix_letter=letters <= set(AFFIX_LETTERS),
            is_variant=any([spelling] == parts for spelling, _ in generate_standard_spellings(word)),
            is_phonetic=category in ("substitution phonetic", "substitution final"),
            is_name=any(map(is_listed_name, parts)),
            inflected_ratio=math.log(weight) - self.get_form_features(key).inflected_frequency,
            baseline_count_ratio=math.log((self.lexicon.counts[key] + 0.1) / (weight * self.lexicon.word_count + 0.1)),
            part_count=len(parts),
            min_part_length=min(*map(len, parts), 5) if len(parts) > 1 else 0,
            inner_bigram_count=math.log1p(min(inner_counts, default=0)),
            splits_after_final_letter=category == "run_on final",
            splits_before_article=operation == "run_on" and edit.after.startswith(("ال", "وال", "بال", "أ", "إ")),
            is_double_letter_deletion=category == "deletion double",
            is_visual=category == "substitution visual",
            is_final_homophone=category == "substitution final",
            is_unrelated_substitution=category in ("substitution other", "substitution adjacent_row"),
            has_typed_variant_letter=edit.typed in VARIANT_LETTERS,
            is_in_article=len(edit.before) < 2 and (key.startswith("ل") or parts[0].startswith(("ال", "لل"))),
            has_proclitic=prefix_length > 0,
            has_enclitic=suffix_length > 0,
            follows_proclitic=normalize_orthography(edit.before) in PROCLITICS,
            precedes_enclitic=normalize_orthography(edit.after) in ENCLITICS,
            candidate_count=len(hypotheses.corrections),
            is_systematic=category in SYSTEMATIC_CATEGORIES,
            is_tanween=not edit.after and edit.typed == "ن" and parts[-1].endswith("ا"),
            is_open_ta_marbuta=not edit.after and edit.typed == "ت" and parts[-1].endswith("ه"),
            is_plural_doubling=letters == {"ي"} and key.endswith("ين") and len(edit.after) < 3,
            deletes_alef=operation == "deletion" and letters == {"ا"},
            changes_consonant=letters.isdisjoint(AFFIX_LETTERS),
            is_in_suffix=len(edit.after) < 2 and letters.union(edit.after) <= set(AFFIX_LETTERS),
            is_other_operation_likelier=hypotheses.corrections[0].edit.operation != operation,
        )

    def _compute_context_features(
        self, sequence: WordSequence, index: int, corrections: Sequence[Correction]
    ) -> list[ContextFeatures]:
        window, (position,) = sequence.replace_word(index, sequence.words[index])
        keys = list(map(normalize_orthography, window.words))
        is_rare = [self.lexicon.get_frequency(key) < RARE_FREQUENCY for key in keys]
        is_rare[position] = False
        word_pmi, word_shape_pmi, word_post_pmi = self.cooccurrence.compute_features(keys, position)
        word_counts = self.cooccurrence.count_outer_bigrams(keys, position, position)
        cues = get_name_cues(keys[position - 1] if position else "", "")
        other_dialect_count = min(sum(map(is_other_dialect_word, keys)), 2)
        rows = []
        for correction in corrections:
            start, word_count = correction.get_word_range(index)
            corrected, indices = sequence.replace_word(start, correction.text, word_count)
            part_features = [self.cooccurrence.compute_features(corrected.words, part) for part in indices]
            pmi, shape_pmi, post_pmi = (sum(values) / len(indices) for values in zip(*part_features, strict=True))
            counts = self.cooccurrence.count_outer_bigrams(corrected.words, indices[0], indices[-1])
            rows.append(
                ContextFeatures(
                    word_bigram_pmi=word_pmi,
                    word_bigram_count=math.log1p(sum(word_counts)),
                    bigram_pmi=pmi,
                    max_bigram_count=math.log1p(max(counts)),
                    min_bigram_count=math.log1p(min(counts)),
                    shape_pmi_gain=shape_pmi - word_shape_pmi,
                    post_pmi_gain=post_pmi - word_post_pmi,
                    is_word_repeated=keys.count(keys[position]) > 1,
                    is_correction_in_context=normalize_orthography(correction.text) in keys,
                    follows_name_cue=cues.follows_title or cues.follows_given_name or cues.follows_vocative,
                    other_dialect_count=other_dialect_count,
                    rare_neighbour_count=sum(is_rare[max(position - 1, 0) : position + 2]),
                    rare_word_fraction=sum(is_rare) / (len(keys) + 3),
                    context_length=math.log(len(keys)),
                    precedes_article="".join(keys[position + 1 : position + 2]).startswith("ال"),
                )
            )
        return rows
