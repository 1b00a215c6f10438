"""Splice edits into a delimited file, plain text or a chat. Every other character is copied."""

import itertools
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import IO

from kelma.errors import KelmaError
from kelma.formats.delimited import DELIMITERS
from kelma.formats.rewriting.changes import TextRow
from kelma.formats.whatsapp import MESSAGE_START, NAMED_MENTION, SENDER
from kelma.words.edits import Edit, apply_edits

# Quoting and splitting add or remove only the other characters, so these align a row's cells with its lines.
CONTENT_CHARACTER = re.compile(rf"[^\s\"'\\\ufeff\x1f{re.escape(DELIMITERS)}]")
CELL_SYNTAX = re.compile(f'["{re.escape(DELIMITERS)}]')
CONVERSION_HINT = "Name the output *.jsonl to convert the rows."


def rewrite_lines(source: IO[str], rows: Iterable[TextRow], output: IO[str]) -> None:
    """Copy `source` to `output` with the changes of `rows`, whose numbers are lines of `source`."""
    copied_count = 0
    for row in rows:
        if not row.changes:
            continue
        output.writelines(itertools.islice(source, row.number - 1 - copied_count))
        if row.row.kind == "chat":
            lines, edits = _locate_chat_edits(source, row)
        else:
            lines, edits = _locate_cell_edits(source, row)
        output.write(apply_edits("".join(lines), edits))
        copied_count = row.number - 1 + len(lines)
    output.writelines(source)


def _locate_cell_edits(source: IO[str], row: TextRow) -> tuple[list[str], list[Edit]]:
    """Read the lines of `row` up to its last edit, and return them and the edits with offsets in them."""
    ranked_edits, cell_rank = [], 0
    for name, cell in row.row.fields.items():
        rank, offset = cell_rank, 0
        for edit in row.changes[name,].edits if (name,) in row.changes else ():
            rank, offset = rank + _count_content(cell[offset : edit.start]), edit.start
            ranked_edits.append((rank, edit, cell[edit.start : edit.end]))
        cell_rank += _count_content(cell or "")
    lines: list[str] = []
    offsets: list[int] = []
    length = 0
    while len(offsets) <= ranked_edits[-1][0] and (line := source.readline()):
        lines.append(line)
        offsets += [length + match.start() for match in CONTENT_CHARACTER.finditer(line)]
        length += len(line)
    record, edits = "".join(lines), []
    for rank, edit, original in ranked_edits:
        if rank >= len(offsets) or not record.startswith(original, offsets[rank]):
            raise _build_alignment_error(row)
        if row.row.kind == "cells" and CELL_SYNTAX.search(edit.replacement):
            raise KelmaError(f"The correction {edit.replacement!r} has a quote or a delimiter. {CONVERSION_HINT}")
        edits.append(replace(edit, start=offsets[rank], end=offsets[rank] + len(original)))
    return lines, edits


def _count_content(text: str) -> int:
    return len(CONTENT_CHARACTER.findall(text))


def _locate_chat_edits(source: IO[str], row: TextRow) -> tuple[list[str], list[Edit]]:
    """Like `_locate_cell_edits`. A message's text omits notices and names, so each of its lines is searched for."""
    ((path, corrected),) = row.changes.items()
    lines = [source.readline()]
    start = MESSAGE_START.match(lines[0])
    sender = start and SENDER.match(lines[0], start.end())
    line_offset, cursor = 0, sender.end() if sender else 0
    edits, pending_edits = [], list(reversed(corrected.edits))
    for fragment in re.finditer(r"(?:@user)?((?:(?!@user).)*)", row.texts[path]):
        while (index := _mask_mentions(lines[-1]).find(fragment[1], cursor)) < 0:
            line_offset, cursor = line_offset + len(lines[-1]), 0
            lines.append(source.readline())
            if not lines[-1] or MESSAGE_START.match(lines[-1]):
                raise _build_alignment_error(row)
        cursor, shift = index + len(fragment[1]), line_offset + index - fragment.start(1)
        while pending_edits and pending_edits[-1].end <= fragment.end():
            edit = pending_edits.pop()
            edits.append(replace(edit, start=edit.start + shift, end=edit.end + shift))
        if not pending_edits:
            break
    return lines, edits


def _mask_mentions(line: str) -> str:
    return NAMED_MENTION.sub(lambda match: "@" * len(match[0]), line)


def _build_alignment_error(row: TextRow) -> KelmaError:
    return KelmaError(f"The text at {row.row.location} cannot be located. {CONVERSION_HINT}")
