"""Tags in the API, the pages and the exports."""

import csv
import io
import json
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.db.tables.reviews import changes
from kelma.records import Post
from kelma.services.accounts.management import add_user, create_token
from kelma.services.accounts.sign_in import create_link
from kelma.services.taggers.registry import disable_tagger
from tests.support.dashboard_client import DashboardClient
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts
from tests.support.fake_tagger import BAD, enable_fake_tagger, run_tagging_until_idle
from tests.support.queries import find_stored_post, select_column

MARKUP_LABEL = '=<b>"سيئ": جدا'


@pytest.fixture
def tagged_posts(tagging_worker):
    """زغبوط is used in 3 bad posts and 1 good one, and شخبوط in 4 good ones."""
    posts = [*make_posts(f"زغبوط {BAD} #وسم", 3), *make_posts("الزغبوط #وسم", 1), *make_posts("شخبوط", 4)]
    add_labelled_posts(
        [Post(post.text, str(index), post.author) for index, post in enumerate(posts)],
        evidence={"زغبوط": NOVEL_EVIDENCE, "شخبوط": NOVEL_EVIDENCE},
    )
    enable_fake_tagger(labels=("good", MARKUP_LABEL))
    run_tagging_until_idle(tagging_worker)


@pytest.fixture
def api_get(app, tagged_posts):
    client, headers = app.test_client(), {"Authorization": f"Bearer {create_token('viewer', 'viewer')}"}
    return lambda path, **query: client.get(f"/api/v1{path}", query_string=query, headers=headers)


def parse_json_lines(response):
    """Return the objects in the JSON Lines body of `response`."""
    return [json.loads(line) for line in response.text.splitlines()]


def list_queue_terms(api_get, **filters):
    """Return the texts of the terms in the novel queue that match `filters`."""
    return {term["term"] for term in api_get("/terms", queue="novel", **filters).json["terms"]}


def test_post_includes_its_tags(api_get):
    assert api_get("/posts/api/0").json["tags"] == [{"tagger": "mood", "label": MARKUP_LABEL, "confidence": 0.9}]


def test_term_includes_tag_counts(api_get):
    term_tags = api_get(f"/terms/{get_term_id('زغبوط')}").json["tags"]
    assert [(tag["label"], tag["count"], tag["share"]) for tag in term_tags] == [
        (MARKUP_LABEL, 3, 0.75),
        ("good", 1, 0.25),
    ]


def test_tagger_list_includes_stream_tag_counts(api_get):
    assert [tag["count"] for tag in api_get("/taggers").json["tags"]] == [5, 3]


def test_terms_are_filtered_by_tag(api_get):
    assert list_queue_terms(api_get, tag=f"mood:{MARKUP_LABEL}") == {"زغبوط"}
    assert (
        list_queue_terms(api_get, tag="mood:Good")
        == list_queue_terms(api_get, tag="mood:good", min_tag_share=0.25)
        == {"زغبوط", "شخبوط"}
    )
    assert list_queue_terms(api_get, tag="mood:good", min_tag_share=0.5) == {"شخبوط"}


def test_uses_are_filtered_by_tag(api_get):
    for word in ("زغبوط", "#وسم"):
        for period in ({}, {"period": "stream"}):
            uses = api_get(f"/terms/{get_term_id(word)}/uses", tag="mood:good", **period).json["uses"]
            assert [use["post_id"] for use in uses] == [find_stored_post("3").id]


def test_unknown_tag_gets_404_with_hint(api_get):
    for tag, hint in (("mod:good", "enabled ones are mood"), ("mood:god", "It has good"), ("mood", "It has good")):
        response = api_get("/terms", tag=tag)
        assert response.status_code == 404 and hint in response.json["message"]


def test_min_tag_share_without_tag_gets_422(api_get):
    assert api_get("/terms", min_tag_share=0.5).status_code == 422


