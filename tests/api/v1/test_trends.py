"""Trends of a three-year archive with no baseline, through the API, the exports and the dashboard."""

import csv
import io
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from kelma.services.accounts.management import create_token
from kelma.services.posts.editing import delete_post
from tests.support.exports import export_bytes, export_entries
from tests.support.factories import add_labelled_posts, get_term_id, make_posts, update_rankings
from tests.support.queries import get_stored_term, list_term_names
from tests.support.recount import assert_counts_match_recount

START = datetime(2023, 1, 1, 9, tzinfo=UTC)
TAKEOFF = datetime(2025, 3, 25, 9, tzinfo=UTC)
EXPRESSION = "حسبي الله ونعم الوكيل"
RARE_PHRASE = "مش عارف اعمل ايه في الموضوع ده"


def make_dated_posts(text, count, first_time, interval_days):
    return [
        replace(post, created_at=first_time + timedelta(index * interval_days))
        for index, post in enumerate(make_posts(text, count))
    ]


@pytest.fixture(scope="module")
def database(reset_services):
    """The archive, which all tests share."""
    reset_services()
    spam = make_dated_posts("سبامكس", 20, START + timedelta(400), 0.1)
    add_labelled_posts(
        [
            *make_dated_posts("تطبيق", 220, START, 5),
            *make_dated_posts("شيكات", 30, START, 2),
            *make_dated_posts("رسوم", 3, START, 300),
            *make_dated_posts("رسوم", 8, TAKEOFF, 0.25),
            *make_dated_posts("رسوم ، عمولة ، برضه", 14, TAKEOFF, 0.25),
            *make_dated_posts(EXPRESSION, 8, START, 130),
            *make_dated_posts(RARE_PHRASE, 2, START, 1000),
            *(replace(post, author="one") for post in spam),
        ]
    )


@pytest.fixture(scope="module")
def call_api(app, database):
    tokens = {role: create_token(role, role) for role in ("viewer", "reviewer")}

    def send_request(method, path, role="viewer", **options):
        headers = {"Authorization": f"Bearer {tokens[role]}"}
        return app.test_client().open(f"/api/v1{path}", method=method, headers=headers, **options)

    return send_request


def test_past_takeoff_is_one_row_without_function_words_or_spam(call_api):
    (term,) = call_api("GET", "/terms?queue=rising").json["terms"]
    assert (term["term"], term["takeoff_at"]) == ("رسوم", TAKEOFF.isoformat())
    assert term["story"] == [{"id": get_term_id("عمولة"), "term": "عمولة"}]


def test_search_for_a_member_finds_its_story(database):
    assert list_term_names("rising", search="عمولة") == ["رسوم"]


def test_term_that_disappears_is_falling(database):
    assert list_term_names("falling") == ["شيكات"]


def test_series_sums_to_the_uses(call_api):
    (term,) = call_api("GET", "/terms?q=رسوم&bins=6").json["terms"]
    assert (len(term["series"]), sum(item["uses"] for item in term["series"])) == (6, 25)


@pytest.mark.parametrize(
    ("query", "total"),
    [
        ("takeoff_since=2025-03-25&takeoff_until=2025-03-25", 1),
        ("takeoff_since=2025-03-26", 0),
        ("takeoff_until=2025-03-24", 0),
    ],
)
def test_takeoff_filters_are_inclusive_days(call_api, query, total):
    assert call_api("GET", f"/terms?{query}").json["total"] == total


def test_stories_of_a_period(call_api):
    history = call_api("GET", "/stories?since=2025-03-01&until=2025-03-26").json
    (story,) = history["takeoffs"]
    example = story["example"]
    assert (story["term"], story["uses"], example["text"][example["start"] : example["end"]]) == ("رسوم", 22, "رسوم")
    assert (story["takeoff_at"], history["fades"]) == (TAKEOFF.isoformat(), [])


def test_fade_is_dated_by_its_last_use(call_api):
    (fade,) = call_api("GET", "/stories?until=2023-12-31").json["fades"]
    assert (fade["term"], fade["faded_at"]) == ("شيكات", (START + timedelta(58)).isoformat())


def test_reversed_period_is_rejected(call_api):
    assert "ends before it starts" in call_api("GET", "/stories?since=2025-01-02&until=2025-01-01").json["message"]


def test_exports_have_takeoff_story_and_series(database):
    (entry,) = export_entries(where={"queue": "rising"})
    (row,) = csv.DictReader(io.StringIO(export_bytes("csv", where={"queue": "rising"}).decode("utf-8-sig")))
    assert (entry["story"], entry["series"]["2025-03"]) == (["عمولة"], 22)
    assert (row["takeoff_at"], row["series"].split(" | ")[-1]) == ("2025-03-25T09:00:00Z", "2025-03: 22")


def test_fixed_expression_is_listed_and_counted(database):
    assert (list_term_names("expression"), get_stored_term(EXPRESSION).uses) == ([EXPRESSION], 8)


def test_phrase_of_any_length_is_looked_up_without_being_stored(call_api):
    match = call_api("GET", "/phrases", query_string={"q": RARE_PHRASE.replace("ايه", "إيه")}).json
    assert [use["text"][use["start"] : use["end"]] for use in match["examples"]] == [RARE_PHRASE] * 2
    assert (match["term"]["uses"], match["term"]["id"], get_term_id(RARE_PHRASE)) == (2, None, None)


def test_search_lists_an_untracked_phrase(call_api):
    page = call_api("GET", "/terms?q=عارف اعمل").json
    assert ([(term["term"], term["uses"]) for term in page["terms"]], page["total"]) == ([("عارف اعمل", 2)], 1)


@pytest.mark.parametrize(("text", "status"), [("مش فاهم اعمل ايه في", 404), ("رسوم عمولة", 404), ("رسوم", 422)])
def test_lookup_of_what_is_not_a_used_phrase_fails(call_api, text, status):
    assert call_api("GET", "/phrases", query_string={"q": text}).status_code == status


def test_only_a_reviewer_tracks_a_phrase(call_api):
    body = {"phrase": "اعمل ايه في الموضوع ده"}
    assert call_api("POST", "/phrases", json=body).status_code == 403
    assert call_api("POST", "/phrases", "reviewer", json=body).json["uses"] == 2
    update_rankings()
    assert_counts_match_recount()


@pytest.mark.parametrize(
    ("path", "text"),
    [("/stories", "25 Mar 2025"), ("/queues?queue=rising", "عمولة"), ("/terms?q=عارف اعمل", "Track as a term")],
)
def test_dashboard_shows_trends(make_client, path, text):
    assert text in make_client(name=f"user{len(path)}").get(path).text


def test_deleting_the_posts_of_a_takeoff_removes_it(call_api):
    posts = make_dated_posts("زلزال", 10, START + timedelta(601), 0.1)
    add_labelled_posts(posts)
    assert get_stored_term("زلزال").takeoff_at == posts[0].created_at
    for post in posts[1:]:
        delete_post("api", post.id)
    update_rankings()
    assert (get_stored_term("زلزال").takeoff_at, list_term_names("rising")) == (None, ["رسوم"])
