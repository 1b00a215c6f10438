"""The `run` script, with a fake .venv whose pip and kelma only record their invocations."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

FAKE_PYTHON = f"""#!/bin/sh
if [ "$2 $3" = "pip install" ]; then echo installing | tee -a "$0.log"; sleep 0.2; exit "${{PIP_STATUS:-0}}"; fi
exec {sys.executable} "$@"
"""
FAKE_KELMA = """#!/bin/sh
printf '%s\\n' "$$" "$(pwd -P)" "$@"
"""


@pytest.fixture
def script_path(tmp_path):
    root = tmp_path / "my kelma"
    (root / ".venv" / "bin").mkdir(parents=True)
    for name in ("run", "pyproject.toml", "constraints.txt"):
        shutil.copy(Path(__file__).parents[2] / name, root)
    for name, script in {"python": FAKE_PYTHON, "kelma": FAKE_KELMA}.items():
        (root / ".venv" / "bin" / name).write_text(script)
        (root / ".venv" / "bin" / name).chmod(0o755)
    return root / "run"


def start_script(script_path, *arguments, **options):
    return subprocess.Popen(
        [script_path, *arguments], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def count_installs(script_path):
    return (script_path.parent / ".venv" / "bin" / "python.log").read_text().count("installing")


def test_script_execs_kelma_in_working_directory_and_logs_setup_to_stderr(script_path, tmp_path):
    process = start_script(script_path, "ingest", "my posts.csv", cwd=tmp_path)
    output, errors = process.communicate()
    assert output.splitlines() == [str(process.pid), str(tmp_path.resolve()), "ingest", "my posts.csv"]
    assert "installing" in errors


def test_setup_runs_once_per_set_of_constraints(script_path):
    for process in [start_script(script_path), start_script(script_path)]:
        assert process.communicate()[0].endswith("demo\n")
    assert start_script(script_path).communicate()[1] == ""
    assert count_installs(script_path) == 1

    (script_path.parent / "constraints.txt").write_text("click==8.0.0\n")
    start_script(script_path).communicate()
    assert count_installs(script_path) == 2


def test_failed_setup_is_retried(script_path, monkeypatch):
    monkeypatch.setenv("PIP_STATUS", "1")
    failed_process = start_script(script_path)
    assert (failed_process.communicate()[0], failed_process.returncode) == ("", 1)
    monkeypatch.delenv("PIP_STATUS")
    assert start_script(script_path).communicate()[0].endswith("demo\n")
    assert count_installs(script_path) == 2


@pytest.mark.parametrize("failing_tool", [None, "ruff", "lint-imports", "mypy", "pytest"])
def test_test_command_fails_if_any_tool_fails(script_path, monkeypatch, failing_tool):
    bin_directory = script_path.parent / ".venv" / "bin"
    for tool in ("chromium", "ruff", "lint-imports", "mypy", "pytest"):
        (bin_directory / tool).write_text(f"#!/bin/sh\necho {tool}\nexit {int(tool == failing_tool)}\n")
        (bin_directory / tool).chmod(0o755)
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}{os.pathsep}{bin_directory}")
    process = start_script(script_path, "test")
    assert (failing_tool or "pytest") in process.communicate()[0]
    assert process.returncode == int(failing_tool is not None)
