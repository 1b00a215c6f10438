"""Split text into runs of one direction.

Word does not apply the Unicode bidirectional algorithm to stored text: each run must declare whether it is right to
left (ECMA-376 Part 1, 17.3.2.30 and I.7). LibreOffice does apply it, so an isolated span also gets directional marks.
"""

from collections.abc import Iterator

import regex

from kelma.formats.glossary.document import Direction, Span

OPPOSITE: dict[Direction, Direction] = {"ltr": "rtl", "rtl": "ltr"}
MARKS = {"ltr": "\u200e", "rtl": "\u200f"}
CHARACTER_CLASSES: dict[Direction, str] = {"ltr": r"\p{bc=L}", "rtl": r"\p{bc=R}\p{bc=AL}\p{bc=AN}"}
# A run inside text of the opposite direction: from a letter to the last letter or digit before the next opposite one.
EMBEDDED_RUNS = {
    direction: regex.compile(
        rf"[{letters}](?:[^{CHARACTER_CLASSES[OPPOSITE[direction]]}]*[{letters}\p{{bc=EN}}])?[\p{{bc=NSM}}\p{{bc=ET}}]*"
    )
    for direction, letters in CHARACTER_CLASSES.items()
}
OPENING_BRACKETS = {")": "(", "]": "[", "}": "{"}


def split_into_runs(span: Span, paragraph_direction: Direction) -> list[tuple[str, Direction]]:
    """Return the text and the direction of each run of `span`, in a paragraph with `paragraph_direction`."""
    direction = span.direction or paragraph_direction
    text = span.text if direction == paragraph_direction else f"{MARKS[direction]}{span.text}{MARKS[direction]}"
    runs = [run for run in _iter_runs(text, direction) if run[0]]
    if span.direction and any(run_direction != paragraph_direction for _, run_direction in runs):
        boundary = (MARKS[paragraph_direction], paragraph_direction)
        return [boundary, *runs, boundary]
    return runs


def _iter_runs(text: str, base_direction: Direction) -> Iterator[tuple[str, Direction]]:
    """Yield the runs of `text`. A neutral character has `base_direction` unless the other direction surrounds it."""
    embedded_direction, offset = OPPOSITE[base_direction], 0
    for match in EMBEDDED_RUNS[embedded_direction].finditer(text):
        yield text[offset : match.start()], base_direction
        offset = match.end()
        bracket = text[offset : offset + 1]
        if bracket in OPENING_BRACKETS and match[0].count(OPENING_BRACKETS[bracket]) > match[0].count(bracket):
            offset += 1  # A pair of brackets has one direction.
        yield text[match.start() : offset], embedded_direction
    yield text[offset:], base_direction
