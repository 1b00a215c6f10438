"""Latin words that are not Arabizi, such as instapay. They are terms that can rise, but not tokens with a label."""

import bisect
from collections.abc import Iterator, Sequence

from kelma.errors import KelmaError, Message
from kelma.records import Span
from kelma.terms.phrases import MAX_TERM_LENGTH, Mention, parse_term
from kelma.text.arabizi.words import ARABIC_LETTER, find_arabizi_words, iter_latin_matches, normalize_latin

# These would rise whenever English does.
FUNCTION_WORDS = frozenset(
    """
    about all am an and are as at be been but by can did do for from had has have he her him his how i'm if in is it
    it's me my no not of on or our out rt she so than that the their them then there they this to up us via was we were
    what when who will with would you your
    """.split()  # noqa: SIM905
)


def find_latin_mentions(text: str, spans: Sequence[Span]) -> Iterator[Mention]:
    """Yield the Latin terms of `text`, given its token `spans`. A text with no token has none.

    A mention's position is that of the token after it, or of the last token.
    """
    for match in iter_latin_matches(text) if spans else ():
        position = bisect.bisect_right(spans, match.start(), key=lambda span: span.end)
        is_token = position < len(spans) and spans[position].start <= match.start()
        if not is_token and _is_counted(spelling := normalize_latin(match[0])):
            yield Mention(spelling, min(position, len(spans) - 1), *match.span())


def is_latin_term(term: str) -> bool:
    """Return whether `term`, as `parse_any_term` returns it, is a Latin word."""
    return not ARABIC_LETTER.search(term)


def get_latin_key(text: str) -> str:
    """Return the key that `text` would have as a Latin term, or "" if it is not one Latin word."""
    word = text.strip().lstrip("#")
    return normalize_latin(word) if any(match[0] == word for match in iter_latin_matches(word)) else ""


def parse_any_term(text: str) -> str:
    """Return `text` as `parse_term` does, but also accept Arabizi, as its Arabic spelling, and one other Latin word."""
    text = text.strip()
    if len(text) > MAX_TERM_LENGTH or not is_latin_term(text) or not any(iter_latin_matches(text)):
        return parse_term(text)
    spans = find_arabizi_words(text)
    if " ".join(text[span.start : span.end] for span in spans).split() == text.split():
        return parse_term(" ".join(span.word for span in spans))
    if not _is_counted(spelling := get_latin_key(text)):
        raise KelmaError(
            Message("{term} must be Arabizi, or one Latin word that is not a function word.", term=repr(text[:40]))
        )
    return spelling


def _is_counted(spelling: str) -> bool:
    return len(spelling) > 1 and spelling not in FUNCTION_WORDS
