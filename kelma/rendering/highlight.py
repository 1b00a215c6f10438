"""Split a post into segments for markup, without changing its text."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import regex

from kelma.text.tokenization import LINK, MENTION

# Without bidi isolation, a right-to-left line renders @name as name@ and moves a link's last slash to its start.
LEFT_TO_RIGHT_PATTERN = regex.compile(rf"({LINK}|{MENTION})", regex.V1 | regex.I)
MAX_EXCERPT_CONTEXT_LENGTH = 150  # characters on each side, for text with few spaces


class TextSpan(Protocol):
    """Any object with `start` and `end` offsets in code points."""

    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


class Offsets(NamedTuple):
    start: int
    end: int


@dataclass(frozen=True, slots=True)
class Segment:
    """A substring of a post. `span` is set if it is a highlighted word."""

    text: str
    span: TextSpan | None = None
    is_isolated: bool = False  # a mention or a link, which needs bidi isolation


def split_into_segments(text: str, spans: Iterable[TextSpan] = ()) -> Iterator[Segment]:
    """Yield the segments whose concatenation is `text`. `spans` must be sorted, with offsets in code points."""
    offset = 0
    for span in spans:
        yield from _split_plain_text(text[offset : span.start])
        yield Segment(text[span.start : span.end], span)
        offset = span.end
    yield from _split_plain_text(text[offset:])


def _split_plain_text(text: str) -> Iterator[Segment]:
    """Split unhighlighted `text` into segments, marking mentions and links as isolated."""
    return (
        Segment(part, is_isolated=index % 2 == 1)
        for index, part in enumerate(LEFT_TO_RIGHT_PATTERN.split(text))
        if part
    )


def extract_context(text: str, span: TextSpan, max_words: int) -> tuple[str, str]:
    """Return up to `max_words` whole words on each side of `span`, with an ellipsis where `text` is truncated."""
    left_context = regex.search(rf"(?r)(?:\S+\s+){{0,{max_words}}}\S*\Z", text[: span.start])[0]
    right_context = regex.match(rf"\S*(?:\s+\S+){{0,{max_words}}}", text[span.end :])[0]
    omitted_before, omitted_after = (
        text[: span.start - len(left_context)].strip(),
        text[span.end + len(right_context) :].strip(),
    )
    return ("… " if omitted_before else "") + left_context, right_context + (" …" if omitted_after else "")


def extract_excerpt_context(text: str, span: TextSpan, max_words: int) -> tuple[str, str]:
    """Return the result of `extract_context`, with at most `MAX_EXCERPT_CONTEXT_LENGTH` characters on each side."""
    before, after = extract_context(text, span, max_words)
    return (
        before if len(before) <= MAX_EXCERPT_CONTEXT_LENGTH else f"… {before[-MAX_EXCERPT_CONTEXT_LENGTH:]}",
        after if len(after) <= MAX_EXCERPT_CONTEXT_LENGTH else f"{after[:MAX_EXCERPT_CONTEXT_LENGTH]} …",
    )


def get_text_direction(text: str) -> str:
    """Return the `dir` attribute for the post `text`: ltr for Arabizi, which has no Arabic letter."""
    return "rtl" if regex.search(r"\p{Script=Arabic}", text) else "ltr"


def is_web_url(url: str | None) -> bool:
    """Return whether `url` is HTTP or HTTPS. It is untrusted, so javascript: and data: must never become links."""
    return bool(url and regex.match(r"https?://[^\s/]", url, regex.I))
