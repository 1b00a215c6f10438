"""Turn the evidence and decisions for a text's words into edits, and apply them."""

import bisect
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self, get_args

from kelma.errors import KelmaError
from kelma.records import DEPTHS, Decision, Depth, Evidence, Span, Thresholds
from kelma.terms.reviews.decision_scope import SenseDecisions, get_covering_decision
from kelma.text.diacritics_and_elongation import remove_lengthening, remove_tashkeel
from kelma.text.frequencies import ARABIC_WORD
from kelma.words.labels import label_token
from kelma.words.lexicon import Lexicon
from kelma.words.preferred_spellings import get_usual_spelling

EditKind = Literal["spelling", "transliteration", "normalization"]

EDIT_KINDS: tuple[EditKind, ...] = get_args(EditKind)
THRESHOLDS = Thresholds()
# HTML tags, entities, written line breaks and the contact names in a chat's mentions.
MARKUP = re.compile(r"</?[A-Za-z][^<>]{0,500}>|&#?\w{2,10};|\\[nrt]|@\u2068[^\u2068\u2069]{1,100}\u2069")


@dataclass(frozen=True, slots=True)
class CorrectionOptions:
    min_confidence: float = 0.9  # of a spelling correction. The other options apply to every word
    depth: Depth = "fast"
    remove_lengthening: bool = False
    remove_tashkeel: bool = False
    unify_spellings: bool = False
    transliterate: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise KelmaError(f"min_confidence must be between 0 and 1, got {self.min_confidence}.")
        if self.depth not in DEPTHS:
            raise KelmaError(f"depth must be fast or full, got {self.depth!r}.")


@dataclass(frozen=True, slots=True)
class Edit:
    """A replacement for `text[start:end]` of the original text, in code points."""

    start: int
    end: int
    replacement: str
    confidence: float
    kind: EditKind = "spelling"


class CorrectedText(str):
    """A corrected text, with the `edits` that produced it. It is a `str`, so a data frame can store it directly."""

    edits: tuple[Edit, ...]

    def __new__(cls, text: str, edits: Iterable[Edit] = ()) -> Self:
        corrected = super().__new__(cls, text)
        corrected.edits = tuple(edits)
        return corrected

    @property
    def text(self) -> str:
        """The corrected text as a plain `str`."""
        return str(self)


def apply_edits(text: str, edits: Sequence[Edit]) -> CorrectedText:
    """Return `text` with `edits` applied. They are in order, and do not overlap."""
    parts, offset = [], 0
    for edit in edits:
        parts += [text[offset : edit.start], edit.replacement]
        offset = edit.end
    return CorrectedText("".join(parts) + text[offset:], edits)


def correct_text(
    text: str,
    words: Sequence[tuple[Span, Evidence]],
    decisions: Sequence[Decision | SenseDecisions | None],
    options: CorrectionOptions,
    lexicon: Lexicon,
) -> CorrectedText:
    """Return `text` corrected, given its examined `words` and the decision on each. Hashtags and markup are kept."""
    corrections = {edit.start: edit for edit in _iter_spelling_edits(text, words, decisions, options)}
    markup_bounds = [offset for match in MARKUP.finditer(text) for offset in match.span()]
    edits: list[Edit] = []
    for span, _ in words:
        is_in_markup = bisect.bisect_right(markup_bounds, span.start) % 2
        if span.hashtag or is_in_markup or (edits and span.start < edits[-1].end):
            continue
        edit = corrections.get(span.start) or _build_optional_edit(text, span, options)
        if edit and options.unify_spellings and not span.cut_off:
            parts = edit.replacement.split(" ")
            spellings = (get_usual_spelling(part, lexicon) if ARABIC_WORD.fullmatch(part) else part for part in parts)
            edit = replace(edit, replacement=" ".join(spellings))
        if edit and edit.replacement != text[edit.start : edit.end]:
            edits.append(edit)
    return apply_edits(text, edits)


def _iter_spelling_edits(
    text: str,
    words: Sequence[tuple[Span, Evidence]],
    decisions: Sequence[Decision | SenseDecisions | None],
    options: CorrectionOptions,
) -> Iterator[Edit]:
    """Yield an edit for each correction that is likely enough. The two parts of a split word get one edit or none."""
    tokens = {
        index: label_token(text, span, evidence, THRESHOLDS, get_covering_decision(decision, evidence, THRESHOLDS))
        for index, ((span, evidence), decision) in enumerate(zip(words, decisions, strict=True))
        if (decision or evidence.correction is not None)
        and (span.transliteration_confidence is None or options.transliterate)
    }
    for index, token in tokens.items():
        if not token.correction or token.confidence is None or token.confidence < options.min_confidence:
            continue
        end, next_token = token.end, tokens.get(index + 1)
        if next_token and next_token.correction == "" and next_token.reviewed == token.reviewed:
            end = next_token.end
        elif next_token and words[index + 1][1].correction == "" and token.correction == words[index][1].correction:
            continue  # The correction includes the next word, which a decision has labelled otherwise.
        yield Edit(token.start, end, token.correction, token.confidence)


def _build_optional_edit(text: str, span: Span, options: CorrectionOptions) -> Edit | None:
    """Return the edit that `options` request for the correctly spelt word at `span`. It may change nothing."""
    if span.transliteration_confidence is not None:
        edit = Edit(span.start, span.end, span.word, span.transliteration_confidence, "transliteration")
        return edit if options.transliterate else None
    if not (options.remove_tashkeel or options.remove_lengthening or options.unify_spellings):
        return None
    replacement = text[span.start : span.end]
    if options.remove_tashkeel:
        replacement = remove_tashkeel(replacement)
    if options.remove_lengthening:
        replacement = remove_lengthening(replacement)
    return Edit(span.start, span.end, replacement, 1.0, "normalization")
