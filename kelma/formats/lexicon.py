"""Read an exported lexicon, or a team's own word list."""

import itertools
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.archives import InputFile, create_input_file
from kelma.formats.columns import ColumnSpec, Problem, Row, format_cell, normalize_name
from kelma.formats.rows import read_members, read_rows
from kelma.formats.spreadsheets import unescape_formula
from kelma.formats.term_export import (
    EDITABLE_FIELDS,
    LIST_SEPARATOR,
    MIN_CHECKSUM_COUNT,
    NO_ORIGIN,
    TEXT_FIELDS,
    compute_field_checksum,
)
from kelma.records import VERDICTS, Decision, Verdict
from kelma.terms.latin_terms import parse_any_term

COLUMN_ALIASES = {
    "term": "term, word, headword, lemma, terms, words, الكلمة, الكلمات, المصطلح, اللفظ, المدخل",
    "verdict": "verdict, decision, الحكم, القرار",
    "label": "label, التصنيف",
    "correction": "correction, correct, correct_spelling, التصحيح, الصواب",
    "variants": "variants, spellings, forms, الصيغ, التهجئات",
    "part_of_speech": "part_of_speech, pos, قسم الكلام",
    "definition": "definition, meaning, التعريف, المعنى",
    "standard_equivalent": "standard_equivalent, msa, الفصحى, المقابل الفصيح",
    "gloss": "gloss, english, translation, الترجمة",
    "register": "register, مستوى الاستعمال",
    "origin": "origin, etymology, الأصل, التأثيل",
    "notes": "notes, note, ملاحظات, ملاحظة",
    **{name: name for name in ("id", "headword", "labelled_by", "corrected_by", "origin_by", "removed", "as_exported")},
}
COLUMNS = ColumnSpec({role: names.split(", ") for role, names in COLUMN_ALIASES.items()})
VERDICT_ALIASES: dict[Verdict, str] = {
    "novel": "novel, new, new word, neologism, جديد, جديدة, كلمة جديدة, مستحدثة",
    "new_meaning": "new meaning, new sense, معنى جديد",
    "misspelled": "misspelled, misspelt, misspelling, typo, خطأ, خطأ إملائي",
    "normal": "normal, ordinary, عادي, عادية",
    "name": "name, proper noun, علم, اسم علم",
    "foreign": "foreign, أجنبي, أجنبية",
    "noise": "noise, spam, ضوضاء",
}
VERDICTS_BY_ALIAS = {
    normalize_name(word): verdict for verdict, words in VERDICT_ALIASES.items() for word in words.split(", ")
}
BLANK_CHECKSUM = compute_field_checksum("origin", None)  # stands for the fields that an older export lacks
SENSE_ENTRY_ID = re.compile(r"t(\d{1,9})-s(\d{1,9})")


@dataclass(frozen=True, slots=True)
class WordListRow:
    """The parsed content of one row of a word list or an export."""

    location: str
    term: str
    variants: list[str]
    decision: Decision | None
    written: dict[str, str | None]  # the entry's text fields; None clears a field
    note: str | None
    sense: tuple[int, int] | None  # the ids of the term and the sense, for the entry of a sense
    # edited names among "decision", "variants" and TEXT_FIELDS; None if the row is not from an export
    edited: list[str] | None


def read_lexicon(path: str | os.PathLike[str], verdict: Verdict | None = None) -> dict[str, Decision]:
    """Return the decisions by spelling in the file at `path`, for `Detector(decisions=...)`.

    `verdict` is the default for rows without one. Raises KelmaError at the first unreadable row.
    """
    term_decisions: dict[str, Decision] = {}
    sense_decisions: dict[str, Decision] = {}
    for row in read_word_list(create_input_file(Path(path)), verdict):
        if isinstance(row, Problem):
            raise KelmaError(str(row))
        # A Detector stores no senses. It finds the uses of an accepted new meaning by their poor fit to the context.
        if row.decision and (not row.sense or row.decision.verdict == "new_meaning"):
            decisions = sense_decisions if row.sense else term_decisions
            decisions.update(dict.fromkeys([row.term, *row.variants], row.decision))
    return sense_decisions | term_decisions


def read_word_list(
    file: InputFile, verdict: Verdict | None = None, encoding: str | None = None
) -> Iterator[WordListRow | Problem]:
    """Return the parsed rows of the word list or export `file`. `verdict` is the default for rows without one."""
    return read_members(file, lambda member: _read_word_list_member(member, verdict, encoding))


def _read_word_list_member(
    file: InputFile, verdict: Verdict | None, encoding: str | None
) -> Iterator[WordListRow | Problem]:
    """Yield the parsed rows of one unpacked `file`, with `verdict` as the default."""
    if b"<conceptEntry" in file.read_head(2000) or file.suffix == ".tbx":
        raise KelmaError("TBX can't be read back. Export the terms as CSV, XLSX or JSON Lines.")
    for row in read_rows(file, COLUMNS, encoding):
        try:
            yield from [row] if isinstance(row, Problem) else _parse_word_list_row(row, verdict)
        except KelmaError as error:
            yield Problem(row.location, str(error))


