"""Find the recurring expressions of two to five words in a sample of posts, and rank the fixed ones."""

import math
from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from kelma.terms.phrases import MAX_PHRASE_WORDS, MAX_TERM_LENGTH
from kelma.terms.ranking.reasons import REASONS, Ranking
from kelma.terms.trends.detection import can_trend
from kelma.text.normalization import normalize_orthography

PROCLITIC_LETTERS = frozenset("وفبل")
Ngram = tuple[str, ...]
Side = Literal["start", "end"]
SIDES: tuple[Side, ...] = ("start", "end")


@dataclass(frozen=True, slots=True)
class ExpressionConfig:
    min_authors: int = 5
    # At each split of an expression into two parts: the pointwise mutual information in bits, and the fraction of the
    # rarer part's uses that are in the expression.
    min_association: float = 3.0
    min_fixed_association: float = 4.5
    min_fixed_cohesion: float = 0.35
    min_edge_cohesion: float = 0.7  # where the first or last word is a function word
    cohesion_prior_uses: int = 2  # added to the part's uses, so that a few coincidences have a low cohesion
    # A fragment has one of two neighbours on the same side in this fraction of its uses: شاء الله after إن or ما.
    min_fragment_fraction: float = 0.7
    new_expression_factor: float = 2.0  # for the score


CONFIG = ExpressionConfig()


class SampledPost(NamedTuple):
    author: Hashable  # any value that identifies the author, or else the post
    words: Sequence[str | None]  # None separates words that punctuation divides


class Expression(NamedTuple):
    text: str  # its most frequent spelling
    uses: int
    cohesion: float | None  # from 0 to 1; None if it recurs but is not fixed


def find_expressions(posts: Sequence[SampledPost]) -> dict[str, Expression]:
    """Return the expressions that recur in `posts`, by normalized key. `posts` must have no near-duplicates."""
    words = [word for post in posts for word in (*post.words, None)]
    authors = [post.author for post in posts for _ in range(len(post.words) + 1)]
    normalized = {word: word and normalize_orthography(word) for word in set(words)}
    keys = [normalized[word] for word in words]
    offsets_by_ngram = dict(_iter_frequent_ngrams(keys))
    counts = {ngram: len(offsets) for ngram, offsets in offsets_by_ngram.items()}
    word_count = len(keys) - keys.count(None)
    fragments = {
        side: {ngram for ngram, offsets in offsets_by_ngram.items() if _is_fragment(keys, offsets, len(ngram), side)}
        for side in SIDES
    }
    expressions = {}
    for ngram, offsets in offsets_by_ngram.items():
        if len(ngram) < 2 or any(ngram in fragments[side] for side in SIDES):
            continue
        association, cohesion = _measure_weakest_split(ngram, counts, word_count)
        if (
            association >= CONFIG.min_association
            and _has_complete_edges(ngram, counts, fragments)
            and len({authors[offset] for offset in offsets}) >= CONFIG.min_authors
        ):
            spellings = Counter(" ".join(filter(None, words[offset : offset + len(ngram)])) for offset in offsets)
            is_fixed = association >= CONFIG.min_fixed_association and cohesion >= CONFIG.min_fixed_cohesion
            text = spellings.most_common(1)[0][0]
            if len(text) <= MAX_TERM_LENGTH and text.count(" ") < MAX_PHRASE_WORDS:  # A spaced form is two words.
                expressions[" ".join(ngram)] = Expression(text, len(offsets), cohesion if is_fixed else None)
    return expressions


def _is_fragment(keys: Sequence[str | None], offsets: Sequence[int], length: int, side: Side) -> bool:
    """Return whether the n-gram of `length` words at `offsets` nearly always continues in the same way on `side`."""
    neighbours = Counter(keys[offset - 1 if side == "start" else offset + length] for offset in offsets)
    del neighbours[None]
    usual_count = sum(count for _, count in neighbours.most_common(2) if count > 1)
    return length > 1 and usual_count >= CONFIG.min_fragment_fraction * len(offsets)


def _iter_frequent_ngrams(keys: Sequence[str | None]) -> Iterator[tuple[Ngram, list[int]]]:
    """Yield each frequent n-gram of `keys` with its offsets. Only a frequent n-gram is extended, as in PrefixSpan."""
    frontier: list[tuple[Ngram, Sequence[int]]] = [((), range(len(keys)))]
    while frontier:
        prefix, offsets = frontier.pop()
        offsets_by_next = defaultdict(list)
        for offset in offsets:
            offsets_by_next[keys[offset + len(prefix)]].append(offset)
        for key, matches in offsets_by_next.items():
            if key and len(matches) >= CONFIG.min_authors:
                yield (*prefix, key), matches
                if len(prefix) + 1 < MAX_PHRASE_WORDS:
                    frontier.append(((*prefix, key), matches))


def _measure_weakest_split(ngram: Ngram, counts: Mapping[Ngram, int], word_count: int) -> tuple[float, float]:
    """Return the least association and the least cohesion of `ngram`, over its splits into two parts."""
    splits = [(counts[ngram[:index]], counts[ngram[index:]]) for index in range(1, len(ngram))]
    association = math.log2(counts[ngram] * word_count / max(left * right for left, right in splits))
    return association, counts[ngram] / (max(map(min, splits)) + CONFIG.cohesion_prior_uses)


def _has_complete_edges(ngram: Ngram, counts: Mapping[Ngram, int], fragments: Mapping[Side, set[Ngram]]) -> bool:
    """Return whether `ngram` has content, and the rest of it needs any function word at its edge."""
    is_content = [can_trend(word) for word in ngram]
    if sum(is_content) < (1 if is_content[-1] else 2) or len(set(ngram)) == 1:
        return False
    return all(
        is_edge_content
        or rest in fragments[side]
        or counts[ngram] >= CONFIG.min_edge_cohesion * (counts[rest] + CONFIG.cohesion_prior_uses)
        for side, is_edge_content, rest in zip(
            SIDES, (is_content[0], is_content[-1]), (ngram[1:], ngram[:-1]), strict=True
        )
    )


def find_base_expression(key: str, keys: Container[str]) -> str | None:
    """Return the shortest of `keys` that is `key` without proclitics: الحمد لله for والحمد لله."""
    bases = (key[length:] for length in (2, 1) if set(key[:length]) <= PROCLITIC_LETTERS)
    return next((base for base in bases if base in keys), None)


def rank_expression(key: str, cohesion: float, uses: int, is_new: bool) -> Ranking:
    """Rank the fixed expression `key`, which has `uses` in the stream. `is_new` means that the reference lacks it."""
    # One content word after a function word is often only grammar, and a long expression is seldom fixed by chance.
    content_weight = math.sqrt(sum(map(can_trend, key.split())))
    score = cohesion * math.log2(uses) * content_weight * (CONFIG.new_expression_factor if is_new else 1)
    reason = REASONS["new_expression" if is_new else "expression"]
    return Ranking(score, reason, {"uses": uses, "percent": round(100 * cohesion)})
