"""The commands `watch`, `alerts`, `webhook` and `feed`."""

from click.testing import CliRunner

from kelma.cli import main
from tests.support.factories import make_posts
from tests.support.live_stream import CODE_WORD, NOVEL_WORD


def run_command(*arguments, expected_exit_code=0):
    """Run `kelma` with `arguments`, check its exit code, and return its standard output."""
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code == expected_exit_code, result.output
    return result.stdout


def test_watch_commands_add_remove_and_list_terms(live_stream, tmp_path):
    (tmp_path / "words.txt").write_text("#يوم_الغضب\r\nالكابل البحري\r\n", "utf-16")
    run_command("watch", "add", CODE_WORD, "--file", str(tmp_path / "words.txt"))
    run_command("watch", "remove", "#يوم_الغضب")
    assert [line.split("\t")[0] for line in run_command("watch", "list").splitlines()[1:]] == [
        "الكابل البحري",
        CODE_WORD,
    ]


def test_alerts_settings_prints_changed_value(database):
    assert "min_watched_authors\t1" in run_command("alerts", "settings", "--min-watched-authors", "1")


def test_alerts_list_includes_watched_term(live_stream):
    run_command("watch", "add", CODE_WORD)
    run_command("alerts", "settings", "--min-watched-authors", "1")
    live_stream.send_posts(make_posts(CODE_WORD, 1))
    assert CODE_WORD in run_command("alerts", "list")


def test_webhook_list_reports_failed_test_and_pending_alert(live_stream, receiver):
    secret = run_command("webhook", "add", "--private", receiver.url).strip()
    receiver.responses = [(500, {})]
    run_command("webhook", "test", "1", expected_exit_code=1)
    assert receiver.requests[0].is_signed_with(secret)
    live_stream.send_posts(make_posts(NOVEL_WORD, 5))
    assert run_command("webhook", "list").endswith("on\t1\t0\tIt answered 500.\n")


def test_feed_commands_create_and_revoke_feed(database):
    assert "/alerts.atom?key=feed_" in run_command("feed", "create", "desk")
    run_command("feed", "revoke", "1")
    assert run_command("feed", "list").count("\n") == 1
