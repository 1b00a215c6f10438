from functools import partial

import pytest
from click.testing import CliRunner
from sqlalchemy import text

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.errors import Conflict, KelmaError
from kelma.services.accounts import management as accounts_service
from kelma.services.accounts import sign_in
from tests.support.accounts import get_link_code

PASSWORD = "كلمة سر أطول"
ARABIC_NAME = "مراجع"
CLIENT_ADDRESS = "127.0.0.1"

pytestmark = pytest.mark.usefixtures("database")


def run_command(*args, stdin=None):
    return CliRunner().invoke(main, args, input=stdin)


def test_no_secret_is_stored_in_plaintext():
    accounts_service.add_user("reviewer", "reviewer", PASSWORD)
    secrets = [
        PASSWORD,
        accounts_service.create_token("feed", "ingest"),
        get_link_code(sign_in.create_link("reviewer")),
    ]
    sign_in.authenticate_password("password-entered-as-name", "x", CLIENT_ADDRESS)
    with transaction() as db:
        table_contents = str(
            [db.execute(text(f"TABLE {name}")).all() for name in ("accounts", "sign_in_links", "sign_in_attempts")]
        )
    assert "scrypt:" in table_contents
    assert [secret for secret in [*secrets, "password-entered-as-name"] if secret in table_contents] == []


def test_name_that_differs_only_in_case_is_a_conflict():
    accounts_service.add_user("reviewer", "reviewer", None)
    with pytest.raises(Conflict):
        accounts_service.add_user("REVIEWER", "viewer", None)


@pytest.mark.parametrize("name", ["", " ", "a\nb", "\x1b[2J", "=1+1", "x" * 65, "a\ud800"])
def test_invalid_name_is_rejected(name):
    with pytest.raises(KelmaError, match="A name starts"):
        accounts_service.create_token(name, "viewer")


@pytest.mark.parametrize(
    "change",
    [partial(accounts_service.revoke_account, "user"), partial(accounts_service.set_password, password="x" * 10)],
)
def test_revocation_or_password_change_invalidates_credentials(change):
    user, link = accounts_service.add_user("reviewer", "reviewer", PASSWORD), sign_in.create_link("reviewer")
    assert sign_in.find_session_account(user.session_key) == user
    change("reviewer")
    assert sign_in.find_session_account(user.session_key) is None
    assert sign_in.authenticate_link(get_link_code(link)) is None
    assert sign_in.authenticate_password("reviewer", PASSWORD, CLIENT_ADDRESS) is None


def test_token_create_prints_only_the_secret():
    (token,) = run_command("token", "create", "feed", "--role", "ingest").stdout.splitlines()
    assert accounts_service.find_token_account(token).role == "ingest"


def test_token_list_shows_name_and_role_without_secret():
    token = accounts_service.create_token("feed", "ingest")
    output = run_command("token", "list").stdout
    assert output.split()[3:5] == ["feed", "ingest"]
    assert token not in output


def test_token_create_rejects_duplicate_name():
    accounts_service.create_token("feed", "ingest")
    assert "kelma token revoke" in run_command("token", "create", "feed", "--role", "admin").stderr


def test_token_revoke_invalidates_token_and_frees_name():
    token = accounts_service.create_token("feed", "ingest")
    assert run_command("token", "revoke", "feed").exit_code == 0
    assert accounts_service.find_token_account(token) is None
    assert run_command("token", "revoke", "feed").exit_code == 1
    assert run_command("token", "create", "feed", "--role", "ingest").exit_code == 0


def test_user_add_rejects_short_password():
    assert "10 to" in run_command("user", "add", ARABIC_NAME, stdin="short\n").stderr


def test_user_add_reads_password_from_stdin():
    assert run_command("user", "add", ARABIC_NAME, stdin=f"{PASSWORD}\r\n").exit_code == 0
    assert sign_in.authenticate_password(ARABIC_NAME, PASSWORD, CLIENT_ADDRESS).role == "reviewer"


def test_user_role_applies_to_existing_session():
    user = accounts_service.add_user(ARABIC_NAME, "reviewer", None)
    run_command("user", "role", ARABIC_NAME, "viewer")
    assert sign_in.find_session_account(user.session_key).role == "viewer"


def test_user_passwd_sets_password():
    accounts_service.add_user(ARABIC_NAME, "reviewer", PASSWORD)
    run_command("user", "passwd", ARABIC_NAME, stdin="another password")
    assert sign_in.authenticate_password(ARABIC_NAME, "another password", CLIENT_ADDRESS)


def test_login_prints_link_under_base_url():
    accounts_service.add_user(ARABIC_NAME, "reviewer", None)
    link = run_command("login", ARABIC_NAME, "--url", "https://kelma.example/").stdout
    assert link.startswith("https://kelma.example/login/")
    assert sign_in.authenticate_link(get_link_code(link)).name == ARABIC_NAME


def test_user_revoke_removes_user_from_list():
    accounts_service.add_user(ARABIC_NAME, "reviewer", None)
    run_command("user", "revoke", ARABIC_NAME)
    assert ARABIC_NAME not in run_command("user", "list").stdout
