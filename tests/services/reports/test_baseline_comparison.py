"""The report on a stream that is too young to have a period before."""

from kelma.services.exports.lexicon import ExportSelection
from kelma.services.reports.builder import build_report
from tests.support.factories import add_labelled_posts, make_posts


def test_first_day_is_compared_with_the_baseline(database):
    add_labelled_posts([*make_posts("شيكات", 30), *make_posts("تطبيق", 40)], baseline=True, ranked=False)
    add_labelled_posts([*make_posts("رسوم", 30), *make_posts("تطبيق", 40)])
    report = build_report(ExportSelection())
    assert (report.comparison.period, report.comparison.posts) == (None, 70)
    assert [(item.term, item.uses, item.earlier_uses, len(item.examples)) for item in report.items] == [
        ("رسوم", 30, 0, 2),
        ("شيكات", 0, 30, 2),
    ]
