"""A count-based model of which words fit a context. It stands in for the language model, at a thousandth of the cost.

A fit is a log-likelihood ratio: the probability of a context around the word, over that around any word. It is a
weighted sum of two estimates: from the exact neighbours, and from their dense vectors.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from kelma.terms.senses.context_space import (
    ContextSpace,
    add_class_vectors,
    compute_word_vectors,
    fit_context_space,
    normalize_rows,
)
from kelma.terms.senses.sampling import CONTEXT_RADIUS_WORDS, Use
from kelma.text.normalization import normalize_orthography
from kelma.words.cooccurrence import AFFIXES

BOUNDARY_ID, UNKNOWN_ID = 0, 1
CENTER = CONTEXT_RADIUS_WORDS  # the column of the word itself in an encoded context
ADJACENT_OFFSETS = (-1, 1)
DISTANT_OFFSETS = tuple(offset for offset in range(-CENTER, CENTER + 1) if abs(offset) > 1)
EXCLUDED_FIT = -9.0


@dataclass(frozen=True, slots=True)
class ContextModelConfig:
    substitute_count: int = 2000  # the most frequent words, which are tried in each context
    min_substitute_uses: int = 5
    lexicalized_shape_count: int = 200  # the most frequent words are shapes of their own
    discount: float = 0.75  # subtracted from each bigram count, and given to the neighbour's shape
    substitute_shape_prior: float = 10.0
    own_shape_prior: float = 1.5
    own_distant_prior: float = 0.7
    # Neighbours are not independent evidence, so their weights are under 1.
    substitute_weights: tuple[float, float] = (0.56, 0.28)  # adjacent words, and distant ones
    own_weights: tuple[float, float] = (0.5, 0.25)
    vector_weight: float = 0.3
    min_distant_pmi: float = 0.4  # in magnitude; smaller values are dropped, which keeps the table sparse
    max_topic_frequency: float = 5e-4  # at which a word's topic vector has half of its squared length
    covariance_uses_per_substitute: int = 20


@dataclass(frozen=True, slots=True)
class Contexts:
    """Encoded contexts, with a row for each use."""

    ids: np.ndarray  # word ids, padded so that the use's word is in the column `CENTER`
    points: np.ndarray  # in the `ContextSpace`

    def __getitem__(self, rows: slice) -> "Contexts":
        return Contexts(self.ids[rows], self.points[rows])


class ContextModel:
    """Neighbour counts of the posts of both periods, each post a sequence of words. Reposts count once."""

    def __init__(
        self,
        reference_posts: Iterable[Sequence[str]],
        window_posts: Iterable[Sequence[str]],
        config: ContextModelConfig = ContextModelConfig(),
    ) -> None:
        self.config = config
        self._ids_by_key = {"": BOUNDARY_ID, "?": UNKNOWN_ID}
        self._ids_by_word: dict[str, int] = {}
        self._spelling_counts: Counter[str] = Counter()
        reference, window = self._encode_posts(reference_posts), self._encode_posts(window_posts)
        corpus, size = np.concatenate([reference, window]), len(self._ids_by_key)
        self._counts = np.bincount(corpus, minlength=size).clip(1)
        self._shapes = self._assign_shapes()
        reference_counts, window_counts = (np.bincount(ids, minlength=size) for ids in (reference, window))
        self._reference_frequencies = (reference_counts + 0.5) / len(reference)
        self._reference_shape_frequencies = (np.bincount(self._shapes, reference_counts) + 0.5) / len(reference)

        ranked_ids = np.argsort(-(window_counts / len(window) + reference_counts / len(reference)), kind="stable")
        is_usable = (ranked_ids > UNKNOWN_ID) & (self._counts[ranked_ids] >= config.min_substitute_uses)
        self._substitute_ids = ranked_ids[is_usable][: config.substitute_count]
        spellings = {self._ids_by_word[word]: word for word, _ in reversed(self._spelling_counts.most_common())}
        self.substitutes = [spellings[word_id] for word_id in self._substitute_ids]
        self._columns = np.full(size, -1)
        self._columns[self._substitute_ids] = range(len(self._substitute_ids))
        window_frequencies = (window_counts + 0.5) / len(window)
        self.substitute_growths = np.log(window_frequencies / self._reference_frequencies)[self._substitute_ids]

        post_indices = np.cumsum(corpus == BOUNDARY_ID)
        adjacent = [self._count_neighbours(corpus, post_indices, [offset]) for offset in ADJACENT_OFFSETS]
        distant = self._count_neighbours(corpus, post_indices, DISTANT_OFFSETS)
        word_tables, self._shape_tables = zip(*map(self._build_adjacent_tables, adjacent), strict=True)
        distant_table = self._build_distant_table(distant)
        self._mean_distant_fits = distant_table.sum(1) / max(len(self.substitutes), 1)
        self._word_table = sparse.vstack([*word_tables, distant_table], "csr")
        self._syntax_vectors, self._topic_vectors = self._build_word_vectors(adjacent, distant)
        self._space = self._fit_space(corpus, post_indices, adjacent, distant)
        # A small corpus has too few substitutes to estimate the space from.
        self._vector_weight = config.vector_weight * len(self.substitutes) / config.substitute_count

    def encode_contexts(self, uses: Sequence[Use]) -> Contexts:
        ids = np.full((len(uses), 2 * CENTER + 1), BOUNDARY_ID, np.int32)
        for row, use in zip(ids, uses, strict=True):
            start, words = CENTER - use.word_index, use.context.words
            row[start : start + len(words)] = [self._ids_by_word.get(word, UNKNOWN_ID) for word in words]
        return Contexts(ids, self._space.project(self._embed_contexts(ids)))

    def compute_substitute_fits(self, contexts: Contexts, column: int | None = None) -> np.ndarray:
        """Return the fits of all `substitutes`, or the one at `column`, with a row for each of `contexts`."""
        size, distant_ids = len(self._counts), _select_distant_words(contexts.ids)
        adjacent_ids = [contexts.ids[:, CENTER + offset] for offset in ADJACENT_OFFSETS]
        table_rows = np.column_stack([adjacent_ids[0], adjacent_ids[1] + size, distant_ids + 2 * size])
        columns = slice(None) if column is None else slice(column, column + 1)
        fits = _sum_rows(self._word_table, table_rows, column)
        for ids, shape_table in zip(adjacent_ids, self._shape_tables, strict=True):
            fits += shape_table[self._shapes[ids], columns]
        fits -= self._mean_distant_fits[distant_ids].sum(1, keepdims=True)
        fits += self._vector_weight * self._space.compute_word_fits(contexts.points, columns)
        if column is None:  # A word that is in a context shares its neighbours, without being able to replace it.
            rows, positions = np.nonzero(self._columns[contexts.ids] >= 0)
            fits[rows, self._columns[contexts.ids[rows, positions]]] = EXCLUDED_FIT
        return fits

    def compute_similarity(self, contexts: Contexts, column: int) -> float:
        """Return the cosine of the mean of `contexts` with the mean context of the substitute at `column`."""
        mean = contexts.points.mean(0) * np.sqrt(self._space.between_variances)
        return float(normalize_rows(mean) @ normalize_rows(self._space.word_means[column]))

    def compute_own_fits(self, contexts: Contexts, is_reference: np.ndarray) -> np.ndarray:
        """Return the fit of one word in its `contexts`, learned from only the rows where `is_reference`.

        Such a row is left out of its own estimate, so that the fits of the two periods are comparable.
        """
        config, reference_count = self.config, is_reference.sum()
        other_counts = reference_count - is_reference
        fits = np.zeros(len(is_reference))
        for offset in ADJACENT_OFFSETS:
            neighbours = contexts.ids[:, CENTER + offset]
            matches = _count_matches(neighbours, is_reference) * (neighbours != UNKNOWN_ID)
            unseen_probability = min(0.9, (matches[is_reference] == 0).mean() + 0.03)  # Good-Turing
            lifts = matches / (self._reference_frequencies[neighbours] * other_counts)
            fits += np.log((1 - unseen_probability) * lifts + unseen_probability)
            shapes = self._shapes[neighbours]
            expected = self._reference_shape_frequencies[shapes] * other_counts
            fits += _compute_log_ratio(_count_matches(shapes, is_reference), expected, config.own_shape_prior)
        distant_ids = _select_distant_words(contexts.ids)
        is_word = distant_ids > UNKNOWN_ID
        matches = _count_matches(distant_ids.ravel(), is_reference.repeat(distant_ids.shape[1])).reshape(is_word.shape)
        expected = self._reference_frequencies[distant_ids] * is_word[is_reference].sum()
        distant_fits = (_compute_log_ratio(matches, expected, config.own_distant_prior) * is_word).sum(1)
        adjacent_weight, distant_weight = config.own_weights
        vector_fits = self._space.compute_own_fits(contexts.points, is_reference)
        return adjacent_weight * fits + distant_weight * distant_fits + self._vector_weight * vector_fits

    def _encode_posts(self, posts: Iterable[Sequence[str]]) -> np.ndarray:
        """Return the word ids of the distinct `posts`, with a boundary around each, and add new words."""
        distinct_posts = dict.fromkeys(map(tuple, posts))
        for words in distinct_posts:
            self._spelling_counts.update(words)
        for word in self._spelling_counts:
            if word not in self._ids_by_word:
                self._ids_by_word[word] = self._ids_by_key.setdefault(
                    normalize_orthography(word), len(self._ids_by_key)
                )
        word_ids = (self._ids_by_word.get(word, BOUNDARY_ID) for words in distinct_posts for word in (*words, ""))
        return np.array([BOUNDARY_ID, *word_ids], np.int32)

    def _assign_shapes(self) -> np.ndarray:
        """Return a proxy for each word's part of speech: a frequent word itself, or any other word's affixes."""
        lexicalized_ids = {
            BOUNDARY_ID,
            *np.argsort(-self._counts, kind="stable")[: self.config.lexicalized_shape_count],
        }
        shape_ids: dict[object, int] = {}
        shapes = (
            match.groups("") if word_id not in lexicalized_ids and (match := AFFIXES.fullmatch(key)) else key
            for key, word_id in self._ids_by_key.items()
        )
        return np.array([shape_ids.setdefault(shape, len(shape_ids)) for shape in shapes])

    def _count_neighbours(
        self, corpus: np.ndarray, post_indices: np.ndarray, offsets: Sequence[int]
    ) -> sparse.csr_array:
        """Return how often each word (rows) is at one of `offsets` from each substitute (columns), within a post."""
        positions = np.flatnonzero(self._columns[corpus] >= 0)
        rows = _gather_neighbours(corpus, post_indices, positions, offsets)
        is_counted = (rows != BOUNDARY_ID) | (np.abs(offsets) == 1)
        columns = np.broadcast_to(self._columns[corpus[positions], None], rows.shape)
        return sparse.csr_array(
            (np.ones(is_counted.sum(), np.float32), (rows[is_counted], columns[is_counted])),
            (len(self._counts), len(self._substitute_ids)),
        )

    def _build_adjacent_tables(self, counts: sparse.csr_array) -> tuple[sparse.csr_array, np.ndarray]:
        """Return the two terms of each substitute's fit: by the adjacent word in `counts`, and by that word's shape."""
        config, neighbours, corpus_size = self.config, counts.tocoo(copy=True), self._counts.sum()
        substitute_counts, shapes = self._counts[self._substitute_ids], self._shapes[neighbours.row]
        shape_frequencies = np.bincount(self._shapes, self._counts)[:, None] / corpus_size
        shape_counts = np.zeros((len(shape_frequencies), len(substitute_counts)))
        np.add.at(shape_counts, (shapes, neighbours.col), neighbours.data)
        prior, weight = config.substitute_shape_prior, config.substitute_weights[0]
        shape_lifts = (shape_counts / shape_frequencies + prior) / (substitute_counts + prior)
        shape_lifts *= (
            config.discount * np.bincount(neighbours.col, minlength=len(substitute_counts)) / substitute_counts
        )
        expected = self._counts[neighbours.row] * substitute_counts[neighbours.col] / corpus_size
        word_lifts = (neighbours.data - config.discount) / expected
        neighbours.data = (weight * np.log1p(word_lifts / shape_lifts[shapes, neighbours.col])).astype(np.float32)
        return neighbours.tocsr(), (weight * np.log(shape_lifts)).astype(np.float32)

    def _build_distant_table(self, counts: sparse.csr_array) -> sparse.csr_array:
        """Return the term of each substitute's fit for each word that it occurs near, but not next to."""
        table = _compute_pmi(counts, 1)
        table.data *= self.config.substitute_weights[1] * (abs(table.data) >= self.config.min_distant_pmi)
        table.eliminate_zeros()
        return table

    def _build_word_vectors(
        self, adjacent: Sequence[sparse.csr_array], distant: sparse.csr_array
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return each word's vector as an adjacent word, and as a sign of the topic, from its neighbour counts."""
        associations = sparse.hstack(
            [*(_compute_pmi(counts, 0.5) for counts in adjacent), _compute_pmi(distant, 1) / 2]
        )
        syntax = add_class_vectors(compute_word_vectors(associations.tocsr(), self._counts), self._counts, self._shapes)
        is_boundary = (np.arange(len(self._counts)) == BOUNDARY_ID)[:, None]
        weights = (1 + self._counts / self._counts.sum() / self.config.max_topic_frequency)[:, None] ** -0.5
        topic = compute_word_vectors(_compute_pmi(sum(adjacent, distant), 1), self._counts) * weights
        return np.hstack([syntax * ~is_boundary, is_boundary], dtype="f"), (topic * ~is_boundary).astype("f")

    def _embed_contexts(self, ids: np.ndarray) -> np.ndarray:
        """Return a vector for each row of word `ids`: the adjacent words', then the sum of all topic vectors."""
        adjacent = [self._syntax_vectors[ids[:, CENTER + offset]] for offset in ADJACENT_OFFSETS]
        return np.hstack([*adjacent, self._topic_vectors[np.delete(ids, CENTER, axis=1)].sum(1)])

    def _fit_space(
        self,
        corpus: np.ndarray,
        post_indices: np.ndarray,
        adjacent: Sequence[sparse.csr_array],
        distant: sparse.csr_array,
    ) -> ContextSpace:
        """Fit the space to the substitutes' contexts: all of them for the means, and a sample for the covariance."""
        sums = [counts.T @ self._syntax_vectors for counts in adjacent] + [
            sum(adjacent, distant).T @ self._topic_vectors
        ]
        use_counts = self._counts[self._substitute_ids]
        means = np.hstack(sums) / use_counts[:, None].astype("f")
        draws = np.random.default_rng(0).random(len(corpus)) * self._counts[corpus]
        positions = np.flatnonzero((self._columns[corpus] >= 0) & (draws < self.config.covariance_uses_per_substitute))
        ids = _gather_neighbours(corpus, post_indices, positions, range(-CENTER, CENTER + 1))
        return fit_context_space(means, use_counts, self._embed_contexts(ids) - means[self._columns[corpus[positions]]])


def _gather_neighbours(
    corpus: np.ndarray, post_indices: np.ndarray, positions: np.ndarray, offsets: Sequence[int]
) -> np.ndarray:
    """Return the word ids at `offsets` (columns) from `positions` (rows), or the boundary's outside their posts."""
    neighbours = np.add.outer(positions, offsets).clip(0, len(corpus) - 1)
    return np.where(post_indices[neighbours] == post_indices[positions, None], corpus[neighbours], BOUNDARY_ID)


def _compute_pmi(counts: sparse.csr_array, prior: float) -> sparse.csr_array:
    """Return the pointwise mutual information of the nonzero `counts`, smoothed by `prior`."""
    pairs = counts.tocoo(copy=True)
    expected = counts.sum(1)[pairs.row] * counts.sum(0)[pairs.col] / max(counts.sum(), 1)
    pairs.data = _compute_log_ratio(pairs.data, expected, prior).astype(np.float32)
    return pairs.tocsr()


def _sum_rows(table: sparse.csr_array, rows: np.ndarray, column: int | None) -> np.ndarray:
    """Return the sum of the rows of `table` that each row of `rows` indexes, with all columns or only `column`."""
    indices = rows.ravel()
    if column is not None:
        return table[indices, np.full_like(indices, column)].reshape(rows.shape).sum(1, keepdims=True)
    row_starts = np.arange(0, rows.size + 1, rows.shape[1], dtype=table.indptr.dtype)
    selection = np.ones(rows.size, np.float32), indices.astype(table.indices.dtype), row_starts
    return (sparse.csr_array(selection, (len(rows), table.shape[0])) @ table).toarray()


def _select_distant_words(ids: np.ndarray) -> np.ndarray:
    return ids[:, [CENTER + offset for offset in DISTANT_OFFSETS]]


def _count_matches(values: np.ndarray, is_counted: np.ndarray) -> np.ndarray:
    """Return, for each of `values`, how many other entries where `is_counted` are equal to it."""
    _, inverse = np.unique(values, return_inverse=True)
    return np.bincount(inverse, is_counted)[inverse] - is_counted


def _compute_log_ratio(observed: np.ndarray, expected: np.ndarray, prior: float) -> np.ndarray:
    return np.log((observed + prior) / (expected + prior))
