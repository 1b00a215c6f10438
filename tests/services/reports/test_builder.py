"""The report on an archive, through the service, the command, the API and the dashboard."""

import re
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta

import pytest
from click.testing import CliRunner
from lxml import html
from sqlalchemy import select

from kelma.cli import main
from kelma.db.locks import counts_transaction
from kelma.db.posts.pruning import prune_posts
from kelma.db.tables.posts import posts
from kelma.db.taggers.tags import build_post_tag_condition
from kelma.db.terms.queries import TermFilter
from kelma.services.accounts.management import add_user, create_token
from kelma.services.exports.lexicon import ExportSelection
from kelma.services.reports.builder import build_report, export_report
from kelma.services.reviews.decisions import undo_change
from kelma.services.reviews.entries import pick_example, update_entry
from kelma.services.taggers.registry import parse_tag_filter
from kelma.terms.reports.periods import Period
from tests.support.exports import cast_vote
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts, update_rankings
from tests.support.fake_tagger import tag_stream
from tests.support.senses import TARGET_POSITION, add_sense

START = datetime(2025, 1, 1, 9, tzinfo=UTC)
TAKEOFF = datetime(2025, 3, 25, 9, tzinfo=UTC)
MARCH = {"since": date(2025, 3, 1), "until": date(2025, 3, 31)}
MARKUP = '<img src="http://example.invalid/x">'
PERSONAL_DATA = f"@someone 01012345678 {MARKUP}"


def make_dated_posts(text, count, first_time, interval_days, suffix="", **fields):
    return [
        replace(post, text=post.text + suffix, created_at=first_time + timedelta(index * interval_days), **fields)
        for index, post in enumerate(make_posts(text, count))
    ]


def build_march_report(where=None, **options):
    return build_report(ExportSelection(TermFilter(**MARCH, **where or {}), **options))


def get_terms(report):
    return {section: [item.term for item in items] for section, items in report.sections.items() if items}


@pytest.fixture(scope="module")
def database(reset_services):
    """The archive, which all tests share. The last test prunes it."""
    reset_services()
    add_labelled_posts(
        [
            *make_dated_posts("تطبيق", 150, START, 0.8),
            *make_dated_posts("شيكات", 30, START + timedelta(32), 0.5),
            *make_dated_posts("رسوم", 2, START + timedelta(40), 5),
            *make_dated_posts("رسوم", 10, TAKEOFF, 0.2),
            *make_dated_posts("رسوم ، عمولة", 18, TAKEOFF, 0.2),
            *make_dated_posts("هاكرز", 4, TAKEOFF - timedelta(15), 2, f" {PERSONAL_DATA}", source="forum"),
        ],
        evidence={"هاكرز": NOVEL_EVIDENCE},
    )


@pytest.fixture(scope="module")
def reviewer(database):
    return add_user("reviewer", "reviewer", None)


@pytest.fixture
def vote(reviewer):
    """A function that casts a vote, which is undone after the test."""
    change_ids = []
    yield lambda *arguments: change_ids.append(cast_vote(reviewer, *arguments))
    for change_id in reversed(change_ids):
        undo_change(reviewer, change_id)


@pytest.fixture(scope="module")
def get_report(app, database):
    headers = {"Authorization": f"Bearer {create_token('viewer', 'viewer')}"}
    return lambda **query: app.test_client().get("/api/v1/report", headers=headers, query_string=query)


def test_report_has_the_periods_story_new_word_and_fade(database):
    report = build_march_report()
    assert get_terms(report) == {"rising": ["رسوم"], "novel": ["هاكرز"], "falling": ["شيكات"]}
    story, _, fade = report.items
    assert report.comparison.period == Period(date(2025, 2, 1), date(2025, 2, 28))
    assert (story.uses, story.earlier_uses, sum(story.series), fade.uses, fade.earlier_uses) == (28, 2, 30, 0, 30)
    assert story.episodes[0].period.first_day == TAKEOFF.date()
    assert [term.term for term in story.related] == ["عمولة"]
    assert [(example.word, example.day.month) for example in story.examples] == [("رسوم", 3)] * 2
    assert [example.day.month for example in fade.examples] == [2, 2]


def test_quiet_period_lists_nothing(database):
    report = build_report(ExportSelection(TermFilter(since=date(2025, 4, 20))))
    assert report.volume.posts and not report.items


def test_source_restricts_counts_and_items(database):
    report = build_march_report({"source": "forum"})
    assert (report.posts_by_source, get_terms(report)) == ({"forum": 4}, {"novel": ["هاكرز"]})


def test_rejected_items_are_left_out(vote):
    vote("هاكرز", "name")
    vote("شيكات", "noise")
    assert get_terms(build_march_report()) == {"rising": ["رسوم"]}


def test_confirmed_word_is_marked_and_has_its_definition(vote, reviewer, get_report):
    vote("هاكرز", "novel")
    update_entry(reviewer, get_term_id("هاكرز"), {"definition": "<b>مخترقون"})
    page = html.fromstring(get_report(accepted="true", **MARCH).text)
    (article,) = page.iter("article")
    assert "Confirmed as a new word" in article.text_content() and "<b>مخترقون" in article.text_content()


