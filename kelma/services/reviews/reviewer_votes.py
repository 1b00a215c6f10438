"""One reviewer's current votes, which determine what that reviewer's forms and lists display."""

from collections.abc import Collection
from dataclasses import replace

from sqlalchemy import Connection

from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import StoredVote, get_current_votes
from kelma.db.terms.queries import Term, TermFilter


def get_own_votes(db: Connection, reviewer_id: int, term_ids: Collection[int]) -> dict[Target, StoredVote]:
    """Return the current votes of `reviewer_id` on the terms `term_ids`, their senses and their uses."""
    votes_by_target = get_current_votes(db, term_ids)
    return {
        vote.target: vote for votes in votes_by_target.values() for vote in votes if vote.reviewer_id == reviewer_id
    }


def get_default_correction(term: Term, own_vote: StoredVote | None) -> str | None:
    """Return the correction in `own_vote`, else the decided correction of `term`, else the model's."""
    return (own_vote and own_vote.correction) or term.correction or term.suggestion


def hide_other_verdicts(term: Term, own_vote: StoredVote | None, term_filter: TermFilter) -> Term:
    """Return `term` with only the verdict of `own_vote` if `term_filter` is "Without my vote", and else unchanged.

    This keeps the votes of different reviewers independent.
    """
    if not term_filter.not_voted_by:
        return term
    verdict, correction = (own_vote.verdict, own_vote.correction) if own_vote else (None, None)
    return replace(term, verdict=verdict, correction=correction)
