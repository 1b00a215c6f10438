"""X's filtered stream: the posts that match the app's rules, as lines of JSON on one long request."""

import contextlib
import json
import logging
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any

import requests

from kelma.formats.platforms import get_object, get_objects, parse_tweet
from kelma.settings import DEFAULT_X_DAILY_LIMIT
from kelma.sources.client import KelmaClient
from kelma.sources.events import Change, Event
from kelma.sources.language_filter import is_arabic
from kelma.sources.protocol import PARSE_ERRORS, Step
from kelma.sources.retry_policy import TransientError
from kelma.sources.spool import Spool
from kelma.sources.x.client import NETWORK_BACKOFF, XClient, wrap_network_errors
from kelma.sources.x.compliance import ComplianceChecker
from kelma.sources.x.quota import DailyQuota
from kelma.sources.x.rules import DEFAULT_RULES, DEFAULT_TAG, add_rules, list_rules

log = logging.getLogger(__name__)

STREAM_PATH = "/2/tweets/search/stream"
TWEET_FIELDS = "author_id,created_at,lang,note_tweet,referenced_tweets"  # the edit history is included by default
MAX_BACKFILL_MINUTES = 5
POST_ID = re.compile("[0-9]{1,19}")


class XSource:
    """The `Source` for X's filtered stream."""

    def __init__(
        self, api: XClient, directory: Path, backfill: bool = False, daily_limit: int = DEFAULT_X_DAILY_LIMIT
    ) -> None:
        self.api, self.backfill = api, backfill
        self.quota = DailyQuota(directory / "usage.json", daily_limit)
        self.compliance = ComplianceChecker(api, directory)
        self.has_rules = False

    def create_background_steps(self, spool: Spool, api: KelmaClient) -> Sequence[Step]:
        return [partial(self.compliance.run_once, spool.append_changes)]

    @contextlib.contextmanager
    def connect(self, cursor: datetime | None) -> Iterator[Iterator[Event]]:
        """Connect to the stream and yield its events, requesting the minutes since `cursor` if backfill is on."""
        self.quota.check_limit()
        self._ensure_rules()
        query: dict[str, object] = {"tweet.fields": TWEET_FIELDS}
        if self.backfill and cursor:
            minutes = math.ceil((datetime.now(UTC) - cursor).total_seconds() / 60)
            query["backfill_minutes"] = max(1, min(minutes, MAX_BACKFILL_MINUTES))
        with self.api.request_path("GET", STREAM_PATH, params=query, stream=True) as response:
            yield self._iter_events(response)

    def _ensure_rules(self) -> None:
        """Add the default rules if the app has none. This runs only once, so a later removal is respected."""
        if not self.has_rules and not list_rules(self.api):
            add_rules(self.api, DEFAULT_RULES, DEFAULT_TAG)
            log.info("The app had no rules, so kelma added its own for Egyptian. See `kelma listen x-rules list`.")
        self.has_rules = True

    def _iter_events(self, response: requests.Response) -> Iterator[Event]:
        """Yield an event for each line of `response`, and count its post against the daily limit."""
        disconnect_reason = ""
        with wrap_network_errors():
            for line in response.iter_lines(2**16):
                try:
                    message = json.loads(line.strip() or "{}")  # a blank line is a keep-alive
                    if "data" in message:  # X also charges for the posts that kelma discards.
                        self.quota.increment_count()
                    disconnect_reason = (
                        "" if "data" in message else self.api.extract_error_message(message) or disconnect_reason
                    )
                    event = Event(datetime.now(UTC), list(_extract_changes(get_object(message, "data"))))
                except PARSE_ERRORS:
                    event = Event(None)
                self.compliance.record_ids([change.subject["id"] for change in event.changes if change.kind == "post"])
                yield event
                self.quota.check_limit()
        raise TransientError(f"X closed the stream{disconnect_reason and ': '}{disconnect_reason}.", NETWORK_BACKOFF)


def _extract_changes(tweet: Mapping[str, Any]) -> Iterator[Change]:
    """Yield the changes for `tweet`. A repost yields none, and an edit is a new post that deletes its earlier ids."""
    if not tweet:
        return
    history = tweet.get("edit_history_tweet_ids") or tweet.get("edit_history_post_ids") or [tweet["id"]]
    if not all(map(POST_ID.fullmatch, [tweet["id"], *history])):
        raise ValueError(f"A post id must have 1 to 19 digits, got {[tweet['id'], *history]!r}.")
    references = get_objects(tweet, "referenced_tweets") or get_objects(tweet, "referenced_posts")
    if any(reference.get("type") in ("retweeted", "reposted") for reference in references):
        return
    post = parse_tweet(tweet, {})
    if tweet["id"] == history[-1] and is_arabic(post["text"], [tweet.get("lang")]):
        yield Change("post", post)
    yield from (Change("delete", earlier_id) for earlier_id in history[:-1])
