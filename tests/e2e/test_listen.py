"""`kelma listen` as a subprocess, between a fake source and the real API."""

import signal
import stat

import pytest
from click.testing import CliRunner

from kelma.cli import main
from kelma.runtime import locks
from kelma.runtime.home import create_home, get_lock_path
from kelma.services.accounts.management import list_accounts, revoke_account
from kelma.services.system.status import get_status
from tests.support.fake_sources import HANG, X_TOKEN, make_commit_event, make_post_uri, make_tweet
from tests.support.live_system import LiveSystem
from tests.support.processes import wait_until
from tests.support.spool_contents import read_stored_texts


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("KELMA_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def listener(api_server, home, tmp_path):
    system = LiveSystem(tmp_path / "output")
    yield system
    system.stop(signal.SIGKILL)


def is_spooled(home, text):
    return any(text in path.read_text(errors="replace") for path in home.glob("sources/*/*.jsonl"))


def test_bluesky_listener_recovers_spool_after_outage_and_kill(api_server, jetstream, listener, home):
    listener.environment |= {"KELMA_BLUESKY_URL": jetstream.url, "KELMA_LISTEN": "bluesky"}
    jetstream.keep_open = True
    jetstream.add_events(
        *(make_commit_event("create", rkey, "صباح الفل") for rkey in range(30)),
        make_commit_event("update", 1, "صباح الورد"),
    )
    listener.spawn_process("kelma", "listen", "bluesky", "--if-enabled")
    listener.wait_while_running(lambda: is_spooled(home, "الورد"))
    assert "already running" in CliRunner().invoke(main, ["listen", "bluesky"]).stderr
    listener.stop(signal.SIGKILL)
    assert "Posts wait on disk until `kelma up`" in listener.log_file.read_text()
    assert stat.S_IMODE((home / "sources").stat().st_mode) == 0o700

    jetstream.log[:20] = [(0, "")] * 20  # Jetstream no longer has these, so only the spool does.
    jetstream.add_events(make_commit_event("delete", 2), make_commit_event("create", 30, "مساء الفل"))
    with locks.acquire_shared(get_lock_path(home, "web")):
        get_lock_path(home, "web").write_text(api_server.url)
        listener.spawn_process("kelma", "listen", "bluesky")
        expected_texts = {make_post_uri(rkey): "صباح الفل" for rkey in range(30) if rkey != 2} | {
            make_post_uri(1): "صباح الورد",
            make_post_uri(30): "مساء الفل",
        }
        listener.wait_while_running(
            lambda: read_stored_texts() == expected_texts and not list(home.glob("sources/*/*.jsonl"))
        )
        assert listener.stop() == 0
    (health,) = get_status().sources
    assert (health.state, health.accepted, health.deleted, health.spool_bytes) == ("stopped", 31, 1, 0)
    assert [(account.name, account.role) for account in list_accounts("token")][1:] == [
        ("kelma listen bluesky", "ingest")
    ]


def test_remote_x_listener_needs_only_url_and_token(api_server, x_server, listener, home):
    del listener.environment["DATABASE_URL"], listener.environment["REDIS_URL"]
    listener.environment |= {"KELMA_URL": f"{api_server.url}/", "KELMA_TOKEN": api_server.token}
    listener.environment |= {"KELMA_X_URL": x_server.url, "KELMA_X_TOKEN": X_TOKEN}
    x_server.scripts = [
        [make_tweet(1, "صباح الفل"), make_tweet(2, "مساء الفل")],
        [make_tweet(3, "صباح الورد", history=[1]), HANG],
    ]
    listener.spawn_process("kelma", "listen", "x")
    listener.wait_while_running(lambda: read_stored_texts() == {"2": "مساء الفل", "3": "صباح الورد"})
    listener.wait_while_running(lambda: [source.state for source in get_status().sources] == ["listening"])

    x_server.scripts = [[make_tweet(4, "بعد الرفض")], (401, {"detail": "Unauthorized"})]
    api_server.faults = [(503, {})] * 100
    x_server.closing.set()
    assert listener.process.wait(120) == 1
    (health,) = get_status().sources
    assert (health.state, health.error) == ("failed", "X answered 401: Unauthorized. Check KELMA_X_TOKEN.")

    revoke_account("token", "listener")
    listener.spawn_process("kelma", "listen", "x")
    assert listener.process.wait(120) == 1
    output = listener.log_file.read_text()
    assert "Error: kelma refused the token" in output and is_spooled(home, "بعد الرفض")
    assert not any(secret in output for secret in (X_TOKEN, api_server.token, "url-secret", "صباح", "Traceback"))
    assert not (home / "postgres").exists()


def test_disabled_listener_idles_without_connecting(jetstream, home, tmp_path):
    system = LiveSystem(tmp_path / "output")
    system.environment |= {"KELMA_BLUESKY_URL": jetstream.url, "KELMA_LISTEN": "x"}
    system.spawn_process("kelma", "listen", "bluesky", "--if-enabled")
    wait_until(lambda: "KELMA_LISTEN=bluesky" in system.log_file.read_text())
    assert (system.process.poll(), system.stop(), jetstream.queries, home.exists()) == (None, 0, [], False)


@pytest.mark.parametrize(
    ("source", "variables", "message"),
    [
        ("x", {}, "Set KELMA_X_TOKEN"),
        ("x", {"KELMA_X_TOKEN": "Bearer a-secret"}, "KELMA_X_TOKEN holds a space"),
        ("youtube", {}, "Set KELMA_YOUTUBE_KEY"),
        ("youtube", {"KELMA_YOUTUBE_KEY": "a-secret\nkey"}, "KELMA_YOUTUBE_KEY holds a space"),
        ("bluesky", {"KELMA_URL": "http://127.0.0.1:1"}, "KELMA_URL needs KELMA_TOKEN"),
        ("bluesky", {"KELMA_URL": "127.0.0.1:8000"}, "KELMA_URL is not a URL"),
        ("bluesky", {"KELMA_SPOOL_MB": "1GB"}, "KELMA_SPOOL_MB is '1GB'"),
        ("bluesky", {"KELMA_LISTEN": "twitter"}, "KELMA_LISTEN is 'twitter'"),
    ],
)
def test_invalid_setting_is_named_in_error(home, source, variables, message):
    create_home(home)
    result = CliRunner().invoke(main, ["listen", source], env=variables | {"DATABASE_URL": None})
    assert (result.exit_code, message in result.stderr, "a-secret" in result.stderr) == (1, True, False)
