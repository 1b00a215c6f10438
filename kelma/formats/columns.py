"""Rows, and the matching of column names to roles such as `text` and `author`."""

import contextlib
import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from kelma.errors import KelmaError, Message
from kelma.formats.text_repair import repair_encoding
from kelma.text.normalization import normalize_orthography, normalize_unicode, standardize_letters


@dataclass(slots=True)  # A frozen dataclass takes three times as long to construct.
class Row:
    """One record of a file, with its values by column name."""

    location: str  # shown to the user: "line 7", "sheet May, row 7"
    fields: Mapping[str, Any]
    kind: Literal["record", "cells", "line", "chat"] = "record"  # a record can hold nested values and line breaks
    section: object = None  # the same object for all the rows of one table, which have the same columns
    is_private: bool = False  # it is in a private chat of a whole-account export


@dataclass(frozen=True, slots=True)
class Problem:
    """An unreadable row or, if `location` is None, a file that cannot be read any further."""

    location: str | None
    message: str
    file: str = ""

    def __str__(self) -> str:
        location = self.location or self.file
        if self.file and self.location:
            location = Message("{file}, {place}", file=self.file, place=self.location)
        return Message("{location}: {message}", location=location, message=self.message)


@dataclass(frozen=True, eq=False)
class ColumnSpec:
    """The accepted column names for each role, in order of preference. The first role is required."""

    aliases: Mapping[str, Iterable[str]]
    overrides: Mapping[str, str] = field(default_factory=dict)  # user-specified column names or 1-based numbers
    option: str | None = None  # the command-line option that overrides the first role
    infers_main_column: bool = False  # a table may lack a known header, as its Arabic text is found by content

    @property
    def main_role(self) -> str:
        return next(iter(self.aliases))

    @functools.cached_property
    def normalized_names(self) -> dict[str, list[str]]:
        names = {**self.aliases, **{role: [name] for role, name in self.overrides.items()}}
        return {role: [normalize_name(name) for name in aliases] for role, aliases in names.items()}

    def match_names(self, names: Iterable[str]) -> dict[str, list[str]]:
        """Return the column `names` that match each role, in order of preference. Unmatched roles are omitted."""
        return _match_column_names(self, tuple(names))

    def extract_values(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return each role's value in `fields`, taken from its most preferred column that is not blank."""
        return {
            role: value
            for role, name in _list_matches_by_priority(self, tuple(fields))
            if not is_blank(value := fields[name])
        }

    def format_missing_error(self, role: str, names: Iterable[str]) -> str:
        """Return the error message for a `role` that none of the column `names` matches."""
        actual_names = ", ".join(repr(name[:30]) for name in list(filter(None, names))[:12])
        if role in self.overrides:
            return Message(
                "No column is called {name!r}. It has {names}.", name=self.overrides[role], names=actual_names
            )
        hint = Message("Call that column {role!r}.", role=role)
        if self.option:
            hint = Message(
                "Call that column {role!r}, or give its name or number with {option}.", role=role, option=self.option
            )
        return Message(
            "No column is named as the {role}. It has {names}. {remedy}", role=role, names=actual_names, remedy=hint
        )


@functools.lru_cache(maxsize=256)
def _match_column_names(columns: ColumnSpec, names: tuple[str, ...]) -> dict[str, list[str]]:
    """Return the `names` that match each role of `columns`. An overridden column matches no other role."""
    names_by_key: dict[str, str] = {}
    for name in names:
        names_by_key.setdefault(normalize_name(name), name)
    names_by_key_or_number = {str(number): name for number, name in enumerate(names, 1)} | names_by_key
    overridden_names = {names_by_key_or_number.get(normalize_name(name)) for name in columns.overrides.values()}
    names_by_role = {
        role: [
            names_by_key_or_number[key]
            for key in keys
            if key in names_by_key_or_number
            and (role in columns.overrides or names_by_key[key] not in overridden_names)
        ]
        for role, keys in columns.normalized_names.items()
    }
    return {role: names for role, names in names_by_role.items() if names}


@functools.lru_cache(maxsize=256)
def _list_matches_by_priority(columns: ColumnSpec, names: tuple[str, ...]) -> list[tuple[str, str]]:
    """Return (role, column name) pairs, with each role's preferred name last to take precedence in a dict."""
    return [
        (role, name)
        for role, matched_names in _match_column_names(columns, names).items()
        for name in reversed(matched_names)
    ]


def normalize_name(name: str) -> str:
    """Return the comparison key of `name`. `Created At` equals `created_at` and `createdAt`, and النَّص equals نص."""
    with contextlib.suppress(KelmaError):
        name = repair_encoding(name[:100])
    text = " ".join(normalize_orthography(standardize_letters(word)) for word in name[:100].split())
    words = re.findall(r"[^\W_]+", text.casefold())
    return "".join(word.removeprefix("ال") for word in words)


def is_blank(value: Any) -> bool:
    """Return whether `value` is None, NaN or only whitespace."""
    return not value.strip() if isinstance(value, str) else value is None or value != value  # NaN != NaN


def format_cell(value: Any) -> str:
    """Return the cell `value` as normalized text. A whole float loses its fraction: 12.0 is 12."""
    return normalize_text(str(int(value) if isinstance(value, float) and value.is_integer() else value))


def format_scalar(value: Any) -> str | None:
    """Return `value` as normalized text, or None if it is blank, a list or an object."""
    if isinstance(value, str):
        return (value.strip() if value.isascii() else normalize_text(value)) or None
    if value is None or isinstance(value, dict | list) or value != value:  # NaN != NaN
        return None
    return format_cell(value) or None


def normalize_text(text: str) -> str:
    """Return `text` stripped, with no-break spaces as spaces, and in NFC, which joins a hamza to its letter."""
    return normalize_unicode("NFC", text).replace("\xa0", " ").strip()
