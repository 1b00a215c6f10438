"""Parse the Data API's comment and commentThread resources."""

import hashlib
import logging
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import TypeVar

from kelma.formats.platforms import Fields, get_object, get_objects
from kelma.sources.events import PostFields
from kelma.sources.protocol import PARSE_ERRORS
from kelma.sources.youtube.targets import VIDEO_ID, build_target_url

log = logging.getLogger(__name__)

Resource = TypeVar("Resource")
COMMENT_ID = re.compile(r"[\w.-]{1,200}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Comment:
    id: str
    text: str
    author: str | None  # a channel id
    published_at: float

    def compute_digest(self) -> bytes:
        """Return a hash of the text, which reveals an edit without storing the text."""
        return hashlib.blake2b(self.text.encode(errors="surrogatepass"), digest_size=8).digest()

    def build_post(self, video_id: str | None) -> PostFields:
        """Return the post for this comment on the video `video_id`."""
        return {
            "id": self.id,
            "source": "youtube",
            "text": self.text,
            "author": self.author,
            "created_at": datetime.fromtimestamp(self.published_at, UTC).isoformat(),
            "url": video_id and f"{build_target_url(video_id)}&lc={self.id}",
        }


@dataclass(frozen=True, slots=True)
class Thread:
    comment: Comment  # the top-level comment, whose id is also the thread's
    video_id: str | None
    reply_count: int
    replies: list[Comment]  # the subset that the response embeds


def parse_comments(items: Iterable[Fields]) -> list[Comment]:
    """Return the well-formed comments among `items`."""
    return _parse_items(_parse_comment, items)


def parse_threads(items: Iterable[Fields]) -> list[Thread]:
    """Return the well-formed threads among `items`."""
    return _parse_items(_parse_thread, items)


def _parse_items(parse_item: Callable[[Fields], Resource], items: Iterable[Fields]) -> list[Resource]:
    """Apply `parse_item` to each of `items`, and skip those that it cannot parse."""
    resources = []
    for item in items:
        try:
            resources.append(parse_item(item))
        except PARSE_ERRORS:
            log.warning("A comment from YouTube could not be parsed, and was skipped.")
    return resources


def _parse_comment(item: Fields) -> Comment:
    """Parse the comment resource `item`. `textOriginal` may be absent without OAuth."""
    snippet = item["snippet"]
    text = snippet.get("textOriginal") or snippet["textDisplay"]
    author = get_object(snippet, "authorChannelId").get("value")
    if not (COMMENT_ID.fullmatch(item["id"]) and isinstance(text, str) and isinstance(author, str | None)):
        raise ValueError("A comment's id, text and author must be strings.")
    published_at = datetime.fromisoformat(snippet["publishedAt"]).astimezone(UTC)
    return Comment(item["id"], text, author, published_at.timestamp())


def _parse_thread(item: Fields) -> Thread:
    """Parse the commentThread resource `item`."""
    snippet = item["snippet"]
    video_id = snippet.get("videoId") or ""
    return Thread(
        _parse_comment(snippet["topLevelComment"]),
        video_id if VIDEO_ID.fullmatch(video_id) else None,
        int(snippet.get("totalReplyCount", 0)),
        parse_comments(get_objects(get_object(item, "replies"), "comments")),
    )
