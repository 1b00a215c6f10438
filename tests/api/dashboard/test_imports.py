"""Uploading, previewing and importing a file."""

import io
import re

import pytest

from kelma.services.posts.imports import list_imports
from kelma.services.system.status import get_status
from tests.support.factories import label_queued_posts, update_rankings

CSV_BYTES = "النص,الكاتب\nصباح الفل,منى\nمساء النور,عمر\n".encode("cp1256")


def upload_csv(client, kind):
    """Upload a file of two posts for the corpus `kind`, and return the URL of its preview."""
    return client.post("/uploads", file=(io.BytesIO(CSV_BYTES), "../ملف.csv"), kind=kind).location


def import_csv(client, kind):
    """Upload and import a file of two posts into the corpus `kind`, then label and rank them."""
    client.post(upload_csv(client, kind))
    label_queued_posts()
    update_rankings()


@pytest.mark.parametrize("kind", ["stream", "baseline"])
def test_preview_shows_posts_without_importing(make_client, kind):
    admin = make_client()
    assert "صباح الفل" in admin.get(upload_csv(admin, kind)).text and not list_imports()


@pytest.mark.parametrize("kind", ["stream", "baseline"])
def test_import_shows_initial_progress(make_client, kind):
    admin = make_client()
    assert "Labelled: 0 of 2" in admin.post(upload_csv(admin, kind)).text


def test_preview_redirects_after_import(make_client):
    admin = make_client()
    preview_url = upload_csv(admin, "stream")
    admin.post(preview_url)
    assert admin.get(preview_url).location == "/uploads"


@pytest.mark.parametrize(
    ("kind", "expected_counts", "expected_progress"),
    [("stream", (2, 0), "Labelled: 2 of 2"), ("baseline", (0, 2), "Labelled and ranked")],
)
def test_import_adds_posts_to_selected_corpus(make_client, kind, expected_counts, expected_progress):
    admin = make_client()
    import_csv(admin, kind)
    assert (get_status().done, get_status().baseline) == expected_counts
    assert expected_progress in admin.get("/uploads").text


@pytest.mark.parametrize("kind", ["stream", "baseline"])
def test_removing_import_deletes_its_posts(make_client, kind):
    admin = make_client()
    import_csv(admin, kind)
    admin.post(f"/uploads/{list_imports()[0].id}/remove")
    assert (get_status().done, get_status().baseline) == (0, 0)


def test_unreadable_upload_shows_error_without_import_button(make_client):
    admin = make_client()
    preview_url = admin.post("/uploads", file=(io.BytesIO("a,b\n1,نص\n".encode()), "a.csv")).location
    page = admin.get(f"{preview_url}&text=missing").text
    assert "missing" in re.search('<ul class="notice danger".*', page)[0] and ">Import<" not in page
