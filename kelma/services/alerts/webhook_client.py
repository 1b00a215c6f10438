"""Send one signed POST in the Standard Webhooks format, and restrict the addresses that it can be sent to."""

import base64
import contextlib
import hmac
import http.client
import ipaddress
import re
import secrets
import socket
import ssl
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import SplitResult, urlsplit

from kelma.errors import KelmaError, Message

TIMEOUT_SECONDS = 15  # for the whole attempt, however slowly the response arrives
MAX_URL_LENGTH = 2000
DEFAULT_PORTS = {"http": 80, "https": 443}
SECRET_PREFIX = "whsec_"
PRIVATE_NETWORKS = [
    ipaddress.ip_network(network)
    for network in ("127.0.0.0/8", "10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "::1", "fc00::/7")
]
# The cloud metadata services that are not link-local: AWS's and Google's for IPv6, and Alibaba's.
METADATA_ADDRESSES = [ipaddress.ip_address(address) for address in ("fd00:ec2::254", "fd20:ce::254", "100.100.100.200")]
PRIVATE_ADDRESS_HINT = Message("For a receiver on this machine or its network, run `kelma webhook add --private URL`.")
OUTCOME_MESSAGES = {
    "answered": "It answered {detail}.",
    "late": "It did not answer within {detail} seconds.",
    "garbled": "Its answer was not HTTP.",
    "untrusted": "Its certificate is not trusted: {detail}.",
    "unreachable": "It could not be reached: {detail}.",
    "refused": "It was not called. {detail}",
}


@dataclass(frozen=True, slots=True)
class DeliveryOutcome:
    """The result of one delivery attempt."""

    kind: str  # a key of OUTCOME_MESSAGES
    detail: str = ""  # never contains the URL's path, the secret or the response body
    status: int | None = None
    retry_after: int = 0  # seconds

    @property
    def message(self) -> str:
        return OUTCOME_MESSAGES[self.kind].format(detail=self.detail)

    @property
    def is_delivered(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


def generate_secret() -> str:
    """Return a random signing secret in the Standard Webhooks format."""
    return SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def build_signature_headers(secret: str, message_id: str, timestamp: int, body: bytes) -> dict[str, str]:
    """Return the headers that sign `message_id`, `timestamp` and `body` with `secret`."""
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    signature = base64.b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()
    return {"webhook-id": message_id, "webhook-timestamp": str(timestamp), "webhook-signature": f"v1,{signature}"}


def validate_url(url: str, private: bool) -> SplitResult:
    """Parse `url`, and apply the checks that need no network. `private` permits a private address.

    No error message quotes `url`, whose path is often a secret.
    """
    try:
        url_parts = urlsplit(url)
        (url_parts.hostname or "").encode("idna")
        is_valid = (
            url_parts.scheme in DEFAULT_PORTS
            and url_parts.hostname
            and url_parts.port != 0
            and url_parts.username is None
        )
    except ValueError:
        is_valid = False
    if not (is_valid and re.fullmatch(rf"[!-~]{{1,{MAX_URL_LENGTH}}}", url)):
        raise KelmaError(
            Message("A webhook's URL is https://HOST/PATH, in ASCII, with no spaces and no user or password.")
        )
    if not private and (url_parts.scheme == "http" or url_parts.hostname == "localhost"):
        raise KelmaError(Message("A webhook is a public https:// address. {remedy}", remedy=PRIVATE_ADDRESS_HINT))
    with contextlib.suppress(ValueError):
        validate_address(url_parts.hostname or "", url_parts.scheme, private)
    return url_parts


def validate_address(address_text: str, scheme: str, private: bool) -> None:
    """Raise KelmaError unless `address_text` is public with the `scheme` https, or is private and `private` is set.

    Only the command line can set `private`. Link-local, reserved and metadata addresses are always rejected.
    """
    address = ipaddress.ip_address(address_text)
    address = getattr(address, "ipv4_mapped", None) or address
    if address not in METADATA_ADDRESSES and any(address in network for network in PRIVATE_NETWORKS):
        if not private:
            raise KelmaError(Message("The webhook's host has a private address. {remedy}", remedy=PRIVATE_ADDRESS_HINT))
    elif not address.is_global or address.is_multicast or address.is_reserved:
        raise KelmaError(Message("The webhook's host has a link-local or reserved address, which kelma never calls."))
    elif scheme != "https":
        raise KelmaError(Message("The webhook's host is public, so its URL must start with https://."))


def send_request(url: str, private: bool, secret: str, message_id: str, body: bytes) -> DeliveryOutcome:
    """POST `body` to `url`, signed with `secret` and `message_id`, and return the outcome.

    Redirects are not followed, and the response body is never read.
    """
    deadline = time.monotonic() + TIMEOUT_SECONDS
    headers = {"Content-Type": "application/json", "User-Agent": "kelma"}
    try:
        url_parts = validate_url(url, private)
        headers |= {"Host": url_parts.netloc} | build_signature_headers(secret, message_id, int(time.time()), body)
        with _open_connection(url_parts, private, deadline) as connection:
            target = (url_parts.path or "/") + (url_parts.query and f"?{url_parts.query}")
            connection.request("POST", target, body, headers)
            with connection.getresponse() as response:
                if time.monotonic() >= deadline:
                    raise TimeoutError  # A socket that the timer shut down looks like the end of the headers.
                retry_after = re.fullmatch(r"[0-9]{1,9}", response.getheader("Retry-After", "").strip())
                delay_seconds = int(retry_after[0]) if retry_after else 0
                return DeliveryOutcome("answered", str(response.status), response.status, delay_seconds)
    except KelmaError as error:
        return DeliveryOutcome("refused", str(error))
    except (OSError, http.client.HTTPException) as error:
        is_timeout = isinstance(error, TimeoutError) or time.monotonic() >= deadline
        return DeliveryOutcome("late", str(TIMEOUT_SECONDS)) if is_timeout else _classify_error(error)


def _classify_error(error: Exception) -> DeliveryOutcome:
    """Return the outcome that describes a TLS, connection or protocol `error`."""
    if isinstance(error, ssl.SSLCertVerificationError):
        return DeliveryOutcome("untrusted", error.verify_message.rstrip("."))
    if isinstance(error, OSError) and error.strerror:
        return DeliveryOutcome("unreachable", error.strerror)
    return DeliveryOutcome("garbled")


@contextlib.contextmanager
def _open_connection(url_parts: SplitResult, private: bool, deadline: float) -> Iterator[http.client.HTTPConnection]:
    """Yield an HTTP connection to `url_parts`, which a timer shuts down at `deadline`.

    A socket timeout bounds each read, but not their total duration.
    """
    connection = http.client.HTTPConnection(url_parts.hostname or "", url_parts.port or DEFAULT_PORTS[url_parts.scheme])
    with (
        _connect_socket(url_parts, private, deadline) as plain_socket,
        plain_socket.dup() as duplicate_socket,
        contextlib.closing(connection),
    ):
        timer = threading.Timer(deadline - time.monotonic(), _shut_down_socket, [duplicate_socket])
        timer.daemon = True
        timer.start()
        try:
            if url_parts.scheme == "https":
                tls_context = ssl.create_default_context()
                connection.sock = tls_context.wrap_socket(plain_socket, server_hostname=url_parts.hostname)
            else:
                connection.sock = plain_socket
            yield connection
        finally:
            timer.cancel()


def _shut_down_socket(open_socket: socket.socket) -> None:
    """Shut down `open_socket`, which interrupts any read on it."""
    with contextlib.suppress(OSError):
        open_socket.shutdown(socket.SHUT_RDWR)


def _connect_socket(url_parts: SplitResult, private: bool, deadline: float) -> socket.socket:
    """Resolve the host once, validate all its addresses, and connect to one of them before `deadline`.

    Only a validated address is connected to, which prevents DNS rebinding.
    """
    port = url_parts.port or DEFAULT_PORTS[url_parts.scheme]
    address_infos = socket.getaddrinfo(url_parts.hostname, port, type=socket.SOCK_STREAM)
    addresses = [str(socket_address[0]) for *_, socket_address in address_infos]
    for address in addresses:
        validate_address(address, url_parts.scheme, private)
    last_error: OSError = TimeoutError()
    for index, address in enumerate(addresses):
        try:
            timeout = max(deadline - time.monotonic(), 0.01) / (len(addresses) - index)
            open_socket = socket.create_connection((address, port), timeout)
            open_socket.settimeout(TIMEOUT_SECONDS)
            return open_socket
        except OSError as error:
            last_error = error
    raise last_error
