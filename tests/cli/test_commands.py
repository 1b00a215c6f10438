import subprocess
import sys

import pytest
from click.testing import CliRunner

from kelma.cli import COMMANDS, main


def test_help_lists_every_command_without_importing_them():
    code = "import sys; from kelma.cli import main; main(['--help'], standalone_mode=False); print(*sys.modules)"
    words = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert set(COMMANDS) <= words
    assert not words & {"torch", "sqlalchemy", "celery", "flask", "rich", "numpy"}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name):
    result = CliRunner().invoke(main, [name, "--help"])
    assert result.exit_code == 0
    assert f"Usage: kelma {name}" in result.stdout
