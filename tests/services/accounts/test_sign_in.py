"""Sign-in links, rate limits, and the cookie signing key."""

import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from kelma.api.app import create_app
from kelma.api.migration_middleware import create_migrating_app
from kelma.db.engine import transaction
from kelma.errors import NotFound, Overloaded
from kelma.services.accounts import management as accounts_service
from kelma.services.accounts import sign_in
from kelma.services.alerts.feed_keys import create_feed, is_valid_feed_key
from kelma.services.system import backups
from tests.support.accounts import get_link_code
from tests.support.dashboard_client import DashboardClient

PASSWORD = "كلمة سر أطول"
PROXY_ADDRESS = "127.0.0.1"
PREVIEW_HEADERS = [
    {"User-Agent": "Slackbot-LinkExpanding 1.0"},
    {"User-Agent": "TelegramBot (like TwitterBot)"},
    {"User-Agent": "WhatsApp/2.23.20.0 A"},
    {"User-Agent": "facebookexternalhit/1.1"},
    {"User-Agent": "Mozilla/5.0 (Windows NT 6.1; WOW64) SkypeUriPreview Preview/0.5"},
    {"Sec-Purpose": "prefetch;prerender"},
]

pytestmark = pytest.mark.usefixtures("database", "fast_password_hashing")


@pytest.fixture(scope="module")
def app():
    return create_app()


def backdate_rows(table, minutes):
    with transaction() as db:
        db.execute(text(f"UPDATE {table} SET created_at = created_at - interval '{minutes} minutes'"))


def exhaust_address_limit():
    for index in range(sign_in.MAX_ATTEMPTS_PER_ADDRESS):
        sign_in.authenticate_password(f"user{index}", "wrong", PROXY_ADDRESS)


def exhaust_name_limit(name):
    for _ in range(sign_in.MAX_ATTEMPTS_PER_NAME):
        sign_in.authenticate_password(name, "wrong", "127.0.0.2")


def test_name_and_password_are_normalized():
    user = accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    assert sign_in.authenticate_password("Reviewer ", PASSWORD.replace("أ", "ا\u0654"), PROXY_ADDRESS) == user


@pytest.mark.parametrize(("name", "password"), [("reviewer", PASSWORD + "x"), ("rev\0iewer", PASSWORD)])
def test_wrong_name_or_password_is_rejected(name, password):
    accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    assert sign_in.authenticate_password(name, password, PROXY_ADDRESS) is None


def test_token_account_cannot_sign_in():
    token = accounts_service.create_token("feed", "admin")
    assert sign_in.authenticate_password("feed", token, PROXY_ADDRESS) is None
    assert sign_in.find_session_account(accounts_service.find_token_account(token).session_key) is None


def test_user_without_password_rejects_empty_password():
    accounts_service.add_user("admin", "admin", None)
    assert sign_in.authenticate_password("admin", "", PROXY_ADDRESS) is None


def test_concurrent_attempts_stop_at_name_limit():
    accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    with ThreadPoolExecutor(5) as pool:
        futures = [
            pool.submit(sign_in.authenticate_password, "reviewer", "wrong", f"10.0.0.{index}") for index in range(25)
        ]
    assert sum(future.exception() is None for future in futures) == sign_in.MAX_ATTEMPTS_PER_NAME


def test_lockout_expires_after_attempt_window():
    user = accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    exhaust_name_limit("reviewer")
    with pytest.raises(Overloaded):
        sign_in.authenticate_password("REVIEWER", PASSWORD, PROXY_ADDRESS)
    backdate_rows("sign_in_attempts", sign_in.ATTEMPT_WINDOW_MINUTES)
    assert sign_in.authenticate_password("reviewer", PASSWORD, PROXY_ADDRESS) == user


def test_link_works_during_lockout():
    user = accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    exhaust_name_limit("reviewer")
    assert sign_in.authenticate_link(get_link_code(sign_in.create_link("reviewer"))) == user


def test_successful_sign_in_is_not_rate_limited():
    accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    for _ in range(sign_in.MAX_ATTEMPTS_PER_NAME + 1):
        assert sign_in.authenticate_password("reviewer", PASSWORD, PROXY_ADDRESS)


def test_failures_on_other_names_do_not_lock_out_user_at_same_address():
    user = accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    exhaust_address_limit()
    assert sign_in.authenticate_password("reviewer", "a typo", PROXY_ADDRESS) is None
    assert sign_in.authenticate_password("reviewer", PASSWORD, PROXY_ADDRESS) == user


def test_address_over_limit_gets_fewer_attempts_per_name():
    accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    exhaust_address_limit()
    for _ in range(sign_in.REDUCED_ATTEMPTS_PER_NAME):
        sign_in.authenticate_password("reviewer", "wrong", PROXY_ADDRESS)
    with pytest.raises(Overloaded):
        sign_in.authenticate_password("reviewer", PASSWORD, PROXY_ADDRESS)
    assert sign_in.authenticate_password("reviewer", PASSWORD, "127.0.0.2")


