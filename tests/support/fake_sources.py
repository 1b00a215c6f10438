"""Loopback servers for Jetstream's and X's documented protocols, and kelma's API with fault injection."""

import contextlib
import json
import threading
from datetime import UTC, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve
from werkzeug.serving import make_server
from werkzeug.wrappers import Response

from kelma.api.app import create_app

START_TIME_MICROSECONDS = int(datetime(2025, 3, 1, tzinfo=UTC).timestamp()) * 10**6
MONA = "did:plc:mona"
OMAR = "did:plc:omar"
X_TOKEN = "AAAA%2Fx-secret"
HANG = "hang"  # In an X script, stops sending and leaves the connection open.
DISCONNECT = "disconnect"  # In an X script, closes the connection in the middle of a chunk.


def start_daemon_thread(target, *arguments):
    threading.Thread(target=target, args=arguments, daemon=True).start()


def make_post_uri(rkey, did=MONA):
    return f"at://{did}/app.bsky.feed.post/{rkey}"


def make_commit_event(operation, rkey, text=None, did=MONA, **record):
    fields = {"rev": "3l3qo2vutsw2b", "operation": operation, "collection": "app.bsky.feed.post", "rkey": str(rkey)}
    if operation != "delete":
        fields["record"] = {"$type": "app.bsky.feed.post", "text": text, "createdAt": "2025-02-28T10:00:00Z"} | record
    return {"did": did, "kind": "commit", "commit": fields}


def make_account_event(did, status=None):
    state = {"did": did, "seq": 1, "time": "2025-03-01T00:00:00Z", "active": not status}
    return {"did": did, "kind": "account", "account": state | ({"status": status} if status else {})}


class FakeJetstream:
    """Replays its log from the cursor, or from the start for a new client, and then closes or stays open."""

    def __init__(self):
        self.log, self.queries, self.error_responses, self.keep_open = [], [], [], False
        self.error_body = ""
        self.closing = threading.Event()
        self.server = serve(self.replay_events, "127.0.0.1", 0, process_request=self.process_handshake)
        self.url = f"ws://127.0.0.1:{self.server.socket.getsockname()[1]}/subscribe"
        start_daemon_thread(self.server.serve_forever)

    def add_events(self, *events):
        """Append `events` to the log, one second apart. A string is sent unchanged."""
        for event in events:
            time_us = START_TIME_MICROSECONDS + len(self.log) * 10**6
            self.log.append((time_us, event if isinstance(event, str) else json.dumps(event | {"time_us": time_us})))

    def process_handshake(self, socket, request):
        self.queries.append(dict(parse_qsl(urlsplit(request.path).query)))
        if self.error_responses:
            status, headers = self.error_responses.pop(0)
            response = socket.respond(status, self.error_body)
            response.headers.update(headers)
            return response
        return None

    def replay_events(self, socket):
        query, sent_count = dict(parse_qsl(urlsplit(socket.request.path).query)), 0
        cursor, max_message_bytes = int(query.get("cursor", 0)), int(query.get("maxMessageSizeBytes", 2**40))
        with contextlib.suppress(ConnectionClosed):
            while sent_count < len(self.log) or (self.keep_open and not self.closing.wait(0.02)):
                for time_us, message in self.log[sent_count:]:
                    sent_count += 1
                    if time_us >= cursor and len(message) <= max_message_bytes:
                        socket.send(message)

    def close(self):
        self.closing.set()
        self.server.shutdown()


def make_tweet(tweet_id, text, history=(), **fields):
    data = {
        "id": str(tweet_id),
        "text": text,
        "author_id": "77",
        "created_at": "2025-03-01T10:00:00.000Z",
        "lang": "ar",
    }
    data["edit_history_tweet_ids"] = [*map(str, history), str(tweet_id)]
    return {"data": data | fields, "matching_rules": [{"id": "1", "tag": ""}]}