def test_new_meaning_shows_only_uses_of_its_sense_in_the_period(vote):
    with counts_transaction() as db:
        is_match = posts.c.text.contains("تطبيق") & posts.c.created_at.between(TAKEOFF, TAKEOFF + timedelta(0.7))
        (post,) = db.execute(select(posts).where(is_match)).all()
    vote("تطبيق", "new_meaning", add_sense(get_term_id("تطبيق"), [post.id]))
    (item,) = build_march_report().sections["new_meaning"]
    assert item.is_confirmed and [example.before + example.word + example.after for example in item.examples] == [
        post.text
    ]
    assert not build_report(ExportSelection(TermFilter(until=date(2025, 2, 28)))).sections["new_meaning"]


def test_sense_inherits_the_blank_fields_of_its_terms_entry(vote, reviewer):
    term_id = get_term_id("تطبيق")
    with counts_transaction() as db:
        sense_id = add_sense(term_id, db.scalars(select(posts.c.id).where(posts.c.text.contains("تطبيق"))).all())
    vote("تطبيق", "new_meaning", sense_id)
    update_entry(reviewer, term_id, {"definition": "برنامج", "gloss": "program"})
    update_entry(reviewer, term_id, {"gloss": "app"}, sense_id)
    (item,) = build_march_report().sections["new_meaning"]
    assert (item.definition, item.gloss) == ("برنامج", "app")


def test_picked_example_comes_first(reviewer):
    with counts_transaction() as db:
        post = db.execute(select(posts).where(posts.c.text.contains("شيكات")).order_by(posts.c.id.desc())).first()
    pick_example(reviewer, get_term_id("شيكات"), post.id, TARGET_POSITION)
    (example,) = build_march_report(examples=1).sections["falling"][0].examples
    assert example.before + example.word + example.after == post.text


@pytest.mark.parametrize(("language", "takeoff"), [("en", "25 Mar 2025"), ("ar", "25 مارس 2025")])
def test_file_is_self_contained_and_redacted(get_report, language, takeoff):
    response = get_report(language=language, title=MARKUP, **MARCH)
    page = html.fromstring(response.text)
    text = page.body.text_content()
    assert f"kelma-report-2025-03-01-2025-03-31-{language}.html" in response.headers["Content-Disposition"]
    assert page.get("lang") == language and takeoff in text and f"@USER <PHONE> {MARKUP}" in text
    assert not page.xpath("//script | //link | //*[@src] | //a[not(starts-with(@href, '#'))]")
    assert not re.search(r"someone|01012345678|\ba\d+\b", text) and not re.search(r'url\((?!"data:)', response.text)


@pytest.mark.parametrize(
    ("query", "status"),
    [
        ({"authors": "true"}, 403),
        ({"unmasked": "true"}, 403),
        ({"since": "2025-02-01", "until": "2025-01-01"}, 422),
        ({"since": "0001-01-01", "until": "9999-12-31"}, 200),
    ],
)
def test_api_checks_role_and_dates(get_report, query, status):
    assert get_report(**query).status_code == status


def test_command_writes_the_file_with_authors_on_request(database, tmp_path):
    path = tmp_path / "report.html"
    result = CliRunner().invoke(main, ["report", "--source", "forum", "--authors", "--unmasked", "-o", str(path)])
    assert result.exit_code == 0, result.output
    assert "01012345678" in path.read_text("utf-8") and re.search(r"<bdi>a\d+</bdi>", path.read_text("utf-8"))


def test_overview_is_the_same_report_and_defaults_to_the_last_week(make_client):
    client = make_client("viewer", "monitor")
    pages = [html.fromstring(client.get(path, **MARCH).text) for path in ("/", "/report")]
    overview_items, file_items = ([item.text_content().split() for item in page.iter("article")] for page in pages)
    assert overview_items == file_items and len(file_items) == 3
    assert 'name="since" value="2025-04-24"' in client.get("/").text


def test_empty_period_names_the_days_that_have_posts(database):
    export = export_report(ExportSelection(TermFilter(since=date(2030, 1, 1))))
    assert "The stream has posts from 1 Jan 2025 to 30 Apr 2025." in html.fromstring(next(export.chunks)).text_content()


def test_tag_selects_examples_and_is_named(database):
    tag_stream("mood", ["good", "bad"])
    tag = parse_tag_filter("mood:bad")
    report = build_march_report({"tag": tag}, examples=5)
    with counts_transaction() as db:
        tagged_texts = set(db.scalars(select(posts.c.text).where(build_post_tag_condition(posts.c.id, tag))))
    texts = {example.before + example.word + example.after for example in report.sections["rising"][0].examples}
    assert report.filters == {"tag": "mood:bad"} and len(texts) == 5 and texts <= tagged_texts


def test_pruned_period_keeps_its_items_and_counts(vote):
    with counts_transaction() as db:
        post_ids = db.scalars(select(posts.c.id).where(posts.c.text.contains("تطبيق"))).all()
    vote("تطبيق", "new_meaning", add_sense(get_term_id("تطبيق"), post_ids))
    expected = [(item.term, item.uses, item.earlier_uses, []) for item in build_march_report().items]
    assert len(expected) == 4
    with counts_transaction() as db:
        prune_posts(
            db, db.scalars(select(posts.c.id).where(posts.c.created_at < datetime(2025, 4, 1, tzinfo=UTC))).all()
        )
    update_rankings()
    assert [(item.term, item.uses, item.earlier_uses, item.examples) for item in build_march_report().items] == expected
