"""Cluster the uses of a word into senses. Reviewed senses keep their uses."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from kelma.terms.senses.sampling import Use
from kelma.terms.senses.semantic_shift import Sample
from kelma.terms.senses.vectors import compute_similarity_matrix

NEIGHBOUR_COUNT = 4
EXPANSION_ROUNDS = 3
# Affinity propagation's negative preference, per use. At its default, a word has six senses or more.
CLUSTER_PENALTY = 0.05


@dataclass(frozen=True, slots=True)
class Sense:
    uses: list[Use]  # the most typical first
    is_new: bool
    id: int | None  # of the stored sense that it continues, if any


def extend_reviewed_senses(samples: Sequence[Sample], reviewed_ids: Container[int]) -> dict[tuple[int, int], int]:
    """Return the reviewed sense of each of `samples` that has one or is close to one, by the key of its use."""
    if not any(sample.use.sense_id in reviewed_ids for sample in samples):
        return {}
    similarity_matrix = compute_similarity_matrix([sample.vector for sample in samples])
    sense_ids = {
        sample.use.key: sample.use.sense_id or _find_neighbour_sense(samples, similarity_matrix, index)
        for index, sample in enumerate(samples)
    }
    return {key: sense_id for key, sense_id in sense_ids.items() if sense_id and sense_id in reviewed_ids}


def find_senses(
    samples: Sequence[Sample],
    new_uses: Container[Use],
    reviewed_senses: Mapping[tuple[int, int], int],
    new_ids: Container[int],
) -> list[Sense]:
    """Cluster `samples` into senses.

    `new_uses`, if any, are the core of a new sense. `reviewed_senses` is the result of `extend_reviewed_senses`, and
    `new_ids` has the ids of the stored senses that are new.
    """
    similarity_matrix = compute_similarity_matrix([sample.vector for sample in samples])
    reviewed_members: defaultdict[int, list[int]] = defaultdict(list)
    unassigned: list[int] = []
    for index, sample in enumerate(samples):
        sense_id = reviewed_senses.get(sample.use.key)
        (reviewed_members[sense_id] if sense_id else unassigned).append(index)

    core = [index for index in unassigned if samples[index].use in new_uses]
    new_members = _expand_cluster(core, unassigned, samples, similarity_matrix) if core else []
    old_clusters = _cluster_uses([index for index in unassigned if index not in new_members], similarity_matrix)
    groups = [(new_members, True), *((members, False) for members in old_clusters)]
    senses = [
        Sense(_sort_by_typicality(members, samples, similarity_matrix), stored_id in new_ids, stored_id)
        for stored_id, members in reviewed_members.items()
    ]
    for members, is_new in groups:
        if members:
            used_ids = {sense.id for sense in senses}
            previous_ids = Counter(samples[index].use.sense_id for index in members).most_common()
            continued_id = next(
                (
                    stored_id
                    for stored_id, _ in previous_ids
                    if stored_id and stored_id not in used_ids and (stored_id in new_ids) == is_new
                ),
                None,
            )
            senses.append(Sense(_sort_by_typicality(members, samples, similarity_matrix), is_new, continued_id))
    return senses


def _find_neighbour_sense(samples: Sequence[Sample], similarity_matrix: np.ndarray, use_index: int) -> int | None:
    """Return the majority sense of the nearest neighbours of `samples[use_index]`, unless it is far from that sense."""
    by_similarity = np.argsort(-similarity_matrix[use_index])
    nearest = [index for index in by_similarity if samples[index].use.sense_id][:NEIGHBOUR_COUNT]
    for sense_id, count in Counter(samples[index].use.sense_id for index in nearest).items():
        if 2 * count > NEIGHBOUR_COUNT:
            members = [index for index, sample in enumerate(samples) if sample.use.sense_id == sense_id]
            median_similarity = np.median(similarity_matrix[np.ix_(members, members)][np.triu_indices(len(members), 1)])
            return sense_id if similarity_matrix[use_index, members].mean() > median_similarity / 3 else None
    return None


def _expand_cluster(
    core: list[int], unassigned: list[int], samples: Sequence[Sample], similarity_matrix: np.ndarray
) -> list[int]:
    """Expand `core` to the window's uses that are nearer to it than to the reference's uses."""
    off_diagonal = similarity_matrix - 2 * np.eye(len(similarity_matrix))
    reference_similarity = _compute_neighbour_similarity(
        off_diagonal, [index for index in unassigned if not samples[index].use.in_window]
    )
    for _ in range(EXPANSION_ROUNDS):
        core_similarity = _compute_neighbour_similarity(off_diagonal, core)
        expanded = [
            index
            for index in unassigned
            if samples[index].use.in_window and core_similarity[index] > reference_similarity[index]
        ]
        core = expanded if len(expanded) > NEIGHBOUR_COUNT else core
    return core


def _compute_neighbour_similarity(similarity_matrix: np.ndarray, group: list[int]) -> np.ndarray:
    """Return each use's mean similarity to its nearest neighbours in `group`."""
    return np.sort(similarity_matrix[:, group], axis=1)[:, -NEIGHBOUR_COUNT:].mean(1)


def _cluster_uses(members: list[int], similarity_matrix: np.ndarray) -> list[list[int]]:
    """Cluster `members` by affinity propagation on `similarity_matrix`."""
    if len(members) < 2 * NEIGHBOUR_COUNT:
        return [members]
    from sklearn.cluster import affinity_propagation  # slow to import, and no part of a worker's start

    # With no structure, it warns and returns one cluster, which is the correct result here.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        _, labels = affinity_propagation(
            similarity_matrix[np.ix_(members, members)],
            preference=-CLUSTER_PENALTY * len(members),
            damping=0.8,
            random_state=0,
        )
    return [
        [index for index, member_label in zip(members, labels, strict=True) if member_label == label]
        for label in np.unique(labels)
    ]


def _sort_by_typicality(members: list[int], samples: Sequence[Sample], similarity_matrix: np.ndarray) -> list[Use]:
    """Return the uses of the samples at `members`, by descending mean similarity to each other."""
    return [samples[members[index]].use for index in np.argsort(-similarity_matrix[np.ix_(members, members)].mean(1))]
