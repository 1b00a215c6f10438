"""Authentication, permissions and CSRF protection in the dashboard."""

import re
import uuid

import pytest

from kelma.services.accounts.management import add_user, revoke_account
from kelma.services.accounts.sign_in import MAX_ATTEMPTS_PER_NAME, create_link
from kelma.services.reviews.decisions import list_current_votes
from tests.support.factories import NOVEL_EVIDENCE, add_labelled_posts, get_term_id, make_posts

WORD = "زغبوطش"
PASSWORD = "a long password"
PUBLIC_BLUEPRINTS = ("sign_in", "assets")


@pytest.fixture
def novel_term_id(database):
    add_labelled_posts(make_posts(WORD, 5), evidence={WORD: NOVEL_EVIDENCE})
    return get_term_id(WORD)


def iter_protected_paths(app, method):
    """Yield a path for every non-public dashboard route of `method`, so that new routes are covered too."""
    path_arguments = {"term_id": 1, "post_id": 1, "import_id": 1, "format": "jsonl", "upload_id": uuid.uuid4()}
    for rule in app.url_map.iter_rules():
        is_page = app.view_functions[rule.endpoint].__module__.startswith("kelma.api.dashboard")
        if is_page and method in rule.methods and not rule.endpoint.startswith(PUBLIC_BLUEPRINTS):
            yield app.url_map.bind("").build(
                rule.endpoint, {name: path_arguments[name] for name in rule.arguments}, method
            )


def test_anonymous_requests_redirect_to_sign_in(make_client, novel_term_id):
    anonymous = make_client(None)
    responses = [anonymous.get(path) for path in iter_protected_paths(anonymous.app, "GET")]
    responses += [anonymous.post(path) for path in iter_protected_paths(anonymous.app, "POST")]
    assert len(responses) > 25
    assert {(response.status_code, response.location.split("?")[0]) for response in responses} == {(302, "/login")}


@pytest.mark.parametrize("role, get_pattern, post_pattern", [
    ("ingest", "^$", "^$"),
    ("viewer", "^/(?!uploads|settings)", "^/(analyse|export|alerts/feeds)"),
    ("reviewer", "^/(?!uploads|settings)", "^/(analyse|export|decisions|undo|terms|phrases|alerts/(feeds|.*watch))"),
])  # fmt: skip
def test_role_gets_403_only_on_forbidden_routes(make_client, novel_term_id, role, get_pattern, post_pattern):
    client = make_client(role)
    for method, send_request, allowed_pattern in (
        ("GET", client.get, get_pattern),
        ("POST", client.post, post_pattern),
    ):
        for path in iter_protected_paths(client.app, method):
            assert (send_request(path).status_code != 403) == bool(re.search(allowed_pattern, path)), (method, path)


def test_reviewer_cannot_settle(make_client, novel_term_id):
    assert (
        make_client("reviewer").post("/decisions", term=novel_term_id, verdict="noise", settle="yes").status_code == 403
    )
    assert not list_current_votes(novel_term_id)


def test_every_form_requires_csrf_token(make_client, novel_term_id):
    admin = make_client()
    for path in (*iter_protected_paths(admin.app, "POST"), "/login", "/logout", "/preferences"):
        response = admin.http.post(path, data={"term": novel_term_id, "verdict": "noise"})
        assert (response.status_code, "has expired" in response.text) == (403, True), path
    assert not list_current_votes(novel_term_id)


def test_password_sign_in_redirects_to_next_url(make_client):
    add_user("منى", "viewer", PASSWORD)
    client = make_client(None)
    assert client.post("/login", name="منى", password=PASSWORD, next="/live").location == "/live"
    assert client.get("/live").status_code == 200


def test_wrong_password_gets_401(make_client):
    add_user("منى", "viewer", PASSWORD)
    assert make_client(None).post("/login", name="منى", password="wrong").status_code == 401


def test_password_attempts_are_rate_limited(make_client):
    add_user("mona", "viewer", PASSWORD)
    client = make_client(None)
    for _ in range(MAX_ATTEMPTS_PER_NAME):
        client.post("/login", name="mona", password="wrong")
    response = client.post("/login", name="mona", password=PASSWORD)
    assert (response.status_code, "Too many attempts" in response.text) == (429, True)


def test_next_url_cannot_redirect_to_another_origin(make_client):
    client = make_client(None)
    for next_url in ("https://example.org", "//example.org", "/\\example.org", "/\t/example.org", "javascript:1", ""):
        assert client.post("/preferences", next=next_url).location == "/"


def test_sign_in_link_is_single_use(make_client):
    link = create_link()
    make_client(None).sign_in(link)
    assert make_client(None).get(link).status_code == 401


def test_revoking_user_ends_session(make_client):
    viewer = make_client("viewer")
    revoke_account("user", "viewer")
    assert viewer.get("/").status_code == 302


def test_sign_out_invalidates_copied_cookie(make_client):
    client, second_client = make_client(), make_client(None)
    second_client.http.set_cookie("session", client.http.get_cookie("session").value)
    assert second_client.get("/").status_code == 200
    client.post("/logout")
    assert second_client.get("/").status_code == 302


def test_session_cookie_does_not_authenticate_api(make_client):
    assert make_client().get("/api/v1/terms").status_code == 401
