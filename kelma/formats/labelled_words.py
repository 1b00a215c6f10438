"""Read words in context with their gold labels, for evaluation."""

from collections.abc import Iterator

from kelma.errors import KelmaError
from kelma.formats.archives import InputFile
from kelma.formats.columns import ColumnSpec, Problem, Row, format_cell, normalize_name
from kelma.formats.lexicon import COLUMN_ALIASES, VERDICTS_BY_ALIAS
from kelma.formats.rows import read_members, read_rows
from kelma.records import LABELS, LabelledWord
from kelma.text.normalization import normalize_orthography
from kelma.text.tokenization import tokenize
from kelma.words.labels import VERDICT_LABELS

COLUMNS = ColumnSpec(
    {
        "text": ["text", "sentence", "post", "tweet", "context", "النص", "الجملة"],
        "word": COLUMN_ALIASES["term"].split(", "),
        "start": ["start"],
        "label": f"{COLUMN_ALIASES['label']}, {COLUMN_ALIASES['verdict']}".split(", "),
        "correction": COLUMN_ALIASES["correction"].split(", "),
    }
)


def read_labelled_words(file: InputFile, encoding: str | None = None) -> Iterator[LabelledWord | Problem]:
    """Return a labelled word or a problem for each row of `file`."""
    return read_members(file, lambda member: map(_parse_labelled_word, read_rows(member, COLUMNS, encoding)))


def _parse_labelled_word(row: Row | Problem) -> LabelledWord | Problem:
    """Return the labelled word in `row`, or a problem if its label or word is invalid."""
    if isinstance(row, Problem):
        return row
    cells = COLUMNS.extract_values(row.fields)
    text, label = str(cells.get("text", "")), format_cell(cells.get("label", ""))
    if not (verdict := VERDICTS_BY_ALIAS.get(normalize_name(label))):
        return Problem(row.location, f"{label[:40]!r} is not a label. Write one of {', '.join(LABELS)}.")
    try:
        position = _find_word_position(text, format_cell(cells.get("word", "")), format_cell(cells.get("start", "")))
    except KelmaError as error:
        return Problem(row.location, str(error))
    return LabelledWord(
        text, position, VERDICT_LABELS[verdict][0], " ".join(format_cell(cells.get("correction", "")).split()) or None
    )


def _find_word_position(text: str, word: str, start: str) -> int:
    """Return the token index of `word` in `text`. The offset `start` is used if `word` is repeated or empty."""
    spans, normalized_words = (
        list(enumerate(tokenize(text))),
        [normalize_orthography(span.word) for span in tokenize(word)],
    )
    word_matches = [index for index, span in spans if normalize_orthography(span.word) in normalized_words[:1]]
    offset_matches = [index for index, span in spans if start.isdecimal() and span.start <= int(start) < span.end]
    if len(word_matches) == 1 or (offset_matches and (not word or offset_matches[0] in word_matches)):
        return word_matches[0] if len(word_matches) == 1 else offset_matches[0]
    if word_matches:
        raise KelmaError("Its word stands in the text more than once. Give the offset of the one meant as start.")
    raise KelmaError("Its word is not in its text." if word else "It has no word, and no start that points at one.")
