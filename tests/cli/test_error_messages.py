import os
import socket

import pytest
from click.testing import CliRunner

from kelma.cli import main
from tests.support.processes import find_free_port


def get_error_line(*arguments, **environment):
    """Run a command that must fail, and return its error message, which must be one line with no traceback."""
    result = CliRunner().invoke(main, arguments, env={"KELMA_PORT": str(find_free_port())} | environment)
    assert isinstance(result.exception, SystemExit)
    assert (result.exit_code, result.stdout) == (1, "")
    (line,) = result.stderr.splitlines()
    return line


def test_busy_port_is_reported(database):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        assert f"Port {port} is in use" in get_error_line("up", "--port", str(port))


def test_unreachable_database_is_reported_without_password(database):
    line = get_error_line("up", DATABASE_URL=f"postgres://kelma:hidden@127.0.0.1:{find_free_port()}/kelma")
    assert "DATABASE_URL" in line
    assert "hidden" not in line


def test_unreachable_redis_is_reported(database):
    assert "REDIS_URL" in get_error_line("up", REDIS_URL=f"redis://127.0.0.1:{find_free_port()}")


def test_unencodable_host_is_reported(database):
    assert "KELMA_HOST" in get_error_line("up", "--host", "\udcff")


@pytest.mark.parametrize(
    ("variable", "option"),
    [
        *(("DATABASE_URL", option) for option in ("&schema=public", "x")),  # The URL ends in its port.
        *(("REDIS_URL", option) for option in ("?db=99", "?colour=red", "?db=x", "?port=x")),
    ],
)
def test_invalid_url_option_is_reported(database, variable, option):
    assert variable in get_error_line("up", **{variable: os.environ[variable] + option})


@pytest.mark.parametrize("command", [["up"], ["analyze", "كلام"], ["model", "use", "/no/such/model"]])
def test_unknown_model_is_reported(database, command):
    assert "/no/such/model" in get_error_line(*command, KELMA_MODEL="/no/such/model")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("KELMA_PORT", "http"),
        ("KELMA_PORT", "70000"),
        ("KELMA_DEPTH", "deep"),
        ("DATABASE_URL", "sqlite:///hidden.db"),
        ("DATABASE_URL", "postgres://kelma:hidden/x@127.0.0.1/kelma"),
        ("REDIS_URL", "localhost:6379"),
        ("KELMA_MAX_BACKLOG", "1e6"),
    ],
)
def test_invalid_variable_is_named(variable, value):
    line = get_error_line("status", **{variable: value})
    assert line.startswith(f"Error: {variable} is")
    assert "hidden" not in line
