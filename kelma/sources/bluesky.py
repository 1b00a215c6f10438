"""Bluesky's Jetstream: every post in every language, as JSON over a WebSocket, with no key."""

import contextlib
import json
import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any
from urllib.parse import urlencode, urlsplit

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.http11 import Response
from websockets.sync.client import ClientConnection, connect

from kelma.backoff import Backoff
from kelma.errors import KelmaError
from kelma.sources.client import KelmaClient
from kelma.sources.events import Change, Event
from kelma.sources.http import LOOPBACK_HOSTS, USER_AGENT
from kelma.sources.language_filter import is_arabic
from kelma.sources.protocol import PARSE_ERRORS, Step
from kelma.sources.retry_policy import TransientError, describe_root_cause, parse_retry_after
from kelma.sources.spool import Spool

log = logging.getLogger(__name__)

POST_COLLECTION = "app.bsky.feed.post"
BACKOFF = Backoff(0.25, 30)  # as in Jetstream's own client
READ_TIMEOUT_SECONDS = 30.0  # The whole network is never idle for this long.
CURSOR_REWIND = timedelta(seconds=5)  # recommended by Jetstream for a replay without gaps
MAX_REPLAY_GAP = timedelta(minutes=1)
MAX_ERROR_BODY_BYTES = 300
TRANSIENT_STATUSES = (408, 425, 429)
# The server skips larger messages, which would otherwise end every replay at the same event.
MAX_MESSAGE_BYTES = 1_000_000
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MICROSECOND = timedelta(microseconds=1)
MIN_CREATED_AT = datetime(2006, 1, 1, tzinfo=UTC)  # users import old tweets with their original dates
# The protocol's syntax, at lengths that keep a post's id within kelma's limit.
DID = re.compile(r"did:[a-z]{1,10}:[\w.:%-]{1,200}", re.ASCII)
RECORD_KEY = re.compile(r"[\w.:~-]{1,60}", re.ASCII)
RELAY_ERROR_STATUSES = ("desynchronized", "throttled")  # These indicate a relay fault, not a closed account.


class BlueskySource:
    """The `Source` for the Jetstream endpoint at `url`."""

    quota = None

    def __init__(self, url: str) -> None:
        self.url = url
        self.has_connected = False

    def create_background_steps(self, spool: Spool, api: KelmaClient) -> Sequence[Step]:
        return ()

    @contextlib.contextmanager
    def connect(self, cursor: datetime | None) -> Iterator[Iterator[Event]]:
        """Connect to Jetstream, and yield the events from shortly before `cursor`, or from now if it is None."""
        query = {"wantedCollections": POST_COLLECTION, "maxMessageSizeBytes": MAX_MESSAGE_BYTES}
        query |= {"cursor": (cursor - CURSOR_REWIND - EPOCH) // MICROSECOND} if cursor else {}
        with contextlib.ExitStack() as stack:
            try:
                socket = stack.enter_context(
                    self._open_socket(f"{self.url}{'&' if '?' in self.url else '?'}{urlencode(query)}")
                )
            except InvalidStatus as error:
                raise self._build_handshake_error(error.response) from None
            except (OSError, WebSocketException) as error:
                raise TransientError(f"Can't reach Jetstream: {describe_root_cause(error)}.", BACKOFF) from None
            self.has_connected = True
            yield _iter_events(socket, cursor)

    def _build_handshake_error(self, response: Response) -> KelmaError:
        """Return the error for the rejected handshake `response`. A client error is permanent if the URL never
        worked.
        """
        text = bytes(response.body or b"")[:MAX_ERROR_BODY_BYTES].decode(errors="replace")
        reason = "".join(filter(str.isprintable, " ".join(text.split()))).rstrip(".")
        message = f"Jetstream answered {response.status_code}{reason and ': '}{reason}."
        if self.has_connected or response.status_code >= 500 or response.status_code in TRANSIENT_STATUSES:
            return TransientError(message, BACKOFF, parse_retry_after(response.headers))
        return KelmaError(f"{message} KELMA_BLUESKY_URL must be a Jetstream v1 endpoint, which ends in /subscribe.")

    def _open_socket(self, url: str) -> ClientConnection:
        """Open a WebSocket to `url`. Pings are disabled, because in a long replay pongs would queue behind events."""
        return connect(
            url,
            user_agent_header=USER_AGENT,
            proxy=None if urlsplit(url).hostname in LOOPBACK_HOSTS else True,
            max_size=2 * MAX_MESSAGE_BYTES,
            open_timeout=30,
            ping_interval=None,
            close_timeout=0.5,
        )


def _iter_events(socket: ClientConnection, cursor: datetime | None) -> Iterator[Event]:
    """Yield the events from `socket`, and log a warning if the first is long after `cursor`.

    Raises TransientError on a timeout or a closed connection.
    """
    while True:
        try:
            event = parse_event(socket.recv(READ_TIMEOUT_SECONDS))
        except TimeoutError:
            raise TransientError(f"Jetstream sent nothing for {READ_TIMEOUT_SECONDS:g} seconds.", BACKOFF) from None
        except ConnectionClosed:
            raise TransientError("Jetstream closed the connection.", BACKOFF) from None
        if cursor and event.timestamp:
            if event.timestamp - cursor > MAX_REPLAY_GAP:
                log.warning("Jetstream no longer has the events from %s to %s.", cursor, event.timestamp)
            cursor = None
        yield event


def parse_event(message: str | bytes) -> Event:
    """Return the event in the Jetstream `message`. A malformed message gives an event without a timestamp."""
    try:
        fields = json.loads(message)
        timestamp = EPOCH + fields["time_us"] * MICROSECOND
        return Event(timestamp, list(_extract_changes(fields, timestamp)))
    except PARSE_ERRORS:
        return Event(None)


def _extract_changes(fields: Mapping[str, Any], timestamp: datetime) -> Iterator[Change]:
    """Yield the post, edit and deletion changes in the message `fields`, which Jetstream received at `timestamp`."""
    did, commit, account = fields["did"], fields.get("commit"), fields.get("account")
    if not DID.fullmatch(did):
        return
    if account and account["active"] is False and account.get("status") not in RELAY_ERROR_STATUSES:
        yield Change("delete_author", {"id": did, "until": timestamp.isoformat()})
    if not commit or commit["collection"] != POST_COLLECTION or not RECORD_KEY.fullmatch(commit["rkey"]):
        return
    uri, operation, record = (
        f"at://{did}/{POST_COLLECTION}/{commit['rkey']}",
        commit["operation"],
        commit.get("record") or {},
    )
    text, language_tags = record.get("text"), record.get("langs")
    if isinstance(text, str) and is_arabic(text, language_tags if isinstance(language_tags, list) else ()):
        post = {
            "id": uri,
            "source": "bluesky",
            "text": text,
            "author": did,
            "created_at": _get_created_at(record, timestamp),
        }
        post["url"] = f"https://bsky.app/profile/{did}/post/{commit['rkey']}"
        yield Change("edit" if operation == "update" else "post", post)
    elif operation in ("delete", "update"):  # An edit may have removed the Arabic text.
        yield Change("delete", uri)


def _get_created_at(record: Mapping[str, Any], received_at: datetime) -> str:
    """Return the client-supplied `createdAt` of `record`, or `received_at` if it is invalid or out of range."""
    with contextlib.suppress(*PARSE_ERRORS):
        if MIN_CREATED_AT <= (created_at := datetime.fromisoformat(record["createdAt"])) <= received_at:
            return created_at.isoformat()
    return received_at.isoformat()
