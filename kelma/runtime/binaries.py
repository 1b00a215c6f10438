"""Find the Postgres and Redis executables, or download them from conda-forge."""

import asyncio
import contextlib
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import platformdirs

from kelma.db import MIN_POSTGRES_VERSION
from kelma.errors import KelmaError
from kelma.runtime import locks
from kelma.runtime.home import get_unprivileged_options

DEBIAN_POSTGRES_DIRECTORY = Path("/usr/lib/postgresql")
DEFAULT_POSTGRES_VERSION = 17


def find_postgres(major_version: int | None) -> Path:
    """Return the directory of `postgres` and `initdb` for `major_version`, or any supported version if it is None.

    A data directory can be opened only by the major version that created it.
    """
    path_candidates = [Path(executable).resolve()] if (executable := shutil.which("postgres")) else []
    for program in [*path_candidates, *sorted(DEBIAN_POSTGRES_DIRECTORY.glob("*/bin/postgres"), reverse=True)]:
        version = _get_postgres_major_version(program)
        if version == major_version or (major_version is None and version >= MIN_POSTGRES_VERSION):
            return program.parent
    return fetch_package(f"postgresql={major_version or DEFAULT_POSTGRES_VERSION}", "DATABASE_URL")


def _get_postgres_major_version(program: Path) -> int:
    """Return the major version of `program`, or 0 if the server's user cannot run it or `initdb` is missing."""
    try:
        output = subprocess.check_output([program, "--version"], text=True, cwd="/", **get_unprivileged_options())
    except (OSError, subprocess.CalledProcessError):
        return 0
    match = re.search(r"\(PostgreSQL\) (\d+)", output)
    return int(match[1]) if match and program.with_name("initdb").exists() else 0


def find_redis() -> Path:
    """Return the path of `redis-server`, or of Valkey, its BSD-licensed fork."""
    executable = shutil.which("redis-server") or shutil.which("valkey-server")
    return Path(executable) if executable else fetch_package("valkey-server", "REDIS_URL") / "valkey-server"


def get_cache_directory() -> Path:
    """Return the cache that all homes share. Under root it is system-wide, so that the Postgres user can read it."""
    return platformdirs.site_cache_path("kelma") if os.geteuid() == 0 else platformdirs.user_cache_path("kelma")


def fetch_package(package: str, variable: str) -> Path:
    """Install `package` once, and return its bin directory. An error suggests setting `variable` instead."""
    prefix = get_cache_directory() / package.replace("=", "-")
    with contextlib.ExitStack() as exit_stack:
        exit_stack.callback(os.umask, os.umask(0o022))  # Under root, another user runs these executables.
        prefix.mkdir(parents=True, exist_ok=True)
        exit_stack.enter_context(locks.acquire_exclusive(prefix / "lock"))
        if not (prefix / "complete").exists():
            print(f"Fetching {package} from conda-forge into {prefix}", file=sys.stderr)
            try:
                asyncio.run(install_package(package, prefix))
            except Exception as error:  # rattler's errors have no narrower base class
                reason = str(error).strip().partition("\n")[0]
                raise KelmaError(f"Can't fetch {package} ({reason}). Install it, or set {variable}.") from error
            (prefix / "complete").touch()
    return prefix / "bin"


async def install_package(package: str, prefix: Path) -> None:
    import rattler

    records = await rattler.solve(["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, prefix, show_progress=False)
