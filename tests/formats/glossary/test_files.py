from typing import get_args

import lxml.html
import pytest

from kelma.formats.glossary.document import ParagraphStyle, SpanStyle
from kelma.formats.glossary.docx import write_docx
from kelma.formats.glossary.html import write_html
from kelma.formats.term_export import Example
from tests.support.glossaries import make_entry, make_glossary, parse_docx_parts, select_nodes

MARKUP = "<script>a</script></w:t>&amp;{{ 1 }}"
UNSAFE_TEXT = f"{MARKUP}\u202e\x01\uffff"
EXPECTED_TEXT = f"{MARKUP}\ufffd\ufffd"


@pytest.fixture(scope="module")
def glossary():
    """A glossary with UNSAFE_TEXT in each of 10 fields."""
    fields = ("part_of_speech", "register", "definition", "standard_equivalent", "gloss", "origin")
    examples = [
        Example(f"هنج {UNSAFE_TEXT}", "2022-03-04", "https://a.test/\" \\l 'x", "store"),
        Example("هنج", None, "javascript:alert(1)", UNSAFE_TEXT),
    ]
    entry = make_entry(UNSAFE_TEXT, examples=examples, **dict.fromkeys(fields, UNSAFE_TEXT))
    return make_glossary(entry, title=UNSAFE_TEXT, language="ar")


@pytest.fixture(scope="module")
def page(glossary):
    return lxml.html.fromstring(write_html(glossary).decode())


@pytest.fixture(scope="module")
def parts(glossary):
    return parse_docx_parts(write_docx(glossary))


def test_html_keeps_text_as_text(page):
    assert page.body.text_content().count(EXPECTED_TEXT) == 10
    assert page.xpath("//script | //link | //@src") == []


def test_html_links_only_to_sections_and_web_posts(page):
    assert set(page.xpath("//@href")) == {"#section-1", "https://a.test/%22%20%5Cl%20'x"}


def test_docx_keeps_text_as_text(parts):
    assert "".join(select_nodes(parts["word/document.xml"], "//w:t/text()")).count(EXPECTED_TEXT) == 10


def test_docx_has_only_encoded_web_links_and_no_external_part(parts):
    instructions = set(select_nodes(parts["word/document.xml"], "//w:fldSimple/@w:instr"))
    assert instructions == {'HYPERLINK "https://a.test/%22%20%5Cl%20\'x"'}
    assert [name for name, root in parts.items() if root.xpath("//@TargetMode")] == []


def test_docx_defines_every_style(parts):
    style_ids = set(select_nodes(parts["word/styles.xml"], "//@w:styleId"))
    assert style_ids >= {*get_args(SpanStyle), *get_args(ParagraphStyle)}


def test_docx_declares_direction_of_sections_paragraphs_and_runs():
    entry = make_entry("هنج", definition="To freeze.\nOf a phone.", gloss="the same as علق here")
    document = parse_docx_parts(write_docx(make_glossary(entry, language="ar")))["word/document.xml"]
    assert select_nodes(document, "//w:sectPr[not(w:bidi)]") == []
    assert select_nodes(document, "//w:p[w:pPr/w:bidi[not(@w:val)]]/w:r[w:rPr/w:rtl]/w:t[. = 'هنج']")
    assert select_nodes(document, "//w:p[w:pPr/w:bidi/@w:val = 0]/w:r[w:br]/w:t/text()") == [
        "To freeze.",
        "Of a phone.",
    ]
    assert select_nodes(document, "//w:p[w:pPr/w:bidi/@w:val = 0]/w:r[w:rPr/w:rtl]/w:t[. = 'علق']")
