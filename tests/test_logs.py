import json
import logging
import subprocess
import sys

import pytest
from sqlalchemy import text

from kelma.db.engine import transaction
from kelma.logs import JsonLinesFormatter
from kelma.records import Post
from kelma.runtime.home import get_log_path
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.status import get_status
from kelma.settings import read_settings
from tests.support.fake_detector import run_until_idle
from tests.support.processes import wait_until

SECRET = "confidential"  # Latin letters, which the redaction pattern cannot distinguish from a log message


@pytest.fixture
def json_log(caplog):
    caplog.set_level(logging.INFO)
    caplog.handler.setFormatter(JsonLinesFormatter())
    return caplog


def test_post_failure_logs_traceback_without_text(worker, fake_detector, json_log):
    ingest_posts([Post(f"سري {SECRET}")])
    fake_detector.failures[SECRET] = KeyError(f"سري {SECRET}")
    run_until_idle(worker)
    (error,) = json.loads(json_log.text.splitlines()[0])["errors"]
    assert error["error"] == "KeyError" and error["frames"][-1].endswith(" examine")
    assert SECRET not in json_log.text


def test_worker_problem_omits_exception_message(worker, fake_detector, json_log):
    ingest_posts([Post(f"سري {SECRET}")])
    fake_detector.failures[SECRET] = KeyError(f"سري {SECRET}")
    run_until_idle(worker)
    fake_detector.failures[""] = KeyError(SECRET)
    ingest_posts([Post("كلام")])
    run_until_idle(worker)
    assert "KeyError" in get_status().problem
    assert SECRET not in json_log.text + get_status().problem


@pytest.mark.parametrize(
    ("statement", "sqlstate"),
    [
        ("SELECT CAST(:value AS integer)", "22P02"),
        ("INSERT INTO tombstones (source, external_id) VALUES ('x', :value), ('x', :value)", "23505"),
    ],
)
def test_rejected_database_value_is_not_logged(app, call_api, json_log, monkeypatch, statement, sqlstate):
    def execute_statement(**_):
        with transaction() as db:
            db.execute(text(statement), {"value": SECRET})

    postgres_log = get_log_path(read_settings().home, "postgres")
    initial_error_count = postgres_log.read_text().count("ERROR")
    endpoint, _ = app.url_map.bind("localhost").match(f"/api/v1/posts/api/{SECRET}", "GET")
    monkeypatch.setitem(app.view_functions, endpoint, execute_statement)
    assert call_api("GET", f"/posts/api/{SECRET}?q={SECRET}").status_code == 500
    failure, request = map(json.loads, json_log.text.splitlines())
    assert failure["errors"][0]["error"].endswith(sqlstate)
    assert (request["route"], request["status"]) == ("/api/v1/posts/<source>/<post_id:id>", 500)
    wait_until(lambda: postgres_log.read_text().count("ERROR") > initial_error_count)
    assert SECRET not in json_log.text + postgres_log.read_text()


def test_uncaught_exceptions_and_library_messages_are_redacted():
    program = f"""
import logging, threading, warnings
from kelma.logs import configure_logging
configure_logging()
logging.getLogger("library").warning("redis://:{SECRET}@host /login/{SECRET} kelma_{SECRET * 4} سري")
logging.getLogger("library").warning("%d", "{SECRET}")
warnings.warn("Careful")
thread = threading.Thread(target=int, args=["{SECRET}"])
thread.start(), thread.join()
raise ValueError("{SECRET}")
"""
    stderr = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr
    messages = [json.loads(line)["message"] for line in stderr.splitlines()]
    assert (messages[0], messages[2:]) == ("redis://*@host /login/* * *", ["Stopped by ValueError"] * 2)
    assert "Careful" in messages[1] and SECRET not in stderr
