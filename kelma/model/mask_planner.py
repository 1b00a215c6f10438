"""Plan the fewest model passes that score some words of a sequence.

A word is scored subword by subword from its start, with the rest of it masked (Kauf and Ivanova 2023). Distant words
share a pass, and a pass has a bounded context, so the cost is linear in the sequence length.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

SubwordRange = tuple[int, int]  # the start and end of a word's subwords in its sequence


class Branch(NamedTuple):
    """A repeat of a masked word with its first subwords revealed. The target is the next subword."""

    start: int
    end: int
    revealed: tuple[int, ...]

    @property
    def target_position(self) -> int:
        return self.start + len(self.revealed)


@dataclass(frozen=True, slots=True)
class ModelInput:
    """One token sequence. Its outputs are the states at `target_positions`, then one state for each branch."""

    ids: tuple[int, ...]
    target_positions: tuple[int, ...]
    branches: tuple[Branch, ...] = ()

    def __len__(self) -> int:
        if not self.branches:  # the usual case, in a hot path
            return len(self.ids)
        return len(self.ids) + sum(end - start for start, end, _ in self.branches)

    def expand_branch(self, branch: Branch) -> "ModelInput":
        """Return `branch` as an input of its own."""
        return ModelInput(
            (*self.ids[: branch.start], *branch.revealed, *self.ids[branch.target_position :]),
            (branch.target_position,),
        )


@dataclass(frozen=True)
class MaskPlanner:
    start_id: int  # the ids of the special tokens
    end_id: int
    mask_id: int
    max_length: int  # the maximum number of tokens between the start and end tokens
    context_length: int  # context tokens on each side
    min_gap: int  # the minimum number of tokens between two words masked together

    def plan_masked_inputs(
        self, ids: Sequence[int], words: Sequence[SubwordRange], branching: bool = False
    ) -> Iterator[tuple[ModelInput, int, list[Branch]]]:
        """Yield the inputs that score `words`, each with the offset from its positions to those in `ids`, and branches.

        With `branching`, a word's later subwords are branches of the input for its first. Otherwise there are none.
        """
        for left, right, group in self._split_windows(len(ids), words):
            window, offset = [self.start_id, *ids[left:right], self.end_id], left - 1
            for masks in self._assign_masks([(start - offset, end - offset) for start, end in group], branching):
                masked_ids, target_positions, branches = window.copy(), [], []
                for start, end in masks:
                    masked_ids[start:end] = [self.mask_id] * (end - start)
                    target_positions.append(start)
                    if branching:
                        branches += [Branch(start, end, tuple(window[start:stop])) for stop in range(start + 1, end)]
                yield ModelInput(tuple(masked_ids), tuple(target_positions)), offset, branches

    def plan_unmasked_inputs(self, ids: Sequence[int], words: Sequence[SubwordRange]) -> Iterator[ModelInput]:
        """Yield unmasked inputs whose targets are all the subwords of `words`."""
        for left, right, group in self._split_windows(len(ids), words):
            yield ModelInput(
                (self.start_id, *ids[left:right], self.end_id),
                tuple(position - left + 1 for word in group for position in range(*word)),
            )

    def _split_windows(
        self, length: int, words: Sequence[SubwordRange]
    ) -> Iterator[tuple[int, int, list[SubwordRange]]]:
        """Group nearby `words`, and yield each group with the bounds of its context window."""
        groups: list[list[SubwordRange]] = []
        for start, end in words:
            is_near = groups and start - groups[-1][-1][1] <= 2 * self.context_length
            if is_near and end - groups[-1][0][0] <= self.max_length - 2 * self.context_length:
                groups[-1].append((start, end))
            else:
                groups.append([(start, end)])
        for group in groups:
            yield max(group[0][0] - self.context_length, 0), min(group[-1][1] + self.context_length, length), group

    def _assign_masks(self, words: Sequence[SubwordRange], branching: bool) -> list[list[SubwordRange]]:
        """Assign each subword of `words` to the first pass whose last mask is at least `min_gap` before its word."""
        passes: list[list[SubwordRange]] = []
        for start, end in words:
            position, stop, max_end = start, start + 1 if branching else end, start - self.min_gap
            for masks in passes:
                if masks[-1][1] <= max_end:
                    masks.append((position, end))
                    position += 1
                    if position == stop:
                        break
            else:
                passes += [[(remaining, end)] for remaining in range(position, stop)]
        return passes
