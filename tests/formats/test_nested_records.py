"""Nested JSON, flattened columns and the layouts of platforms and tools."""

import json
from datetime import UTC, datetime

import pytest

from kelma.formats.paths import format_path, get_path_value, list_leaf_paths
from kelma.formats.posts import ReadOptions, read_posts
from tests.support.post_files import (
    make_csv,
    make_json_lines,
    make_memory_file,
    make_zip,
    parse_file,
    parse_posts,
    parse_texts,
)

TEXT, OTHER_TEXT = TEXTS = ["الدنيا حر موت النهارده", "حد يعرف مطعم حلو هنا"]
ISO_DATE, UNIX_TIME, TIMESTAMP = "2024-01-31T18:30:00Z", 1706725800, datetime(2024, 1, 31, 18, 30, tzinfo=UTC)
LONG_ID = "1860000000000000001"
POST_URI = "at://did:plc:a/app.bsky.feed.post/3k"
META_TEXT = TEXT.encode().decode("latin-1")
TWEET = {
    "core": {"user_results": {"result": {"core": {"screen_name": "a", "created_at": "2010-01-01"}}}},
    "legacy": {"full_text": TEXT, "id_str": LONG_ID, "created_at": "Wed Jan 31 18:30:00 +0000 2024"},
}
YOUTUBE_SNIPPET = {"textDisplay": "x", "textOriginal": TEXT, "authorDisplayName": "a", "publishedAt": ISO_DATE}
BLUESKY_RECORD = {"text": TEXT, "createdAt": ISO_DATE}
RECORDS = {
    "zeeschuimer": ({"source_platform": "twitter.com", "data": TWEET}, "x", LONG_ID),
    "retweet": ({"data": {"legacy": {"full_text": "RT", "retweeted_status_result": {"result": TWEET}}}}, "x", LONG_ID),
    "tiktok": (
        {"data": {"id": LONG_ID, "desc": TEXT, "createTime": UNIX_TIME, "author": {"id": "1", "uniqueId": "a"}}},
        "tiktok",
        LONG_ID,
    ),
    "instagram": (
        {
            "data": {
                "id": LONG_ID,
                "code": "c",
                "taken_at": UNIX_TIME,
                "caption": {"text": TEXT},
                "user": {"username": "a"},
            }
        },
        "file",
        LONG_ID,
    ),
    "youtube": ({"id": LONG_ID, "snippet": YOUTUBE_SNIPPET}, "youtube", LONG_ID),
    "bluesky": ({"post": {"uri": POST_URI, "author": {"handle": "a"}, "record": BLUESKY_RECORD}}, "bluesky", POST_URI),
    "jetstream": (
        {
            "did": "a",
            "time_us": 1,
            "commit": {"collection": "app.bsky.feed.post", "rkey": "3k", "record": BLUESKY_RECORD},
        },
        "bluesky",
        "at://a/app.bsky.feed.post/3k",
    ),
    "reddit": (
        {"data": {"subreddit": "s", "title": TEXT, "selftext": "[removed]", "author": "a", "created_utc": UNIX_TIME}},
        "file",
        "",
    ),
    "facebook": (
        {"timestamp": UNIX_TIME, "data": [{"comment": {"timestamp": UNIX_TIME, "comment": META_TEXT, "author": "a"}}]},
        "facebook",
        "",
    ),
    "argilla": ({"fields": {"text": TEXT}, "metadata": {"author": "a", "date": ISO_DATE}}, "file", ""),
    "metadata": ({"text": TEXT, "metadata": {"author": "a", "date": ISO_DATE}}, "file", ""),
    "unknown": ({"entry": {"said": TEXT, "user": {"userName": "a"}, "date": ISO_DATE}}, "file", ""),
}


@pytest.mark.parametrize("is_flattened", [False, True])
@pytest.mark.parametrize("name", RECORDS)
def test_nested_and_flattened_records_give_same_post(name, is_flattened):
    record, source, post_id = RECORDS[name]
    paths = list_leaf_paths(record)
    table = make_csv([map(format_path, paths), [get_path_value(record, path) for path in paths]])
    (post,) = parse_posts("p.csv", table) if is_flattened else parse_posts("p.json", json.dumps([record]))
    assert (post.text, post.author, post.created_at, post.source) == (TEXT, "a", TIMESTAMP, source)
    assert post.id.startswith(post_id)


