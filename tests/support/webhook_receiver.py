"""A webhook receiver on loopback."""

import base64
import contextlib
import hashlib
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

SLOW_HEADERS = "slow headers"  # a response whose headers never end


class ReceivedRequest(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def event(self):
        return json.loads(self.body)

    def is_signed_with(self, secret):
        signed_content = b".".join(
            [self.headers["webhook-id"].encode(), self.headers["webhook-timestamp"].encode(), self.body]
        )
        digest = hmac.new(base64.b64decode(secret[6:]), signed_content, hashlib.sha256).digest()
        return self.headers["webhook-signature"] == "v1," + base64.b64encode(digest).decode()


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(ReceivedRequest(self.path, dict(self.headers), body))
        response = self.server.responses.pop(0) if self.server.responses else (204, {})
        if response == SLOW_HEADERS:
            with contextlib.suppress(OSError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
                while not self.server.closing.wait(0.05):
                    self.wfile.write(b".")
            return
        self.send_response(response[0])
        for name, value in response[1].items():
            self.send_header(name, value)
        self.end_headers()

    do_GET = do_POST

    def log_message(self, *_):
        pass


class FakeWebhookReceiver(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), WebhookHandler)
        self.requests, self.responses, self.closing = [], [], threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}/hidden-path?to=desk"

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()
