from dataclasses import replace

from kelma.terms.alerts.burst_detection import ALERT_REASONS
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, make_posts
from tests.support.queries import get_stored_term


def test_reason_counts_posts_when_they_have_no_author(database):
    add_labelled_posts(
        [replace(post, author=None) for post in make_posts("زغبوطش", 4)], evidence={"زغبوطش": NOVEL_EVIDENCE}
    )
    term = get_stored_term("زغبوطش")
    assert term.authors == 0 and "4 independent posts" in term.explanation


def test_alert_reasons_count_posts():
    assert all("7 independent posts" in reason.format(posts=7, times=2) for reason in ALERT_REASONS.values())
