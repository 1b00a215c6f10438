"""Extract tokens and hashed n-grams from posts in any language, with no vocabulary and no stop words."""

import itertools
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import regex
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import HashingVectorizer

from kelma.text.normalization import STANDARD_LETTER_TABLE, normalize_orthography

MAX_TEXT_LENGTH = 4000  # characters; longer posts are truncated
OPENING_WORD_COUNT = 3
FEATURE_COUNT = 2**20

LINK_OR_MENTION = r"https?://\S+|(?<!\w)@\w+"
UNSPACED_SCRIPTS = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"  # each character is a token
WORD = regex.compile(
    rf"(?V1){LINK_OR_MENTION}|{UNSPACED_SCRIPTS}\p{{M}}*|[[\p{{L}}\p{{M}}]--{UNSPACED_SCRIPTS}]+|\d+|\S"
)
LINK_OR_MENTION_REGEX = regex.compile(LINK_OR_MENTION)
# Invisible characters, tashkeel, tatweel and variation selectors. Other scripts' marks are part of their spelling.
IGNORED_CHARACTERS = regex.compile(r"[\p{Cf}\p{Cs}\u064b-\u065f\u0670\u0640\ufe0e\ufe0f]")
ELONGATION = regex.compile(r"(\D)\1{2,}")
DIGIT_TABLE = str.maketrans("٠١٢٣٤٥٦٧٨٩۰۱۲۳۴۵۶۷۸۹", "0123456789" * 2)

Words = tuple[str, ...]


def tokenize_text(text: str) -> Words:
    """Return the normalized tokens of `text`. Emoji and punctuation are tokens, and each link or mention is `@`."""
    text = unicodedata.normalize("NFKC", text[:MAX_TEXT_LENGTH])[:MAX_TEXT_LENGTH]
    text = LINK_OR_MENTION_REGEX.sub(" @ ", IGNORED_CHARACTERS.sub("", text).casefold())
    normalized = normalize_orthography(text.translate(STANDARD_LETTER_TABLE)).translate(DIGIT_TABLE)
    return tuple(WORD.findall(ELONGATION.sub(r"\1\1", normalized)))


def build_duplicate_key(words: Words) -> Words:
    """Return a key for `words` that ignores RT, links, mentions, emoji and punctuation, to match near duplicates."""
    content_words = tuple(word for word in words if word[0].isalnum())
    return content_words[content_words[:1] == ("rt",) :] or words


def extract_char_ngrams(text: str, sizes: range) -> list[str]:
    """Return the character n-grams of `text` for each of `sizes`."""
    return [text[start : start + size] for size in sizes for start in range(len(text) - size + 1)]


def _extract_post_ngrams(words: Words) -> list[str]:
    """Return the character n-grams, words and word bigrams of the post with `words`.

    Character n-grams and bigrams span word boundaries, so they capture a negation with the word that it negates.
    """
    padded = ("\x02", *words, "\x03")
    bigrams = [f"\t{first} {second}" for first, second in itertools.pairwise(padded)]
    # The first words often carry the sentiment or the topic, so their n-grams are also separate features.
    opening_ngrams = [
        f"\n{ngram}" for ngram in extract_char_ngrams(" ".join(("", *words[:OPENING_WORD_COUNT], "")), range(2, 5))
    ]
    return [
        *extract_char_ngrams(" ".join(padded), range(1, 6)),
        *(f"\t{word}" for word in words),
        *bigrams,
        *opening_ngrams,
    ]


def hash_ngrams(items: Iterable[Any], extract_ngrams: Callable[[Any], list[str]], feature_count: int) -> csr_matrix:
    """Return a binary matrix of the hashed n-grams that `extract_ngrams` gives for each of `items`."""
    return HashingVectorizer(
        analyzer=extract_ngrams,
        n_features=feature_count,
        binary=True,
        norm=None,
        alternate_sign=False,
        dtype=np.float32,
    ).transform(items)


@dataclass(frozen=True)
class PostFeatures:
    """The tokens and the hashed n-gram matrix of a batch of posts."""

    words: Sequence[Words]
    ngrams: csr_matrix

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "PostFeatures":
        """Extract the features of `texts`."""
        words = list(map(tokenize_text, texts))
        return cls(words, hash_ngrams(words, _extract_post_ngrams, FEATURE_COUNT))

    def select_rows(self, mask: np.ndarray) -> "PostFeatures":
        """Return the features of the posts where the boolean `mask` is true."""
        return PostFeatures(list(itertools.compress(self.words, mask)), self.ngrams[mask])
