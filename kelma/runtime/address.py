"""The address of the web process."""

import errno
import socket
from dataclasses import dataclass

from kelma.errors import KelmaError
from kelma.runtime import locks
from kelma.runtime.home import get_lock_path
from kelma.settings import read_settings

WILDCARD_TO_LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


@dataclass(frozen=True)
class Address:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def url(self) -> str:
        """The URL for clients on this machine."""
        return f"http://{Address(WILDCARD_TO_LOOPBACK.get(self.host, self.host), self.port)}"

    def open_listener(self) -> socket.socket:
        """Return a listening socket, or raise KelmaError if the address cannot be bound."""
        family = socket.AF_INET6 if ":" in self.host else socket.AF_INET
        try:
            listener = socket.create_server((self.host, self.port), family=family)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                raise KelmaError(f"Port {self.port} is in use. Stop what uses it, or set KELMA_PORT.") from error
            reason = str(error.strerror).partition(" (")[0]
            raise KelmaError(f"Can't listen on {self}: {reason}. Check KELMA_HOST and KELMA_PORT.") from error
        except (TypeError, ValueError) as error:  # The host name cannot be encoded.
            raise KelmaError(f"{self.host!r} is not an address or a host's name. Check KELMA_HOST.") from error
        # gunicorn also sets this, but a client that connects before it does would wait 40 ms for every response body.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return listener


def resolve_address(host: str | None = None, port: int | None = None) -> Address:
    """Return the address for `host` and `port`, which default to KELMA_HOST and KELMA_PORT."""
    settings = read_settings()
    return Address(host or settings.host, port or settings.port)


def find_running_site_url() -> str | None:
    """Return the URL of the web process that is running in KELMA_HOME, or None."""
    path = get_lock_path(read_settings().home, "web")
    return path.read_text() if path.exists() and locks.is_held(path) else None


def get_site_url() -> str:
    """Return the URL of the running web process, or else the configured one."""
    return find_running_site_url() or resolve_address().url
