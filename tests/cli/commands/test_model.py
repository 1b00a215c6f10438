import json
import shutil
from pathlib import Path

from click.testing import CliRunner

from kelma.cli import main
from kelma.runtime.system import open_system
from kelma.services.model.selection import prepare_model
from kelma.services.posts.ingest import ingest_posts
from tests.support.processes import list_home_processes, wait_until
from tests.support.tiny_model import make_tiny_model


def test_use_runs_temporary_worker_until_idle(local_system, home, tmp_path):
    with open_system():
        ingest_posts([{"text": "صباح الخير"}])
    other_model = make_tiny_model(tmp_path / "other", seed=1)

    local_system.run_command("model", "use", other_model)

    wait_until(lambda: not list_home_processes(home))
    status = json.loads(local_system.run_command("status", "--json").stdout)
    assert (status["model"], status["done"], status["idle"], status["worker"]) == (other_model, 1, True, False)


def test_use_rejects_empty_name():
    assert "NAME is empty" in CliRunner().invoke(main, ["model", "use", ""]).stderr


def test_use_keeps_current_model_if_new_one_fails_to_load(database, tiny_model, tmp_path):
    prepare_model()
    shutil.copy(Path(tiny_model) / "config.json", tmp_path)
    result = CliRunner().invoke(main, ["model", "use", str(tmp_path)])
    assert (result.exit_code, "Can't load" in result.stderr) == (1, True)
    assert prepare_model().name == tiny_model