def test_sign_in_over_concurrency_limit_is_rejected(monkeypatch):
    def sign_in_during_hash(password):
        with ThreadPoolExecutor() as pool:
            errors.append(pool.submit(sign_in.authenticate_password, "other", "wrong", PROXY_ADDRESS).exception())

    errors = []
    monkeypatch.setattr(sign_in, "HASH_TIMEOUT_SECONDS", 0.1)
    monkeypatch.setattr(sign_in, "generate_password_hash", sign_in_during_hash)
    sign_in.authenticate_password("unknown", "wrong", PROXY_ADDRESS)
    assert list(map(type, errors)) == [Overloaded] + [type(None)] * (sign_in.MAX_CONCURRENT_HASHES - 1)


def test_password_change_revokes_only_that_users_feed_keys():
    users = [accounts_service.add_user(name, "viewer", PASSWORD) for name in ("changed", "other")]
    keys = [create_feed(user, "reader", "")[1].partition("=")[2] for user in users]
    accounts_service.set_password("changed", "another password")
    assert list(map(is_valid_feed_key, keys)) == [False, True]


def test_links_without_name_create_one_admin():
    codes = [get_link_code(sign_in.create_link()) for _ in range(2)]
    admin = sign_in.authenticate_link(codes[0])
    assert accounts_service.list_accounts("user") == [admin]
    assert (admin.name, admin.role) == ("admin", "admin")


def test_link_succeeds_once_under_concurrent_use():
    code = get_link_code(sign_in.create_link())
    with ThreadPoolExecutor(4) as pool:
        assert len(list(filter(None, pool.map(sign_in.authenticate_link, [code] * 4)))) == 1


def test_link_expires_after_ttl():
    code = get_link_code(sign_in.create_link())
    backdate_rows("sign_in_links", sign_in.LINK_TTL_MINUTES)
    assert sign_in.authenticate_link(code) is None


def test_link_does_not_promote_viewer_named_admin():
    viewer = accounts_service.add_user("admin", "viewer", None)
    admin = sign_in.authenticate_link(get_link_code(sign_in.create_link()))
    assert admin.role == "admin"
    assert admin.id != viewer.id


def test_link_for_unknown_user_is_not_found():
    with pytest.raises(NotFound):
        sign_in.create_link("unknown")


def test_head_request_does_not_consume_link(app):
    link = sign_in.create_link()
    app.test_client().head(link)
    assert DashboardClient(app).sign_in(link).get("/").status_code == 200


@pytest.mark.parametrize("headers", PREVIEW_HEADERS)
def test_link_preview_neither_signs_in_nor_consumes_link(app, headers):
    link, previewer = sign_in.create_link(), app.test_client()
    previewer.get(link, headers=headers)
    assert previewer.get("/").status_code == 302
    assert DashboardClient(app).sign_in(link).get("/").status_code == 200


def test_browser_classified_as_preview_signs_in_by_post(app):
    link, client = sign_in.create_link(), DashboardClient(app)
    assert f'action="{link}"' in client.http.get(link, headers=PREVIEW_HEADERS[0]).text
    assert (client.post(link).status_code, client.get("/").status_code) == (303, 200)


def test_web_hosts_with_different_homes_accept_the_same_cookie(monkeypatch, tmp_path):
    first_client = DashboardClient(create_app()).sign_in(sign_in.create_link())
    monkeypatch.setenv("KELMA_HOME", str(tmp_path))
    second_client = create_app().test_client()
    second_client.set_cookie("session", first_client.http.get_cookie("session").value)
    assert second_client.get("/").status_code == 200


def test_backup_excludes_cookie_key(app):
    DashboardClient(app).sign_in(sign_in.create_link())
    backups.write_backup(stream := io.BytesIO())
    with zipfile.ZipFile(stream) as archive:
        assert [name for name in archive.namelist() if app.secret_key.encode() in archive.read(name)] == []


def test_cookie_key_survives_restore(app):
    DashboardClient(app).sign_in(sign_in.create_link())
    backups.write_backup(stream := io.BytesIO())
    backups.restore_backup(stream, replace=True)
    assert DashboardClient(create_app()).sign_in(sign_in.create_link()).app.secret_key == app.secret_key


def test_host_without_postgres_returns_503_and_keeps_cookie(app, monkeypatch, tmp_path):
    cookie = DashboardClient(app).sign_in(sign_in.create_link()).http.get_cookie("session").value
    with monkeypatch.context() as patch:
        patch.setenv("DATABASE_URL", f"postgresql://kelma@/kelma?host={tmp_path}")
        client = create_app().test_client()
        client.set_cookie("session", cookie)
        assert [client.get(path).status_code for path in ("/", "/livez")] == [503, 200]
    assert client.get("/").status_code == 200


def test_first_request_after_postgres_recovers_runs_migrations(monkeypatch, tmp_path):
    with monkeypatch.context() as patch:
        patch.setenv("DATABASE_URL", f"postgresql://kelma@/kelma?host={tmp_path}")
        client = create_migrating_app().test_client()
    with transaction() as db:
        db.exec_driver_sql("DROP SCHEMA public CASCADE; CREATE SCHEMA public")
    assert client.get("/login").status_code == 200
