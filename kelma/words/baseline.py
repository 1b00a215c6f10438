"""Word and bigram counts of the user's baseline corpus."""

import gzip
import itertools
import json
import random
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from kelma.text.context_window import WordSequence
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize

BOUNDARY = ""  # pads the first and the last word of a post
# Every worker holds these counts. Past either limit, the rarest entries are pruned until half remain.
MAX_SPELLINGS = 600_000
MAX_BIGRAMS = 1_000_000
MAX_DEDUPLICATED_POSTS = 500_000
SAMPLE_SIZE_POSTS = 40_000
MIN_ESTABLISHED_COUNT = 3  # A word with fewer uses can still be labelled novel.


@dataclass(frozen=True)
class Baseline:
    spellings: Counter[str] = field(default_factory=Counter)
    bigrams: Counter[str] = field(default_factory=Counter)  # two normalized words, separated by a space
    sample: list[str] = field(default_factory=list)  # a reservoir sample of the posts

    @classmethod
    def from_texts(cls, texts: Iterable[str]) -> "Baseline":
        """Count `texts` in one pass. Reposts are skipped, so that one viral typo does not become a word."""
        baseline, rng = cls(), random.Random(0)
        seen: set[int] = set()
        post_count, limits, pruned = 0, [(baseline.spellings, MAX_SPELLINGS), (baseline.bigrams, MAX_BIGRAMS)], {}
        for text in texts:
            spans = [span for span in tokenize(text) if not span.cut_off and "*" not in span.word]
            words = tuple([span.word for span in spans])
            if not words or hash(words) in seen:
                continue
            if (post_count := post_count + 1) % MAX_DEDUPLICATED_POSTS == 0:
                seen.clear()
            seen.add(hash(words))
            baseline.spellings.update(words)
            baseline.bigrams.update(_iter_bigrams(words))
            for limit_index, (counts, max_size) in enumerate(limits):
                if len(counts) > max_size:
                    _prune_counts(counts, max_size // 2)
                    pruned[limit_index] = counts, max_size
            if len(baseline.sample) < SAMPLE_SIZE_POSTS:
                baseline.sample.append(str(WordSequence.from_text(text, spans)))
            elif (sample_index := rng.randrange(post_count)) < SAMPLE_SIZE_POSTS:
                baseline.sample[sample_index] = str(WordSequence.from_text(text, spans))
        for counts, max_size in pruned.values():  # Otherwise the last posts' rare words would be favoured.
            _prune_counts(counts, max_size // 2)
        return baseline

    def exclude_texts(self, texts: Iterable[str]) -> "Baseline":
        """Return the baseline without the counts of those `texts` that are in its sample."""
        dropped = {str(WordSequence.from_text(text)) for text in texts}.intersection(self.sample)
        excluded, sample = Baseline.from_texts(dropped), [line for line in self.sample if line not in dropped]
        return Baseline(self.spellings - excluded.spellings, self.bigrams - excluded.bigrams, sample)

    def diff_vocabulary(self, other: "Baseline") -> set[str]:
        """Return the normalized words that this baseline and `other` attest differently: never, seldom or enough."""
        return {key for key, _ in self._list_attested_words() ^ other._list_attested_words()}

    def _list_attested_words(self) -> set[tuple[str, bool]]:
        """Return each normalized word, with whether it has `MIN_ESTABLISHED_COUNT` uses."""
        counts: Counter[str] = Counter()
        for word, count in self.spellings.items():
            counts[normalize_orthography(word)] += count
        return {(key, count >= MIN_ESTABLISHED_COUNT) for key, count in counts.items()}

    def to_bytes(self) -> bytes:
        """Serialize the counts and the sample as compressed JSON."""
        return gzip.compress(json.dumps([self.spellings, self.bigrams, self.sample]).encode(), 3, mtime=0)

    @classmethod
    def from_bytes(cls, data: bytes) -> "Baseline":
        """Deserialize `data` that `to_bytes` wrote."""
        spellings, bigrams, sample = json.loads(gzip.decompress(data))
        return cls(Counter(spellings), Counter(bigrams), sample)


def _iter_bigrams(words: Iterable[str]) -> Iterable[str]:
    """Yield the normalized bigrams of `words`, padded with `BOUNDARY`."""
    return map(" ".join, itertools.pairwise([BOUNDARY, *normalize_orthography(" ".join(words)).split(" "), BOUNDARY]))


def _prune_counts(counts: Counter[str], max_size: int) -> None:
    """Keep at most `max_size` of `counts`, and no singleton. Entries with equal counts are kept or dropped together."""
    threshold = max(1, sorted(counts.values(), reverse=True)[max_size] if len(counts) > max_size else 0)
    for key in [key for key, count in counts.items() if count <= threshold]:
        counts.pop(key)
