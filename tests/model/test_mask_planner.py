import itertools

from hypothesis import given
from hypothesis import strategies as st

from kelma.model.mask_planner import MaskPlanner

MASK = -3
PLANNER = MaskPlanner(start_id=-1, end_id=-2, mask_id=MASK, max_length=40, context_length=10, min_gap=6)


@st.composite
def generate_sequences(draw):
    """Generate token ids that equal their positions, and the ranges of a subset of their words."""
    word_lengths = draw(st.lists(st.integers(1, 8), max_size=60))
    words = list(itertools.pairwise(itertools.accumulate(word_lengths, initial=0)))
    return list(range(sum(word_lengths))), [word for word in words if draw(st.booleans())]


def iter_targets(plan):
    """Yield the token ids, the target position and the offset of each prediction in `plan`."""
    for model_input, offset, branches in plan:
        for expanded in (model_input, *map(model_input.expand_branch, branches)):
            yield from ((expanded.ids, position, offset) for position in expanded.target_positions)


@given(generate_sequences(), st.booleans())
def test_each_subword_is_predicted_once_within_max_length(sequence, branching):
    token_ids, words = sequence
    plan = list(PLANNER.plan_masked_inputs(token_ids, words, branching))
    predicted = sorted(position + offset for _, position, offset in iter_targets(plan))
    assert predicted == [position for word in words for position in range(*word)]
    assert all(len(model_input.ids) <= PLANNER.max_length + 2 for model_input, _, _ in plan)
    assert sum(len(model_input.target_positions) for model_input, _, _ in plan) == len(
        words if branching else predicted
    )


@given(generate_sequences(), st.booleans())
def test_only_current_and_later_subwords_of_word_are_masked(sequence, branching):
    token_ids, words = sequence
    for masked_ids, target_position, offset in iter_targets(PLANNER.plan_masked_inputs(token_ids, words, branching)):
        position = target_position + offset
        start, end = next(word for word in words if word[0] <= position < word[1])
        window_start, window_end = max(start - 2, 0), min(end + 2, len(token_ids))
        window = masked_ids[window_start - offset : window_end - offset]
        assert list(window) == [*range(window_start, position), *[MASK] * (end - position), *range(end, window_end)]


def test_planned_token_count_is_linear_in_sequence_length():
    def count_planned_tokens(length):
        return sum(
            len(model_input.ids)
            for model_input, _, _ in PLANNER.plan_masked_inputs(
                range(length), [(index, index + 1) for index in range(length)]
            )
        )

    assert count_planned_tokens(10_000) < 10.5 * count_planned_tokens(1000)
