import os
import pty
import re
import select
import signal
from datetime import UTC, datetime

from kelma.runtime.system import open_system
from kelma.samples import load_sample_posts
from kelma.services.accounts.sign_in import authenticate_link
from tests.support.installation import ROOT, build_distribution, create_git_repository, install_in_venv
from tests.support.processes import find_free_port, list_home_processes, wait_until


def run_demo_in_terminal(system, bin_directory):
    """Run the demo from `bin_directory` on a pseudo-terminal, and return its output up to the Ctrl-C prompt."""
    master_fd, terminal_fd = pty.openpty()
    system.environment["PATH"] = f"{bin_directory}{os.pathsep}{os.environ['PATH']}"
    system.spawn_process("kelma", "demo", stdout=terminal_fd, cwd=bin_directory.parent)
    output = bytearray()

    def has_started():
        if select.select([master_fd], [], [], 0.1)[0]:
            output.extend(os.read(master_fd, 65536))
        return b"Ctrl-C" in output

    system.wait_while_running(has_started)
    assert all(system.send_request("GET", path).ok for path in ("/login", "/static/base.css"))
    assert system.stop(signal.SIGTERM) == 0
    os.close(master_fd)
    os.close(terminal_fd)
    return output.decode()


def test_demo_uses_separate_persistent_home(local_system, home, monkeypatch, tmp_path):
    """The demo runs outside the checkout: first installed from a wheel, and then from a git URL."""
    wheel_bin_directory = install_in_venv(build_distribution("wheel", ROOT, tmp_path / "dist"), tmp_path / "from-wheel")
    git_bin_directory = install_in_venv(create_git_repository(tmp_path / "repository"), tmp_path / "from-git")
    unused_address = f"127.0.0.1:{find_free_port()}"
    local_system.environment |= {
        "DATABASE_URL": f"postgres://{unused_address}/mine",
        "REDIS_URL": f"redis://{unused_address}",
    }
    expected_summary = f"from {len(load_sample_posts(datetime.now(UTC)))} model-written posts"

    assert expected_summary in run_demo_in_terminal(local_system, wheel_bin_directory)
    output = run_demo_in_terminal(local_system, git_bin_directory)
    assert expected_summary in output
    assert re.search(r"rising +\d+ +\d+ +[ء-ي]", output)
    assert f"KELMA_HOME={home / 'demo'} DATABASE_URL='' REDIS_URL='' kelma login" in output
    assert not (home / "postgres").exists()
    wait_until(lambda: not list_home_processes(home))

    monkeypatch.setenv("KELMA_HOME", str(home / "demo"))
    with open_system():
        assert authenticate_link(re.search(f"{local_system.url}/login/(\\S+)", output)[1]).role == "admin"
