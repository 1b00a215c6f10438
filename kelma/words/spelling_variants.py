"""Intentional spelling variation in Egyptian Arabic, which has no standard orthography."""

import functools
from collections.abc import Iterator

import regex

from kelma.text.normalization import normalize_orthography
from kelma.words.affixes import parse_slot

# A written pattern, its standard spelling, and the probability of that variation, in normalized letters.
VARIATION_RULES = [
    (regex.compile(pattern), standard, probability)
    for pattern, standard, probability in [
        ("[ست]", "ث", 0.01),  # تلاته، حديس
        ("[زد]", "ذ", 0.02),  # دهب، لزيز
        ("ض", "ظ", 0.02),  # ضهر
        ("ز", "ظ", 0.003),  # مزبوط
        ("ظ", "ض", 0.003),  # ظابط
        ("د", "ض", 0.003),  # متدايق
        ("ذ", "ز", 0.003),  # a hypercorrection: ممتاذ
        ("ث", "س", 0.003),  # وثخ
        ("^(و?)حا?(?=[يتن]..)", r"\1ه", 0.1),  # the future: حنروح
        ("^(و?[هب])ا(?!ا)(?=...)", r"\1", 0.01),  # هاروح، باكلم
        ("^او(?=..)", "ق", 0.001),  # اودام
        ("ا$", "ه", 0.003),  # كدا، حاجا
        ("ه$", "ا", 0.002),  # احنه
        ("[اه]$", "ي", 0.002),  # بقا، امته
        ("و$", "ه", 0.01),  # عندو
        ("و$", "وا", 0.2),  # قالو
        ("وا$", "و", 0.02),  # برضوا
        ("وا$", "ه", 0.002),  # عندوا
        ("ا$", "اء", 0.01),  # مسا
        ("(?<=[كتش])ي$", "", 0.003),  # معاكي، مفيشي
        (r"(?<!^[بل])اا", "ا", 0.01),  # an elongated vowel: عااش
        ("وو", "و", 0.01),
        ("(?<=....)يي(?=ن$)", "ي", 0.001),
        ("(?<!....)يي|يي(?!ن$)", "ي", 0.01),
        ("رر", "ر", 0.003),
        (r"(.)\1$", r"\1", 0.002),  # ياربب
        ("(?<=^.)[او](?=..)", "", 0.0002),  # a short vowel written long: كورسي
        # A long vowel shortens before a stressed plural ending: حجات، عرفين.
        ("^((?:و?(?:ب?ال|لل))?[^ا])(?=[^ا]ات$|[^ا]{2}ين$)", r"\1ا", 0.02),
        ("^(و?[يتنا]ست.)(?=.$)", r"\1ي", 0.01),  # the jussive of a hollow verb: لم يستجب
        ("ج$", "ك", 0.0005),  # the Gulf feminine pronoun: عمرج
        ("(?<=.)ء(?=.)", "ي", 0.003),  # a hamza without its seat: راءع
        ("^ا(?=...)", "", 0.0003),  # a prothetic vowel: اكتير
    ]
]
HAMZA = regex.compile("[ءأؤئ]|^ا")
# A hamza written beside its seat or without it, and the seats that it may have: موءمن، مسءول، هاديء.
UNSEATED_HAMZA = regex.compile("(?<=.)[اوي]?ء(?=.)|يء$")
HAMZA_SEATS = "اوي"
# Particles that are as often written onto the next word as apart from it: ياعم، مابينهم، ولاحاجه.
ATTACHED_PARTICLES = parse_slot({"و": 0.5, "يا عبد": 0.3, "ويا ابو": 0.2, "ما وما": 0.1, "لا ولا": 0.05, "لو": 0.01})
# Particles shortened to one letter, each with its rate among the next word's uses.
SHORTENED_PARTICLES = [
    (regex.compile(pattern), particle, probability)
    for pattern, particle, probability in [
        ("^و?ف(?=ال)", "في", 0.01),  # فالدنيا
        ("^و?ف", "في", 0.002),  # فمش، فبيتنا
        ("^و?ع(?=ال|ل)", "علي", 0.005),  # عاللي
        ("^و?م(?=ال)", "من", 0.0005),  # مالبيت
        ("^[وبلع]?ه(?=ال)", "هذا", 0.001),  # Levantine and Gulf: هالوقت
        ("^و?ي(?!ال)", "يا", 0.0003),  # يبابا
    ]
]
# A variation at least this probable is an accepted spelling, and is never corrected.
MIN_ACCEPTED_PROBABILITY = 0.003
CACHE_SIZE_WORDS = 2000


@functools.lru_cache(CACHE_SIZE_WORDS)
def generate_standard_spellings(word: str) -> tuple[tuple[str, float], ...]:
    """Return each normalized spelling of which `word` could be a variant, with the variation's probability."""
    key = normalize_orthography(word)
    spellings = [  # ق is spoken as a hamza: بيئول، دلوأتي
        (f"{key[: hamza.start()]}ق{key[hamza.end() :]}", 0.003 if hamza.start() else 0.002)
        for hamza in HAMZA.finditer(word)
    ]
    spellings += [
        (key[: match.start()] + match.expand(standard) + key[match.end() :], probability)
        for pattern, standard, probability in VARIATION_RULES
        for match in pattern.finditer(key)
        # ئي and ىئ normalize to a doubled letter, but are not an elongated vowel.
        if not (match[0] == "يي" and "ئ" in word[match.start() : match.end()])
    ]
    return tuple(spellings)


def generate_particle_hosts(key: str) -> Iterator[tuple[str, float]]:
    """Yield what remains of `key` without each shortened particle that it may start with, and the particle's rate."""
    for pattern, _, probability in SHORTENED_PARTICLES:
        if (match := pattern.match(key)) and len(key) - match.end() > 1:
            yield key[match.end() :], probability


def find_accepted_spellings(word: str) -> set[str]:
    """Return the spellings of which `word` is an accepted variant, including those with a particle separated."""
    key = normalize_orthography(word)
    separated = {f"{particle} {key.removeprefix(particle)}" for particle in filter(key.startswith, ATTACHED_PARTICLES)}
    for pattern, particle, _ in SHORTENED_PARTICLES:
        if match := pattern.match(key):
            restored, rest = key[: match.end() - 1] + particle, key[match.end() :]
            separated |= {restored + rest, f"{restored} {rest}"}
    if key.startswith(("و", "ف", "عال", "هال", "مال")):
        separated.add(key[1:])
    seated = {UNSEATED_HAMZA.sub(seat, key) for seat in HAMZA_SEATS}
    variants = generate_standard_spellings(word)
    return (
        separated | seated | {standard for standard, probability in variants if probability >= MIN_ACCEPTED_PROBABILITY}
    )


def compute_spelling_plausibility(word: str) -> float:
    """Return how plausible `word` is as an intentional spelling. For example, ة and ى occur only word-finally."""
    inner = word.removesuffix("ء")[:-1]  # شىء
    return 1e-4 if "ة" in inner else 0.003 if "ى" in inner or word[0] in "ئؤ" else 1.0
