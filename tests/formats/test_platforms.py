import json
from datetime import UTC, datetime

import pytest

from kelma.records import Post
from tests.support.post_files import make_csv, make_json_lines, make_zip, parse_posts, parse_texts

TWEET_ID = "1860000000000000001"
TEXT = "هبد & <كلام> &lt;"
ESCAPED_TEXT = "هبد &amp; &lt;كلام&gt; &amp;lt;"
EXPECTED_POST = Post(
    TEXT, TWEET_ID, "mona", datetime(2024, 11, 22, 10, tzinfo=UTC), "x", f"https://x.com/i/status/{TWEET_ID}"
)
V1_TWEET = {
    "id": float(TWEET_ID),
    "id_str": TWEET_ID,
    "created_at": "Fri Nov 22 10:00:00 +0000 2024",
    "user": {"screen_name": "mona"},
}
V2_TWEET = {"id": TWEET_ID, "text": ESCAPED_TEXT, "author_id": "7", "created_at": "2024-11-22T10:00:00.000Z"}
USERS = [{"id": "7", "username": "mona"}]
RETWEET = {"id": "1870000000000000009", "text": "RT @mona: هبد…", "author_id": "8"}
TWEETS_BY_FORMAT = {
    "extended": V1_TWEET
    | {"text": "هبد…", "extended_tweet": {"full_text": ESCAPED_TEXT}, "source": "<a href='/'>Web</a>"},
    "full": V1_TWEET | {"full_text": ESCAPED_TEXT},
    "old retweet": {
        "id_str": "9",
        "text": "RT @mona: هبد…",
        "retweeted_status": V1_TWEET | {"full_text": ESCAPED_TEXT},
    },
    "page": {"data": [V2_TWEET], "includes": {"users": USERS}},
    "streamed": {"data": V2_TWEET, "includes": {"users": USERS}, "matching_rules": []},
    "long": V2_TWEET | {"text": "هبد…", "note_tweet": {"text": ESCAPED_TEXT}, "author": USERS[0]},
    "retweet": {
        "data": [RETWEET | {"referenced_tweets": [{"type": "retweeted", "id": TWEET_ID}]}],
        "includes": {"users": USERS, "tweets": [V2_TWEET]},
    },
}


@pytest.mark.parametrize("format_name", TWEETS_BY_FORMAT)
def test_every_tweet_format_gives_same_post(format_name):
    notices = [{"meta": {"result_count": 0}}, {"limit": {"track": 3}}]
    assert parse_posts("t.jsonl", make_json_lines([TWEETS_BY_FORMAT[format_name], *notices])) == [EXPECTED_POST]


def test_x_archive_yields_only_tweets():
    tweets = json.dumps([{"tweet": V1_TWEET | {"full_text": ESCAPED_TEXT}}], indent=2)
    direct_messages = 'window.YTD.direct_messages.part0 = [{"text": "سر"}]'
    members = {"data/tweets.js": f"window.YTD.tweets.part0 = {tweets}", "data/direct-messages.js": direct_messages}
    assert parse_posts("twitter.zip", make_zip(members | {"data/README.txt": "عن الأرشيف"})) == [EXPECTED_POST]


def test_rounded_tweet_id_is_recovered_from_url():
    (post,) = parse_posts(
        "t.csv", make_csv([["id", "text", "url"], ["1.86E+18", TEXT, f"https://twitter.com/m/status/{TWEET_ID}"]])
    )
    assert (post.source, post.id) == ("x", TWEET_ID)


def test_long_id_with_other_url_is_not_tweet():
    (post,) = parse_posts("t.csv", make_csv([["id", "text", "url"], [TWEET_ID, TEXT, "https://example.org/1"]]))
    assert (post.source, post.id) == ("file", TWEET_ID)


def build_telegram_chat(chat_id):
    message = {
        "id": 1,
        "type": "message",
        "date": "2024-01-01T02:00:00",
        "date_unixtime": "1704067200",
        "from_id": f"channel{chat_id}",
    }
    messages = [
        message | {"text": ["كلام ", {"type": "bold", "text": "جامد"}]},
        message | {"id": 2, "text": "", "photo": "photos/1.jpg"},
        {"id": 3, "type": "service", "actor_id": "u5", "text": ""},
    ]
    return {"name": "قناة", "type": "public_channel", "id": chat_id, "messages": messages}


def test_telegram_text_segments_are_joined():
    (post,) = parse_posts("result.json", json.dumps(build_telegram_chat(11), indent=1))
    assert post == Post("كلام جامد", post.id, "channel11", datetime(2024, 1, 1, tzinfo=UTC), "telegram")


def test_telegram_post_ids_are_stable_and_distinct_across_chats():
    (post,) = parse_posts("result.json", json.dumps(build_telegram_chat(11), indent=1))
    account = {"about": "", "chats": {"about": "", "list": [build_telegram_chat(11), build_telegram_chat(12)]}}
    same_chat_post, other_chat_post = parse_posts("result.json", json.dumps(account))
    assert same_chat_post == post and other_chat_post.id != post.id


def test_post_with_nested_comments_gives_post_and_comments():
    post = {"text": "كلام", "comments": [{"text": "رد"}]}
    assert (
        parse_texts("p.json", json.dumps(post, indent=1))
        == parse_texts("p.jsonl", make_json_lines([post]))
        == ["كلام", "رد"]
    )


def test_data_field_alone_is_not_tweet_page():
    response = {"message": "ok", "data": [{"id": 1, "text": "كلام"}]}
    for content in (
        json.dumps(response),
        json.dumps(response, indent=1),
        make_json_lines([{"content": "كلام", "data": {"id": 1}}]),
    ):
        assert [(post.text, post.source) for post in parse_posts("p.json", content)] == [("كلام", "file")]
