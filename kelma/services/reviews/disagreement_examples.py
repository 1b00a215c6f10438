"""Examples of the terms, senses and uses that reviewers disagree on."""

from collections.abc import Sequence

from sqlalchemy import Row

from kelma.db.engine import transaction
from kelma.db.terms.examples import find_target_example
from kelma.services.reviews.decisions import Disagreement


def attach_examples(disagreements: Sequence[Disagreement]) -> list[tuple[Disagreement, Row | None]]:
    """Pair each of `disagreements` with one use of its target, or with None if it has no use."""
    with transaction() as db:
        return [(disagreement, find_target_example(db, disagreement.target)) for disagreement in disagreements]