def _parse_word_list_row(row: Row, default_verdict: Verdict | None) -> list[WordListRow]:
    """Return `row` parsed, in a list that is empty if the row is skipped. Raises KelmaError if it is invalid."""
    cells = {
        role: _parse_cell(value) for role, value in COLUMNS.extract_values(row.fields).items() if _parse_cell(value)
    }
    if normalize_name(cells.get("removed", "")) in ("yes", "true", "1"):
        return []
    if "term" not in cells:
        raise KelmaError("It has no term.")
    edited = _find_edited_fields(cells, row)
    try:
        if "<PHONE>" in cells["term"]:
            raise KelmaError("Its term is masked. Export with --unmasked to edit this row.")
        term = parse_any_term(cells["term"])
    except KelmaError:
        if edited == []:
            return []  # An export can contain a masked or unmatchable term, and an unedited row changes nothing.
        raise
    if cells.get("headword") == cells["term"] and "headword" not in (edited or ()):
        del cells["headword"]  # an export repeats the term there until a reviewer writes one
    _remove_suggested_origin(cells, edited)
    edited = edited and ["origin" if name == "origin_by" else name for name in edited]
    text_fields = {name: cells.get(name) for name in TEXT_FIELDS if name in cells or name in (edited or ())}
    variants = [parse_any_term(text) for text in re.split(r"[|,،;؛/\n]", cells.get("variants", "")) if text.strip()]
    sense_match = SENSE_ENTRY_ID.fullmatch(cells.get("id", ""))
    sense = (int(sense_match[1]), int(sense_match[2])) if sense_match else None
    if edited is None:
        decision = _parse_list_decision(cells, default_verdict, bool(text_fields))
        note, changes = cells.get("notes"), None
    else:
        decision, note = _parse_export_decision(cells, edited), None
        changes = list(dict.fromkeys(name if name in ("variants", *TEXT_FIELDS) else "decision" for name in edited))
    return [WordListRow(row.location, term, variants, decision, text_fields, note, sense, changes)]


def _remove_suggested_origin(cells: dict[str, str], edited: list[str] | None) -> None:
    """Remove the origin from `cells` unless a reviewer wrote or kept it. Emptying a suggestion dismisses it."""
    annotator = normalize_name(cells.get("origin_by", ""))
    if "origin" in (edited or ()):
        if annotator == "model":
            cells.setdefault("origin", NO_ORIGIN)
    elif annotator == "model" or (edited is not None and annotator != "reviewer" and "origin_by" not in edited):
        cells.pop("origin", None)


def _parse_cell(value: Any) -> str:
    """Return the cell `value` as text without formula escapes. A list is joined with LIST_SEPARATOR."""
    if not value:
        return ""
    text = LIST_SEPARATOR.join(map(str, value)) if isinstance(value, list) else unescape_formula(str(value))
    return format_cell(text)


def _find_edited_fields(cells: Mapping[str, str], row: Row) -> list[str] | None:
    """Return the fields of `cells` whose checksum has changed, or None if the row is not from an export.

    A column that is absent from `row` is not an edit.
    """
    if "as_exported" not in cells:
        return None
    version, *checksums = cells["as_exported"].split("-")
    if version != "v1" or len(checksums) not in (MIN_CHECKSUM_COUNT, len(EDITABLE_FIELDS)):
        raise KelmaError("Its as_exported cell was changed. Empty it to have the whole row read as new.")
    present_columns = COLUMNS.match_names(row.fields)
    return [
        name
        for name, checksum in itertools.zip_longest(EDITABLE_FIELDS, checksums, fillvalue=BLANK_CHECKSUM)
        if name in present_columns and compute_field_checksum(name, cells.get(name)) != checksum
    ]


def _parse_list_decision(cells: Mapping[str, str], default_verdict: Verdict | None, has_entry: bool) -> Decision | None:
    """Return the decision in the `cells` of a word list, if any. A verdict is optional if `has_entry` is true."""
    if normalize_name(cells.get("labelled_by", "")) == "model" and "verdict" not in cells:
        return None
    correction = _get_reviewer_correction(cells)
    verdict_text = cells.get("verdict") or cells.get("label") or ("misspelled" if correction else default_verdict)
    if not verdict_text and not has_entry:
        raise KelmaError("It has no verdict. Add a verdict column, or give one for all such rows with --verdict.")
    return _build_decision(verdict_text, correction) if verdict_text else None


def _parse_export_decision(cells: Mapping[str, str], edited: list[str]) -> Decision | None:
    """Return the decision in the `cells` of an export, if any.

    The label is a decision only if it or the correction is in `edited`, or if `labelled_by` is reviewer.
    """
    column = next((name for name in ("verdict", "label") if name in edited), None)
    if column and column not in cells:
        raise KelmaError(f"Its {column} was emptied. Write another, or undo the decision in the dashboard.")
    by_reviewer = normalize_name(cells.get("labelled_by", "")) == "reviewer" or "correction" in edited
    verdict_text = cells[column] if column else cells.get("verdict") or (cells.get("label") if by_reviewer else None)
    if not verdict_text:
        return None
    if "correction" in edited:
        return _build_decision(verdict_text, cells.get("correction"))
    is_misspelled = VERDICTS_BY_ALIAS.get(normalize_name(verdict_text)) == "misspelled"
    return _build_decision(verdict_text, _get_reviewer_correction(cells) if is_misspelled else None)


def _get_reviewer_correction(cells: Mapping[str, str]) -> str | None:
    """Return the correction in `cells`, unless the model made it."""
    return None if cells.get("corrected_by") == "model" else cells.get("correction")


def _build_decision(verdict_text: str, correction: str | None) -> Decision:
    """Return the decision for `verdict_text` and `correction`. Raises KelmaError if they are invalid."""
    if not (verdict := VERDICTS_BY_ALIAS.get(normalize_name(verdict_text))):
        raise KelmaError(f"{verdict_text[:40]!r} is not a verdict. Write one of {', '.join(VERDICTS)}.")
    if correction and verdict != "misspelled":
        raise KelmaError(f"It has a correction, so its verdict must be misspelled, and it is {verdict}.")
    return Decision(verdict, correction and " ".join(correction.split()))
