"""The source and the id under which a file's row is stored and addressed."""

import pytest

from kelma.db.tables.posts import posts
from tests.support.imports import import_content
from tests.support.post_files import make_csv, make_json_lines, parse_posts
from tests.support.queries import select_column

LONG_ID = "10158712345678901"


def import_row(row_id, text):
    return import_content("posts.csv", make_csv([["id", "text"], [row_id, text]]))


def test_row_is_read_by_the_id_in_its_file(call_api):
    import_row(7, "كلام")
    import_row(70, "تاني")
    assert call_api("GET", "/posts/file/7").json.get("text") == "كلام"


def test_row_is_edited_by_the_id_in_its_file(call_api):
    import_row(7, "كلام")
    assert (call_api("PUT", "/posts/file/7", {"text": "جديد"}).status_code, select_column(posts.c.text)) == (
        204,
        ["جديد"],
    )


def test_row_is_deleted_by_the_id_in_its_file(call_api):
    import_row(7, "كلام")
    assert (call_api("DELETE", "/posts/file/7").status_code, select_column(posts.c.text)) == (204, [])
    assert import_row(7, "كلام").added == 0


def test_repeated_deletion_does_not_exclude_the_same_id_in_another_file(call_api):
    import_row(7, "كلام")
    assert [call_api("DELETE", "/posts/file/7").status_code for _ in range(2)] == [204, 204]
    import_row(7, "تاني")
    assert select_column(posts.c.text) == ["تاني"]


def test_row_deleted_before_import_is_not_stored(call_api):
    call_api("DELETE", "/posts/file/7")
    assert import_row(7, "كلام").added == 0


@pytest.mark.parametrize("method", ["GET", "PUT", "DELETE"])
def test_id_of_several_rows_is_a_conflict_that_lists_them(call_api, method):
    import_row(7, "كلام")
    import_row(7, "تاني")
    response = call_api(method, "/posts/file/7", {"text": "جديد"})
    assert (response.status_code, set(select_column(posts.c.text))) == (409, {"كلام", "تاني"})
    assert all(stored_id in response.json["message"] for stored_id in select_column(posts.c.external_id))


@pytest.mark.parametrize(
    ("fields", "expected_source"),
    [
        ({"id": LONG_ID}, "file"),
        ({"comment_id": LONG_ID}, "file"),
        ({"id": LONG_ID, "author_id": "7"}, "file"),
        ({"id": LONG_ID, "author_id": "7", "platform": "discord"}, "discord"),
        ({"tweet_id": LONG_ID}, "x"),
        ({"id": LONG_ID, "source": "Twitter for iPhone"}, "x"),
        ({"id": LONG_ID, "author_id": "7", "conversation_id": LONG_ID}, "x"),
    ],
)
def test_long_id_gets_source_x_only_for_tweet(fields, expected_source):
    (post,) = parse_posts("posts.jsonl", make_json_lines([fields | {"text": "كلام"}]))
    assert (post.source, post.id, post.url is None or expected_source == "x") == (expected_source, LONG_ID, True)


def test_later_search_page_with_only_the_default_fields_is_not_dropped():
    response = {"data": [{"id": LONG_ID, "text": "كلام"}], "meta": {"result_count": 1}}
    tweets = parse_posts("tweets.jsonl", make_json_lines([{"meta": {"result_count": 0}}, response]))
    assert [(post.source, post.id) for post in tweets] == [("x", LONG_ID)]
