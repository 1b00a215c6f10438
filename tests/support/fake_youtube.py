"""A loopback server for the documented behaviour of the YouTube Data API v3, and a driver for its poller."""

import json
import time
from dataclasses import dataclass, field
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.fake_sources import start_daemon_thread

YOUTUBE_KEY = "youtube-secret-key"
CHANNEL_ID = "UC" + "a" * 22
HANDLE = "@channel"
VIDEO_ID, OTHER_VIDEO_ID = "video-00001", "video-00002"
EMBEDDED_REPLY_COUNT = 5
FILTERS = {
    "commentThreads": {"id", "videoId", "allThreadsRelatedToChannelId"},
    "comments": {"id", "parentId"},
    "channels": {"id", "forHandle", "forUsername"},
    "videos": {"id"},
}


class ApiError(Exception):
    """An error response. `detail_reason` is that of a google.rpc.ErrorInfo."""

    def __init__(self, status, reason, message="The request failed.", detail_reason=None):
        details = {"details": [{"reason": detail_reason, "domain": "googleapis.com"}]} if detail_reason else {}
        error = {"code": status, "message": message, "errors": [{"message": message, "reason": reason}]} | details
        self.status, self.body = status, {"error": error}


@dataclass
class FakeComment:
    id: str
    text: str
    published_at: float
    video_id: str
    replies: list = field(default_factory=list)

    def build_resource(self):
        """Return the comment resource, without the optional `textOriginal`."""
        published_at = f"{datetime.fromtimestamp(self.published_at, UTC):%Y-%m-%dT%H:%M:%SZ}"
        snippet = {"textDisplay": self.text, "publishedAt": published_at, "authorChannelId": {"value": f"UC{self.id}"}}
        return {"kind": "youtube#comment", "id": self.id, "snippet": snippet}

    def build_thread_resource(self):
        snippet = {"videoId": self.video_id, "topLevelComment": self.build_resource()}
        embedded = [reply.build_resource() for reply in self.replies[:EMBEDDED_REPLY_COUNT]]
        resource = {"kind": "youtube#commentThread", "id": self.id}
        resource["snippet"] = snippet | {"totalReplyCount": len(self.replies)}
        return resource | ({"replies": {"comments": embedded}} if embedded else {})


class FakeYouTube(ThreadingHTTPServer):
    """One channel with two videos. Each request consumes one of `faults`: an ApiError, a (status, body), or None."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), YouTubeHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.now = float(int(time.time()))
        self.titles = {CHANNEL_ID: "قناة <b>", VIDEO_ID: "First video", OTHER_VIDEO_ID: "Second video"}
        self.threads, self.requests, self.faults, self.disabled_video_ids = {}, [], [], set()
        self.pinned_id = None
        self.rejects_missing_ids = False  # The docs list a 404 for them, and do not say when they are omitted instead.
        self.comment_count = 0
        start_daemon_thread(self.serve_forever, 0.01)

    def add_comment(self, text="صباح الفل", age=0, video_id=VIDEO_ID, parent=None):
        """Publish a comment `age` seconds before `now`, as a reply if `parent` is given, and return it."""
        self.comment_count += 1
        comment_id = f"{parent.id}.{self.comment_count}" if parent else f"Ug{self.comment_count}"
        comment = FakeComment(comment_id, text, self.now - age, parent.video_id if parent else video_id)
        if parent:
            parent.replies.append(comment)
        else:
            self.threads[comment_id] = comment
        return comment

    def list_resources(self, resource, query):
        """Return the response body of the list method of `resource`, or raise ApiError."""
        if "part" not in query or len(query.keys() & FILTERS[resource]) != 1:
            raise ApiError(400, "missingRequiredParameter")
        if "id" in query and (query.keys() & {"maxResults", "pageToken", "order"} or query["id"].count(",") >= 50):
            raise ApiError(400, "invalidFilters")
        if query.get("order") == "relevance" and "videoId" not in query:
            raise ApiError(400, "processingFailure")
        body = {"kind": f"youtube#{resource[:-1]}ListResponse"}
        if resource in ("channels", "videos"):
            is_channel = query.get("forHandle") == HANDLE or query.get("forUsername") == "legacy"
            resource_id = CHANNEL_ID if is_channel else query.get("id")
            title = self.titles.get(resource_id)
            return body | ({"items": [{"id": resource_id, "snippet": {"title": title}}]} if title else {})
        if query.get("textFormat") != "plainText" or int(query.get("maxResults", 20)) > 100:
            raise ApiError(400, "invalidParameter")
        comments = self.select_threads(query) if resource == "commentThreads" else self.select_replies(query)
        if "id" in query:
            page = comments
        else:
            start = int(query.get("pageToken", 0))
            end = start + int(query.get("maxResults", 20))
            page, body = comments[start:end], body | ({"nextPageToken": str(end)} if comments[end:] else {})
        build = FakeComment.build_thread_resource if resource == "commentThreads" else FakeComment.build_resource
        return body | {"items": list(map(build, page))}

    def select_threads(self, query):
        threads = [thread for thread in self.threads.values() if thread.video_id not in self.disabled_video_ids]
        if "id" in query:
            return self.select_by_ids(threads, query, "commentThreadNotFound")
        if video_id := query.get("videoId"):
            if video_id not in self.titles:
                raise ApiError(404, "videoNotFound")
            if video_id in self.disabled_video_ids:
                raise ApiError(403, "commentsDisabled")
            threads = [thread for thread in threads if thread.video_id == video_id]
        if query.get("order") == "relevance":
            return sorted(threads, key=lambda thread: -len(thread.replies))
        return sorted(threads, key=lambda thread: (thread.id != self.pinned_id, -thread.published_at))

    def select_replies(self, query):
        if "id" in query:
            replies = [reply for thread in self.threads.values() for reply in thread.replies]
            return self.select_by_ids(replies, query, "commentNotFound")
        if query["parentId"] not in self.threads:
            raise ApiError(404, "commentNotFound")
        return self.threads[query["parentId"]].replies

    def select_by_ids(self, comments, query, reason):
        ids = set(query["id"].split(","))
        matches = [comment for comment in comments if comment.id in ids]
        if self.rejects_missing_ids and len(matches) < len(ids):
            raise ApiError(404, reason)
        return matches

    def close(self):
        self.shutdown()
        self.server_close()


class YouTubeHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        resource, query = url.path.removeprefix("/youtube/v3/"), dict(parse_qsl(url.query))
        self.server.requests.append((resource, query))
        try:
            if self.headers["X-Goog-Api-Key"] != YOUTUBE_KEY:
                raise ApiError(400, "badRequest", "API key not valid.", "API_KEY_INVALID")
            if isinstance(fault := self.server.faults.pop(0) if self.server.faults else None, ApiError):
                raise fault
            status, body = fault or (200, self.server.list_resources(resource, query))
        except ApiError as error:
            status, body = error.status, error.body
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


def poll_until_idle(poller, server, advance_seconds=0):
    """Advance the clock of `server`, run the jobs of `poller` until none is due, and return their changes."""
    server.now += advance_seconds
    changes = []
    while job := poller.select_job():
        changes += poller.run_job(job)
    return changes + list(poller.release_staged_changes())
