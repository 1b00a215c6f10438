"""Helpers that build a glossary from entries, and read its files."""

import io
import zipfile
from datetime import date

from lxml import etree

from kelma.formats.glossary.layout import GlossaryOptions, build_glossary
from kelma.formats.term_export import Entry

NAMESPACES = {"w": "http://schemas.openxmlformats.org/wordprocessingml/2006/main"}


def make_entry(headword, id="t1", label="novel", **fields):
    return Entry(id, headword, headword, label=label, **fields)


def make_glossary(*entries, **options):
    return build_glossary(entries, GlossaryOptions(**options), date(2025, 1, 2))


def list_lines(glossary):
    """Return the text of each paragraph of each article, with ordinary spaces."""
    return [
        " ".join("".join(span.text for span in paragraph.spans).split())
        for section in glossary.sections
        for article in section.articles
        for paragraph in article.paragraphs
    ]


def parse_docx_parts(content):
    """Return the root element of each XML part of the .docx `content`, by name."""
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        names = [name for name in package.namelist() if name.endswith((".xml", ".rels"))]
        return {name: etree.fromstring(package.read(name)) for name in names}


def select_nodes(element, path):
    return element.xpath(path, namespaces=NAMESPACES)