def test_jsonl_term_export_includes_tags(api_get):
    [entry] = parse_json_lines(api_get("/exports/terms", format="jsonl", queue="novel", tag=f"mood:{MARKUP_LABEL}"))
    assert entry["tags"][0] == {"tagger": "mood", "label": MARKUP_LABEL, "count": 3, "share": 0.75}


def test_csv_term_export_includes_tags(api_get):
    reader = csv.DictReader(
        io.StringIO(api_get("/exports/terms", format="csv", queue="novel").data.decode("utf-8-sig"))
    )
    fractions_by_term = {row["term"]: (row["tag:mood:good"], row[f"tag:mood:{MARKUP_LABEL}"]) for row in reader}
    assert fractions_by_term == {"زغبوط": ("0.25", "0.75"), "شخبوط": ("1.0", "0")}


def test_tbx_term_export_includes_tags(api_get):
    assert "<note>tag mood:good; uses: 4; share: 1.0</note>" in api_get("/exports/terms", format="tbx").text


def test_jsonl_token_export_includes_tags(api_get):
    exported_posts = parse_json_lines(api_get("/exports/tokens", format="jsonl", tag="mood:good"))
    assert [(post["id"], post["tags"], post["tag_confidences"]) for post in exported_posts] == [
        (index, ["mood:good"], [0.8]) for index in "34567"
    ]


def test_conll_token_export_includes_tags(api_get):
    assert (
        api_get("/exports/tokens", format="conll").text.count(
            f"# tag:mood = {MARKUP_LABEL}\n# tag_confidence:mood = 0.9\n"
        )
        == 3
    )


def test_incremental_export_includes_tag_changes(api_get, tagging_worker):
    def export_changes(kind, since):
        """Return the records of `kind` that changed after `since`."""
        return parse_json_lines(api_get(f"/exports/{kind}", changed_since=since.isoformat(), queue="novel"))

    for apply_change, tag_count in ((lambda: disable_tagger("mood"), 0), (enable_fake_tagger, 1)):
        since = datetime.now(UTC)
        assert not export_changes("terms", since) and not export_changes("tokens", since)
        apply_change()
        run_tagging_until_idle(tagging_worker)
        assert [bool(entry["tags"]) for entry in export_changes("terms", since)] == [bool(tag_count)] * 2
        assert [len(post["tags"]) for post in export_changes("tokens", since)] == [tag_count] * 8


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_reimporting_unedited_export_with_tags_changes_nothing(tagged_posts, tmp_path, format):
    path = str(tmp_path / f"terms.{format}")
    for command in (["export", "terms", "--tag", "mood:good", "-o", path], ["import", "terms", path]):
        result = CliRunner().invoke(main, command)
        assert result.exit_code == 0, result.output
    assert not select_column(changes.c.id)


@pytest.fixture
def viewer(app, tagged_posts):
    return DashboardClient(app).sign_in(create_link(add_user("viewer", "viewer", None).name))


def test_pages_escape_tag_labels(viewer):
    term_path = f"/terms/{get_term_id('زغبوط')}"
    for path in (term_path, f"{term_path}/panel", f"/posts/{find_stored_post('0').id}", "/queues", "/live"):
        html = viewer.get(path).text
        assert "=&lt;b&gt;" in html and MARKUP_LABEL not in html, path


def test_term_page_shows_tag_percentage(viewer):
    assert "75%" in viewer.get(f"/terms/{get_term_id('زغبوط')}").text


def test_concordance_is_filtered_by_tag(viewer):
    assert "Lines 1 to 1 of 1" in viewer.get(f"/terms/{get_term_id('زغبوط')}", tagged="mood:good").text


def test_queue_page_is_filtered_by_tag(viewer):
    assert "شخبوط" not in viewer.get("/queues", tag=f"mood:{MARKUP_LABEL}").text


def test_queue_page_ignores_min_tag_share_without_tag(viewer):
    assert "شخبوط" in viewer.get("/queues", tag="", min_tag_share=0.5).text
