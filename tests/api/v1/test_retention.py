"""Setting retention rules through the API, the command and the Settings page."""

import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.db.retention.rules import RetentionRule
from kelma.services.posts.retention import list_retention
from tests.support.factories import add_labelled_posts
from tests.support.retention import make_aged_posts

WORD = "زغبوطش"


def get_days_by_source():
    return {row.source: row.days for row in list_retention()}


@pytest.mark.parametrize(
    ("rule", "current", "expected"),
    [
        (RetentionRule("x", 30), None, True),
        (RetentionRule("x", 29), RetentionRule("x", 30), True),
        (RetentionRule("x", 60, include_imports=True), RetentionRule("x", 30), True),
        (RetentionRule("x", 60), RetentionRule("x", 30, include_imports=True), False),
        (RetentionRule("x"), RetentionRule("x", 30), False),
        (RetentionRule("youtube"), RetentionRule("youtube", 90), True),
        (RetentionRule("youtube"), RetentionRule("youtube", 7), False),
    ],
)
def test_rule_is_stricter_if_it_can_prune_more(rule, current, expected):
    assert rule.is_stricter_than(current) is expected


def test_api_needs_confirmation_only_for_stricter_rule(call_api):
    add_labelled_posts(make_aged_posts(WORD, 2, 50), ranked=False)
    response = call_api("PUT", "/retention/api", {"days": 30})
    assert response.status_code == 409 and "pruned now: 2." in response.json["message"]
    assert call_api("GET", "/retention/api/preview?days=60").json["posts"] == 0
    assert get_days_by_source() == {"api": None}
    for body in ({"days": 30, "confirm": True}, {"days": 60}, {"days": None}):
        assert call_api("PUT", "/retention/api", body).json["sources"][0]["days"] == body["days"]


def test_api_rejects_invalid_rule_and_other_roles(call_api):
    for source, body in (("x", {"days": 0}), ("x", {}), ("x" * 65, {"days": 1})):
        assert call_api("PUT", f"/retention/{source}", body | {"confirm": True}).status_code == 422
    assert call_api("PUT", "/retention/x", {"days": 1, "confirm": True}, role="reviewer").status_code == 403
    assert call_api("GET", "/retention", role="viewer").json == {"sources": []}


def test_command_asks_before_exceeding_terms_limit(database):
    arguments = ["retention", "set", "youtube", "--days", "90"]
    result = CliRunner().invoke(main, arguments, input="n\n")
    assert "kept for 30 days" in result.output and get_days_by_source() == {}
    CliRunner().invoke(main, arguments, input="y\n")
    assert get_days_by_source() == {"youtube": 90}
    CliRunner().invoke(main, ["retention", "reset", "youtube", "--yes"])
    assert "30 days, by its terms" in CliRunner().invoke(main, ["retention", "list"]).stdout


def test_settings_page_shows_post_count_before_saving(make_client):
    client, source = make_client(), "<forum>"
    add_labelled_posts(make_aged_posts(WORD, 2, 50, source), ranked=False)
    page = client.get(client.post("/settings/retention", source=source, days="30").location).text
    assert "pruned now: 2." in page and source not in page and get_days_by_source()[source] is None
    client.post("/settings/retention", source=source, days="30", confirm="true")
    assert get_days_by_source()[source] == 30
    assert 'name="days" value="30"' in client.get("/settings").text
