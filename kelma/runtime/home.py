"""The directories under KELMA_HOME and their permissions."""

import hashlib
import os
import pwd
import re
import stat
from pathlib import Path
from typing import Any

from kelma.errors import KelmaError

# A socket's path has at most 104 bytes on macOS, and it goes into URLs and Postgres' options unquoted.
SAFE_SOCKET_DIRECTORY = re.compile(r"[\w/.-]{1,85}", re.ASCII)


def create_home(home: Path) -> None:
    """Create `home` and its lock and log directories, if they are missing."""
    try:
        home.mkdir(parents=True, exist_ok=True)
        if not any(home.iterdir()):
            # Under root, Postgres runs as another user, who must traverse the home to reach its data directory.
            home.chmod(0o711 if os.geteuid() == 0 else 0o700)
        for name in ("locks", "logs"):
            (home / name).mkdir(0o700, exist_ok=True)
        (home / "locks" / "start").touch()
    except OSError as error:
        raise KelmaError(f"Can't write to {home}: {error.strerror}. Set KELMA_HOME to a writable directory.") from error


def get_lock_path(home: Path, name: str) -> Path:
    """Return the path of the lock file `name` in `home`."""
    return home / "locks" / name


def get_log_path(home: Path, name: str) -> Path:
    """Return the path of the log of the process `name` in `home`."""
    return home / "logs" / f"{name}.log"


def get_unprivileged_options() -> dict[str, Any]:
    """Return the `subprocess` options that drop root privileges, because Postgres refuses to run as root."""
    if os.geteuid() != 0:
        return {}
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}


def create_private_directory(directory: Path, owner_uid: int) -> Path:
    """Create `directory` with access for `owner_uid` only. Raise KelmaError if another user owns it."""
    directory.mkdir(0o700, exist_ok=True)
    metadata = directory.lstat()
    if not stat.S_ISDIR(metadata.st_mode) or metadata.st_uid not in (owner_uid, os.geteuid()):
        raise KelmaError(f"{directory} belongs to another user. Run kelma as that user, or set another KELMA_HOME.")
    directory.chmod(0o700)
    os.chown(directory, owner_uid, -1)
    return directory


def get_socket_directory(home: Path, server_name: str) -> Path:
    """Return the socket directory of `server_name`: in `home` if that path is valid for a socket, or else in /tmp.

    Every path that resolves to the same home gives the same result.
    """
    directory = home.resolve() / f"{server_name}-socket"
    if SAFE_SOCKET_DIRECTORY.fullmatch(str(directory)):
        return directory
    return Path("/tmp") / f"kelma-{hashlib.sha256(bytes(directory)).hexdigest()[:16]}"
