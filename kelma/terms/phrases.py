"""Find hashtags, and phrases of two to five words."""

from collections.abc import Container, Iterator, Mapping, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

import regex

from kelma.errors import KelmaError, Message
from kelma.records import Span
from kelma.text.tokenization import MAX_HASHTAG_LENGTH, tokenize

MAX_PHRASE_WORDS = 5
MAX_TERM_LENGTH = 200  # characters. An index entry has a limit, and a post can hold a run of letters of any length.
NOT_ARABIC = regex.compile(r"[[\p{L}\p{N}]--\p{Script_Extensions=Arabic}]|\d", regex.V1)


class Mention(NamedTuple):
    """One occurrence of a hashtag or phrase in a post."""

    surface_form: str
    position: int  # of its first word
    start: int
    end: int


def parse_term(text: str) -> str:
    """Return `text` as the cleaned word, hashtag or phrase that posts would match. Raise if no post could match it."""
    term = repr(text.strip()[:40])
    if len(text) > MAX_TERM_LENGTH:
        raise KelmaError(Message("{term} is longer than {limit} characters.", term=term, limit=MAX_TERM_LENGTH))
    if not (spans := tokenize(text)):
        raise KelmaError(Message("{term} has no Arabic word.", term=term))
    if "#" in text or "＃" in text:
        hashtag = spans[0].hashtag
        if not hashtag or len(text.split()) > 1 or any(span.hashtag != hashtag for span in spans):
            raise KelmaError(
                Message(
                    "{term} must be one hashtag of up to {limit} characters, with no spaces.",
                    term=term,
                    limit=MAX_HASHTAG_LENGTH,
                )
            )
        return hashtag
    if NOT_ARABIC.search(text):
        raise KelmaError(Message("{term} has digits or non-Arabic letters, which only a hashtag can have.", term=term))
    if not all(span.joined for span in spans[1:]):
        raise KelmaError(Message("{term} is more than one term. Give each separately.", term=term))
    if len(spans) > MAX_PHRASE_WORDS:
        raise KelmaError(
            Message(
                "{term} has {count} words, and the limit for a phrase is {limit}.",
                term=term,
                count=len(spans),
                limit=MAX_PHRASE_WORDS,
            )
        )
    return " ".join(span.word for span in spans)


def find_hashtags(text: str, spans: Sequence[Span]) -> Iterator[Mention]:
    """Yield the hashtags of `text`, given its word `spans`."""
    if "#" not in text and "＃" not in text:
        return

    def get_hashtag_key(indexed_span: tuple[int, Span]) -> tuple[str | None, int]:
        span = indexed_span[1]
        return span.hashtag, max(text.rfind(mark, 0, span.start) for mark in "#＃") if span.hashtag else 0

    for (tag, start), group in groupby(enumerate(spans), get_hashtag_key):
        if tag:
            words = list(group)
            yield Mention(tag, words[0][0], start, words[-1][1].end)


def find_phrases(
    spans: Sequence[Span], normalized: Mapping[str, str], bigrams: Container[tuple[str, ...]]
) -> Iterator[Mention]:
    """Yield each run of two to `MAX_PHRASE_WORDS` adjacent `spans` that begins with one of `bigrams`.

    `normalized` maps each word to its normalized form.
    """
    keys = [normalized[span.word] for span in spans]
    for position in [index for index, bigram in enumerate(pairwise(keys)) if bigram in bigrams]:
        first, phrase = spans[position], keys[position]
        for last in range(position + 1, min(position + MAX_PHRASE_WORDS, len(spans))):
            if not spans[last].joined:
                break
            phrase += f" {keys[last]}"
            yield Mention(phrase, position, first.start, spans[last].end)
