"""The upload page reports a file's outcome in the page's language, and the analysis page keeps its report."""

import re

import pytest
from playwright.sync_api import expect

from kelma.formats.posts import ReadOptions
from kelma.services.accounts.management import add_user
from kelma.services.posts.imports import import_files
from tests.support.dashboard_corpus import load_sample_corpus, serve_analysis_requests
from tests.support.post_files import make_memory_file, make_workbook

AMBIGUOUS_AT_LINE_13 = "text,date\n" + "".join(f"كلام {n},2024-01-31\n" for n in range(11)) + "اخر كلام,01/02/2024\n"


@pytest.fixture(scope="module", autouse=True)
def admin(server_url):
    load_sample_corpus()
    add_user("admin", "admin", None)


def upload_file(visit, name, content, language="en"):
    """Upload `content` as the file `name`, and return the browser page with its preview."""
    page = visit("admin", language=language)
    page.goto("/uploads")
    buffer = content if isinstance(content, bytes) else content.encode()
    page.locator("[type=file]").set_input_files({"name": name, "mimeType": "", "buffer": buffer})
    page.locator("#upload .primary").click()
    page.wait_for_selector("#upload details")
    return page


def preview_with_encoding(page, encoding):
    """Reload the upload's preview in `page` with `encoding`."""
    page.locator("#upload details").evaluate("details => details.open = true")
    page.locator("[name=encoding]").fill(encoding)
    page.locator("[name=encoding]").press("Enter")
    page.wait_for_url(re.compile("encoding="))


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("empty.xlsx", make_workbook(posts=[]), "It has no posts"),
        ("header.csv", "id,text\n", "It has no posts"),
        ("english.csv", "id,text\n1,hello\n", "None of its posts is in Arabic"),
    ],
    ids=["empty workbook", "header alone", "no Arabic"],
)
def test_file_without_posts_shows_message(open_page, name, content, expected):
    expect(upload_file(open_page, name, content).locator("#upload .notice")).to_contain_text(expected)


def test_preview_names_columns_in_language_of_page(open_page):
    page = upload_file(open_page, "p.csv", "said,Name,updated\nكلام كتير,a,2024-01-31\n", "ar")
    expect(page.locator("#upload li")).to_contain_text([re.compile("النص من .?'?.?said"), "عمود التاريخ"])


def test_interrupted_import_shows_error_and_can_be_resumed(open_page):
    page = upload_file(open_page, "dates.csv", AMBIGUOUS_AT_LINE_13)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#done h2")).to_contain_text("could not be read to its end")
    expect(page.locator("#done .notice")).to_contain_text(re.compile("line 13.*the field “Date order”"))
    page.get_by_role("link", name="Change how it is read").click()
    page.locator("#upload summary").click()
    page.get_by_label("Date order").select_option("dmy")
    page.get_by_role("button", name="Preview again").click()
    page.wait_for_url(re.compile("date_order=dmy"))
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#done h2")).to_contain_text("The file has been read")


def test_ansi_encoding_means_windows_1256(open_page):
    page = upload_file(open_page, "ansi.txt", "صباح الفل".encode("cp1256"))
    preview_with_encoding(page, "ANSI")
    expect(page.locator("#upload td.post")).to_have_text("صباح الفل")


@pytest.mark.parametrize("encoding", ["arabic-9", "hex", "idna"])
def test_unknown_encoding_shows_error(open_page, encoding):
    page = upload_file(open_page, "posts.txt", "صباح الفل")
    preview_with_encoding(page, encoding)
    expect(page.locator("#upload .notice")).to_contain_text(f"'{encoding}' is not an encoding")


def test_error_names_form_field_instead_of_flag(open_page):
    notice = upload_file(open_page, "columns.csv", "a,b\n1,2\n").locator("#upload .notice")
    expect(notice).to_contain_text("with the field “Text column”.")


def test_preview_error_is_translated(open_page):
    page = upload_file(open_page, "columns.csv", "a,b\n1,2\n", language="ar")
    expect(page.locator("#upload .notice")).to_contain_text(re.compile("لا يوجد عمود.*حقل «.عمود النص.»"))


def test_stored_import_problem_is_translated(open_page):
    import_files("rows.csv", [make_memory_file("rows.csv", "id,text\n1,سطر سليم\n2,\n")], ReadOptions())
    for language, expected in (("en", "line 3: Its text is empty."), ("ar", "السطر 3: النص فارغ.")):
        page = open_page("admin", language=language)
        page.goto("/uploads")
        expect(page.locator("#imports .notice").first).to_contain_text(expected)


def test_error_page_is_translated(open_page):
    page = open_page("admin", language="ar")
    page.goto("/uploads")
    token = page.locator("[name=csrf_token]").first.input_value()
    response = page.request.post("/uploads/999/remove", form={"csrf_token": token}, headers={"Accept-Language": "ar"})
    assert "لا يوجد استيراد رقمه 999" in response.text()


def test_import_list_is_paginated(open_page):
    for index in range(21):
        import_files(f"batch-{index}.txt", [make_memory_file("p.txt", f"منشور {index}")], ReadOptions())
    page = open_page("admin")
    page.goto("/uploads")
    page.get_by_role("link", name="Older imports").click(timeout=10_000)
    expect(page.locator("#imports")).to_contain_text("batch-0.txt")
    assert "page=2" in page.locator("#imports").get_attribute("data-poll")


def test_back_navigation_restores_report_and_thresholds(open_page):
    page = open_page("admin")
    page.goto("/analyse")
    with serve_analysis_requests():
        page.locator("textarea").fill("الف مبروم")
        page.get_by_role("button", name="Analyse the text").click()
        page.wait_for_selector("#labels")
    page.get_by_label("New word threshold").press("End")
    expect(page.locator("#novel-words")).to_contain_text("مبروم")
    page.get_by_role("link", name="About").click()
    page.wait_for_url("**/about")
    page.go_back()
    expect(page.locator("#novel-words")).to_contain_text("مبروم")
    expect(page.locator("textarea")).to_have_value("الف مبروم")
