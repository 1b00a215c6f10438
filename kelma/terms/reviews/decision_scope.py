"""Determine which of a term's uses the decision on the term covers."""

from collections.abc import Sequence
from dataclasses import dataclass

from kelma.records import Decision, Evidence, Thresholds


@dataclass(frozen=True, slots=True)
class SenseDecisions:
    """The decisions on a term with senses, for a use that has no stored sense and is assigned one by its relevance."""

    known_sense: Decision | None
    new_sense: Decision | None


def get_covering_decision(
    decision: Decision | SenseDecisions | None,
    evidence: Evidence,
    thresholds: Thresholds,
    in_new_sense: bool | None = None,
) -> Decision | None:
    """Return `decision` if it covers a use with this `evidence`. A new meaning covers only uses in the new sense.

    `in_new_sense` is None where no sense is known, and the meaning threshold then decides.
    """
    if in_new_sense is None:
        in_new_sense = evidence.relevance is not None and evidence.relevance < thresholds.meaning
    if isinstance(decision, SenseDecisions):
        decision = decision.new_sense if in_new_sense else decision.known_sense
    return None if decision and decision.verdict == "new_meaning" and not in_new_sense else decision


def combine_decisions(decisions: Sequence[Decision | None]) -> Decision | None:
    """Return the decision for a use in any one of several senses: an accepted new meaning, else a unanimous one."""
    if Decision("new_meaning") in decisions:
        return Decision("new_meaning")
    return decisions[0] if len(set(decisions)) == 1 else None
