"""One running system, with a second worker that has only DATABASE_URL and REDIS_URL, as on another machine."""

import os
import random
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest

from kelma.records import Post
from kelma.services.accounts.sign_in import create_link
from tests.support.chaos import TIMEOUT_SECONDS, ChaosRunner
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts
from tests.support.fake_youtube import HANDLE, YOUTUBE_KEY
from tests.support.labelling_queue import create_empty_import
from tests.support.live_system import BIN_DIRECTORY, LiveSystem
from tests.support.logs import assert_clean_logs, read_log_records
from tests.support.processes import kill_processes, list_home_processes, wait_until
from tests.support.spool_contents import read_stored_texts

# Fixed parameters for the operations whose parameters must refer to related rows.
OPERATION_PARAMETERS = """
[[operations]]
include-path-regex = "/examples/"
parameters = {{ id = {term}, post_id = {post}, position = 0 }}

[[operations]]
include-path-regex = "/split$"
parameters = {{ id = {term}, "body.variants" = ["الزغبوطش"] }}

[[operations]]
include-name-regex = "^(GET|PUT) /api/v1/posts/"
parameters = {{ source = "api", id = "edited" }}
"""


@pytest.fixture(scope="module")
def system(reset_services, temp_root):
    reset_services()
    directory = Path(tempfile.mkdtemp(dir=temp_root))
    local, remote = LiveSystem(directory / "up.log"), LiveSystem(directory / "worker.log")
    local.home, local.remote = directory / "here", remote
    local.environment["KELMA_HOME"], remote.home = str(local.home), directory / "there"
    remote.home.mkdir()
    remote.environment = {name: os.environ[name] for name in ("DATABASE_URL", "REDIS_URL")}
    remote.environment |= {"HOME": str(remote.home), "KELMA_HOME": str(remote.home / "kelma")}
    try:
        local.start("kelma", "up")
        yield local
    finally:
        remote.stop(), local.stop()
        kill_processes(list_home_processes(directory))


def count_labelled_posts(log_file):
    return sum(record["posts"] for record in read_log_records(log_file) if record["message"] == "batch")


def test_remote_worker_with_only_connection_urls_shares_load(system):
    remote, chaos = system.remote, ChaosRunner(system, system.home, random.Random(0))
    log_files = system.home / "logs" / "worker.log", remote.log_file
    remote.spawn_process(BIN_DIRECTORY / "kelma", "worker", cwd=remote.home)

    def has_each_worker_labelled():
        assert remote.process.poll() is None, remote.log_file.read_text()
        if not chaos.get_status()["queued"]:
            chaos.send_posts(30)
        return all(map(count_labelled_posts, log_files))

    wait_until(has_each_worker_labelled, TIMEOUT_SECONDS)
    chaos.assert_consistent()
    assert sum(map(count_labelled_posts, log_files)) == len(chaos.acknowledged)
    assert remote.stop() == 0
    assert not list(remote.home.rglob("postgres*"))
    assert system.send_request("GET", "/readyz").ok


def test_logs_contain_no_request_urls_or_secrets(system):
    link = create_link()
    assert system.send_request("GET", link).ok
    assert system.send_request("GET", "/api/v1/terms", params={"q": "سري confidential"}).ok
    assert system.send_request("DELETE", "/api/v1/authors/confidential").ok
    assert system.send_request("GET", "/confidential").status_code == 404
    for malformed in (b"GET /confidential\r\n\r\n", b"GET / HTTP/1.1\r\nconfidential\r\n\r\n"):
        with socket.create_connection((system.address.host, system.address.port)) as client:
            client.sendall(malformed)
            assert b" 400 " in client.recv(100)
    assert_clean_logs(system.home, system.token, link.rpartition("/")[2], "confidential")
    records = read_log_records(system.home / "logs" / "web.log")
    assert {"/login/<code>", "/api/v1/terms"} <= {record.get("route") for record in records}
    assert "Invalid request" in {record["message"] for record in records}


def test_youtube_comments_reach_an_alert_and_a_report(system, youtube_server, tmp_path):
    word = "فرفوشيزم"
    texts = [
        f"الحلقة دي كلها {word} من أولها لآخرها",
        f"أخويا الصغير بقى يقول {word} طول اليوم",
        f"مين اللي اخترع حكاية {word} دي يا جماعة",
        f"محتاجين شوية {word} قبل الامتحانات",
        f"صاحبي شرحلي يعني ايه {word} ومفهمتش حاجة",
        f"أحلى {word} شفته السنة دي بصراحة",
    ]
    thread = youtube_server.add_comment("First!")
    for text in ["Nice"] * 5 + texts[:3]:  # The thread embeds none of the replies that have the word.
        youtube_server.add_comment(text, parent=thread)
    for text in texts[3:]:
        youtube_server.add_comment(text)
    system.call_api("POST", "/watchlist", {"terms": [word]})
    system.call_api("POST", "/sources/youtube/targets", {"targets": [f"https://www.youtube.com/{HANDLE}"]})
    listener = LiveSystem(tmp_path / "listener.log")
    listener.environment |= {"KELMA_HOME": str(system.home), "KELMA_URL": system.url, "KELMA_TOKEN": system.token}
    listener.environment |= {"KELMA_YOUTUBE_URL": youtube_server.url, "KELMA_YOUTUBE_KEY": YOUTUBE_KEY}
    listener.spawn_process("kelma", "listen", "youtube")
    try:
        listener.wait_while_running(lambda: set(texts) <= set(read_stored_texts().values()))
    finally:
        listener.stop()
    status = system.wait_until_idle()

    (alert,) = (alert for alert in system.call_api("GET", "/alerts")["alerts"] if alert["term"] == word)
    assert {example["source"] for example in alert["examples"]} == {"youtube"}
    system.call_api("POST", f"/terms/{alert['term_id']}/decisions", {"verdict": "novel"})
    system.wait_until_idle()
    report = system.send_request("GET", "/api/v1/report", params={"source": "youtube"}).text
    assert word in report and any(text.partition(word)[0] in report for text in texts)
    assert YOUTUBE_KEY not in f"{listener.log_file.read_text()} {status}"


def test_schemathesis_finds_no_server_error_or_schema_violation(system, tmp_path):
    add_labelled_posts(make_posts("زغبوطش", 5), evidence={"زغبوطش": NOVEL_EVIDENCE}, import_id=create_empty_import())
    post_id, _ = add_labelled_posts([Post("زغبوطش الزغبوطش", "example"), Post("كلام", "edited")])
    system.call_api("POST", "/watchlist", {"terms": ["بطيخه"]})
    config, base_config = tmp_path / "schemathesis.toml", Path(__file__).with_name("schemathesis.toml").read_text()
    config.write_text(OPERATION_PARAMETERS.format(term=get_term_id("زغبوطش"), post=post_id) + base_config)
    command = [BIN_DIRECTORY / "schemathesis", "--config-file", config, "run"]
    command += [f"{system.url}/api/v1/openapi.json", "--header", f"Authorization: Bearer {system.token}"]
    command += ["--phases=fuzzing", "--max-examples=3", "--seed=1", "--generation-database=none"]
    command += ["--request-timeout=300", "--suppress-health-check=all"]
    result = subprocess.run(command, cwd=tmp_path, env=os.environ | {"no_proxy": "*"}, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert_clean_logs(system.home, system.token)
