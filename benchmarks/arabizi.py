"""Measure Arabizi word accuracy on model-written sentences, beside the open transliterators that are installed.

pip install egyptian-arabizi-franco arabizikit franco-arabic-transliterator "setuptools<81"
"""

import difflib
import json
import logging
import re
import time
from collections.abc import Callable
from pathlib import Path

from kelma.text.arabizi.words import find_arabizi_words
from kelma.text.normalization import normalize_words, standardize_letters

SENTENCES_PATH = Path(__file__).parent / "data" / "arabizi.jsonl"
# Whether a proclitic is attached is a convention, so the outputs and the references are all given the same one.
CONVENTIONS = [
    (r"\b(و|ب|ل|ال|وال|بال|فال|عال|لل) ", r"\1"),
    (r"\bفي? ال(?!لي\b)", "فال"),
    (r"\b(?:ع|علي) ال(?!لي\b)", "عال"),
    (r"\bما ?(?=\w+ش\b)", "م"),
    (r"\bان ?شاء? ?الله", "انشالله"),
    (r"\bالحمد لله", "الحمدلله"),
]

Transliterator = Callable[[str], str]


def transliterate_with_kelma(text: str) -> str:
    """Return the Arabic spellings of the words that kelma identifies as Arabizi. A missed word counts as an error."""
    return " ".join(span.word for span in find_arabizi_words(text))


def _load_egyptian_arabizi_franco() -> Transliterator:
    from egyptian_arabizi_franco import Converter

    return Converter(threads=1).convert


def _load_arabizikit() -> Transliterator:
    from arabizikit import transliterate

    return lambda text: transliterate(text, dialect_hint="egyptian").text


def _load_franco_arabic_transliterator() -> Transliterator:
    from franco_arabic_transliterator.franco_arabic_transliterator import FrancoArabicTransliterator

    transliterator = FrancoArabicTransliterator()
    logging.disable(logging.INFO)
    return lambda text: transliterator.transliterate(text, method="lexicon")


LOADERS: dict[str, Callable[[], Transliterator]] = {
    "kelma": lambda: transliterate_with_kelma,
    "egyptian-arabizi-franco": _load_egyptian_arabizi_franco,
    "arabizikit": _load_arabizikit,
    "franco-arabic-transliterator": _load_franco_arabic_transliterator,
}


def read_sentences(split: str = "test") -> list[dict[str, str]]:
    """Return the rows of `split`, each with `arabizi` and `arabic`."""
    return [row for row in map(json.loads, SENTENCES_PATH.read_text("utf-8").splitlines()) if row["split"] == split]


def compute_word_accuracy(transliterate: Transliterator, rows: list[dict[str, str]]) -> float:
    """Return the fraction of the reference words that the output has, ignoring hamza, ة/ه and ى/ي."""
    correct_count = word_count = 0
    for row in rows:
        output, reference = _split_words(transliterate(row["arabizi"])), _split_words(row["arabic"])
        correct_count += sum(
            block.size for block in difflib.SequenceMatcher(None, output, reference).get_matching_blocks()
        )
        word_count += len(reference)
    return correct_count / word_count


def _split_words(text: str) -> list[str]:
    text = " ".join(normalize_words(map(standardize_letters, text.split())))
    for pattern, replacement in CONVENTIONS:
        text = re.sub(pattern, replacement, text)
    return text.split()


def main() -> None:
    rows = read_sentences()
    print(f"{len(rows)} sentences, {sum(len(_split_words(row['arabic'])) for row in rows)} words")
    for name, load in LOADERS.items():
        try:
            transliterate = load()
        except ImportError as error:
            print(f"{name:<30} skipped: {error}")
            continue
        transliterate("ahlan")
        start_time = time.process_time()
        accuracy = compute_word_accuracy(transliterate, rows)
        milliseconds = 1000 * (time.process_time() - start_time) / len(rows)
        print(f"{name:<30} {accuracy:.1%} of words, {milliseconds:.0f} ms of CPU a sentence")


if __name__ == "__main__":
    main()
