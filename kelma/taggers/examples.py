"""Clean and validate the labelled examples that every training method takes."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from kelma.errors import KelmaError
from kelma.taggers.protocol import Example
from kelma.text.normalization import normalize_orthography, standardize_letters

MIN_EXAMPLES = 20
MIN_EXAMPLES_PER_LABEL = 5
MAX_LABELS = 100
MAX_LABEL_LENGTH = 100
MAX_TEXT_LENGTH = 25_000  # characters, as for a post; longer texts are truncated
INVALID_CHARACTERS = re.compile("[\0\ud800-\udfff]")
ARABIC_RUN = re.compile("[\u0600-\u06ff\ufb50-\ufdff\ufe70-\ufefc]+")
INTEGER = re.compile(r"([+-]?\d{1,30})(?:[.,٫]0{1,2})?")


def clean_text(text: str) -> str:
    """Return `text` truncated, stripped and in NFC, with NUL characters and surrogates replaced."""
    valid_text = INVALID_CHARACTERS.sub("\ufffd", text[:MAX_TEXT_LENGTH])
    return unicodedata.normalize("NFC", valid_text).replace("\xa0", " ").strip()


def format_label(label: object) -> str:
    """Return the canonical spelling of `label`: 1, 1.0 and ١ become 1, and True and TRUE become true."""
    visible = (
        character
        for character in clean_text(str(label))
        if character.isspace() or unicodedata.category(character) not in ("Cc", "Cf")
    )
    spelling = " ".join("".join(visible).split())
    if match := INTEGER.fullmatch(unicodedata.normalize("NFKC", spelling).replace("\u2212", "-")):
        return str(int(match[1]))
    return spelling.lower() if spelling.lower() in ("true", "false") else spelling


def normalize_label(label: object) -> str:
    """Return the key by which `label` is compared, ignoring case, spaces, tashkeel and hamza.

    Other scripts keep their combining marks, which may be vowels.
    """
    normalized = ARABIC_RUN.sub(lambda match: normalize_orthography(standardize_letters(match[0])), format_label(label))
    return normalized.replace(" ", "").casefold()


def validate_examples(pairs: Iterable[tuple[str, object]]) -> list[Example]:
    """Return the cleaned examples for the (text, label) `pairs`, with each label in its most frequent spelling."""
    keyed_texts, spellings = [], defaultdict[str, Counter[str]](Counter)
    for example_number, (text, label) in enumerate(pairs, 1):
        has_text = isinstance(text, str) and text.strip()
        if not has_text or label is None or label != label or not normalize_label(label):  # NaN != NaN
            raise KelmaError(f"Example {example_number:,} has no text or no label.")
        keyed_texts.append((clean_text(text), key := normalize_label(label)))
        spellings[key][format_label(label)] += 1
    label_by_key = {key: counts.most_common(1)[0][0] for key, counts in spellings.items()}
    examples = [Example(text, label_by_key[key]) for text, key in keyed_texts]
    _validate_label_counts(Counter(example.label for example in dict.fromkeys(examples)))
    return examples


def _validate_label_counts(counts: Counter[str]) -> None:
    """Raise `KelmaError` unless `counts`, the number of distinct examples of each label, is enough to train on."""
    if len(counts) > MAX_LABELS or any(len(label) > MAX_LABEL_LENGTH for label in counts):
        raise KelmaError(
            f"There are {len(counts):,} different labels, such as {max(counts, key=len)[:40]!r}. A tagger takes up to "
            f"{MAX_LABELS}, of up to {MAX_LABEL_LENGTH} characters each. Is that the right column?"
        )
    if len(counts) == 1:
        raise KelmaError(f"Every row has the same label, {min(counts)!r}. A tagger needs two labels or more.")
    if counts.total() < MIN_EXAMPLES:
        raise KelmaError(
            f"Too few rows: {counts.total()} different ones have a text and a label. "
            f"A tagger needs {MIN_EXAMPLES} or more, and does better with hundreds."
        )
    if rare_labels := [f"{label!r} has {count}" for label, count in counts.items() if count < MIN_EXAMPLES_PER_LABEL]:
        listing = ", ".join(rare_labels[:5]) + (", and more" if rare_labels[5:] else "")
        raise KelmaError(
            f"Too few rows for a label: {listing}. Each needs "
            f"{MIN_EXAMPLES_PER_LABEL} different rows or more. Add some, relabel those rows or remove them."
        )
