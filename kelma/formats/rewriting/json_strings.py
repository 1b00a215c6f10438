"""Replace the corrected string literals of a JSON or JSON Lines file. Every other character is copied."""

import contextlib
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from typing import IO

from kelma.formats.limits import MAX_COLUMNS, MAX_ROW_LENGTH
from kelma.formats.paths import list_leaf_paths
from kelma.formats.rewriting.changes import TextRow

CHUNK_LENGTH = 2**16
STRING = r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"'
# A string with its key, if it has one. A string that a colon follows is the key of another type of value.
MEMBER = re.compile(rf"(?:(?P<key>{STRING})\s*+:\s*+)?(?P<value>{STRING})(?P<colon>\s*+:)?")
SURROGATE = re.compile("[\ud800-\udfff]")


def rewrite_json(source: IO[str], rows: Iterable[TextRow], output: IO[str]) -> None:
    """Copy `source` to `output` with the changes of `rows`.

    Rows are not always in the order of the file, which may be stored by column, so the changes are indexed on disk
    first. A literal is replaced if it equals a changed text, unless its key is that of another field.
    """
    with contextlib.closing(sqlite3.connect("")) as index:  # a temporary file
        index.execute("CREATE TABLE changes (original TEXT PRIMARY KEY, corrected TEXT)")
        text_keys: set[str | int] = set()
        field_keys: set[str | int] = set()
        for row in rows:
            for path, corrected in row.changes.items():
                pair = json.dumps(row.texts[path]), json.dumps(corrected)
                index.execute("INSERT OR IGNORE INTO changes VALUES (?, ?)", pair)
                text_keys.add(path[-1])
            if row.changes and len(field_keys) < MAX_COLUMNS:
                field_keys.update(path[-1] for path in list_leaf_paths(row.row.fields))
        other_keys = field_keys - text_keys

        def replace_member(member: re.Match[str]) -> str:
            literal = member["value"]
            with contextlib.suppress(ValueError):  # The reader has reported an invalid literal.
                if not member["colon"] and not (member["key"] and _decode_literal(member["key"]) in other_keys):
                    query = "SELECT corrected FROM changes WHERE original = ?"
                    if change := index.execute(query, [json.dumps(_decode_literal(literal))]).fetchone():
                        return member[0].removesuffix(literal) + _encode_like(json.loads(change[0]), literal)
            return member[0]

        output.writelines(MEMBER.sub(replace_member, chunk) for chunk in _iter_chunks(source))


def _decode_literal(literal: str) -> str:
    return json.loads(literal, strict=False) if "\\" in literal else literal[1:-1]


def _encode_like(text: str, literal: str) -> str:
    """Return `text` as a JSON string, with non-ASCII characters escaped if they are in `literal`."""
    encoded = json.dumps(text, ensure_ascii=literal.isascii() and "\\u" in literal)
    return SURROGATE.sub(lambda match: f"\\u{ord(match[0]):04x}", encoded)


def _iter_chunks(source: IO[str]) -> Iterator[str]:
    """Yield the lines of `source`. A long line is split before a member, so that no literal is divided."""
    remainder = ""
    while chunk := source.readline(max(CHUNK_LENGTH, len(remainder))):
        text, end = remainder + chunk, 0
        if chunk.endswith(("\n", "\r")) or len(text) > 2 * MAX_ROW_LENGTH:
            end = len(text)
        else:
            for member in re.finditer(rf'{STRING}\s*+[,\]}}]|{STRING}|".*', text):
                end = member.end() if member[0][-1] in ",]}" and member.end() < len(text) else end
        yield text[:end]
        remainder = text[end:]
    yield remainder
