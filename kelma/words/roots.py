"""Match a stem against Arabic derivational patterns. A native word's root has other derivations: غسول, يغسل, مغسلة."""

import functools
import re

from kelma.text.frequencies import load_general_frequencies

# In normalized letters, with digits for the root's consonants.
PATTERN_TEXT = """123 1ا23 12ا3 12و3 12ي3 123ان ا123 ا12ا3 ا1ا2ي3 1وا23 12اي3 م123 م12و3 م1ا23 م12ا3 م1ا2ي3 م1ت23 مت123
    مت1ا23 من123 مست123 ت123 ت12ي3 ت1ا23 ا1ت23 ا1ت2ا3 ات123 ان123 ان12ا3 است123 است12ا3"""
PATTERNS = [re.compile(re.sub(r"\d", "(.)", pattern) + "(?:ه|ي|يه|ات|ين)?") for pattern in PATTERN_TEXT.split()]
DERIVATION_TEXT = "ي123 ت123 ن123 123ت ي123ون ال123 ال1ا23 الم12و3 الت12ي3 الم123ه الا12ا3 ال12ا3ه 1ا23ين م12و3ه"
DERIVATION_TEMPLATE = re.sub(r"\d", lambda digit: f"{{{int(digit[0]) - 1}}}", DERIVATION_TEXT)


def count_root_derivations(stem: str) -> int | None:
    """Return how many listed derivations the likeliest root of the normalized `stem` has, or None if it has no root."""
    roots = {match.groups() for pattern in PATTERNS if (match := pattern.fullmatch(stem))}
    return max((_count_derivations(*root) for root in roots if "ا" not in root), default=None)


@functools.lru_cache(50_000)
def _count_derivations(*root: str) -> int:
    return len(load_general_frequencies().keys() & DERIVATION_TEMPLATE.format(*root).split())