ROWS = [{"text": text} for text in TEXTS]
THREAD = {"snippet": {"topLevelComment": {"snippet": YOUTUBE_SNIPPET}}}
DOCUMENTS = {
    "by column": {"n": {"0": 1, "1": 2}, "text": dict(enumerate(TEXTS))},
    "by column with named rows": {"text": dict(zip("ab", TEXTS, strict=True)), "n": {"a": 1, "b": 2}},
    "columns as lists": {"said": TEXTS, "label": [0, 1]},
    "by row number": dict(enumerate(ROWS)),
    "by id": {f"{LONG_ID}{index}": row for index, row in enumerate(ROWS)},
    "texts by number": dict(enumerate(TEXTS)),
    "lists by id": {"video1": ROWS[:1], "video2": ROWS[1:]},
    "split": {"columns": ["n", "text"], "index": [0, 1], "data": list(enumerate(TEXTS))},
    "values": list(enumerate(TEXTS)),
    "unknown lists": {"people": [{"name": "اسم أول"}], "train": ROWS[:1], "test": ROWS[1:]},
    "search hits": {"took": 1, "hits": {"total": 2, "hits": [{"_source": row} for row in ROWS]}},
    "reddit listings": [{"data": {"children": [{"data": {"body": text}}, {"data": {"count": 1}}]}} for text in TEXTS],
    "graph api replies": {"data": [{"message": TEXT, "comments": {"data": [{"message": OTHER_TEXT}, {"id": 1}]}}]},
    "youtube replies": {"items": [THREAD | {"replies": {"comments": [{"snippet": {"textOriginal": OTHER_TEXT}}]}}]},
    "unknown reply key": [{"text": TEXT, "comment_authors": ["اسم"], "postComments": ROWS[1:]}],
    "not a number": [{"text": text, "score": float("nan"), "note": 'a "NaN'} for text in TEXTS],
    "bluesky thread": {
        "thread": {
            "post": {"uri": POST_URI, "record": ROWS[0]},
            "replies": [{"post": {"uri": f"{POST_URI}2", "record": ROWS[1]}}],
        }
    },
    "comments as strings": [{"text": TEXT, "comments": [OTHER_TEXT]}],
    "comments of a video": [{"title": "عنوان الفيديو طويل شوية هنا", "comments": ROWS}],
    "label studio": [{"id": 1, "project": 1, "annotations": [], "data": {"said": text}} for text in TEXTS],
    "facebook posts": [
        *({"timestamp": 1, "data": [{"update_timestamp": 1}, {"post": text}], "title": "قام بالنشر"} for text in TEXTS),
        {"timestamp": 1, "data": [], "title": "قام فلان بإضافة صورة جديدة"},
    ],
    "instagram comments": {
        "comments_reels_comments": [{"string_map_data": {"Comment": {"value": text}}} for text in TEXTS]
    },
}


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_every_document_layout_gives_same_texts(name, indent):
    assert parse_texts("p.json", json.dumps(DOCUMENTS[name], indent=indent)) == TEXTS


def test_columns_with_different_rows_are_refused():
    posts, (problem,) = parse_file("p.json", json.dumps({"text": dict(enumerate(TEXTS)), "n": {"0": 1, "5": 2}}))
    assert len(posts) == 1 and "same rows" in problem


def test_column_options_name_paths():
    content = make_json_lines([{"text": OTHER_TEXT, "record": {"text": TEXT, "by": {"login": "a"}}}])
    (post,) = parse_posts("p.jsonl", content, columns={"text": "record.text", "author": "record.by.login"})
    assert (post.text, post.author) == (TEXT, "a")


def test_record_has_path_of_its_text():
    rows = [{"data": TWEET}, {"text": TEXT, "replies": [OTHER_TEXT]}, {"id_str": LONG_ID, "full_text": TEXT}]
    items = read_posts(make_memory_file("p.jsonl", make_json_lines(rows)), ReadOptions())
    expected = [("data", "legacy", "full_text"), ("text",), ("replies", 0), ("full_text",)]
    assert [item.record.text_path for item in items] == expected


@pytest.mark.parametrize("includes_key", ["tweets", "posts"])
def test_indented_tweet_pages_resolve_includes(includes_key):
    retweet = {"id": "9", "text": "RT", "author_id": "8", "referenced_tweets": [{"type": "retweeted", "id": LONG_ID}]}
    includes = {
        "users": [{"id": "7", "username": "a"}],
        includes_key: [{"id": LONG_ID, "text": TEXT, "author_id": "7"}],
    }
    posts = parse_posts("p.json", json.dumps({"data": [retweet], "includes": includes}, indent=1) * 2)
    assert [(post.id, post.text, post.author) for post in posts] == [(LONG_ID, TEXT, "a")] * 2


def build_chat(chat_type, **content):
    return {"type": chat_type, "messages": [{"id": 1, "type": "message", "from_id": "user1", **content}]}


def test_private_telegram_chats_need_option():
    chats = {"list": [build_chat("personal_chat", text=OTHER_TEXT)]}
    content = json.dumps(
        {"about": "", "left_chats": {"list": [build_chat("public_channel", text=TEXT)]}, "chats": chats}
    )
    assert parse_texts("result.json", content) == [TEXT]
    assert parse_texts("result.json", content, private_chats=True) == TEXTS


def test_telegram_contacts_are_not_posts():
    contacts = {"list": [{"first_name": "اسم من تلات كلمات"}] * 1000}
    chats = {"list": [build_chat("public_channel", text=TEXT)]}
    assert parse_texts("result.json", json.dumps({"contacts": contacts, "chats": chats}, indent=1)) == [TEXT]


def test_rich_telegram_message_gives_line_per_block():
    first_text = {"type": "concat", "text": [{"type": "bold", "text": {"type": "plain", "text": "يا "}}, "جماعة"]}
    items = [{"task_state": "none", "content": "text", "text": {"type": "plain", "text": text}} for text in TEXTS]
    blocks = [{"type": "heading", "text": first_text}, {"type": "list", "items": items}]
    content = json.dumps(build_chat("personal_chat", rich_message={"blocks": blocks}))
    assert parse_texts("result.json", content) == ["\n".join(["يا جماعة", *TEXTS])]


def test_meta_account_export_gives_posts_and_optionally_chats():
    chat = {"messages": [{"sender_name": "a", "timestamp_ms": 1, "content": OTHER_TEXT}]}
    members = {
        "your_facebook_activity/posts/your_posts_1.json": json.dumps([{"timestamp": 1, "data": [{"post": META_TEXT}]}]),
        "your_facebook_activity/messages/inbox/a_1/message_1.json": json.dumps(chat),
        "logged_information/search/your_search_history.json": json.dumps([{"text": "بحث خاص"}]),
    }
    assert parse_texts("p.zip", make_zip(members)) == [TEXT]
    assert parse_texts("p.zip", make_zip(members), private_chats=True) == TEXTS[::-1]


def test_xml_comments_under_post_are_read():
    content = f"<r><post><text>{TEXT}</text><comments><c><body>{OTHER_TEXT}</body></c></comments></post></r>"
    assert parse_texts("p.xml", content) == TEXTS
