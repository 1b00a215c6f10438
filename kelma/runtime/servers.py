"""The local Postgres and Redis servers. Each listens only on a Unix socket in a private directory."""

import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from kelma.errors import KelmaError
from kelma.runtime.binaries import find_postgres, find_redis
from kelma.runtime.child_process import ChildProcess
from kelma.runtime.home import (
    create_private_directory,
    get_lock_path,
    get_log_path,
    get_socket_directory,
    get_unprivileged_options,
)

# The defaults suit a database of a few hundred megabytes that is seldom written to.
POSTGRES_TUNING = {
    "shared_buffers": "1GB",  # allocated on demand
    "max_wal_size": "6GB",  # Each checkpoint makes a large import log every page of the word indexes again.
    "bgwriter_lru_maxpages": 4000,  # so that a worker's connection seldom has to flush a page
    "autovacuum_naptime": "15s",
    "autovacuum_vacuum_cost_limit": 1000,
}


@dataclass(frozen=True)
class Server:
    """The operations on a local server. Each callable takes the home directory."""

    name: str
    get_url: Callable[[Path], str]
    install: Callable[[Path], Path]  # performs the one-time setup, and returns the executable
    build_child: Callable[[Path, Path], ChildProcess]  # also takes that executable
    prepare_start: Callable[[Path], None]  # runs before each start, after all previous processes have exited
    is_ready: Callable[[Path], bool]


def _build_server_environment(home: Path) -> dict[str, str]:
    """Return a minimal environment, without the user's secrets. On macOS, Postgres needs a valid LC_ALL."""
    return {"KELMA_HOME": str(home), "LC_ALL": "C", "PATH": os.environ.get("PATH", os.defpath)}


def _get_postgres_url(home: Path) -> str:
    return f"postgresql://kelma@/postgres?host={get_socket_directory(home, 'postgres')}&port=5432"


def _get_postgres_uid() -> int:
    return get_unprivileged_options().get("user", os.geteuid())


def _install_postgres(home: Path) -> Path:
    """Find or download Postgres, create the cluster in `home` if it is missing, and return the executable."""
    version_file = home / "postgres" / "PG_VERSION"
    bin_directory = find_postgres(int(version_file.read_text()) if version_file.exists() else None)
    if subprocess.run(["test", "-x", home], cwd="/", **get_unprivileged_options()).returncode:
        raise KelmaError(
            f"Postgres can't run as root, and the user nobody can't reach {home}. "
            "Set KELMA_HOME to a path outside any private directory, such as /var/lib/kelma."
        )
    if not version_file.exists():
        _create_cluster(bin_directory, version_file.parent)
    return bin_directory / "postgres"


def _create_cluster(bin_directory: Path, data_directory: Path) -> None:
    """Run initdb in a staging directory and rename it to `data_directory`, so that creation is atomic."""
    staging_directory = data_directory.with_suffix(".new")
    shutil.rmtree(staging_directory, ignore_errors=True)
    create_private_directory(staging_directory, _get_postgres_uid())
    # In the C locale, Postgres does not classify Arabic letters. Older macOS lacks C.UTF-8.
    ctype_locale = "en_US.UTF-8" if os.uname().sysname == "Darwin" else "C.UTF-8"
    options = ["--username=kelma", "--auth=trust", "--encoding=UTF8", "--locale=C", f"--lc-ctype={ctype_locale}"]
    result = subprocess.run(
        [bin_directory / "initdb", *options, staging_directory],
        capture_output=True,
        text=True,
        cwd="/",
        **get_unprivileged_options(),
    )
    if result.returncode:
        raise KelmaError(f"Can't create a database in {data_directory}: {' '.join(result.stderr.split())}")
    staging_directory.rename(data_directory)


def _build_postgres_child(home: Path, program: Path) -> ChildProcess:
    settings = {"listen_addresses": "", "unix_socket_directories": get_socket_directory(home, "postgres"), "port": 5432}
    settings |= POSTGRES_TUNING
    settings |= {"log_min_error_statement": "panic", "log_error_verbosity": "terse", "lc_messages": "C"}
    command = [str(program), "-D", str(home / "postgres"), *(f"--{name}={value}" for name, value in settings.items())]
    # SIGINT is Postgres' fast shutdown.
    options = {"cwd": "/", "env": _build_server_environment(home)} | get_unprivileged_options()
    return ChildProcess(
        command,
        get_log_path(home, "postgres"),
        signal.SIGINT,
        grace_seconds=40,
        popen_options=options,
        line_filter=_redact_postgres_line,
    )


def _redact_postgres_line(line: bytes) -> bytes:
    """Remove statements and values from the log `line`.

    No setting stops Postgres from logging the statement that a panic interrupted, or an invalid input value.
    """
    return b"" if re.match(rb"\t|.{0,60} STATEMENT:  ", line) else re.sub(rb'(ERROR:  [^"]*: )".*', rb"\1*", line)


def _prepare_postgres_start(home: Path) -> None:
    """Create the socket directory, and remove the PID files of the last server that kelma started in `home`.

    After SIGKILL, their PID may belong to a zombie or an unrelated process, and Postgres would refuse to start. The
    files of any other server are kept, because they prevent two servers from opening one database.
    """
    socket_directory = create_private_directory(get_socket_directory(home, "postgres"), _get_postgres_uid())
    last_server_pid = get_lock_path(home, "postgres-running").read_text()
    for pid_file in (socket_directory / ".s.PGSQL.5432.lock", home / "postgres" / "postmaster.pid"):
        if pid_file.exists() and pid_file.read_text(errors="replace").partition("\n")[0] in (last_server_pid, ""):
            pid_file.unlink()


def _is_postgres_ready(home: Path) -> bool:
    """Return whether Postgres accepts connections. Like pg_ctl, this reads its state from line 8 of the PID file."""
    try:
        state = (home / "postgres" / "postmaster.pid").read_text(errors="replace").split("\n")[7]
    except (FileNotFoundError, IndexError):
        return False
    return state.strip() == "ready" and _is_socket_listening(get_socket_directory(home, "postgres") / ".s.PGSQL.5432")


def _get_redis_socket_path(home: Path) -> Path:
    return get_socket_directory(home, "redis") / "redis.sock"


def _build_redis_child(home: Path, program: Path) -> ChildProcess:
    """Return the Redis process, with persistence off: it only carries messages, and Postgres records pending work."""
    options = [
        "--port",
        "0",
        "--unixsocket",
        str(_get_redis_socket_path(home)),
        "--unixsocketperm",
        "700",
        "--save",
        "",
    ]
    return ChildProcess(
        [str(program), *options],
        get_log_path(home, "redis"),
        popen_options={"cwd": home, "env": _build_server_environment(home)},
    )


def _prepare_redis_start(home: Path) -> None:
    create_private_directory(_get_redis_socket_path(home).parent, os.geteuid())


def _is_socket_listening(path: Path) -> bool:
    with socket.socket(socket.AF_UNIX) as client:
        return client.connect_ex(str(path)) == 0


POSTGRES = Server(
    "postgres", _get_postgres_url, _install_postgres, _build_postgres_child, _prepare_postgres_start, _is_postgres_ready
)
REDIS = Server(
    name="redis",
    get_url=lambda home: f"unix://{_get_redis_socket_path(home)}",
    install=lambda _: find_redis(),
    build_child=_build_redis_child,
    prepare_start=_prepare_redis_start,
    is_ready=lambda home: _is_socket_listening(_get_redis_socket_path(home)),
)
