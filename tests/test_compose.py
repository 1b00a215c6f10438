from pathlib import Path

import yaml

from kelma.runtime.address import get_site_url

PORT = "9123"


def read_compose_services():
    text = (Path(__file__).parents[1] / "docker-compose.yml").read_text()
    return yaml.safe_load(text.replace("${KELMA_PORT:-8000}", PORT))["services"]


def test_sign_in_link_uses_published_port(monkeypatch):
    web = read_compose_services()["web"]
    monkeypatch.setenv("KELMA_PORT", str(web["environment"].get("KELMA_PORT", "")))
    assert (get_site_url(), web["ports"]) == (f"http://127.0.0.1:{PORT}", [f"127.0.0.1:{PORT}:{PORT}"])


def test_listeners_and_health_check_use_web_port():
    services = read_compose_services()
    urls = {service["environment"]["KELMA_URL"] for name, service in services.items() if name.startswith("listen")}
    assert urls == {f"http://web:{PORT}"}
    assert f":{PORT}/healthz" in services["web"]["healthcheck"]["test"][-1]
