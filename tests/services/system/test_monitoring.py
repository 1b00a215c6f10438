"""The health probes, the metrics and the report of a full disk."""

from datetime import timedelta

import pytest
from prometheus_client.parser import text_string_to_metric_families
from sqlalchemy import func, select

from kelma.db.engine import transaction
from kelma.db.system.model_state import store_model_error
from kelma.db.system.worker_connections import WORKER_APPLICATION_NAME
from kelma.db.tables.posts import posts
from kelma.services.accounts.management import create_token
from kelma.services.posts.ingest import ingest_posts
from tests.support.factories import make_posts
from tests.support.fake_detector import run_until_idle
from tests.support.labelling_queue import POISON_POST, create_empty_import
from tests.support.queries import select_column


def test_disk_full_is_reported_in_response_and_status(call_api, worker, monkeypatch):
    def raise_disk_full(db, *_, **__):
        db.exec_driver_sql("DO $$ BEGIN RAISE disk_full; END $$")

    call_api("POST", "/posts", {"posts": [{"id": 1, "text": "كلام"}]})
    with monkeypatch.context() as patch:
        patch.setattr("kelma.workers.tasks.label_posts.store_annotations", raise_disk_full)
        patch.setattr("kelma.services.posts.ingest.add_posts", raise_disk_full)
        run_until_idle(worker)
        response = call_api("POST", "/posts", {"posts": [{"id": 2, "text": "كلام"}]})
    assert response.status_code == 503 and "disk is full" in response.json["message"]
    assert "disk is full" in call_api("GET", "/status").json["problem"]
    worker.paused_until = 0
    run_until_idle(worker)
    assert (select_column(posts.c.state), call_api("GET", "/status").json["problem"]) == (["done"], None)


@pytest.fixture
def worker_connection(database):
    with transaction() as db:
        db.execute(select(func.set_config("application_name", WORKER_APPLICATION_NAME, True)))
        yield


def get_probe_statuses(app):
    return [app.test_client().get(path).status_code for path in ("/livez", "/healthz", "/readyz")]


def get_readiness_message(app):
    return app.test_client().get("/readyz").json["message"]


def test_all_probes_pass_with_connected_worker(app, worker_connection):
    assert get_probe_statuses(app) == [200, 200, 200]


def test_only_readiness_fails_without_worker(app, database):
    assert (get_probe_statuses(app), get_readiness_message(app)) == ([200, 200, 503], "No worker is running.")


def test_readiness_lists_faults_without_error_details(app, worker_connection, monkeypatch, tmp_path):
    with transaction() as db:
        store_model_error(db, "Can't load /a/private/path")
    monkeypatch.setenv("REDIS_URL", f"unix://{tmp_path}/none")
    assert get_readiness_message(app) == "Redis does not answer. The workers can't label. `kelma status` says why."


def test_only_liveness_passes_without_postgres(app, database, monkeypatch, tmp_path):
    monkeypatch.setenv("DATABASE_URL", f"postgresql://kelma@/kelma?host={tmp_path}")
    assert get_probe_statuses(app) == [200, 503, 503]


def request_metrics(app, role):
    return app.test_client().get("/metrics", headers={"Authorization": f"Bearer {create_token(role, role)}"})


def test_metrics_require_read_permission(app, database):
    assert (app.test_client().get("/metrics").status_code, request_metrics(app, "ingest").status_code) == (401, 403)


def test_metrics_report_backlog_and_throughput(app, worker, fake_detector):
    fake_detector.failures["سم"] = ValueError()
    ingest_posts([POISON_POST, *make_posts("كلام", 6)])
    run_until_idle(worker)
    ingest_posts(make_posts("كلام", 2))
    ingest_posts(make_posts("كلام", 3), import_id=create_empty_import())
    with transaction() as db:
        db.execute(posts.update().filter_by(import_id=None).values(received_at=func.now() - timedelta(days=1)))
        db.execute(posts.update().filter_by(state="done").values(labelled_at=func.now() + timedelta(hours=1)))

    families = text_string_to_metric_families(request_metrics(app, "viewer").text)
    values = {
        " ".join([sample.name, *sample.labels.values()]): sample.value
        for family in families
        for sample in family.samples
    }
    assert [values[f"kelma_backlog_posts {kind}"] for kind in ("live", "import", "baseline")] == [2, 3, 0]
    assert values["kelma_backlog_age_seconds live"] >= 86400 > values["kelma_backlog_age_seconds import"] > 0
    assert [values[f"kelma_{name}"] for name in ("done_posts", "failed_posts", "up redis", "up worker")] == [6, 1, 1, 0]
    assert values["kelma_labelled_posts_per_second"] == 6 / 60
