"""A restore never undoes a revocation or a deletion that the database has recorded."""

import pytest

from kelma.db.tables.posts import posts
from kelma.records import Post
from kelma.services.accounts import management as accounts_service
from kelma.services.accounts import sign_in
from kelma.services.alerts.feed_keys import create_feed, is_valid_feed_key, revoke_feed
from kelma.services.alerts.webhooks import add_webhook, list_webhooks, remove_webhook
from kelma.services.posts.editing import delete_author_posts, delete_post
from kelma.services.posts.ingest import ingest_posts
from tests.support.backups import create_backup, restore_from_bytes
from tests.support.factories import add_labelled_posts
from tests.support.queries import select_column

PASSWORD = "the first password"
NEW_PASSWORD = "the second password"
ADDRESS = "127.0.0.1"

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("database", "fast_password_hashing")]


def create_feed_key(user):
    feed_id, url = create_feed(user, "reader", "")
    return feed_id, url.partition("=")[2]


def test_revoked_token_stays_revoked():
    revoked_token, active_token = (
        accounts_service.create_token("revoked", "admin"),
        accounts_service.create_token("kept", "admin"),
    )
    backup = create_backup()
    accounts_service.revoke_account("token", "revoked")
    accounts_service.create_token("revoked", "viewer")
    restore_from_bytes(backup)
    assert accounts_service.find_token_account(revoked_token) is None
    assert accounts_service.find_token_account(active_token).name == "kept"


def test_renewed_token_keeps_latest_secret():
    old_token = accounts_service.renew_token("listener", "ingest")
    backup = create_backup()
    new_token = accounts_service.renew_token("listener", "ingest")
    restore_from_bytes(backup)
    assert accounts_service.find_token_account(old_token) is None
    assert accounts_service.find_token_account(new_token).name == "listener"


def test_revoked_user_stays_revoked():
    accounts_service.add_user("admin", "admin", PASSWORD)
    backup = create_backup()
    accounts_service.revoke_account("user", "admin")
    restore_from_bytes(backup)
    assert accounts_service.list_accounts("user") == []
    assert sign_in.authenticate_password("admin", PASSWORD, ADDRESS) is None


def test_changed_password_stays_changed():
    accounts_service.add_user("admin", "admin", PASSWORD)
    backup = create_backup()
    accounts_service.set_password("admin", NEW_PASSWORD)
    restore_from_bytes(backup)
    assert sign_in.authenticate_password("admin", PASSWORD, ADDRESS) is None
    assert sign_in.authenticate_password("admin", NEW_PASSWORD, ADDRESS).name == "admin"


@pytest.mark.parametrize("saved_role, current_role", [("admin", "viewer"), ("viewer", "admin")])
def test_user_gets_lower_of_saved_and_current_role(saved_role, current_role):
    accounts_service.add_user("user", saved_role, None)
    backup = create_backup()
    accounts_service.set_role("user", current_role)
    restore_from_bytes(backup)
    assert [user.role for user in accounts_service.list_accounts("user")] == ["viewer"]


def test_revoked_feed_key_stays_revoked():
    user = accounts_service.add_user("user", "viewer", None)
    (revoked_id, revoked), (_, kept) = create_feed_key(user), create_feed_key(user)
    backup = create_backup()
    revoke_feed(user, revoked_id)
    restore_from_bytes(backup)
    assert (is_valid_feed_key(revoked), is_valid_feed_key(kept)) == (False, True)


def test_removed_webhook_stays_removed():
    removed_id, kept_id = (add_webhook("http://127.0.0.1:9/alerts", private=True)[0] for _ in range(2))
    backup = create_backup()
    remove_webhook(removed_id)
    restore_from_bytes(backup)
    assert [webhook.id for webhook in list_webhooks()] == [kept_id]


def test_revocations_survive_restore_of_backup_that_predates_accounts():
    accounts_service.create_token("first", "admin")
    earlier_backup = create_backup()
    accounts_service.create_token("revoked", "admin")
    accounts_service.add_user("revoked", "admin", None)
    accounts_service.add_user("changed", "admin", PASSWORD)
    later_backup = create_backup()
    accounts_service.revoke_account("token", "revoked")
    accounts_service.revoke_account("user", "revoked")
    accounts_service.set_password("changed", NEW_PASSWORD)
    restore_from_bytes(earlier_backup)
    restore_from_bytes(later_backup)
    names = [account.name for kind in ("token", "user") for account in accounts_service.list_accounts(kind)]
    assert names == ["first", "changed"]
    assert sign_in.authenticate_password("changed", PASSWORD, ADDRESS) is None


def test_same_named_account_from_another_database_is_unaffected(reset_services):
    token = accounts_service.create_token("feed", "admin")
    backup = create_backup()
    reset_services()
    accounts_service.create_token("feed", "viewer")
    accounts_service.revoke_account("token", "feed")
    restore_from_bytes(backup)
    assert accounts_service.find_token_account(token).role == "admin"


def test_deleted_post_stays_deleted():
    add_labelled_posts([deleted := Post("كلام هيتمسح", "deleted"), Post("كلام باقي", "kept")])
    backup = create_backup()
    delete_post("api", "deleted")
    restore_from_bytes(backup)
    assert (select_column(posts.c.external_id), ingest_posts([deleted]).accepted) == (["kept"], 0)


def test_author_deletion_applies_to_posts_only_in_backup():
    add_labelled_posts([Post("كلام باقي", "kept", "other")])
    earlier_backup = create_backup()
    add_labelled_posts([Post("كلام هيتمسح", "deleted", "author")])
    later_backup = create_backup()
    restore_from_bytes(earlier_backup)
    delete_author_posts("author")
    restore_from_bytes(later_backup)
    assert select_column(posts.c.external_id) == ["kept"]


def test_restore_revokes_sessions_and_links():
    user = accounts_service.add_user("admin", "admin", None)
    code = sign_in.create_link("admin").rpartition("/")[2]
    restore_from_bytes(create_backup())
    assert (sign_in.find_session_account(user.session_key), sign_in.authenticate_link(code)) == (None, None)