class FakeXServer(ThreadingHTTPServer):
    """Serves the next script to each stream connection: a list of lines, or an error's (status, body, headers)."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), XHandler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts, self.queries, self.rules, self.last_rule_id = [], [], {}, 100
        self.statuses, self.results, self.uploads = [], {}, []  # of compliance jobs
        self.transfer_url = self.url  # The origin of a job's upload_url and download_url.
        self.expected_authorization, self.expected_content_type = f"Bearer {X_TOKEN}", "application/octet-stream"
        self.closing = threading.Event()
        start_daemon_thread(self.serve_forever, 0.01)

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class XHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def route_request(self):
        self.close_connection = True
        url = urlsplit(self.path)
        self.query, self.body = dict(parse_qsl(url.query)), self.rfile.read(int(self.headers["Content-Length"] or 0))
        if self.headers["Authorization"] != self.server.expected_authorization:
            return self.send_body(401, {"title": "Unauthorized", "status": 401, "detail": "Unauthorized"})
        return {
            ("GET", "/2/tweets/search/stream"): self.serve_stream,
            ("GET", "/2/tweets/search/stream/rules"): self.list_rules,
            ("POST", "/2/tweets/search/stream/rules"): self.change_rules,
            ("POST", "/2/compliance/jobs"): lambda: self.send_job_status("created"),
            ("GET", "/2/compliance/jobs/9"): lambda: self.send_job_status(self.server.statuses.pop(0)),
            ("PUT", "/signed"): self.receive_upload,
            ("GET", "/signed"): self.send_results,
        }[self.command, url.path]()

    do_GET = do_POST = do_PUT = route_request

    def send_body(self, status, body, headers=()):
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def serve_stream(self):
        self.server.queries.append(self.query)
        script = self.server.scripts.pop(0) if self.server.scripts else [HANG]
        if isinstance(script, tuple):
            return self.send_body(*script)
        self.send_response(200)
        self.send_header("Transfer-Encoding", "chunked")
        self.end_headers()
        for line in script:
            if line == HANG:
                return self.server.closing.wait()
            if line == DISCONNECT:
                return self.wfile.write(b'ff\r\n{"data": {"id": "5", "te')
            content = (line if isinstance(line, str) else json.dumps(line, ensure_ascii=False)).encode() + b"\r\n"
            for start in range(0, len(content), 37):  # Chunk boundaries may split a UTF-8 character.
                chunk = content[start : start + 37]
                self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
        return self.wfile.write(b"0\r\n\r\n")

    def list_rules(self):
        rules, start = list(self.server.rules.values()), int(self.query.get("pagination_token", 0))
        meta = {"sent": "2025-03-01T10:00:00Z"} | ({"next_token": str(start + 2)} if rules[start + 2 :] else {})
        self.send_body(200, {"meta": meta} | ({"data": rules[start : start + 2]} if rules else {}))

    def change_rules(self):
        changes, errors = json.loads(self.body), []
        for rule in changes.get("add", ()):
            if rule["value"] in [existing["value"] for existing in self.server.rules.values()]:
                errors.append({"value": rule["value"], "title": "DuplicateRule"})
            elif rule["value"].startswith("lang:") or len(rule["value"]) > 1024:
                errors.append({"value": rule["value"], "title": "UnprocessableEntity", "details": ["No keyword."]})
            elif not self.query.get("dry_run"):
                self.server.last_rule_id += 1
                self.server.rules[str(self.server.last_rule_id)] = rule | {"id": str(self.server.last_rule_id)}
        for rule_id in changes.get("delete", {}).get("ids", ()):
            del self.server.rules[rule_id]
        self.send_body(201 if "add" in changes else 200, {"meta": {}} | ({"errors": errors} if errors else {}))

    def send_job_status(self, status):
        if isinstance(status, int):
            return self.send_body(status, {"title": "Service Unavailable"})
        signed_url = f"{self.server.transfer_url}/signed?signature=url-secret"
        return self.send_body(
            200, {"data": {"id": "9", "status": status, "upload_url": signed_url, "download_url": signed_url}}
        )

    def receive_upload(self):
        self.server.uploads.append(self.body.decode().splitlines())
        self.send_body(200 if self.headers["Content-Type"] == self.server.expected_content_type else 403, b"")

    def send_results(self):
        results = self.server.results
        lines = [
            json.dumps({"id": tweet_id} | results[tweet_id])
            for tweet_id in self.server.uploads[-1]
            if tweet_id in results
        ]
        self.send_body(200, "\n".join(lines).encode())

    def log_message(self, *arguments):
        pass


class FaultInjectingApi:
    """The real API, behind injected faults.

    Each request except a health report consumes one of `faults`: a (status, headers) pair, or None for no fault.
    """

    def __init__(self):
        self.app, self.faults, self.calls = create_app(), [], []
        self.server = make_server("127.0.0.1", 0, self.handle_request, threaded=True)
        self.url = f"http://127.0.0.1:{self.server.port}"
        start_daemon_thread(self.server.serve_forever, 0.01)

    def handle_request(self, environ, start_response):
        if not environ["PATH_INFO"].endswith("/health"):
            self.calls.append((environ["REQUEST_METHOD"], environ["PATH_INFO"].removeprefix("/api/v1")))
            if self.faults and (fault := self.faults.pop(0)):
                return Response("<h1>Not kelma</h1>", *fault)(environ, start_response)
        return self.app(environ, start_response)

    def close(self):
        self.server.shutdown()
