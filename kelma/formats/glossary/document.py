"""The format-independent model of a glossary: styled spans in paragraphs, in articles, in sections."""

import re
from dataclasses import dataclass
from typing import Literal

import regex

from kelma.formats.tbx import INVALID_XML_CHARACTER

Direction = Literal["ltr", "rtl"]
# Each style is a class in glossary.css, and a style in docx_parts/styles.xml.
SpanStyle = Literal["Headword", "Label", "Field", "Keyword", "Citation"]
ParagraphStyle = Literal[
    "Subtitle", "Preface", "Headline", "Definition", "Quotation", "Source", "Details", "Misspelling"
]

# An unterminated embedding, override or isolate would reorder the text after it, and OOXML leaves their effect open.
BIDI_CONTROL = re.compile("[\u202a-\u202e\u2066-\u2069]")
LINE_BREAK = re.compile("\r\n|[\r\x0b\x0c\x85\u2028\u2029]")
RTL_LETTER = regex.compile(r"[\p{bc=R}\p{bc=AL}]")
LTR_LETTER = regex.compile(r"\p{bc=L}")


@dataclass(frozen=True, slots=True)
class Span:
    text: str
    style: SpanStyle | None = None
    direction: Direction | None = None  # if set, the span is isolated from the text around it
    url: str | None = None


@dataclass(frozen=True, slots=True)
class Paragraph:
    style: ParagraphStyle
    spans: list[Span]
    direction: Direction = "rtl"


@dataclass(frozen=True, slots=True)
class Article:
    """One headword with its senses."""

    id: str
    paragraphs: list[Paragraph]


@dataclass(frozen=True, slots=True)
class Section:
    heading: Span
    articles: list[Article]


@dataclass(frozen=True, slots=True)
class Glossary:
    language: str  # of the labels
    title: Span
    front_matter: list[Paragraph]
    sections: list[Section]


def clean_text(text: str) -> str:
    """Return `text` with LF line breaks, no explicit bidi controls, and U+FFFD for each character that XML forbids."""
    encodable_text = text.encode(errors="replace").decode()
    return INVALID_XML_CHARACTER.sub("\ufffd", LINE_BREAK.sub("\n", BIDI_CONTROL.sub("", encodable_text)))


def detect_direction(text: str) -> Direction:
    """Return the direction of most letters of `text`, so that a definition may begin with a word of another script."""
    return "ltr" if len(LTR_LETTER.findall(text)) > len(RTL_LETTER.findall(text)) else "rtl"


def build_isolated_span(text: str, style: SpanStyle | None = None, url: str | None = None) -> Span:
    """Build a span of the untrusted `text`, which cannot affect the order of its neighbours."""
    text = clean_text(text)
    return Span(text, style, detect_direction(text), url)
