"""Build masked training examples from posts, tokenized and masked as the scorer does it."""

import functools
import random
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from kelma.model.mask_planner import ModelInput, SubwordRange
from kelma.model.scorer import MAX_SUBWORDS
from kelma.text.context_window import WordSequence

MIN_POST_WORDS = 3
MASKED_WORD_FRACTION = 0.2


class EncodedSequence(NamedTuple):
    ids: list[int]
    words: list[SubwordRange]


class TrainingExample(NamedTuple):
    masked: ModelInput
    targets: list[int]


def deduplicate_posts(texts: Iterable[str]) -> list[WordSequence]:
    """Return the distinct word sequences of `texts`, in a deterministic pseudo-random order."""
    sequences = {
        sequence.words: sequence
        for sequence in map(WordSequence.from_text, texts)
        if len(sequence.words) >= MIN_POST_WORDS
    }
    return sorted(sequences.values(), key=lambda sequence: zlib.crc32(" ".join(sequence.words).encode()))


class WordMasker:
    """Encodes posts and masks some of their words."""

    def __init__(self, tokenizer: Any, max_length: int) -> None:
        self.tokenizer, self.max_length = tokenizer, max_length
        self.start_id, *_, self.end_id = tokenizer("")["input_ids"]
        self.get_token_ids = functools.cache(self._encode_word)

    def _encode_word(self, word: str) -> list[int]:
        return self.tokenizer.encode(word[:100], add_special_tokens=False)[:MAX_SUBWORDS]

    def encode_sequences(self, sequences: Sequence[WordSequence]) -> Iterator[EncodedSequence]:
        """Yield the token ids of `sequences`, splitting those that exceed `max_length`."""
        for sequence in sequences:
            ids, words = [self.start_id], list[SubwordRange]()
            for word, punctuation in zip(sequence.words, sequence.punctuation, strict=True):
                word_ids = self.get_token_ids(word) or [self.tokenizer.unk_token_id]
                if len(ids) + len(word_ids) + 2 > self.max_length:
                    yield EncodedSequence([*ids, self.end_id], words)
                    ids, words = [self.start_id], []
                words.append((len(ids), len(ids) + len(word_ids)))
                ids += word_ids + self.get_token_ids(punctuation)[-1:]
            yield EncodedSequence([*ids, self.end_id], words)

    def mask_words(self, encoded: EncodedSequence, rng: random.Random) -> TrainingExample:
        """Mask random words of `encoded`, each from a random subword to its end, as the scorer does."""
        words = rng.sample(encoded.words, max(1, round(MASKED_WORD_FRACTION * len(encoded.words))))
        positions = sorted(position for start, end in words for position in range(rng.randrange(start, end), end))
        ids = [
            self.tokenizer.mask_token_id if position in positions else token_id
            for position, token_id in enumerate(encoded.ids)
        ]
        return TrainingExample(
            ModelInput(tuple(ids), tuple(positions)), [encoded.ids[position] for position in positions]
        )
