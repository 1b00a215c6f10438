import lxml.html

from kelma.db.engine import transaction
from kelma.db.tables.terms import terms
from kelma.services.reviews.entries import get_term_entries
from tests.support.factories import add_labelled_posts, get_term_id


def test_glossary_downloads_in_chosen_language(make_client):
    response = make_client("viewer").get("/export/glossary", format="html", language="ar")
    assert response.headers["Content-Disposition"].startswith('attachment; filename="kelma-glossary-')
    assert lxml.html.fromstring(response.text).get("lang") == "ar"


def test_keeping_suggested_origin_writes_it_to_entry(make_client):
    add_labelled_posts(["هنج"], ranked=False)
    with transaction() as db:
        db.execute(terms.update().values(suggested_origin="English: hang"))
    client, term_id = make_client("reviewer"), get_term_id("هنج")

    def find_buttons():
        return lxml.html.fromstring(client.get(f"/terms/{term_id}").text).xpath("//button[@form = 'origin-form']")

    keep_button = find_buttons()[0]
    client.post(f"/terms/{term_id}/entry", **{keep_button.get("name"): keep_button.get("value")})
    assert get_term_entries(term_id)[None].origin == "English: hang"
    assert find_buttons() == []
