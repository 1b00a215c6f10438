"""A post as model context: its cleaned words and the punctuation after each."""

from collections.abc import Sequence
from dataclasses import dataclass

import regex

from kelma.records import Span
from kelma.text.tokenization import LINK, tokenize

PUNCTUATION = regex.compile(rf"(?:{LINK})(*SKIP)(*FAIL)|[.،,؟?!:\n…\p{{Extended_Pictographic}}]", regex.V1)
CONTEXT_WORDS = 14  # on each side; more distant words add little
PUNCTUATION_MAP = {"،": "،", ",": "،", "؟": "؟", "?": "؟", "!": "!", ":": ":"}


@dataclass(frozen=True, slots=True)
class WordSequence:
    """The cleaned words of a post, with the punctuation that follows each."""

    words: tuple[str, ...]
    punctuation: tuple[str, ...]  # one for each word, mostly empty. An emoji or a line break reads as a full stop

    @classmethod
    def from_text(cls, text: str, spans: Sequence[Span] | None = None) -> "WordSequence":
        """Build the sequence for `text`, reusing its `spans` if they are given."""
        spans = tokenize(text) if spans is None else spans
        ends = [*(span.start for span in spans[1:]), len(text)]
        matches = (PUNCTUATION.search(text, span.end, end) for span, end in zip(spans, ends, strict=False))
        return cls(
            tuple(span.word for span in spans),
            tuple(PUNCTUATION_MAP.get(match[0], ".") if match else "" for match in matches),
        )

    def replace_word(self, index: int, text: str, word_count: int = 1) -> tuple["WordSequence", range]:
        """Replace `word_count` words at `index` with `text`. Return the context window and the new words' indices."""
        start, end, replacement = max(index - CONTEXT_WORDS, 0), index + word_count, text.split()
        words = (*self.words[start:index], *replacement, *self.words[end : end + CONTEXT_WORDS])
        punctuation = (
            *self.punctuation[start:index],
            *[""] * (len(replacement) - 1),
            *self.punctuation[end - 1 : end + CONTEXT_WORDS],
        )
        return WordSequence(words, punctuation), range(index - start, index - start + len(replacement))

    def __str__(self) -> str:
        return " ".join(part for pair in zip(self.words, self.punctuation, strict=True) for part in pair if part)
