"""A GRU classifier. A word's embedding is the sum of its character n-grams' embeddings, so unseen words have one."""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np
import torch
from sklearn.preprocessing import normalize
from torch import Tensor, nn

from kelma.taggers.ensemble.features import PostFeatures, Words, extract_char_ngrams, hash_ngrams

MAX_WORDS = 80
MAX_WORD_LENGTH = 30
BUCKET_COUNT = 2**15
EMBEDDING_SIZE = 32
TARGET_STEPS_PER_EPOCH = 30  # within batch sizes of 16 to 128 posts
DROPOUT = 0.3
WORD_DROPOUT = 0.15


class PaddedSequences:
    """Posts as a padded matrix of word ids. The n-grams of each distinct word are extracted once."""

    def __init__(self, tokenized_posts: Sequence[Words]) -> None:
        id_by_word = {"": 0}
        rows = [
            [id_by_word.setdefault(word, len(id_by_word)) for word in words[:MAX_WORDS]] or [0]
            for words in tokenized_posts
        ]
        self.lengths = np.array([len(row) for row in rows])
        self.word_ids = np.zeros((len(rows), self.lengths.max()), dtype=np.int32)
        self.word_ids[np.arange(self.lengths.max()) < self.lengths[:, None]] = np.concatenate(rows)
        self.ngrams = normalize(hash_ngrams(id_by_word, _extract_word_ngrams, BUCKET_COUNT))

    def batch_by_length(self, batch_size: int, order: np.ndarray) -> list[np.ndarray]:
        """Split the post indices in `order` into batches of similar length, to minimize padding."""
        return np.array_split(order[np.argsort(self.lengths[order], kind="stable")], math.ceil(len(order) / batch_size))


def _extract_word_ngrams(word: str) -> list[str]:
    """Return `word` with boundary markers, and its character n-grams."""
    padded = f"<{word[:MAX_WORD_LENGTH]}>"
    return [padded, *extract_char_ngrams(padded, range(2, 5))]


class Gru(nn.Module):
    def __init__(self, hidden_size: int, label_count: int) -> None:
        super().__init__()
        self.embedding = nn.EmbeddingBag(BUCKET_COUNT, EMBEDDING_SIZE, mode="sum", include_last_offset=True)
        self.gru, self.head = nn.GRU(EMBEDDING_SIZE, hidden_size), nn.Linear(2 * hidden_size, label_count)
        nn.init.normal_(self.embedding.weight, std=0.02)

    @classmethod
    def from_arrays(cls, **arrays: np.ndarray) -> "Gru":
        """Build the model from the `arrays` of `to_arrays`."""
        model = cls(arrays["gru.weight_hh_l0"].shape[1], len(arrays["head.bias"]))
        model.load_state_dict({name: torch.tensor(array) for name, array in arrays.items()})
        return model.eval()

    def forward(self, sequences: PaddedSequences, batch: np.ndarray) -> Tensor:
        """Return the logits of the posts in `batch`. The GRU is unidirectional, so padding cannot affect them."""
        lengths = torch.tensor(sequences.lengths[batch])[:, None]
        states = self.gru(self._embed_words(sequences, sequences.word_ids[batch, : int(lengths.max())].T))[0]
        mask = torch.arange(len(states))[:, None, None] < lengths
        pooled = torch.cat([(states * mask).sum(0) / lengths, states.masked_fill(~mask, -1).max(0).values], 1)
        return self.head(nn.functional.dropout(pooled, DROPOUT, self.training))

    def _embed_words(self, sequences: PaddedSequences, word_ids: np.ndarray) -> Tensor:
        """Return the embeddings of `word_ids`, with word dropout during training."""
        distinct_ids, inverse_indices = np.unique(word_ids, return_inverse=True)
        ngrams = sequences.ngrams[distinct_ids]
        vectors = self.embedding(*map(torch.tensor, (ngrams.indices, ngrams.indptr, ngrams.data)))
        vectors = nn.functional.embedding(torch.tensor(inverse_indices), vectors)
        return vectors * nn.functional.dropout(torch.ones(*word_ids.shape, 1), WORD_DROPOUT, self.training)

    def compute_scores(self, features: PostFeatures) -> np.ndarray:
        """Return the logits for `features`, with a row for each post."""
        sequences, scores = PaddedSequences(features.words), np.empty((len(features.words), self.head.out_features))
        with _use_single_thread(), torch.no_grad():
            for batch in sequences.batch_by_length(256, np.arange(len(scores))):
                scores[batch] = self(sequences, batch).numpy()
        return scores

    def to_arrays(self) -> dict[str, np.ndarray]:
        """Return the state dict as NumPy arrays."""
        return {name: tensor.numpy() for name, tensor in self.state_dict().items()}


def fit_gru(features: PostFeatures, labels: np.ndarray, seed: int, size: int, epochs: int, rate: float) -> Gru:
    """Fit a GRU of hidden `size` to `features` and `labels`, for `epochs` at the initial learning `rate`."""
    sequences, rng, targets = PaddedSequences(features.words), np.random.default_rng(seed), torch.tensor(labels)
    batch_size = min(max(len(labels) // TARGET_STEPS_PER_EPOCH, 16), 128)
    epoch_batches = [sequences.batch_by_length(batch_size, rng.permutation(len(labels))) for _ in range(epochs)]
    steps = [batches[index] for batches in epoch_batches for index in rng.permutation(len(batches))]
    with _use_single_thread(), torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.manual_seed(seed)
        model = Gru(size, labels.max() + 1)
        optimizer = torch.optim.Adam(model.parameters(), rate, fused=True)
        scheduler = torch.optim.lr_scheduler.LinearLR(optimizer, 1, 0, len(steps))
        for batch in steps:
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(sequences, batch), targets[batch]).backward()
            optimizer.step()
            scheduler.step()
    return model.eval()


@contextlib.contextmanager
def _use_single_thread() -> Iterator[None]:
    """Limit torch to one thread in the block. The matrices are too small to gain from parallelism."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(thread_count)
