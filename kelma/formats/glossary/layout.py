"""Group, sort and lay out entries as the articles of a dictionary."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from babel import Locale

from kelma.formats.glossary.collation import build_sort_key, fold_spelling, get_initial
from kelma.formats.glossary.document import (
    LTR_LETTER,
    RTL_LETTER,
    Article,
    Direction,
    Glossary,
    Paragraph,
    Section,
    Span,
    build_isolated_span,
    clean_text,
    detect_direction,
)
from kelma.formats.glossary.quotations import WordKeys, build_quotation, build_spelling_keys
from kelma.formats.redaction import encode_web_url
from kelma.formats.term_export import NO_ORIGIN, Entry, Example
from kelma.records import API_SOURCE, FILE_SOURCE
from kelma.rendering.i18n import LANGUAGES, format_date, format_number, get_language, ngettext, use_language
from kelma.rendering.i18n import gettext as _
from kelma.words.spaced_forms import PREFIXES

MAX_VARIANT_COUNT = 8
NO_BREAK_SPACE = "\u00a0"
SPACE, SEPARATOR = Span(" "), Span(" · ", "Citation")


@dataclass(frozen=True, slots=True)
class GlossaryOptions:
    language: str = "en"  # of the labels
    title: str | None = None


def build_glossary(entries: Iterable[Entry], options: GlossaryOptions, export_date: date) -> Glossary:
    """Lay out the new words and meanings among `entries` by initial letter, and then the misspellings."""
    entries_by_headword: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    misspellings = []
    for entry in entries:
        if entry.label in ("novel", "new_meaning"):
            entries_by_headword[entry.id.partition("-")[0], entry.headword].append(entry)
        elif entry.label == "misspelled":
            misspellings.append(entry)
    with use_language(options.language):
        sections = list(_iter_letter_sections(entries_by_headword.values()))
        if misspellings:
            articles = [_build_misspelling(entry) for entry in sorted(misspellings, key=_get_sort_key)]
            sections.append(Section(build_isolated_span(_("Misspellings")), articles))
        title = build_isolated_span(" ".join((options.title or "").split()) or _("A glossary of new Egyptian Arabic"))
        return Glossary(options.language, title, _build_front_matter(len(entries_by_headword), export_date), sections)


def _get_sort_key(entry: Entry) -> tuple[bool, str, str]:
    return build_sort_key(entry.headword, entry.variants)


def _iter_letter_sections(entry_groups: Iterable[Sequence[Entry]]) -> Iterator[Section]:
    """Yield a section for each initial letter, with an article for each of `entry_groups`."""
    keyed_groups = sorted(((_get_sort_key(group[0]), group) for group in entry_groups), key=lambda pair: pair[0])
    for initial, pairs in itertools.groupby(keyed_groups, lambda pair: get_initial(pair[0])):
        yield Section(build_isolated_span(initial), [_build_article(group) for _key, group in pairs])


def _build_front_matter(article_count: int, export_date: date) -> list[Paragraph]:
    """Build the paragraphs under the title."""
    count = ngettext("%(count)s entry", "%(count)s entries", article_count) % {"count": format_number(article_count)}
    preface = (
        _("New words and meanings that reviewers accepted. Quotations keep their authors' spelling.")
        if article_count
        else _("No accepted word or meaning matches.")
    )
    direction = _get_label_direction()
    return [
        Paragraph("Subtitle", [Span(f"{count} · {format_date(export_date)}")], direction),
        Paragraph("Preface", [Span(preface)], direction),
    ]


def _build_article(senses: Sequence[Entry]) -> Article:
    """Build the article for the `senses` of one headword. What they all share is stated once."""
    first = senses[0]
    shared_labels = [label for label in _list_labels(first) if all(label in _list_labels(sense) for sense in senses)]
    has_shared_origin = all(_build_origin(sense) == _build_origin(first) for sense in senses)
    headline = [build_isolated_span(first.headword, "Headword"), *_build_labels(shared_labels)]
    paragraphs = [Paragraph("Headline", headline)]
    paragraphs += _build_details(_build_origin(first) if has_shared_origin else [], _build_variants(first))
    spelling_keys = build_spelling_keys([first.term, first.headword, *first.variants])
    for number, sense in enumerate(senses, 1):
        own_labels = [label for label in _list_labels(sense) if label not in shared_labels]
        paragraphs += _build_definition(sense, number if len(senses) > 1 else None, own_labels)
        paragraphs += _build_details(
            _build_field(_("In Standard Arabic"), sense.standard_equivalent),
            _build_field(_("In English"), sense.gloss),
            [] if has_shared_origin else _build_origin(sense),
        )
        paragraphs += _iter_quotations(sense, spelling_keys)
    return Article(first.id, paragraphs)


def _list_labels(entry: Entry) -> list[str]:
    """Return the part of speech and the register of `entry`, translated if they are standard, and its kind."""
    labels = [_(text) for text in (entry.part_of_speech, entry.register) if text]
    return [*labels, _("new meaning")] if entry.label == "new_meaning" else labels


def _build_labels(labels: Sequence[str]) -> list[Span]:
    """Build the spans of `labels`, after a space."""
    return [Span("\u2002"), build_isolated_span(" · ".join(labels), "Label")] if labels else []


def _build_definition(sense: Entry, number: int | None, labels: Sequence[str]) -> list[Paragraph]:
    """Build the paragraph with the `number`, `labels` and definition of `sense`, if it has any of them."""
    spans = [Span(f"{number}.", "Keyword"), *_build_labels(labels), SPACE] if number else []
    text = clean_text(sense.definition or "")
    spans += [Span(text)] if text else []
    return [Paragraph("Definition", spans, detect_direction(text))] if spans else []


def _build_field(name: str, text: str | None) -> list[Span]:
    """Build the spans of the field `name`, or none if it has no `text`."""
    return (
        [build_isolated_span(name.replace(" ", NO_BREAK_SPACE), "Field"), SPACE, build_isolated_span(text)]
        if text
        else []
    )


def _join_fields(*fields: list[Span]) -> list[Span]:
    """Return the spans of `fields`, with a separator between those that are not empty."""
    return [span for field in fields if field for span in (SEPARATOR, *field)][1:]


def _build_details(*fields: list[Span]) -> list[Paragraph]:
    """Build one paragraph of `fields`, and one more for each value that mixes scripts.

    Such a value needs its own base direction, which not every word processor can change within a paragraph.
    """
    own_paragraphs, other_fields = [], []
    for field in fields:
        if mixed := next(
            (span for span in field if LTR_LETTER.search(span.text) and RTL_LETTER.search(span.text)), None
        ):
            own_paragraphs.append(Paragraph("Details", field, detect_direction(mixed.text)))
        else:
            other_fields.append(field)
    spans = _join_fields(*other_fields)
    return [Paragraph("Details", spans, _get_label_direction()), *own_paragraphs] if spans else own_paragraphs


def _get_label_direction() -> Direction:
    """Return the direction of a line that consists of labels and their values."""
    return "rtl" if get_language() == "ar" else "ltr"


def _build_variants(entry: Entry) -> list[Span]:
    """Build the field of the most frequent variants of `entry`, without those that only add a proclitic to another."""
    headword_key = fold_spelling(entry.headword)
    variants_by_key = {headword_key: entry.headword}
    for variant in entry.variants:
        variants_by_key.setdefault(fold_spelling(variant), variant.replace(" ", NO_BREAK_SPACE))
    variants = [
        variant
        for key, variant in variants_by_key.items()
        if key != headword_key
        and not any(prefix and key.startswith(prefix) and key[len(prefix) :] in variants_by_key for prefix in PREFIXES)
    ]
    ellipsis = f"{NO_BREAK_SPACE}…" if len(variants) > MAX_VARIANT_COUNT else ""
    return _build_field(_("Variants"), "، ".join(variants[:MAX_VARIANT_COUNT]) + ellipsis)


def _build_origin(entry: Entry) -> list[Span]:
    """Build the origin field of `entry`. In `English: hang`, the language's name is translated."""
    if not entry.origin or entry.origin == NO_ORIGIN:
        return []
    name, _colon, source_word = entry.origin.partition(":")
    language_code = _index_language_codes().get(name.strip().casefold())
    if language_code and source_word.strip():
        language_name = Locale(get_language()).languages.get(language_code, name)
        spans = _build_field(_("From %(language)s") % {"language": language_name}, source_word.strip())
    else:
        spans = _build_field(_("Origin"), entry.origin)
    return spans + _build_suggestion_mark(entry.origin_by)


