"""The affixes of Egyptian Arabic, in normalized letters, each with an approximate probability.

The probabilities are model-written estimates. Only their order of magnitude matters.
"""

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass

Slot = dict[str, float]


def combine_slots(*slots: Slot) -> Slot:
    """Return every concatenation of one affix from each of `slots`, with its probability."""
    combinations: defaultdict[str, float] = defaultdict(float)
    for choice in itertools.product(*(slot.items() for slot in slots)):
        combinations["".join(affix for affix, _ in choice)] += math.prod(probability for _, probability in choice)
    return dict(combinations)


def parse_slot(rows: dict[str, float]) -> Slot:
    """Parse `rows`, whose keys list affixes of equal probability. `-` is the empty affix."""
    return {affix.strip("-"): probability for affixes, probability in rows.items() for affix in affixes.split()}


CONJUNCTION = parse_slot({"-": 0.88, "و": 0.1, "ف": 0.015})
OBJECT = parse_slot({"-": 0.65, "ه ها ك ني": 0.06, "هم نا": 0.03, "كم و": 0.015, "كي كو كوا هو هوم": 0.005})
DATIVE = parse_slot({"-": 0.9, "لي لك": 0.02, "له لها لهم لنا": 0.01, "لو لكم لكي لكو لكوا ليك ليا ليه": 0.003})
POSSESSIVE = parse_slot({"ي ك ه ها": 0.05, "هم نا": 0.025, "كم": 0.015, "و": 0.006, "كي كو كوا هن هما يا": 0.002})
PRONOUN = POSSESSIVE | parse_slot({"يا كي كو كوا ني هو هوم": 0.01})
NEGATION_PREFIX = parse_slot({"م": 0.07, "ما": 0.03, "-": 0.02})
NEGATION_SUFFIX = parse_slot({"ش": 1, "شي": 0.03})

# بالعربية، عالبحر، فالبيت، يابني، يعم
NOUN_PREFIX = parse_slot({"-": 0.85, "ب ل": 0.05, "يا": 0.02, "ك": 0.008, "ف ع ي": 0.003})
ARTICLE = parse_slot({"ال": 0.8, "بال لل": 0.07, "فال عال": 0.015, "كال يال": 0.004, "مال هال بهال لهال عل فل": 0.001})
# جميلة، جمال، مصريين، بصلاية
NOUN_SUFFIX = parse_slot(
    {"-": 0.6, "ه": 0.15, "ين ات ي": 0.04, "يه": 0.03, "ا": 0.015, "يين ون يات ان تين": 0.005, "ايه": 0.002}
)
CONSTRUCT_SUFFIX = parse_slot({"-": 0.7, "ت": 0.25, "ات": 0.06, "ين": 0.02, "يت ا": 0.01, "ي": 0.005})

# بيكتب، هنكتب، بكتب، حاكتب
TENSE = parse_slot({"-": 0.55, "ب": 0.27, "ه": 0.1, "ح ها": 0.015, "ل س": 0.01, "حا": 0.003, "ما لا": 0.01})
PERSON = parse_slot({"ي ت": 0.36, "ن": 0.1, "ا": 0.12})
IMPERFECT = combine_slots(TENSE, PERSON) | parse_slot({"ب": 0.06, "ه": 0.03, "ح": 0.004})
PASSIVE = parse_slot({"-": 0.95, "ت": 0.05, "ن": 0.01})
IMPERFECT_SUBJECT = parse_slot({"-": 0.72, "وا": 0.1, "ي": 0.07, "و": 0.08, "ون": 0.02, "ين": 0.003})
# The imperative and the derived forms begin with an alef: اكتب، اتكتب، استغرب.
PERFECT = parse_slot({"-": 0.7, "ا": 0.2, "ات": 0.05, "ما": 0.01, "ان": 0.005})
PERFECT_SUBJECT = parse_slot(
    {"-": 0.4, "ت": 0.3, "وا و نا": 0.05, "ي تي": 0.03, "تو توا يت": 0.012, "تم ينا يتي يتو يتوا": 0.004}
)


@dataclass(frozen=True)
class Paradigm:
    stem: str  # "noun", "particle", "imperfect" or "perfect"
    prefixes: Slot
    suffixes: Slot


def _build_verb_paradigms(stem: str, prefixes: Slot, subject: Slot) -> list[Paradigm]:
    """Return the affirmative paradigm and the ما…ش negative paradigm for a verb `stem` type."""
    suffixes = combine_slots(subject, OBJECT, DATIVE)
    return [
        Paradigm(stem, combine_slots(CONJUNCTION, prefixes), suffixes),
        Paradigm(stem, combine_slots(CONJUNCTION, NEGATION_PREFIX, prefixes), combine_slots(suffixes, NEGATION_SUFFIX)),
    ]


PARADIGMS = [
    Paradigm("noun", combine_slots(CONJUNCTION, ARTICLE, {"": 0.4}), NOUN_SUFFIX),
    Paradigm("noun", combine_slots(CONJUNCTION, NOUN_PREFIX), combine_slots(NOUN_SUFFIX, {"": 0.4})),
    Paradigm("noun", combine_slots(CONJUNCTION, NOUN_PREFIX), combine_slots(CONSTRUCT_SUFFIX, POSSESSIVE)),
    # A participle takes objects as a verb does: عايزله، معلقينا، واخداها.
    Paradigm(
        "noun", CONJUNCTION, combine_slots(parse_slot({"-": 0.03, "ا": 0.02, "ين": 0.01, "ي": 0.002}), OBJECT, DATIVE)
    ),
    # The participle of a derived verb: مكبّر، متبهدلين.
    Paradigm(
        "imperfect",
        combine_slots(CONJUNCTION, parse_slot({"م": 0.05, "الم": 0.02, "مت": 0.005})),
        combine_slots(NOUN_SUFFIX, OBJECT),
    ),
    # A preposition or particle with a pronoun: معاكو، معندكوش.
    Paradigm("particle", CONJUNCTION, PRONOUN),
    Paradigm("particle", combine_slots(CONJUNCTION, NEGATION_PREFIX), combine_slots(PRONOUN, NEGATION_SUFFIX)),
    *_build_verb_paradigms("imperfect", combine_slots(IMPERFECT, PASSIVE), IMPERFECT_SUBJECT),
    *_build_verb_paradigms("perfect", combine_slots(PERFECT, {"": 0.5}), PERFECT_SUBJECT),
]

# Forms whose presence in the lexicon indicates a stem's class, each with its usual fraction of the stem's uses.
DIAGNOSTIC_FORMS: dict[str, Slot] = {
    "particle": {},  # a closed class
    "noun": parse_slot({"_": 0.4, "ال_": 0.3, "_ه ال_ه": 0.15, "_ين _ات ال_ات ال_ين": 0.08, "_ك _ها وال_ بال_": 0.04}),
    "imperfect": parse_slot({"ي_ ت_": 0.2, "ن_ بي_ بت_": 0.06, "ي_وا ي_ه ي_ها ي_ك وي_": 0.03, "هي_ هت_": 0.02}),
    "perfect": parse_slot({"_ت": 0.2, "ي_": 0.3, "_وا": 0.05, "_تي _نا و_ت": 0.05, "_توا _تش م_ش م_تش": 0.01}),
}
