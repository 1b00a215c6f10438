"""Keep the ranking results of a term that pruning has left with too few uses to compute them again."""

from collections.abc import Mapping
from dataclasses import replace

from sqlalchemy import Connection, Row, select

from kelma.db.bulk import build_any_condition
from kelma.db.tables.terms import terms
from kelma.terms.ranking.queues import TermRanking
from kelma.terms.ranking.term_statistics import MIN_INDEPENDENT_USES

CLASS_COLUMNS = ("word_class", "class_probability", "class_reasons")


def restore_pruned_results(db: Connection, term_rankings: Mapping[int, TermRanking]) -> dict[int, TermRanking]:
    """Return `term_rankings`, with stored values in place of those that a term's pruned uses were needed for."""
    query = select(terms).where(build_any_condition(terms.c.id, term_rankings), terms.c.pruned_uses > 0)
    return {**term_rankings, **{term.id: _restore_results(term_rankings[term.id], term) for term in db.execute(query)}}


def _restore_results(ranking: TermRanking, term: Row) -> TermRanking:
    """Return `ranking` completed from the stored `term`. An undecided term with no evidence still leaves its queue."""
    if ranking.egyptian_share is None:
        ranking = replace(ranking, egyptian_share=term.egyptian_share, suggestion=term.suggestion)
    if ranking.word_class or term.baseline_uses >= MIN_INDEPENDENT_USES:  # The baseline may have established it.
        return ranking
    # A decided term keeps its row in `novel`, whose features the queue learns from.
    rankings = {queue: value for queue, value in ranking.rankings.items() if not (term.verdict and queue == "novel")}
    return replace(ranking, rankings=rankings, **{name: getattr(term, name) for name in CLASS_COLUMNS})