@functools.cache
def _index_language_codes() -> dict[str, str]:
    """Return the code of each language, by its lowercase name in any of `LANGUAGES`."""
    return {name.casefold(): code for language in LANGUAGES for code, name in Locale(language).languages.items()}


def _build_suggestion_mark(annotator: str | None) -> list[Span]:
    """Build the mark that follows a value whose `annotator` is the model."""
    return [SPACE, build_isolated_span(_("(model's suggestion)"), "Citation")] if annotator == "model" else []


def _iter_quotations(sense: Entry, spelling_keys: set[WordKeys]) -> Iterator[Paragraph]:
    """Yield the first attestation of `sense`, and then its other examples by date. A pruned post has no quotation."""
    others = [example for example in sense.examples if example != sense.first_seen]
    others.sort(key=lambda example: (not example.date, example.date))
    for example in filter(None, [sense.first_seen, *others]):
        if spans := build_quotation(example.text or "", spelling_keys):
            yield Paragraph("Quotation", spans, "rtl" if any(RTL_LETTER.search(span.text) for span in spans) else "ltr")
        yield _build_source_line(example, is_first=example is sense.first_seen)


def _build_source_line(example: Example, is_first: bool) -> Paragraph:
    """Build the line with the date, source and author of `example`, which link to its post."""
    # A default source tells a reader nothing, but carries the link if there is no date.
    source = None if example.date and example.source in (API_SOURCE, FILE_SOURCE) else example.source
    parts = [example.date and format_date(date.fromisoformat(example.date)), source, example.author]
    fields = [[build_isolated_span(part, "Citation", encode_web_url(example.url))] for part in parts if part]
    label = [build_isolated_span(_("First attested"), "Field")] if is_first else []
    return Paragraph("Source", _join_fields(label, *fields), _get_label_direction())


def _build_misspelling(entry: Entry) -> Article:
    """Build the cross-reference from the misspelling `entry` to its correction."""
    spans = [build_isolated_span(entry.headword)]
    if entry.correction:
        spans += [Span(" ← ", "Citation")]
        spans += [build_isolated_span(entry.correction, "Keyword"), *_build_suggestion_mark(entry.corrected_by)]
    return Article(entry.id, [Paragraph("Misspelling", spans)])
