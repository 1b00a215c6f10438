from datetime import UTC, datetime

import lxml.html
import pytest
from click.testing import CliRunner
from sqlalchemy import select

from kelma.cli import main
from kelma.db.engine import transaction
from kelma.db.tables.posts import posts
from kelma.errors import KelmaError
from kelma.records import Post
from kelma.services.reviews.entries import pick_example, update_entry
from tests.support.exports import cast_vote, export_bytes
from tests.support.factories import add_labelled_posts, get_term_id, make_posts
from tests.support.glossaries import parse_docx_parts
from tests.support.senses import TARGET_POSITION, add_sense


@pytest.fixture
def accepted_term(reviewer):
    post = Post("@a_handle زغبوط 01012345678 كلام", author="an_author", created_at=datetime(2024, 1, 1, tzinfo=UTC))
    add_labelled_posts([post, "مرفوض"], ranked=False)
    cast_vote(reviewer, "زغبوط", "novel", note="a_note")
    cast_vote(reviewer, "مرفوض", "name")


def parse_body(content):
    return lxml.html.fromstring(content.decode()).body


def test_glossary_has_only_accepted_terms(accepted_term):
    assert parse_body(export_bytes("html")).xpath("//*[@class = 'headword']/text()") == ["زغبوط"]


def test_glossary_names_people_only_on_request(accepted_term):
    for is_requested in (False, True):
        text = parse_body(export_bytes("html", authors=is_requested, unmasked=is_requested)).text_content()
        assert [value in text for value in ("a_handle", "01012345678", "an_author")] == [is_requested] * 3
        assert "a_note" not in text


def test_command_and_api_write_same_document(accepted_term, call_api, tmp_path):
    arguments = ["export", "terms", "--language", "ar", "--title", "معجمي", "--output", str(tmp_path / "g.docx")]
    assert CliRunner().invoke(main, arguments).exit_code == 0
    response = call_api("GET", "/exports/terms?format=docx&language=ar&title=معجمي", role="viewer")
    command_text, api_text = (
        "".join(parse_docx_parts(content)["word/document.xml"].itertext())
        for content in ((tmp_path / "g.docx").read_bytes(), response.data)
    )
    assert command_text == api_text
    assert all(text in api_text for text in ("معجمي", "زغبوط", "أقدم شاهد"))


@pytest.mark.parametrize("headword", ["قصف", "قصف جبهة"])
def test_sense_replaces_its_terms_article_and_keeps_the_picked_example(reviewer, headword):
    add_labelled_posts(make_posts("قصف", 2), ranked=False)
    with transaction() as db:
        sampled_post, picked_post = db.execute(select(posts).order_by(posts.c.id)).all()
    term_id = get_term_id("قصف")
    sense_id = add_sense(term_id, [sampled_post.id])
    cast_vote(reviewer, "قصف", "new_meaning")
    update_entry(reviewer, term_id, {"headword": headword, "definition": "رد مفحم"}, sense_id)
    pick_example(reviewer, term_id, picked_post.id, TARGET_POSITION)
    body = parse_body(export_bytes("html"))
    assert body.xpath("//*[@class = 'headword']/text()") == [headword]
    assert picked_post.text in body.text_content()


def test_filter_that_glossary_cannot_have_is_rejected(database):
    for where in ({"undecided": True}, {"verdict": "name"}, {"changed_since": datetime.now(UTC)}):
        with pytest.raises(KelmaError, match="A glossary"):
            export_bytes("docx", where=where)
