"""Recognize a common word that has become a name, from the neighbours of its uses.

A name is definite without the article. So it follows a cue (تطبيق طلبات), and it also stands alone after prepositions
that usually take a definite noun (أحسن من طلبات). An adjective does only the first, and a common noun rarely both.
"""

from collections.abc import Collection
from typing import Literal

from kelma.terms.senses.config import SenseConfig
from kelma.terms.senses.sampling import Neighbours, Use, get_neighbours
from kelma.words.function_words import is_function_word
from kelma.words.proper_names import PERSON_CATEGORIES, find_listed_name, get_name_cues

ARTICLE = "ال"
# في and عند are omitted, because they also introduce an indefinite noun: في مشكلة, عند حد.
PREPOSITIONS = frozenset({"من", "علي", "عن", "مع", "زي", "مثل"})
DEGREE_ADVERBS = frozenset({"جدا", "اوي", "قوي", "خالص", "للغايه"})
MIN_GRADED_USES = 2


def find_new_name_uses(key: str, window: Collection[Use], reference: Collection[Use], config: SenseConfig) -> list[Use]:
    """Return the uses in `window` in which `key` is a name, if it is a common word in `reference`, or else none."""
    slots = {use: slot for use in window if (slot := _classify_slot(get_neighbours(use)))}
    prepositions = {get_neighbours(use)[0] for use, slot in slots.items() if slot == "preposition"}
    if (
        len(slots) < max(config.min_independent_uses, config.min_name_slot_fraction * len(window))
        or list(slots.values()).count("cue") < config.min_cued_name_uses
        or len(prepositions) < config.min_name_prepositions
    ):
        return []
    reference_count = sum(_classify_slot(get_neighbours(use)) is not None for use in reference)
    is_new = len(slots) / len(window) >= config.min_name_rate_ratio * reference_count / len(reference)
    is_person = (match := find_listed_name(key)) and match.category in PERSON_CATEGORIES
    is_bare_noun = not key.startswith(ARTICLE) and can_be_name(key, [*window, *reference])
    return list(slots) if is_new and is_bare_noun and not is_person else []


def can_be_name(key: str, uses: Collection[Use]) -> bool:
    """Return False for a title or an adjective, which also stand by name cues: دكتور محمد, تطبيق فاشل."""
    graded_count = sum(get_neighbours(use)[1] in DEGREE_ADVERBS for use in uses)
    return graded_count < MIN_GRADED_USES and not get_name_cues(key, "").follows_title


def compute_name_cue_fraction(uses: Collection[Use]) -> float:
    """Return the fraction of `uses` that follow a title or a word such as تطبيق, or are next to a personal name."""
    all_cues = (get_name_cues(*get_neighbours(use)) for use in uses)
    return sum(
        cues.follows_title or cues.follows_given_name or cues.follows_organization_noun or cues.precedes_name
        for cues in all_cues
    ) / len(uses)


def _classify_slot(neighbours: Neighbours) -> Literal["cue", "preposition"] | None:
    """Return why a word between `neighbours` may be a name, or None if nothing suggests it."""
    previous_key, next_key = neighbours
    if next_key.startswith(ARTICLE) and not is_function_word(next_key):  # It heads a construct: طلبات العملاء.
        return None
    if previous_key in PREPOSITIONS:
        return "preposition"
    cues = get_name_cues(previous_key, "")
    # After التطبيق, a word is a predicate.
    is_apposition = cues.follows_organization_noun and not previous_key.removeprefix("و").startswith((ARTICLE, "لل"))
    return "cue" if is_apposition or cues.follows_title else None
