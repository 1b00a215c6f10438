import json
from pathlib import Path
from urllib.error import HTTPError

import pytest

from kelma.api.app import MAX_BODY_BYTES
from kelma.runtime.system import open_system
from tests.support.processes import list_home_processes, wait_until

PROCFILE = Path(__file__).parents[2] / "Procfile"


def test_procfile_labels_posts_and_commands_reuse_its_processes(local_system, home, tmp_path, monkeypatch):
    local_system.start(
        "honcho", "--app-root", tmp_path, "--procfile", PROCFILE, "start", "--port", str(local_system.address.port)
    )
    local_system.call_api("POST", "/posts", {"posts": [{"id": "1", "text": "صباح الخير"}]})
    assert local_system.wait_until_idle()["done"] == 1

    with pytest.raises(HTTPError, match="413"):
        local_system.call_api("POST", "/posts", {"posts": [{"text": "a" * 2 * MAX_BODY_BYTES}]})

    status = json.loads(local_system.run_command("status", "--json").stdout)
    assert (status["web"], status["worker"], status["done"]) == (local_system.url, True, 1)

    with open_system(), monkeypatch.context() as patch:
        patch.setenv("KELMA_HOME", str(tmp_path / "another-machine"))
        with open_system(workers=True) as system:
            assert not system.children

    lines = local_system.run_command("analyze", "الجو حلو", "--meaning-threshold", "1", "--json").stdout.splitlines()
    assert [(token["word"], token["label"]) for token in map(json.loads, lines)] == [
        ("الجو", "new_meaning"),
        ("حلو", "new_meaning"),
    ]
    assert not (home / "logs" / "worker.log").exists(), "the command started a second worker"

    local_system.stop()
    wait_until(lambda: not list_home_processes(home))
