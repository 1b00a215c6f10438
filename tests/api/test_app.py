"""Application-wide behaviour: errors, security headers, authentication and permissions."""

import re
import subprocess
import sys

import pytest

from kelma.records import ROLES
from kelma.services.accounts.management import create_token, revoke_account

READ_ROLES = {"viewer", "reviewer", "admin"}
DECIDE_ROLES = {"reviewer", "admin"}


def iter_api_operations(app):
    """Yield the method and a sample path of every API operation in the OpenAPI document of `app`."""
    for path, operations in app.spec["paths"].items():
        for method in operations:
            if path.startswith("/api/"):
                yield method.upper(), re.sub(r"{\w+}", "1", path.removeprefix("/api/v1"))


@pytest.mark.e2e
@pytest.mark.system
def test_web_process_does_not_import_torch(call_api):
    program = f"""
import sys
from kelma.api.app import create_app
client = create_app().test_client()
headers = {{"Authorization": "Bearer {create_token("check", "admin")}"}}
assert client.post("/api/v1/posts", json={{"posts": [{{"text": "صباح الفل"}}]}}, headers=headers).status_code == 202
for path in ("/api/v1/posts/failed", "/api/v1/status", "/api/v1/terms?q=صباح", "/api/v1/openapi.json"):
    assert client.get(path, headers=headers).status_code == 200
print(sorted({{"torch", "transformers"}} & sys.modules.keys()))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "[]\n"


def test_unsupported_method_gets_405_with_allow_header(app):
    response = app.test_client().patch("/api/v1/status")
    assert (response.status_code, response.json) == (405, {"message": "PATCH is not allowed at this URL."})
    assert "GET" in response.headers["Allow"]


def test_error_response_has_security_headers(app):
    response = app.test_client().patch("/api/v1/status")
    policy = response.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert response.headers["X-Content-Type-Options"] == "nosniff"


def test_session_cookie_is_secure_only_over_tls(app, database):
    http_headers, https_headers = (
        app.test_client().get(f"{scheme}://localhost/login").headers for scheme in ("http", "https")
    )
    assert ("Secure" in http_headers["Set-Cookie"], "Secure" in https_headers["Set-Cookie"]) == (False, True)


def test_requests_get_503_until_postgres_recovers(app, call_api, monkeypatch, tmp_path):
    assert call_api("GET", "/status").status_code == 200
    with monkeypatch.context() as patch:
        patch.setenv("DATABASE_URL", f"postgresql://kelma:a-secret@/kelma?host={tmp_path}")
        responses = [call_api("POST", "/posts", {"posts": []}), app.test_client().get("/healthz")]
    assert [(response.status_code, response.headers["Retry-After"]) for response in responses] == [(503, "5")] * 2
    assert responses[0].json == {"message": "The database is not answering. Try again shortly."}
    assert app.test_client().get("/healthz").json == {"ok": True}


@pytest.mark.filterwarnings("error")
def test_openapi_document_covers_every_route(app):
    documented_paths = {re.sub(r"{\w+}", "", path) for path in app.spec["paths"]}
    routed_paths = {
        re.sub(r"<[^>]+>", "", rule.rule) for rule in app.url_map.iter_rules() if rule.rule.startswith("/api/")
    }
    assert routed_paths - documented_paths == {"/api/v1/openapi.json"}


def test_default_docs_page_is_disabled(app):
    assert "openapi.docs" not in app.view_functions


def test_every_operation_requires_valid_token(app, database):
    revoked_token, valid_token = create_token("old", "admin"), create_token("new", "admin")
    revoke_account("token", "old")
    for header in (
        "",
        "Bearer",
        f"Bearer {revoked_token}",
        f"Bearer {valid_token[:-2]}??",
        "Bearer a=b",
        "Bearer é",
        f"Basic {valid_token}",
    ):
        for method, path in iter_api_operations(app):
            response = app.test_client().open(f"/api/v1{path}", method=method, headers={"Authorization": header})
            assert (response.status_code, "token" in response.json["message"]) == (401, True), (header, method, path)


def test_operations_allow_only_permitted_roles(app, call_api):
    allowed_roles = {
        (method, path): {role for role in ROLES if call_api(method, path, role=role).status_code != 403}
        for method, path in iter_api_operations(app)
    }
    for (method, path), roles in allowed_roles.items():
        if (method, path) in {("POST", "/posts"), ("PUT", "/posts/1/1"), ("DELETE", "/posts/1/1")}:
            assert roles == {"ingest", "admin"}
        elif path.startswith(("/terms", "/decisions")):
            assert roles == (READ_ROLES if method == "GET" else DECIDE_ROLES), path
        elif method == "GET":
            assert roles <= READ_ROLES, path
    assert allowed_roles["POST", "/analyze"] == READ_ROLES
    assert (
        allowed_roles["PATCH", "/settings"]
        == allowed_roles["POST", "/posts/retry"]
        == allowed_roles["DELETE", "/authors/1"]
        == {"admin"}
    )
