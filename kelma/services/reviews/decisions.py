"""Cast, settle and undo votes. The effective decision is recomputed from the votes after every change."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace

from kelma.db.engine import transaction
from kelma.db.locks import CountsConnection, counts_transaction
from kelma.db.ranking.feedback import schedule_feedback
from kelma.db.reviews import votes as votes_db
from kelma.db.reviews.history import EventKind, find_undoable_change, mark_undone, record_change
from kelma.db.reviews.merges import mark_terms_stale
from kelma.db.reviews.targets import Target
from kelma.db.reviews.votes import StoredVote, Vote
from kelma.errors import KelmaError, Message, NotFound
from kelma.records import VERDICTS, Verdict
from kelma.services.accounts.management import Account
from kelma.services.reviews.targets import (
    MAX_NOTE_LENGTH,
    MAX_WORD_LENGTH,
    require_words,
    resolve_targets,
    resolve_term,
    resolve_terms,
    validate_text,
)
from kelma.terms.reviews.consensus import Agreement, Consensus, ReviewerVote, measure_agreement, resolve_votes


@dataclass(frozen=True)
class Disagreement:
    target: Target
    term: str
    verdict: Verdict  # the effective verdict while the disagreement lasts
    votes: list[StoredVote]


def cast_votes(account: Account, votes: Sequence[Vote], settle: bool = False) -> int:
    """Cast `votes` for `account` atomically, and return the id of the change, for `undo_change`.

    With `settle`, they are an admin's settlements.
    """
    account.require_permission("administer" if settle else "decide")
    if not votes:
        raise KelmaError(Message("Choose at least one term to decide."))
    with counts_transaction() as db:
        targets = resolve_targets(db, [vote.target for vote in votes])
        require_words(db, [target.term_id for target in targets if target.post_id], "decided use by use")
        valid_votes = [validate_vote(replace(vote, target=target)) for vote, target in zip(votes, targets, strict=True)]
        kind: EventKind = "settled" if settle else "decided"
        change_id = record_change(
            db, account.id, [(vote.target.term_id, kind, votes_db.build_vote_row(vote)) for vote in valid_votes]
        )
        votes_db.insert_votes(db, change_id, valid_votes, settle)
        recompute_decisions(db, {target.term_id for target in targets})
    return change_id


def validate_vote(vote: Vote) -> Vote:
    """Return `vote` with its correction and note cleaned. Raise KelmaError if it is invalid."""
    if vote.verdict not in VERDICTS:
        raise KelmaError(f"The verdict must be one of {', '.join(VERDICTS)}, got {vote.verdict!r}.")
    correction = validate_text("correction", vote.correction, MAX_WORD_LENGTH)
    if correction and vote.verdict != "misspelled":
        raise KelmaError(Message("A correction goes only with the verdict misspelled."))
    return replace(
        vote,
        correction=correction and " ".join(correction.split()),
        note=validate_text("note", vote.note, MAX_NOTE_LENGTH),
    )


def undo_change(account: Account, change_id: int | None = None) -> list[int]:
    """Retract the votes of `change_id`, by default the latest change of `account`, and return the ids of its terms."""
    account.require_permission("decide")
    with counts_transaction() as db:
        filters = {"account_id": account.id} if change_id is None else {"id": change_id}
        change = find_undoable_change(db, **filters)
        if not change:
            raise NotFound("There is no such decision left to undo.")
        if change.account_id != account.id:
            account.require_permission("administer")
        voted_ids = mark_undone(db, change.id)  # A merged misspelling keeps its votes, so it may be among these.
        term_ids = sorted({term.id for term in resolve_terms(db, voted_ids).values()})
        if term_ids != voted_ids:
            mark_terms_stale(db, term_ids)
        record_change(db, account.id, [(term_id, "undone", {"change_id": change.id}) for term_id in term_ids])
        recompute_decisions(db, voted_ids)
    return term_ids


def recompute_decisions(db: CountsConnection, term_ids: Collection[int]) -> None:
    """Recompute the decisions on `term_ids`, their senses and their uses from the current votes."""
    decisions, disputed_ids = {}, []
    for target, target_votes in votes_db.read_vote_history(db, term_ids).items():
        consensus = _compute_target_consensus(target_votes)
        decisions[target] = asdict(consensus.decision) | {"decided_at": target_votes[-1].created_at}
        disputed_ids += [vote.id for vote in target_votes if consensus.disputed]
    votes_db.replace_decisions(db, term_ids, decisions)
    votes_db.mark_disputed(db, term_ids, disputed_ids)
    schedule_feedback(db, term_ids)


def _compute_target_consensus(target_votes: Sequence[StoredVote]) -> Consensus:
    """Return the consensus of the votes on one target."""
    return resolve_votes(
        [ReviewerVote(vote.verdict, vote.correction, vote.settles, vote.reviewer_id) for vote in target_votes]
    )


def list_current_votes(term_id: int) -> list[StoredVote]:
    """Return each reviewer's current vote on `term_id`, and on each of its senses and uses."""
    with transaction() as db:
        votes_by_target = votes_db.get_current_votes(db, [resolve_term(db, term_id).id])
    return [vote for target_votes in votes_by_target.values() for vote in target_votes]


def list_disagreements(limit: int = 50, offset: int = 0) -> list[Disagreement]:
    """Return at most `limit` targets with disputed votes, skipping the first `offset`."""
    with transaction() as db:
        disputed = votes_db.get_disputed_votes(db, limit, offset)
        terms = resolve_terms(db, [target.term_id for target in disputed])
        history = votes_db.read_vote_history(db, terms)
    return [
        Disagreement(
            target,
            terms[target.term_id].term,
            _compute_target_consensus(history[target]).decision.verdict,
            target_votes,
        )
        for target, target_votes in disputed.items()
        if target in history
    ]


def compute_reviewer_agreement() -> Agreement:
    """Return the inter-reviewer agreement.

    Settlements are excluded, because an admin makes them after seeing the votes.
    """
    with transaction() as db:
        votes_by_target = votes_db.iter_independent_votes(db)
        return measure_agreement(
            {vote.reviewer_id: vote.verdict for vote in target_votes} for _, target_votes in votes_by_target
        )
