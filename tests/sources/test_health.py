import json
from datetime import timedelta

import pytest
import requests
from click.testing import CliRunner

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.tables.listeners import sources
from kelma.services.accounts.management import add_user, create_token
from kelma.services.accounts.sign_in import create_link
from kelma.sources.client import KelmaClient
from kelma.sources.health import Health
from kelma.sources.http import send_request
from tests.support.dashboard_client import DashboardClient

EMPTY_DELETION = {"ids": [], "authors": []}


@pytest.fixture
def call_api(api_server):
    """A function that sends a request to the API, by default with an admin token."""
    admin_token = create_token("admin", "admin")

    def send_api_request(method, path, body=None, token=admin_token) -> requests.Response:
        return send_request(method, f"{api_server.url}/api/v1{path}", token, 60, json=body)

    return send_api_request


def report_listener_health(api_server):
    """Report Bluesky as listening, with markup and a control character in its error, and X as stopped."""
    reports = {"bluesky": Health(state="listening", accepted=1234, error="<b>\x1b"), "x": Health(state="stopped")}
    for source, health in reports.items():
        KelmaClient(source, lambda: api_server.url, api_server.token).report_health(health)


@pytest.fixture
def stale_reports(api_server):
    """Health reports that are older than the silence timeout."""
    report_listener_health(api_server)
    with transaction() as db:
        db.execute(sources.update().values(reported_at=sources.c.reported_at - timedelta(seconds=61)))


def test_status_lists_reported_health(api_server, call_api):
    assert call_api("GET", "/status").json()["sources"] == []
    report_listener_health(api_server)
    bluesky, _ = call_api("GET", "/status").json()["sources"]
    assert (bluesky["source"], bluesky["state"], bluesky["accepted"]) == ("bluesky", "listening", 1234)


def test_stale_listener_is_silent_unless_stopped(stale_reports, call_api):
    assert [health["state"] for health in call_api("GET", "/status").json()["sources"]] == ["silent", "stopped"]


def test_status_command_shows_silent_listener(stale_reports):
    assert json.loads(CliRunner().invoke(main, ["status", "--json"]).stdout)["sources"][0]["state"] == "silent"
    output = CliRunner().invoke(main, ["status"]).stdout
    assert "silent since 20" in output and "1,234 accepted" in output and "\x1b" not in output


def test_metrics_show_silent_listener_as_down(stale_reports, api_server):
    metrics = send_request("GET", f"{api_server.url}/metrics", create_token("prometheus", "viewer"), 60).text
    assert 'kelma_source_up{source="bluesky"} 0.0' in metrics


def test_live_page_shows_silent_listener(stale_reports, api_server):
    page = DashboardClient(api_server.app).sign_in(create_link(add_user("mona", "viewer", None).name)).get("/live").text
    assert "Its listener last reported" in page and "1,234" in page and "&lt;b&gt;" in page


def test_only_admin_deletes_health_report(stale_reports, api_server, call_api):
    assert call_api("DELETE", "/sources/x/health", token=api_server.token).status_code == 403
    assert call_api("DELETE", "/sources/x/health").status_code == 204
    assert [health["source"] for health in call_api("GET", "/status").json()["sources"]] == ["bluesky"]


def test_deletions_apply_only_to_live_sources(api_server, call_api):
    assert call_api("POST", "/sources/api/deletions", EMPTY_DELETION, api_server.token).status_code == 404
    assert call_api("POST", "/sources/x/deletions", EMPTY_DELETION, api_server.token).json() == {"posts": 0}


def test_invalid_listener_request_is_rejected(api_server, call_api):
    too_many_ids = EMPTY_DELETION | {"ids": ["1"] * 1001}
    author_without_until = EMPTY_DELETION | {"authors": ["mona"]}
    assert call_api("POST", "/sources/x/deletions", too_many_ids).status_code == 422
    assert call_api("POST", "/sources/x/deletions", author_without_until, api_server.token).status_code == 422
    assert call_api("PUT", "/sources/x/health", {"state": "silent"}).status_code == 422


@pytest.mark.parametrize(("timestamp", "status"), [("2026-01-01T00:00+23:49", 204), ("0001-01-01T00:00+23:49", 422)])
def test_extreme_utc_offset_is_no_server_error(call_api, timestamp, status):
    assert call_api("PUT", "/sources/x/health", {"state": "listening", "started_at": timestamp}).status_code == status


def test_listener_endpoints_require_ingest_role(call_api):
    viewer_token = create_token("viewer", "viewer")
    assert call_api("POST", "/sources/x/deletions", EMPTY_DELETION, viewer_token).status_code == 403
    assert call_api("PUT", "/sources/x/health", {"state": "listening"}, viewer_token).status_code == 403
