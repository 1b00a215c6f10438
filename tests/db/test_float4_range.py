"""A value outside the range of a REAL column does not fail its post."""

import pytest

from kelma.db.bulk import build_bulk_insert
from kelma.db.engine import transaction
from kelma.db.tables.senses import samples
from kelma.db.tables.terms import uses
from kelma.records import Evidence
from tests.support.factories import add_labelled_posts
from tests.support.queries import select_column


def test_evidence_that_underflows_is_stored_as_zero(database):
    add_labelled_posts(["كلام"], evidence={"كلام": Evidence("unknown", doubt=1e-60, slip=1e-60, relevance=1e-60)})
    assert [select_column(uses.c[name]) for name in ("doubt", "slip", "relevance")] == [[0], [0], [0]]


@pytest.mark.parametrize(("value", "expected"), [(-1e-60, 0), (-1e60, -3.4e38), (float("-inf"), -3.4e38), (-2.5, -2.5)])
def test_bulk_insert_clamps_a_value_to_the_range(database, value, expected):
    (post_id,) = add_labelled_posts(["كلام"], ranked=False)
    with transaction() as db:
        db.execute(build_bulk_insert(samples, [{"post_id": post_id, "position": 0, "word_id": 1, "log_prob": value}]))
    assert select_column(samples.c.log_prob) == [expected]
