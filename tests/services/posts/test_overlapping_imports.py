"""A post is kept while any import, or the live stream, supplies it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import text

from kelma.db.engine import transaction
from kelma.db.posts import storage as posts_db
from kelma.db.tables.posts import posts
from kelma.services.posts.editing import delete_post
from kelma.services.posts.imports import list_imports, move_import, remove_import
from kelma.services.posts.ingest import ingest_posts
from kelma.services.system.status import get_import_progress
from tests.support.factories import label_queued_posts, update_rankings
from tests.support.imports import import_content
from tests.support.post_files import make_json_lines
from tests.support.processes import wait_until
from tests.support.recount import assert_counts_match_recount

pytestmark = pytest.mark.usefixtures("database")
ID_PREFIX = "an-id-that-is-unique-"


def build_row(name):
    return {"id": ID_PREFIX + name, "source": "forum", "author": name, "text": f"كلام {name}"}


def import_rows(names, baseline=False):
    return import_content("posts.jsonl", make_json_lines(map(build_row, names)), baseline).id


def get_stored_names(baseline=False):
    with transaction() as db:
        rows = db.execute(posts.select().filter_by(baseline=baseline))
        return "".join(sorted(row.external_id.removeprefix(ID_PREFIX) for row in rows))


@pytest.mark.parametrize(("removed_index", "expected"), [(0, "bc"), (1, "ab")])
def test_removing_an_import_keeps_the_posts_of_another(removed_index, expected):
    import_ids = [import_rows("ab"), import_rows("bc")]
    assert (remove_import(import_ids[removed_index]), get_stored_names()) == (1, expected)


def test_shared_post_is_deleted_with_its_last_import():
    import_ids = [import_rows("ab"), import_rows("bc"), import_rows("bd")]
    assert [remove_import(import_id) for import_id in import_ids] == [1, 1, 2]
    assert (get_stored_names(), list_imports()) == ("", [])


def test_removing_an_import_keeps_a_live_duplicate():
    import_id = import_rows("ab")
    assert ingest_posts([build_row("a")]).duplicates == 1
    remove_import(import_id)
    assert get_stored_names() == "a"


def test_import_of_only_duplicates_keeps_its_posts():
    first_id, second_id = import_rows("ab"), import_rows("a")
    remove_import(first_id)
    assert (get_stored_names(), [record.id for record in list_imports()]) == ("a", [second_id])


def test_import_of_only_deleted_posts_is_not_listed():
    delete_post("forum", ID_PREFIX + "a")
    import_rows("a")
    assert list_imports() == []


def test_duplicate_that_another_tool_formatted_differently_is_kept():
    import_id = import_rows("a")
    assert import_content("copy.jsonl", make_json_lines([build_row("a") | {"text": "كلام!"}])).repeated == 1
    remove_import(import_id)
    assert get_stored_names() == "a"


def test_progress_of_an_import_includes_its_shared_posts():
    ingest_posts([build_row("a")])
    progress = get_import_progress(import_rows("a"))
    assert (progress.total, progress.finished) == (1, False)


def test_shared_post_moves_with_its_last_import():
    first_id, second_id = import_rows("ab"), import_rows("bc")
    assert (move_import(first_id, baseline=True), get_stored_names()) == (1, "bc")
    assert (move_import(second_id, baseline=True), get_stored_names()) == (2, "")


def test_live_duplicate_stays_in_the_stream_when_its_import_moves():
    import_id = import_rows("ab")
    ingest_posts([build_row("a")])
    move_import(import_id, baseline=True)
    assert (get_stored_names(), get_stored_names(baseline=True)) == ("a", "b")


@pytest.mark.parametrize("baseline", [False, True])
def test_shared_post_moves_to_corpus_of_remaining_import(baseline):
    import_id = import_rows("ab", not baseline)
    import_rows("bc", baseline)
    label_queued_posts()
    remove_import(import_id)
    label_queued_posts()
    update_rankings()
    assert (get_stored_names(baseline), get_stored_names(not baseline)) == ("bc", "")
    assert_counts_match_recount()


def test_duplicate_that_arrives_during_a_removal_is_stored(monkeypatch):
    import_id, delete_posts, futures = import_rows("a"), posts_db.delete_posts, []

    def delete_posts_during_ingest(db, post_ids):
        futures.append(pool.submit(ingest_posts, [build_row("a")]))
        wait_until(lambda: futures[0].done() or db.scalar(text("SELECT bool_or(NOT granted) FROM pg_locks")))
        return delete_posts(db, post_ids)

    monkeypatch.setattr(posts_db, "delete_posts", delete_posts_during_ingest)
    with ThreadPoolExecutor(1) as pool:
        remove_import(import_id)
    assert (futures[0].result().accepted, get_stored_names()) == (1, "a")
