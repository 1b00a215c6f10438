"""Extract posts from X and Telegram exports."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from kelma.formats.limits import MAX_JSON_DEPTH
from kelma.formats.post_ids import clean_post_id

Fields = Mapping[str, Any]

# X escapes only these three characters.
HTML_ENTITIES = {"&amp;": "&", "&lt;": "<", "&gt;": ">"}
TWEET_KEYS = {"id_str", "edit_history_tweet_ids", "edit_history_post_ids", "referenced_tweets", "note_tweet", "__twarc"}
V2_KEYS = {"author_id", "conversation_id", "public_metrics"}
# A row without any of these keys is not from a known platform.
PLATFORM_KEYS = TWEET_KEYS | V2_KEYS | {"tweet", "data", "from_id", "actor_id", "delete", "limit", "meta"}
TELEGRAM_KEY_SETS = ({"text", "rich_message"}, {"from_id", "actor_id"}, {"type", "date_unixtime"})
# The keys of a rich message under which each item starts a line. Its other containers are inline.
RICH_BLOCK_KEYS = ("blocks", "items", "rows", "cells")
RICH_INLINE_KEYS = ("title", "text", "texts", "block", "caption")  # `content` only names the kind of a list item
TWEET_ID = re.compile(r"[1-9][0-9]{16,18}")


def extract_platform_posts(fields: Fields) -> list[dict[str, Any]] | None:
    """Return the Post fields of each post in `fields`, which is a tweet, a page of tweets or a Telegram message.

    Returns None for any other row.
    """
    if PLATFORM_KEYS.isdisjoint(fields):
        return None
    tweet = get_object(fields, "tweet") or fields
    if _is_tweet(tweet):
        return [parse_tweet(tweet, {})]
    is_x_response = bool(fields.keys() & {"includes", "matching_rules"}) or "result_count" in get_object(fields, "meta")
    if any(map(_is_tweet, _get_page_tweets(fields))) or (is_x_response and _get_page_tweets(fields)):
        return list(_parse_tweet_page(fields))
    if all(fields.keys() & keys for keys in TELEGRAM_KEY_SETS):
        return list(_parse_telegram_message(fields))
    if fields.keys() in ({"delete"}, {"limit"}) or "result_count" in get_object(fields, "meta"):
        return []  # a notice in a recorded stream, or a page with no results
    return None


def _is_tweet(fields: Fields) -> bool:
    """Return whether `fields` is a tweet from v1.1 or v2 of X's API."""
    if not fields.keys() & {"text", "full_text"}:
        return False
    # Other platforms have ids of the same length, and either `author_id` or `conversation_id`.
    has_v2_keys = "public_metrics" in fields or fields.keys() >= {"author_id", "conversation_id"}
    return bool(fields.keys() & TWEET_KEYS or (has_v2_keys and is_tweet_id(str(fields.get("id")))))


def is_tweet_id(text: str) -> bool:
    """Return whether `text` has 17 to 19 digits, as tweet ids have had since 2011."""
    return bool(TWEET_ID.fullmatch(text))


def _parse_tweet_page(page: Fields) -> Iterator[dict[str, Any]]:
    """Yield the Post fields of each tweet in the API response `page`, resolving references from its `includes`."""
    includes = get_object(page, "includes")
    included = {
        (kind, str(item.get("id"))): item
        for kind, key in (("users", "users"), ("tweets", "tweets"), ("tweets", "posts"))
        for item in get_objects(includes, key)
    }
    for tweet in _get_page_tweets(page):
        yield parse_tweet(tweet, included)


def _get_page_tweets(page: Fields) -> list[Fields]:
    """Return the tweets under the `data` key of `page`, which has either one object or a list."""
    return [page["data"]] if get_object(page, "data") else get_objects(page, "data")


def parse_tweet(tweet: Fields, included: Mapping[tuple[str, str], Fields]) -> dict[str, Any]:
    """Return the Post fields of `tweet`. `included` has the page's users and tweets, by kind and id.

    A retweet's text is truncated, so its original is returned instead where the file has it.
    """
    for reference in get_objects(tweet, "referenced_tweets") or get_objects(tweet, "referenced_posts"):
        original = included.get(("tweets", str(reference.get("id"))), reference)
        if reference.get("type") in ("retweeted", "reposted") and "text" in original:
            tweet = original
    tweet = get_object(tweet, "retweeted_status") or tweet
    text_container = (
        get_object(tweet, "note_tweet")
        or get_object(tweet, "note_post")
        or get_object(tweet, "extended_tweet")
        or tweet
    )
    text = tweet.get("extended_tweet.full_text") or text_container.get("full_text") or text_container.get("text")
    user = (
        get_object(tweet, "user")
        or get_object(tweet, "author")
        or included.get(("users", str(tweet.get("author_id"))), {})
    )
    tweet_id = tweet.get("id_str") or tweet.get("id")
    tweet_id = clean_post_id(tweet_id) if isinstance(tweet_id, str) else tweet_id
    return {
        "text": re.sub("|".join(HTML_ENTITIES), lambda match: HTML_ENTITIES[match[0]], text)
        if isinstance(text, str)
        else text,
        "id": tweet_id,
        "author": user.get("screen_name") or user.get("username") or tweet.get("author_id") or tweet.get("user_id"),
        "created_at": tweet.get("created_at"),
        "source": "x",
        "url": f"https://x.com/i/status/{tweet_id}" if str(tweet_id).isdecimal() else None,
    }


def _parse_telegram_message(message: Fields) -> Iterator[dict[str, Any]]:
    """Yield the Post fields of `message`, unless it has no text, like a service notice or a photo.

    Text with links or formatting is a list of segments, and a rich message is a tree of blocks.
    """
    text = _join_rich_text(message.get("text")) or _join_rich_text(message.get("rich_message"))
    if text.strip():
        yield {
            "text": text,
            "id": message.get("id"),
            "author": message.get("from_id"),
            "created_at": message.get("date_unixtime") or message.get("date"),  # `date` is in the exporter's zone
            "source": "telegram",
        }


def _join_rich_text(node: Any, depth: int = 0) -> str:
    """Return the plain text of `node`, which is a string, a list of segments, or a segment or block with children."""
    if depth > MAX_JSON_DEPTH:
        return ""
    if isinstance(node, list):
        return "".join(_join_rich_text(child, depth + 1) for child in node)
    if not isinstance(node, dict):
        return str(node or "")
    blocks = [block for key in RICH_BLOCK_KEYS if isinstance(node.get(key), list) for block in node[key]]
    children = [*(node[key] for key in RICH_INLINE_KEYS if key in node), *blocks]
    return "\n".join(filter(None, (_join_rich_text(child, depth + 1) for child in children)))


def get_object(fields: Fields, name: str) -> Fields:
    """Return `fields[name]` if it is a JSON object, or else an empty one."""
    return fields[name] if isinstance(fields.get(name), dict) else {}


def get_objects(fields: Fields, name: str) -> list[Fields]:
    """Return the JSON objects in `fields[name]`, or an empty list if it is not a list."""
    return [item for item in fields[name] if isinstance(item, dict)] if isinstance(fields.get(name), list) else []
