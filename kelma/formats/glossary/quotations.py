"""Truncate a post to a quotation around its headword."""

import re
from collections.abc import Iterable, Iterator

from kelma.formats.glossary.collation import WORD, fold_spelling
from kelma.formats.glossary.document import Span, clean_text
from kelma.formats.redaction import MASKS
from kelma.rendering.highlight import Offsets, extract_excerpt_context, split_into_segments

CONTEXT_WORD_COUNT = 10  # on each side of the headword
REPEATED_LETTER = re.compile(r"(.)\1+")
MASK = re.compile(f"({'|'.join(MASKS.values())})")

WordKeys = tuple[str, ...]


def build_spelling_keys(spellings: Iterable[str]) -> set[WordKeys]:
    """Return the keys under which `build_quotation` finds `spellings` in a post."""
    return {keys for spelling in spellings if (keys := tuple(_build_key(spelling).split()))}


def build_quotation(text: str, spelling_keys: set[WordKeys]) -> list[Span]:
    """Return an excerpt of the post `text` around its first use of `spelling_keys`, or else of its beginning.

    Stored offsets cannot be used, because redaction has moved them.
    """
    text = " ".join(clean_text(text).split())
    keyword = _find_keyword(text, spelling_keys)
    before, after = extract_excerpt_context(text, keyword, CONTEXT_WORD_COUNT * (1 if keyword.end else 2))
    before, after = before.replace("… ", "…\u00a0"), after.replace(" …", "\u00a0…")
    spans = [*_split_context(before), Span(text[keyword.start : keyword.end], "Keyword"), *_split_context(after)]
    return [span for span in spans if span.text]


def _build_key(text: str) -> str:
    """Return `text` folded, and without elongation."""
    return REPEATED_LETTER.sub(r"\1", fold_spelling(text))


def _find_keyword(text: str, spelling_keys: set[WordKeys]) -> Offsets:
    """Return the offsets of the first words of `text` that have one of `spelling_keys`, or an empty range."""
    word_counts = sorted(set(map(len, spelling_keys)), reverse=True)
    starts: list[int] = []
    keys: list[str] = []
    for word in WORD.finditer(text):
        starts.append(word.start())
        keys.append(_build_key(word[0]))
        for word_count in word_counts:
            if word_count <= len(keys) and tuple(keys[-word_count:]) in spelling_keys:
                return Offsets(starts[-word_count], word.end())
    return Offsets(0, 0)


def _split_context(text: str) -> Iterator[Span]:
    """Yield the spans of `text`, isolating masks, mentions and links, which run left to right."""
    for index, part in enumerate(MASK.split(text)):
        for segment in split_into_segments(part):
            yield Span(segment.text, direction="ltr" if index % 2 or segment.is_isolated else None)
