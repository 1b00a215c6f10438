from datetime import UTC, datetime

from sqlalchemy import select

from kelma.db.locks import counts_transaction
from kelma.db.posts.pruning import prune_posts
from kelma.db.tables.posts import posts
from kelma.db.terms.queries import TermFilter
from kelma.records import Post
from kelma.services.exports.lexicon import ExportSelection
from kelma.services.reports.builder import build_report
from tests.support.exports import cast_vote
from tests.support.factories import add_labelled_posts, get_term_id
from tests.support.senses import add_sense


def test_pruned_meaning_is_listed_only_for_the_source_that_used_it(reviewer):
    texts_by_source = {"forum": "ده كان قصف جامد", "news": "خبر عن قصف المدينة"}
    created_at = datetime(2025, 3, 1, tzinfo=UTC)
    add_labelled_posts(
        [Post(text, created_at=created_at, source=source) for source, text in texts_by_source.items()], ranked=False
    )
    with counts_transaction() as db:
        post_ids = db.scalars(select(posts.c.id).filter_by(source="forum")).all()
    cast_vote(reviewer, "قصف", "new_meaning", add_sense(get_term_id("قصف"), post_ids))
    with counts_transaction() as db:
        prune_posts(db, post_ids)
    reports = [build_report(ExportSelection(TermFilter(source=source))) for source in texts_by_source]
    assert [len(report.sections["new_meaning"]) for report in reports] == [1, 0]
