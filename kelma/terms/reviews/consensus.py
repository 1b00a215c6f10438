"""Resolve several reviewers' votes into a decision, and measure inter-annotator agreement."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from kelma.records import Decision, Verdict
from kelma.text.normalization import normalize_orthography


@dataclass(frozen=True, slots=True)
class ReviewerVote:
    verdict: Verdict
    correction: str | None = None
    settles: bool = False
    reviewer_id: int | None = None  # None counts as a reviewer with no other vote


@dataclass(frozen=True, slots=True)
class Consensus:
    decision: Decision
    disputed: bool


@dataclass(frozen=True, slots=True)
class Agreement:
    items: int  # voted on by two reviewers or more
    reviewers: int
    percent: float | None  # of the pairs of votes on an item, averaged over items
    alpha: float | None  # Krippendorff's: 1 is perfect, 0 is chance. None while only one verdict was ever given


def resolve_votes(votes: Sequence[ReviewerVote]) -> Consensus:
    """Compute the decision from `votes`, which are all those not undone, oldest first.

    The last settlement decides, else the majority, else the verdict held longest. A settlement closes the dispute among
    the votes before it. A later vote against it, even from its own author, opens another.
    """
    settlement_indexes = [index for index, vote in enumerate(votes) if vote.settles]
    settlement = [votes[settlement_indexes[-1]]] if settlement_indexes else []
    later_votes = votes[settlement_indexes[-1] + 1 :] if settlement_indexes else votes
    by_verdict = _select_latest_votes(later_votes, lambda vote: vote.verdict)
    by_correction = _select_latest_votes(later_votes, lambda vote: vote.correction)
    verdict = Counter(vote.verdict for vote in settlement or by_verdict).most_common(1)[0][0]
    correction = _choose_correction(settlement, verdict) or _choose_correction(by_correction, verdict)
    verdicts = {vote.verdict for vote in settlement + by_verdict}
    spellings = {normalize_orthography(vote.correction) for vote in settlement + by_correction if vote.correction}
    return Consensus(Decision(verdict, correction), disputed=len(verdicts) > 1 or len(spellings) > 1)


def _select_latest_votes(
    votes: Sequence[ReviewerVote], get_choice: Callable[[ReviewerVote], str | None]
) -> list[ReviewerVote]:
    """Return each reviewer's latest vote, ordered by when that reviewer last changed `get_choice(vote)`."""
    current: dict[int, ReviewerVote] = {}
    for index, vote in enumerate(votes):
        key = -1 - index if vote.reviewer_id is None else vote.reviewer_id
        if key in current and get_choice(current[key]) != get_choice(vote):
            del current[key]
        current[key] = vote
    return list(current.values())


def _choose_correction(votes: Sequence[ReviewerVote], verdict: Verdict) -> str | None:
    """Return the most frequent correction among the `votes` for `verdict`, and in a tie the first."""
    counts = Counter(vote.correction for vote in votes if vote.verdict == verdict and vote.correction)
    return counts.most_common(1)[0][0] if counts else None


def measure_agreement(items: Iterable[Mapping[int, Verdict]]) -> Agreement:
    """Return the percent agreement and Krippendorff's alpha of `items`, each a mapping of reviewer to verdict."""
    rated_items = [item for item in items if len(item) > 1]
    if not rated_items:
        return Agreement(0, 0, None, None)
    pair_agreements = [_compute_pair_agreement(Counter(item.values())) for item in rated_items]
    pooled = Counter(verdict for item in rated_items for verdict in item.values())
    observed = (
        sum(len(item) * (1 - agreement) for item, agreement in zip(rated_items, pair_agreements, strict=True))
        / pooled.total()
    )
    expected = 1 - _compute_pair_agreement(pooled)
    return Agreement(
        items=len(rated_items),
        reviewers=len({reviewer for item in rated_items for reviewer in item}),
        percent=100 * sum(pair_agreements) / len(pair_agreements),
        alpha=1 - observed / expected if expected else None,
    )


def _compute_pair_agreement(votes: Counter[Verdict]) -> float:
    """Return the probability that two of `votes`, drawn without replacement, are equal."""
    return sum(count * (count - 1) for count in votes.values()) / (votes.total() * (votes.total() - 1))
