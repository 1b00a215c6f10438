"""Write TBX-Basic (ISO 30042:2019), in the DCA style. Fields without a TBX-Basic category are written as notes."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from lxml import etree

from kelma.errors import KelmaError
from kelma.formats.redaction import encode_web_url
from kelma.formats.term_export import NO_ORIGIN, Entry, Example

DOCUMENT_START = b"""<?xml version="1.0" encoding="UTF-8"?>
<tbx type="TBX-Basic" style="dca" xml:lang="en" xmlns="urn:iso:std:iso:30042:ed-2">
<tbxHeader><fileDesc><sourceDesc><p>Egyptian Arabic terms, exported from kelma</p></sourceDesc></fileDesc></tbxHeader>
<text><body>
"""
DOCUMENT_END = b"</body></text>\n</tbx>\n"
XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
PARTS_OF_SPEECH = ("noun", "verb", "adjective", "adverb")
NOTE_FIELDS = ("label", "labelled_by", "verdict", "correction", "uses", "authors", "baseline_uses", "reason")
# includes the C1 controls, which terminals interpret
INVALID_XML_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]")


def write_tbx(entries: Iterable[Entry]) -> Iterator[bytes]:
    """Yield `entries` as a TBX document. Raises KelmaError if there are none, since TBX requires one."""
    concepts = (etree.tostring(_build_concept(entry), encoding="utf-8", pretty_print=True) for entry in entries)
    if not (first_concept := next(concepts, None)):
        raise KelmaError("No term matches, and a TBX file must hold at least one. Choose another format or filter.")
    yield DOCUMENT_START + first_concept
    yield from concepts
    yield DOCUMENT_END


def _build_concept(entry: Entry) -> Any:
    """Return the conceptEntry element for `entry`."""
    root = etree.Element("conceptEntry", id=entry.id)
    note_parts = [f"{name}: {value}" for name in NOTE_FIELDS if (value := getattr(entry, name)) is not None]
    _add_element(root, "note", "removed: yes" if entry.removed else "; ".join(note_parts))
    for tag in entry.tags:
        _add_element(root, "note", f"tag {tag.tagger}:{tag.label}; uses: {tag.count}; share: {tag.share}")
    for note in entry.notes:
        _add_element(root, "note", note)
    if entry.definition:
        _add_element(_add_element(root, "descripGrp"), "descrip", entry.definition, type="definition")
    _add_egyptian_terms(_add_element(root, "langSec", **{XML_LANG: "arz"}), entry)
    for language, term in (("ar", entry.standard_equivalent), ("en", entry.gloss)):
        if term:
            _add_element(_add_element(_add_element(root, "langSec", **{XML_LANG: language}), "termSec"), "term", term)
    return root


def _add_egyptian_terms(language_section: Any, entry: Entry) -> None:
    """Add the headword, examples, variants and correction of `entry` to `language_section`."""
    is_misspelling = entry.label == "misspelled"
    headword_section = _add_term(language_section, entry.headword, _get_administrative_status(entry))
    if entry.part_of_speech:
        is_standard_value = entry.part_of_speech in PARTS_OF_SPEECH
        _add_element(
            headword_section, "termNote", entry.part_of_speech if is_standard_value else "other", type="partOfSpeech"
        )
        if not is_standard_value:
            _add_element(headword_section, "note", f"part of speech: {entry.part_of_speech}")
    if entry.register:
        _add_element(headword_section, "note", f"register: {entry.register}")
    if entry.origin and entry.origin != NO_ORIGIN:
        _add_element(headword_section, "note", f"origin: {entry.origin}; origin_by: {entry.origin_by}")
    if entry.first_seen and entry.first_seen.text is None:
        _add_element(headword_section, "note", f"first attestation: {entry.first_seen.date}")
    elif entry.first_seen:
        _add_context(headword_section, entry.first_seen, "first attestation")
    for example in entry.examples:
        _add_context(headword_section, example, None)
    for variant in entry.variants:
        if variant != entry.headword:
            _add_element(
                _add_term(language_section, variant, "deprecated" if is_misspelling else None),
                "termNote",
                "variant",
                type="termType",
            )
    if is_misspelling and entry.correction:
        _add_term(language_section, entry.correction, "preferred")


def _get_administrative_status(entry: Entry) -> str | None:
    """Return the TBX administrative status of `entry`, or None for a new word without a verdict."""
    if entry.removed:
        return "superseded"
    if entry.label == "misspelled":
        return "deprecated"
    return "preferred" if entry.verdict in ("novel", "new_meaning") else None


def _add_term(language_section: Any, term: str, status: str | None) -> Any:
    """Add a termSec element for `term` to `language_section`, and return it."""
    section = _add_element(language_section, "termSec")
    _add_element(section, "term", term)
    if status:
        _add_element(section, "termNote", f"{status}Term-admn-sts", type="administrativeStatus")
    return section


def _add_context(section: Any, example: Example, note: str | None) -> None:
    """Add `example` to the term `section` as a context, with its source and link."""
    group = _add_element(section, "descripGrp")
    _add_element(group, "descrip", example.text, type="context")
    _add_element(
        group,
        "admin",
        ", ".join(filter(None, [example.author, example.source, example.date, example.url])),
        type="source",
    )
    if note:
        _add_element(group, "note", note)
    if target := encode_web_url(example.url):
        _add_element(section, "xref", example.date or example.source, type="externalCrossReference", target=target)


def _add_element(parent: Any, tag: str, text: str | None = None, **attributes: str) -> Any:
    """Append the element `tag` to `parent`, replacing the characters of `text` that XML forbids."""
    element = etree.SubElement(parent, tag, attributes)
    element.text = text and INVALID_XML_CHARACTER.sub("\ufffd", text)
    return element
