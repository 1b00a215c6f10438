"""Measure the precision, recall, F0.5 and speed of text correction, beside the open correctors that are installed.

    pip install symspellpy ar-corrector
    python benchmarks/correction.py LABELLED_POSTS BASELINE

Both files are JSON Lines with a `text`. A labelled post also has `words`, a list of `word`, `label` and `correction`
that includes all its typos, labelled `misspelled`. Changes to a word labelled `unsure` are ignored, and so are those
to hamza, ة/ه and ى/ي. Each corrector reads the posts once, with cold caches, and its loading time is not counted.
"""

import argparse
import functools
import json
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from kelma import Detector
from kelma.gc_tuning import defer_collection
from kelma.text.frequencies import load_spelling_frequencies
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize_arabic_script
from kelma.words.baseline import Baseline

KELMA_CONFIDENCES = (0.9, 0.8, 0.7, 0.5)
GENERAL_WORD_COUNT = 10**8  # converts wordfreq's relative frequencies to counts


class Change(NamedTuple):
    original: str
    replacement: str
    confidence: float = 1.0


Corrector = Callable[[Sequence[str]], list[list[Change]]]


def load_kelma(baseline: Baseline) -> Corrector:
    detector = Detector(baseline=baseline)
    detector.correct(["رحت المتسشفى ya 3am"])  # loads the lazy word lists

    def correct(texts: Sequence[str]) -> list[list[Change]]:
        results = detector.correct(texts, min(KELMA_CONFIDENCES))
        return [
            [Change(text[edit.start : edit.end], edit.replacement, edit.confidence) for edit in corrected.edits]
            for text, corrected in zip(texts, results, strict=True)
        ]

    return correct


def load_symspellpy(baseline: Baseline) -> Corrector:
    """Load SymSpell with the word lists that kelma has: wordfreq and `baseline`."""
    from symspellpy import SymSpell, Verbosity

    symspell = SymSpell(max_dictionary_edit_distance=1)
    for word, frequency in load_spelling_frequencies().items():
        symspell.create_dictionary_entry(word, max(round(frequency * GENERAL_WORD_COUNT), 1))
    baseline_scale = GENERAL_WORD_COUNT / max(baseline.spellings.total(), 1)
    for word, count in baseline.spellings.items():
        symspell.create_dictionary_entry(word, round(count * baseline_scale))
    return build_word_corrector(lambda word: symspell.lookup(word, Verbosity.TOP, include_unknown=True)[0].term)


def load_ar_corrector(baseline: Baseline) -> Corrector:
    """Load ar-corrector with its own vocabulary. Its contextual mode always tries two edits, and is far slower."""
    from ar_corrector.corrector import Corrector as ArCorrector

    corrector = ArCorrector()

    def correct_word(word: str) -> str:
        suggestions = corrector.spell_correct(word, 1)
        return suggestions[0][0] if isinstance(suggestions, list) else word

    return build_word_corrector(correct_word)


def build_word_corrector(correct_word: Callable[[str], str]) -> Corrector:
    """Apply `correct_word` to kelma's cleaned tokens outside hashtags, so that no corrector loses by its tokenizer."""
    correct_word = functools.cache(correct_word)

    def correct_text(text: str) -> list[Change]:
        return [
            Change(text[span.start : span.end], replacement)
            for span in tokenize_arabic_script(text)
            if not span.hashtag
            and normalize_orthography(replacement := correct_word(span.word)) != normalize_orthography(span.word)
        ]

    return lambda texts: list(map(correct_text, texts))


def format_scores(posts: Sequence[dict[str, Any]], results: Sequence[list[Change]], min_confidence: float) -> str:
    """Return the scores of those changes in `results` that have `min_confidence`, as table cells."""
    counts: Counter[str] = Counter()
    for post, changes in zip(posts, results, strict=True):
        labels = {word["word"]: word for word in post["words"]}
        words = [post["text"][span.start : span.end] for span in tokenize_arabic_script(post["text"])]
        counts["typos"] += sum(labels.get(word, {}).get("label") == "misspelled" for word in words)
        for change in changes:
            expected = labels.get(change.original) or labels.get(change.original.split()[0], {})
            if change.confidence >= min_confidence and expected.get("label") != "unsure":
                counts["changes"] += 1
                correction = normalize_orthography(expected.get("correction") or "")
                counts["correct"] += correction == normalize_orthography(change.replacement)
    precision, recall = (counts["correct"] / max(counts[name], 1) for name in ("changes", "typos"))
    f_score = 1.25 * precision * recall / (0.25 * precision + recall) if counts["correct"] else 0
    return f"{counts['correct']} of {counts['changes']} | {precision:.1%} | {recall:.1%} | {f_score:.1%}"


def read_json_lines(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def main() -> None:
    loaders = {"kelma": load_kelma, "symspellpy": load_symspellpy, "ar-corrector": load_ar_corrector}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("posts", type=Path)
    parser.add_argument("baseline", type=Path)
    parser.add_argument("--correctors", nargs="+", choices=loaders, default=list(loaders))
    arguments = parser.parse_args()
    posts = read_json_lines(arguments.posts)
    baseline = Baseline.from_texts(post["text"] for post in read_json_lines(arguments.baseline))
    print("| Corrector | Correct changes | Precision | Recall | F0.5 | Posts per second | Posts per CPU second |")
    for name in arguments.correctors:
        try:
            with defer_collection():
                correct = loaders[name](baseline)
        except ModuleNotFoundError:
            print(f"| {name} | not installed |")
            continue
        started_at, started_cpu_time = time.perf_counter(), time.process_time()
        results = correct([post["text"] for post in posts])
        durations = time.perf_counter() - started_at, time.process_time() - started_cpu_time
        speeds = " | ".join(f"{len(posts) / duration:,.0f}" for duration in durations)
        for confidence in KELMA_CONFIDENCES if name == "kelma" else (0,):
            label = f"{name} at {confidence}" if confidence else name
            print(f"| {label} | {format_scores(posts, results, confidence)} | {speeds} |", flush=True)


if __name__ == "__main__":
    main()
