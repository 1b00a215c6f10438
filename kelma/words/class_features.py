"""The features from which a word's class is predicted: those of its form, and those of one use's context."""

import math
import re
from collections.abc import Sequence

from kelma.records import Span
from kelma.text.frequencies import load_general_frequencies
from kelma.text.normalization import normalize_orthography
from kelma.words.clitics import find_stem
from kelma.words.correction_features import CorrectionFeaturizer
from kelma.words.egyptian_vocabulary import load_egyptian_stems
from kelma.words.function_words import is_function_word
from kelma.words.hypotheses import HypothesisGenerator
from kelma.words.loanwords import find_english_source, find_established_loanword
from kelma.words.other_dialects import is_other_dialect_word
from kelma.words.proper_names import (
    compute_name_probability,
    compute_name_spelling_ratio,
    find_listed_name,
    get_name_cues,
)
from kelma.words.roots import count_root_derivations

Features = dict[str, float]

MIN_FREQUENCY = 1e-9
ARTICLE = re.compile("[وف]?(?:[بفعك]?ال|لل)...")
VERB_PREFIX = re.compile("[وف]?(?:ما?)?(?:[بهح][يتن]|ي|ات)...")
ENGLISH_SUFFIX = re.compile(".{3}(?:ي?نج|شن|[^ا]ز|[^او]ر|منت|تي|ست)$")
NATIVE_LETTERS = frozenset("حخصضظعغقثذء")  # They spell no sound of English.
# Paradigm cells that show how a stem is used. A name has few of them, and a new noun has no verb forms.
STEM_FORMS = {
    "definite": "ال_",
    "prepositional": "بال_ لل_ وال_",
    "plural": "_ات ال_ات _هات",
    "feminine": "_ه ال_ه _ين ال_ين",
    "possessive": "_ها _هم _ك _نا",
    "verbal": "ي_ ت_ ن_ _ت _وا بي_",
    "bare_clitic": "و_ ل_ ب_",
}


def log_frequency(frequency: float) -> float:
    """Return the logarithm of the relative `frequency`, scaled so that an absent word has 0."""
    return math.log1p(frequency / MIN_FREQUENCY)


def compute_form_features(word: str, featurizer: CorrectionFeaturizer) -> Features:
    """Return the features of the cleaned `word` that hold in any context, by the lexicon of `featurizer`."""
    generator = featurizer.generator
    key, stem = normalize_orthography(word), find_stem(word, generator.lexicon)
    return (
        featurizer.get_form_features(key)._asdict()
        | _compute_spelling_features(key, stem)
        | _compute_frequency_features(key, stem, generator)
        | _compute_hypothesis_features(word, generator)
        | _compute_origin_features(key, stem)
    )


def _compute_spelling_features(key: str, stem: str) -> Features:
    derivation_count = count_root_derivations(stem)
    return {
        "length": len(key),
        "stem_length": len(stem),
        "native_letters": len(NATIVE_LETTERS.intersection(stem)),
        "vowel_fraction": sum(letter in "اوي" for letter in stem) / len(stem),
        "distinct_letter_fraction": len(set(key)) / len(key),
        "has_article": bool(ARTICLE.match(key)),
        "has_verb_prefix": bool(VERB_PREFIX.match(key)),
        "has_vocative": key.startswith("يا"),
        "has_plural": key.endswith("ات"),
        "has_english_suffix": bool(ENGLISH_SUFFIX.search(stem)),
        "has_final_vowel": stem.endswith(("ا", "و")),
        "has_pattern": derivation_count is not None,
        "root_derivations": derivation_count or 0,
        "is_egyptian_stem": any(stem.removesuffix("ه") in stems for stems in load_egyptian_stems().values()),
    }


def _compute_frequency_features(key: str, stem: str, generator: HypothesisGenerator) -> Features:
    general, lexicon = load_general_frequencies(), generator.lexicon
    forms = {name: templates.replace("_", stem).split() for name, templates in STEM_FORMS.items()}
    all_forms = {stem, *(form for group in forms.values() for form in group)}
    return {
        "stem_frequency": log_frequency(general.get(stem, 0.0)),
        **{
            f"{name}_frequency": log_frequency(sum(general.get(form, 0.0) for form in group))
            for name, group in forms.items()
        },
        "listed_forms": len(general.keys() & all_forms),
        "baseline_size": math.log1p(lexicon.word_count / 10_000),
        "baseline_forms": math.log1p(len(lexicon.counts.keys() & all_forms)),
    }


def _compute_hypothesis_features(word: str, generator: HypothesisGenerator) -> Features:
    hypotheses = generator.get_hypotheses(word)
    best_weights = [
        max(
            (item.frequency * item.slip for item in hypotheses.corrections if (" " in item.text) == is_split), default=0
        )
        for is_split in (False, True)
    ]
    return {
        "valid_weight": log_frequency(100 * hypotheses.valid_weight),
        "edit_weight": log_frequency(100 * best_weights[0]),
        "run_on_weight": log_frequency(100 * best_weights[1]),
    }


def _compute_origin_features(key: str, stem: str) -> Features:
    source, loanword, name = find_english_source(key), find_established_loanword(key), find_listed_name(key)
    return {
        "english_ratio": max(source.log_likelihood_ratio, -10) if source else -12,
        "english_spelling": math.log(source.spelling_probability) if source else -14,
        "english_frequency": log_frequency(source.frequency) if source else 0,
        "english_length": len(source.stem) if source else 0,
        "english_name": source.name_probability if source else 0,
        "is_english_verb": bool(source and source.is_verb),
        "is_english_compound": bool(source and " " in source.word),
        "is_old_loanword": bool(loanword and not loanword.is_variant),
        "resembles_old_loanword": bool(loanword and loanword.is_variant),
        "is_listed_name": bool(name and not name.is_variant),
        "resembles_listed_name": bool(name and name.is_variant),
        "name_spelling_ratio": compute_name_spelling_ratio(key),
        "name_probability": compute_name_probability(key),
        "is_other_dialect": is_other_dialect_word(key) or is_other_dialect_word(stem),
    }


def compute_context_features(spans: Sequence[Span], index: int, generator: HypothesisGenerator) -> Features:
    """Return the features of the neighbours of `spans[index]`. Punctuation separates a word from its neighbour."""
    span = spans[index]
    # An abbreviated title is followed by a full stop: د. فلان.
    has_previous = index > 0 and (span.joined or len(spans[index - 1].word) == 1)
    previous_key = normalize_orthography(spans[index - 1].word) if has_previous else ""
    has_next = index + 1 < len(spans) and spans[index + 1].joined
    next_key = normalize_orthography(spans[index + 1].word) if has_next else ""
    cues = get_name_cues(previous_key, next_key)
    features: Features = {name: getattr(cues, name) for name in cues.__slots__}
    for side, key in (("previous", previous_key), ("next", next_key)):
        features |= {
            f"has_{side}": bool(key),
            f"{side}_rarity": max(11 - log_frequency(generator.lexicon.get_frequency(key)), 0) if key else 0,
            f"{side}_is_function_word": is_function_word(key),
            f"{side}_has_article": bool(ARTICLE.match(key)),
        }
    return features | {"in_hashtag": bool(span.hashtag)}
