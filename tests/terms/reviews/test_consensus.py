import pytest
from hypothesis import given
from hypothesis import strategies as st

from kelma.records import VERDICTS, Decision
from kelma.terms.reviews.consensus import ReviewerVote, measure_agreement, resolve_votes

NOVEL_VOTE = ReviewerVote("novel")
NOISE_VOTE = ReviewerVote("noise")
SETTLING_VOTE = ReviewerVote("name", settles=True)


@pytest.mark.parametrize(
    ("votes", "verdict", "disputed"),
    [
        ([NOVEL_VOTE, NOVEL_VOTE], "novel", False),
        ([NOVEL_VOTE, NOISE_VOTE], "novel", True),
        ([NOVEL_VOTE, NOISE_VOTE, NOISE_VOTE], "noise", True),
        ([NOVEL_VOTE, NOVEL_VOTE, NOISE_VOTE, SETTLING_VOTE], "name", False),
        ([NOISE_VOTE, SETTLING_VOTE, NOVEL_VOTE, NOVEL_VOTE], "name", True),
        ([SETTLING_VOTE, NOVEL_VOTE, ReviewerVote("noise", settles=True)], "noise", False),
    ],
)
def test_verdict_follows_settlement_then_majority_then_order(votes, verdict, disputed):
    result = resolve_votes(votes)
    assert (result.decision.verdict, result.disputed) == (verdict, disputed)


def test_corrections_conflict_only_if_normalized_forms_differ():
    def resolve_corrections(*corrections):
        return resolve_votes([ReviewerVote("misspelled", correction) for correction in corrections])

    assert resolve_corrections(None, "مدرسة", "مدرسه").decision == Decision("misspelled", "مدرسة")
    assert not resolve_corrections(None, "مدرسة", "مدرسه").disputed
    assert resolve_corrections("مدرسة", "مكتبة").disputed


def test_alpha_matches_manual_calculation():
    """Of 7 paired votes, 4 are novel. The mismatches sum to 2, so alpha is 1 - (2/7) / (24/42)."""
    items = [{1: "novel", 2: "novel"}, {1: "noise", 3: "noise"}, {1: "novel", 2: "novel", 3: "noise"}, {4: "name"}]
    agreement = measure_agreement(items)
    assert (agreement.items, agreement.reviewers) == (3, 3)
    assert (agreement.percent, agreement.alpha) == pytest.approx((700 / 9, 0.5))


def test_undefined_agreement_is_none():
    assert measure_agreement([{1: "novel"}]).percent is None
    assert measure_agreement([{1: "novel", 2: "novel"}]).alpha is None


@given(st.lists(st.dictionaries(st.integers(0, 4), st.sampled_from(VERDICTS), min_size=2), min_size=1))
def test_agreement_is_perfect_exactly_when_no_item_is_disputed(items):
    agreement = measure_agreement(items)
    unanimous = all(len(set(item.values())) == 1 for item in items)
    assert (agreement.percent == 100) == unanimous
    assert (agreement.alpha in (1, None)) == unanimous
