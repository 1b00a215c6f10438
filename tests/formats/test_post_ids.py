"""Finding more columns, or cleaning a text, does not change the id under which a post was stored."""

from datetime import UTC, datetime

import pytest

from kelma.records import Post
from kelma.services.posts.import_parser import append_content_hash, is_same_post
from kelma.services.posts.validation import compute_content_hash
from tests.support.post_files import IDS, TEXTS, get_notes, make_csv, make_json_lines, parse_posts

TEXT = "الدنيا حر موت"
LINK = "https://example.com/news"


@pytest.mark.parametrize(
    ("row", "hashed_content"),
    [
        ({"Name": "اسم أول", "Post Created": "2024-01-31 18:30"}, Post(TEXT)),
        ({"date": "2024-01-31", "time": "18:30"}, Post(TEXT, created_at=datetime(2024, 1, 31, tzinfo=UTC))),
        ({"link": LINK, "post_url": "https://example.org/1"}, Post(TEXT, url=LINK)),
        ({"user": "{'username': 'a'}"}, Post(TEXT, author="{'username': 'a'}")),
        ({"author": "None"}, Post(TEXT, author="None")),
        ({"text": f"{TEXT} &amp; خنقة"}, Post(f"{TEXT} &amp; خنقة")),
        ({"subreddit": "s", "permalink": "/r/s/1", "author": "[deleted]"}, Post(TEXT, author="[deleted]")),
        ({"meta.id": "a" * 20, "meta.source": "forum"}, Post(TEXT)),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, dict) else "",
)
@pytest.mark.parametrize("post_id", ["", "7"])
def test_hash_covers_only_standard_columns_as_written(row, hashed_content, post_id):
    row = {"id": post_id, "text": TEXT} | row
    expected_id = f"{post_id}~{compute_content_hash(hashed_content)}".lstrip("~")
    for name, content in (("p.csv", make_csv([row, row.values()])), ("p.jsonl", make_json_lines([row]))):
        (post,) = parse_posts(name, content)
        assert (post.source, post.id) == ("file", expected_id)
        assert is_same_post(post, "نص اتعدل")


def test_shared_long_id_gets_hash_of_standard_columns():
    (post,) = parse_posts("p.csv", make_csv([["post_id", "text", "Name"], ["1" * 16, TEXT, "a"]]))
    assert append_content_hash(post).id == f"{'1' * 16}~{compute_content_hash(Post(TEXT))}"


def test_same_text_by_two_inferred_authors_is_two_posts():
    first, second, repeat = parse_posts("p.csv", make_csv([["text", "Name"], [TEXT, "a"], [TEXT, "b"], [TEXT, "a"]]))
    assert first.id == repeat.id == compute_content_hash(Post(TEXT)) != second.id


def test_arabizi_posts_are_read_and_told_apart():
    texts = ["ana mesh 3aref a3mel eh delwa2ty", "enta fein ya 3am el7ag"]
    first, second = parse_posts("p.csv", make_csv([["id", "text"], *(["1" * 16, text] for text in texts)]))
    assert is_same_post(first, texts[0]) and not is_same_post(second, texts[0])


@pytest.mark.parametrize("digits", ["٠١٢٣٤٥٦٧٨٩", "۰۱۲۳۴۵۶۷۸۹"])
@pytest.mark.parametrize("post_id", [IDS[0], f"\u200f{int(IDS[0]):,}", "17", "1.86E+18"])
def test_id_in_arabic_digits_equals_id_in_ascii(digits, post_id):
    arabic_id = post_id.translate(str.maketrans("0123456789,.", f"{digits}٬٫"))
    rows = [["tweet_id", "text"], [post_id.lstrip("\u200f"), TEXT], [arabic_id, TEXT]]
    expected, post = parse_posts("p.csv", make_csv(rows))
    assert post == expected


def make_linked_csv(rows):
    return make_csv([["text", "link"], *([text, f"https://x.com/a/status/{tweet_id}"] for text, tweet_id in rows)])


def test_shared_tweet_link_is_not_id():
    content = make_linked_csv(zip(TEXTS, [IDS[0], IDS[0], IDS[1]], strict=True))
    posts = parse_posts("p.csv", content)
    assert [(post.source, post.id) for post in posts] == [("file", compute_content_hash(post)) for post in posts]
    assert "share links: 3." in get_notes("p.csv", content)


def test_tweet_link_shared_after_sample_identifies_only_first_row():
    rows = [(TEXT, int(IDS[0]) + index) for index in range(120)]
    *posts, reply = parse_posts("p.csv", make_linked_csv([*rows, (TEXTS[0], IDS[0])]))
    assert {post.source for post in posts} == {"x"} and reply.source == "file"


def test_copies_of_tweet_keep_id_of_link():
    text = "الدنيا حر موت النهارده يا جماعة"
    posts = parse_posts("p.csv", make_linked_csv([(text, IDS[0]), (f"@a {text[:-3]}…", IDS[0])]))
    assert [post.id for post in posts] == [IDS[0], IDS[0]]
