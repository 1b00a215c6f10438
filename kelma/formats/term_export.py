"""The entries of an exported lexicon, and their columns in a table."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Literal

from kelma.formats.columns import format_cell, is_blank, normalize_name
from kelma.formats.control_characters import replace_control_characters
from kelma.records import Label, Queue, TagShare, Verdict

Annotator = Literal["model", "reviewer"]

TEXT_FIELDS = ("headword", "part_of_speech", "definition", "standard_equivalent", "gloss", "register", "origin")
NO_ORIGIN = "-"  # A reviewer writes this to dismiss the model's suggestion without giving another origin.
KEYWORD_FIELDS = ("label", "labelled_by", "verdict", "origin_by")
# The fields that an import reads. An export has a checksum of each, so that the import can detect edits.
# A new field goes last, so that an older export's checksums keep their positions.
EDITABLE_FIELDS = ("label", "labelled_by", "verdict", "correction", "variants", *TEXT_FIELDS, "origin_by")
MIN_CHECKSUM_COUNT = EDITABLE_FIELDS.index("register")  # as in the oldest exports
LIST_SEPARATOR = " | "
CHECKSUM_LENGTH = 6  # hexadecimal digits


@dataclass(frozen=True, slots=True)
class Example:
    """A post that uses an entry's term."""

    text: str | None  # None for a first attestation whose post was pruned, which has only its date
    date: str | None  # a UTC day, or None if the post came with no date
    url: str | None
    source: str | None
    author: str | None = None


@dataclass(frozen=True, slots=True)
class Entry:
    """A term, or one accepted sense of a term."""

    id: str
    term: str
    headword: str
    variants: list[str] = field(default_factory=list)
    label: Label | None = None
    labelled_by: Annotator | None = None
    verdict: Verdict | None = None
    correction: str | None = None
    corrected_by: Annotator | None = None
    part_of_speech: str | None = None
    definition: str | None = None
    standard_equivalent: str | None = None
    gloss: str | None = None
    register: str | None = None
    origin: str | None = None
    origin_by: Annotator | None = None
    notes: list[str] = field(default_factory=list)
    uses: int | None = None
    authors: int | None = None
    baseline_uses: int | None = None
    egyptian_share: float | None = None
    queue: Queue | None = None
    score: float | None = None
    reason: str | None = None
    changed_at: datetime | None = None
    removed: bool = False  # an earlier export may contain this entry, which the consumer should delete
    takeoff_at: datetime | None = None
    story: list[str] = field(default_factory=list)  # the terms that are listed under it in its queue
    series: dict[str, int] = field(default_factory=dict)  # its stream uses by day, or by month
    first_seen: Example | None = None
    examples: list[Example] = field(default_factory=list)
    tags: list[TagShare] = field(default_factory=list)


def format_entry_id(term_id: int, sense_id: int | None = None) -> str:
    """Return the entry id for `term_id` and `sense_id`.

    It starts with a letter, so that it is a valid XML name and no spreadsheet converts it to a number.
    """
    return f"t{term_id}-s{sense_id}" if sense_id else f"t{term_id}"


def compute_field_checksum(name: str, value: Any) -> str:
    """Return the checksum of `value` in the field `name`.

    It ignores whitespace and a keyword's case, and is equal for a list and its joined cell.
    """
    if isinstance(value, list):
        value = LIST_SEPARATOR.join(map(str, value))
    text = "" if is_blank(value) else replace_control_characters(format_cell(value))  # as in a CSV export
    normalized = normalize_name(text) if name in KEYWORD_FIELDS else "".join(text.split())
    return f"{zlib.crc32(normalized.encode(errors='replace')):08x}"[:CHECKSUM_LENGTH]


def serialize_entry(entry: Entry, include_authors: bool) -> dict[str, Any]:
    """Return `entry` as a dict, with checksums in `as_exported`, and example authors if `include_authors` is true."""
    record = asdict(entry)
    if not include_authors:
        for example in filter(None, [record["first_seen"], *record["examples"]]):
            del example["author"]
    checksums = (compute_field_checksum(name, record[name]) for name in EDITABLE_FIELDS)
    return record | {"as_exported": "v1-" + "-".join(checksums)}


def _format_tag_column(tagger: str, label: str) -> str:
    """Return the name of the column for `label` of `tagger`."""
    return f"tag:{tagger}:{label}"


def build_column_names(example_count: int, include_authors: bool, tags: Iterable[tuple[str, str]] = ()) -> list[str]:
    """Return the header of a table with `example_count` examples, and a column for each (tagger, label) in `tags`."""
    names = [column.name for column in fields(Entry) if column.name not in ("first_seen", "examples", "tags")]
    names += [_format_tag_column(*tag) for tag in tags]
    example_fields = [column.name for column in fields(Example) if include_authors or column.name != "author"]
    prefixes = ["first_seen", *(f"example_{number}" for number in range(1, example_count + 1))]
    return [*names, *(f"{prefix}_{name}" for prefix in prefixes for name in example_fields), "as_exported"]


def build_entry_row(entry: Entry, names: list[str]) -> list[Any]:
    """Return the cells of `entry` for the columns `names`."""
    record = serialize_entry(entry, include_authors=True)
    nested: Mapping[str, Any] = {"first_seen": record["first_seen"] or {}} | {
        f"example_{number}": example for number, example in enumerate(record["examples"], 1)
    }
    record |= {f"{prefix}_{name}": value for prefix, example in nested.items() for name, value in example.items()}
    tag_prefixes = tuple({_format_tag_column(tag.tagger, "") for tag in entry.tags})
    record |= {name: 0 for name in names if name.startswith(tag_prefixes)}
    record |= {_format_tag_column(tag.tagger, tag.label): tag.share for tag in entry.tags}
    for name in ("changed_at", "takeoff_at"):
        record[name] = record[name] and f"{record[name].astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}"
    record["series"] = [f"{period}: {count}" for period, count in entry.series.items()]
    record["removed"] = "yes" if entry.removed else None
    return [LIST_SEPARATOR.join(value) if isinstance(value, list) else value for value in map(record.get, names)]
