"""Parse and validate posts, for both the API and files."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from kelma.errors import KelmaError, Message
from kelma.formats.posts import HASH_LENGTH
from kelma.records import API_SOURCE, Post

MAX_BATCH_SIZE_POSTS = 1000
MAX_TEXT_LENGTH = 25_000  # characters, as many as X allows
MAX_FIELD_LENGTHS = {"text": MAX_TEXT_LENGTH, "id": 300, "source": 64, "author": 300, "url": 2000}
MAX_CLOCK_SKEW = timedelta(days=1)
MIN_TIMESTAMP = datetime(1000, 1, 1, tzinfo=UTC)
MAX_TIMESTAMP = datetime.max.replace(tzinfo=UTC)
UNSTORABLE_CHARACTER = re.compile("[\0\ud800-\udfff]")
CONTROL_CHARACTER = re.compile("[\0-\x1f\x7f\ud800-\udfff]")


class InvalidPost(KelmaError):
    """One post is invalid. The rest of its batch is unaffected."""


def parse_post(post_json: object, source: str = API_SOURCE) -> Post:
    """Parse `post_json`, ignoring unknown fields. `source` is the default for a post that names none."""
    if not isinstance(post_json, dict):
        raise InvalidPost("A post must be an object with a text.")
    text = post_json.get("text")
    if not isinstance(text, str):
        raise InvalidPost("text is required, and must be a string.")
    return Post(
        text,
        id=_parse_string_field(post_json, "id"),
        author=_parse_string_field(post_json, "author"),
        created_at=_parse_date(post_json.get("created_at")),
        source=_parse_string_field(post_json, "source") or source,
        url=_parse_string_field(post_json, "url"),
    )


def _parse_string_field(post_json: Mapping[str, object], field: str) -> str | None:
    """Return `field` of `post_json` as a string, or None if it is empty. An integer is converted."""
    value = post_json.get(field)
    if value is None or isinstance(value, str):
        return value or None
    if type(value) is int and value.bit_length() < 512:
        return str(value)
    raise InvalidPost(f"{field} must be a string or an integer.")


def _parse_date(value: object) -> datetime | None:
    """Parse the ISO 8601 `value`, or return None if it is empty."""
    if value is None or value == "":
        return None
    try:
        return datetime.fromisoformat(value)  # type: ignore[arg-type]
    except (TypeError, ValueError):
        raise InvalidPost("created_at must be an ISO 8601 date, such as 2026-12-01T10:00:00Z.") from None


def validate_post(post: Post) -> Post:
    """Return `post` in its stored form, with an id, or raise InvalidPost. A date too far in the future becomes None."""
    for field, limit in MAX_FIELD_LENGTHS.items():
        if len(getattr(post, field) or "") > limit:
            raise InvalidPost(Message("{field} is longer than {limit:,} characters.", field=field, limit=limit))
    if not post.text or post.text.isspace():
        raise InvalidPost(Message("text is empty."))
    if not post.source or "/" in post.source:
        raise InvalidPost(Message("source must be a name with no slash in it."))
    if CONTROL_CHARACTER.search(post.source + (post.id or "")):
        raise InvalidPost(Message("id and source can't hold a control character or half a surrogate pair."))
    created_at = _convert_to_utc(post.created_at) if post.created_at else None
    author, url = sanitize_text(post.author) if post.author else None, sanitize_text(post.url) if post.url else None
    text = sanitize_text(post.text)
    is_unchanged = (text, author, url) == (post.text, post.author, post.url) and created_at is post.created_at
    sanitized = post if is_unchanged else Post(text, post.id, author, created_at, post.source, url)
    if created_at and created_at > datetime.now(UTC) + MAX_CLOCK_SKEW:
        return replace(sanitized, id=sanitized.id or compute_content_hash(sanitized), created_at=None)
    return sanitized if sanitized.id else replace(sanitized, id=compute_content_hash(sanitized))


def _convert_to_utc(timestamp: datetime) -> datetime:
    """Return `timestamp` in UTC, which is also assumed if it has no time zone."""
    timestamp = timestamp if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
    if timestamp < MIN_TIMESTAMP:
        raise InvalidPost(f"created_at is before the year {MIN_TIMESTAMP.year}.")
    return timestamp if timestamp.tzinfo is UTC else min(timestamp, MAX_TIMESTAMP).astimezone(UTC)


def sanitize_text(text: str) -> str:
    """Replace each NUL and lone surrogate in `text`, which Postgres rejects, with one U+FFFD, preserving offsets."""
    return text if text.isprintable() else UNSTORABLE_CHARACTER.sub("\ufffd", text)


def compute_content_hash(post: Post) -> str:
    """Return a hash of the text, author, date and URL of `post`."""
    content = json.dumps([post.text, post.author, post.created_at, post.url], default=str)
    return hashlib.blake2b(content.encode(), digest_size=HASH_LENGTH // 2).hexdigest()
