"""List the facts about a term that support its class, as translatable sentences."""

from collections.abc import Iterator
from typing import Any

from kelma.records import WordClass
from kelma.terms.classification.classifier import Classification
from kelma.terms.ranking.term_statistics import CorpusSizes, TermStatistics
from kelma.text.frequencies import get_general_frequency
from kelma.text.normalization import normalize_orthography
from kelma.words.clitics import find_stem
from kelma.words.loanwords import find_english_source, is_established_loanword
from kelma.words.other_dialects import is_other_dialect_word
from kelma.words.proper_names import compute_name_probability, is_listed_name
from kelma.words.roots import count_root_derivations

# These limits only decide which facts are worth showing. They affect no probability.
MIN_ENGLISH_LOG_RATIO = 3.0
MIN_ROOT_DERIVATIONS = 4
MIN_LISTED_FREQUENCY = 1e-6
MIN_FIXED_CONCENTRATION = 0.3
MIN_VARIED_FORM_COUNT = 3

CLASS_REASONS = {
    "english": "Spelt like the English word {source}.",
    "unlisted": "The general word list does not have it.",
    "listed": "The general word list has it.",
    "absent": "The reference does not have it.",
    "grown": "Uses in the window: {uses}. Uses in the reference: {reference}.",
    "no_root": "It has no known Arabic root.",
    "root": "Its root has other common derivations.",
    "forms": "It takes affixes or several spellings, with {forms} forms in use.",
    "old_loanword": "It is a long-established loanword.",
    "listed_name": "It is in the list of names.",
    "name_spelling": "It is spelt like a name.",
    "fixed_neighbour": "It usually stands beside the same word.",
    "correction": "Replacing it with {correction} fits its contexts.",
    "other_dialect": "It is a word of another dialect.",
    "foreign_posts": "Most of its posts do not read as Egyptian.",
}
SUPPORTING_REASONS: dict[WordClass, tuple[str, ...]] = {
    "novel": ("english", "unlisted", "absent", "grown", "no_root", "forms"),
    "name": ("listed_name", "name_spelling", "fixed_neighbour", "no_root"),
    "ordinary": ("old_loanword", "root", "listed"),
    "misspelled": ("correction", "unlisted"),
    "foreign": ("other_dialect", "foreign_posts"),
    "noise": ("unlisted", "no_root", "fixed_neighbour"),
}


def explain_class(
    classification: Classification, statistics: TermStatistics, corpus_sizes: CorpusSizes
) -> list[dict[str, Any]]:
    """Return the `template` and `values` of each reason for the `classification` of the term with `statistics`."""
    facts = dict(_iter_usage_facts(classification, statistics, corpus_sizes.reference_words > 0))
    facts |= _iter_form_facts(normalize_orthography(statistics.word), classification.word_class)
    return [
        {"template": CLASS_REASONS[name], "values": facts[name]}
        for name in SUPPORTING_REASONS[classification.word_class]
        if name in facts
    ]


def _iter_usage_facts(
    classification: Classification, statistics: TermStatistics, has_reference: bool
) -> Iterator[tuple[str, dict[str, Any]]]:
    usage, occurrences = classification.evidence.usage, classification.evidence.occurrences
    if has_reference and not statistics.reference_uses:
        yield "absent", {}
    elif usage.growth > 1:
        yield "grown", {"uses": statistics.window_uses, "reference": statistics.reference_uses}
    if (form_count := len({occurrence.word_id for occurrence in occurrences})) >= MIN_VARIED_FORM_COUNT:
        yield "forms", {"forms": form_count}
    if max(usage.previous_concentration, usage.next_concentration) > MIN_FIXED_CONCENTRATION:
        yield "fixed_neighbour", {}
    if usage.egyptian_probability < 0.25:
        yield "foreign_posts", {}
    if correction := max(occurrences, key=lambda occurrence: occurrence.doubt * occurrence.slip).correction:
        yield "correction", {"correction": correction}


def _iter_form_facts(key: str, word_class: WordClass) -> Iterator[tuple[str, dict[str, Any]]]:
    stem = find_stem(key)
    frequency, derivation_count = max(map(get_general_frequency, (key, stem))), count_root_derivations(stem) or 0
    # Matching English is slow, so it is skipped where it could not be a reason.
    source = find_english_source(key) if word_class == "novel" else None
    if source and source.log_likelihood_ratio > MIN_ENGLISH_LOG_RATIO:
        yield "english", {"source": source.word}
    conditions = {
        "unlisted": not frequency,
        "listed": frequency > MIN_LISTED_FREQUENCY,
        "no_root": not derivation_count,
        "root": derivation_count >= MIN_ROOT_DERIVATIONS,
        "old_loanword": is_established_loanword(key),
        "listed_name": is_listed_name(key),
        "name_spelling": word_class == "name" and not is_listed_name(key) and compute_name_probability(key) > 0.5,
        "other_dialect": is_other_dialect_word(key),
    }
    yield from ((name, {}) for name, holds in conditions.items() if holds)
