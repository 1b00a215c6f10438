"""Choose the uses that may form a new sense, leaving out fixed phrases, names and what the reference attests."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kelma.terms.senses.config import SenseConfig
from kelma.terms.senses.names import can_be_name, compute_name_cue_fraction
from kelma.terms.senses.sampling import Neighbours, Use, get_neighbours
from kelma.terms.senses.screening import Screening, is_content_word
from kelma.text.normalization import normalize_orthography
from kelma.words.proper_names import is_listed_name


@dataclass(frozen=True, slots=True)
class CandidateSense:
    window_uses: list[Use]
    reference_uses: list[Use]  # those most like `window_uses`, then random ones
    is_name: bool  # a common word of the reference has become a name
    dropped_fraction: float = 0.0  # of the likeliest new uses, which are attested or in a fixed phrase


def select_candidate_uses(
    key: str, screening: Screening, reference_neighbours: Mapping[Neighbours, int], config: SenseConfig
) -> CandidateSense | None:
    """Return the uses of the form `key` for the model to compare, or None if they cannot be a new sense.

    `reference_neighbours` counts the form's uses in the whole reference.
    """
    window, reference = (
        sorted(probabilities, key=probabilities.__getitem__, reverse=True)
        for probabilities in (screening.window, screening.reference)
    )
    reference_uses = _select_reference_uses(screening, reference, config)
    if screening.name_uses:
        return CandidateSense(screening.name_uses[: config.candidate_use_count], reference_uses, is_name=True)

    likeliest = window[: config.candidate_use_count]
    reference_cue_fraction = compute_name_cue_fraction(screening.reference)
    is_substitute_name = is_listed_name(normalize_orthography(screening.substitute or "?"))
    if is_listed_name(key) and (is_substitute_name or reference_cue_fraction >= config.min_name_cue_fraction):
        return None
    has_name_cues = compute_name_cue_fraction(likeliest) >= config.min_name_cue_fraction + 2 * reference_cue_fraction
    is_name = has_name_cues and can_be_name(key, window + reference)

    attested_counts: Counter[tuple[int, str]] = Counter()
    for neighbours, count in reference_neighbours.items():
        attested_counts.update(dict.fromkeys(enumerate(neighbours), count))
    neighbour_counts: Counter[tuple[int, str]] = Counter()
    candidates = []
    for use in likeliest:
        collocates = [(side, word) for side, word in enumerate(get_neighbours(use)) if is_content_word(word)]
        neighbour_counts.update(collocates)
        is_attested = any(attested_counts[collocate] >= config.min_attested_pair_count for collocate in collocates)
        is_phrase = any(neighbour_counts[collocate] > config.max_uses_per_neighbour for collocate in collocates)
        if not is_attested and (is_name or not is_phrase):
            candidates.append(use)
    if len(candidates) < max(config.min_independent_uses, 2 * len(likeliest) / 3):
        return None
    return CandidateSense(candidates, reference_uses, is_name, 1 - len(candidates) / len(likeliest))


def _select_reference_uses(screening: Screening, ranked_uses: Sequence[Use], config: SenseConfig) -> list[Use]:
    """Return the first of the reference's `ranked_uses`, then random ones from the same quantile as the candidates.

    The window's likeliest uses are atypical of any word, so uses from all the reference would differ from them.
    """
    similar_count, random_count = config.similar_reference_use_count, config.random_reference_use_count
    quantile_size = len(ranked_uses) * config.candidate_use_count // len(screening.window)
    eligible = set(ranked_uses[similar_count : max(quantile_size, similar_count + random_count)])
    return [*ranked_uses[:similar_count], *[use for use in screening.reference if use in eligible][:random_count]]
