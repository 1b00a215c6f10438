from kelma.model import hub
from kelma.runtime.system import check_worker_requirements
from kelma.services.model.selection import prepare_model


def test_fallback_model_prints_warning(database, tiny_model, monkeypatch, capsys):
    def resolve_model_name(name, revision=None):
        if name == hub.DEFAULT_MODEL:
            raise hub.ModelRefusedError("403")
        return tiny_model

    monkeypatch.delenv("KELMA_MODEL")
    monkeypatch.setattr(hub, "resolve_model_name", resolve_model_name)
    check_worker_requirements()
    assert f"refuses {hub.DEFAULT_MODEL}" in capsys.readouterr().err


def test_ignored_model_variable_prints_warning(database, monkeypatch, capsys):
    prepare_model()
    check_worker_requirements()
    assert capsys.readouterr().err == ""
    monkeypatch.setenv("KELMA_MODEL", "another/model")
    check_worker_requirements()
    assert "kelma model use" in capsys.readouterr().err
