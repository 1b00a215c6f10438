"""Examine or correct unstored texts with a detector in this process."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from kelma.db.engine import transaction
from kelma.db.posts.tokens import get_word_classes
from kelma.records import Decision, Depth
from kelma.services.model.analysis import ExaminedText, read_span_decisions
from kelma.text.dialect import compute_egyptian_probability
from kelma.words.edits import CorrectedText, CorrectionOptions, correct_text
from kelma.words.labels import UNCORRECTED_CLASSES

if TYPE_CHECKING:
    from kelma.detector import Detector


def examine_with_detector(detector: "Detector", texts: Sequence[str], depth: Depth) -> list[ExaminedText]:
    """Examine `texts` at `depth`."""
    return [
        ExaminedText(
            text,
            [(span, evidence, detector.get_headword(span.word)) for span, evidence in words],
            compute_egyptian_probability([span.word for span, _ in words]),
        )
        for text, words in zip(texts, detector.examine(texts, depth), strict=True)
    ]


def correct_with_stored_decisions(
    detector: "Detector", texts: Sequence[str], options: CorrectionOptions
) -> list[CorrectedText]:
    """Return `texts` corrected with `options` and the reviewers' decisions, and with their terms' classes."""
    examined = detector.examine_spelling(texts, options.depth)
    span_lists = [[span for span, _ in words] for words in examined]
    headwords = {word: detector.get_headword(word) for word in {span.word for spans in span_lists for span in spans}}
    with transaction() as db:
        decision_lists = read_span_decisions(db, span_lists, headwords)
        classes = get_word_classes(db, headwords)
    protected = {word: Decision("normal") for word, name in classes.items() if name in UNCORRECTED_CLASSES}
    decision_lists = [
        [decision or protected.get(span.word) for span, decision in zip(spans, decisions, strict=True)]
        for spans, decisions in zip(span_lists, decision_lists, strict=True)
    ]
    return [
        correct_text(text, words, decisions, options, detector.lexicon)
        for text, words, decisions in zip(texts, examined, decision_lists, strict=True)
    ]
