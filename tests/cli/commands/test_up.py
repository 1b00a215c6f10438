from types import SimpleNamespace

import pytest

from kelma.cli.commands import up
from kelma.db.engine import transaction
from kelma.db.system.model_state import store_model_error


def test_monitor_prints_each_worker_problem_once(database, monkeypatch, capsys):
    problems = iter(["No model.", "No model.", None, "No disk."])

    def store_next_problem(_):
        with transaction() as db:
            store_model_error(db, next(problems))

    monkeypatch.setattr(up, "time", SimpleNamespace(sleep=store_next_problem))
    with pytest.raises(StopIteration):
        up.monitor_workers()
    assert capsys.readouterr().err == "Posts wait, unlabelled: No model.\nPosts wait, unlabelled: No disk.\n"
