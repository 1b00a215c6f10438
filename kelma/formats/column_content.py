"""Recognize columns of Arabic prose and of dates by a sample of their values."""

import re
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from kelma.errors import KelmaError
from kelma.formats.dates import AmbiguousDateError, parse_date
from kelma.formats.text_repair import remove_html, repair_encoding

Key = TypeVar("Key", bound=Hashable)

ARABIC_WORD = re.compile("[ء-ي\ufb50-\ufefc][\u0621-\u06d3\ufb50-\ufefc]+")
MAX_SAMPLED_LENGTH = 2000  # characters of each value
MIN_PROSE_WORDS = 3.5  # on average. Names, places and labels have fewer
MIN_ARABIC_FRACTION = 0.2
DOMINANCE_RATIO = 2
DATE_SAMPLE_SIZE = 8
ARABIZI_SAMPLE_SIZE = 20
MIN_DATE_FRACTION = 0.75
DATE_WITH_YEAR = re.compile(r"\d[/.-]\d\d?[/.-]\d\d|\d\D{1,12}\d{4}(?!\d)|\d\d:\d\d \S{3,5} \d{4}")
DATE_NUMBER = re.compile(r"(1\d{9}(\d{3})?|4\d{4})(\.\d+)?")  # Unix time, or a spreadsheet's serial date since 2009


@dataclass(frozen=True)
class ProseStatistics:
    """Counts over the distinct values of a column that have Arabic words."""

    value_count: int
    word_count: int

    @property
    def is_prose(self) -> bool:
        return self.word_count >= MIN_PROSE_WORDS * self.value_count > 0


def count_arabic_words(value: Any) -> int:
    """Return the number of Arabic words in `value`, once repaired. A serialized object has none."""
    if not isinstance(value, str) or value.startswith(("{'", '{"', "[{", "['")):
        return 0
    try:
        text = repair_encoding(value if len(value) < 10 * MAX_SAMPLED_LENGTH else value[:MAX_SAMPLED_LENGTH])
    except KelmaError:  # The column is still the text, and its rows are reported as garbled.
        return len(value[:MAX_SAMPLED_LENGTH].split())
    return len(ARABIC_WORD.findall(remove_html(text, is_cell=False) if "&" in text and "#" in text else text))


def measure_prose(values: Sequence[Any]) -> ProseStatistics:
    """Return the statistics of the non-blank `values`, which are zero if few of them are Arabic."""
    word_counts = {value: count_arabic_words(value) for value in values if isinstance(value, str)}
    arabic_counts = list(filter(None, word_counts.values()))
    if len(arabic_counts) < MIN_ARABIC_FRACTION * len(word_counts):
        return ProseStatistics(0, 0)
    return ProseStatistics(len(arabic_counts), sum(arabic_counts))


def find_text_columns(values_by_column: Mapping[Key, Sequence[Any]]) -> list[Key]:
    """Return the columns that could be the text, likeliest first. There are several only if none stands out.

    A column that repeats its values, such as the title of the video under comment, loses to one that does not.
    """
    statistics = {key: measure_prose(values) for key, values in values_by_column.items()}
    keys = sorted(
        (key for key in statistics if statistics[key].value_count), key=lambda key: -statistics[key].word_count
    )
    max_value_count = max((statistics[key].value_count for key in keys), default=0)
    keys = [key for key in keys if DOMINANCE_RATIO * statistics[key].value_count > max_value_count]
    return (
        [key for key in keys if statistics[key].is_prose]
        or [key for key, values in values_by_column.items() if _is_arabizi_column(values)]
        or [key for key in keys if DOMINANCE_RATIO * statistics[key].word_count > statistics[keys[0]].word_count]
    )


def _is_arabizi_column(values: Sequence[Any]) -> bool:
    """Return whether most of the first distinct `values` are Arabizi of several words."""
    sample = list(dict.fromkeys(str(value)[:MAX_SAMPLED_LENGTH] for value in values))[:ARABIZI_SAMPLE_SIZE]
    texts = [text for text in sample if len(text.split()) >= MIN_PROSE_WORDS and not ARABIC_WORD.search(text)]
    if 2 * len(texts) <= len(sample):
        return False
    from kelma.text.arabizi.posts import is_arabizi  # wordfreq is slow to import

    return 2 * sum(map(is_arabizi, texts)) > len(sample)


def is_date_column(values: Sequence[Any], allow_number: bool) -> bool:
    """Return whether most of the first non-blank `values` are dates with a year."""
    sample = values[:DATE_SAMPLE_SIZE]
    return sum(is_date(value, allow_number) for value in sample) >= MIN_DATE_FRACTION * len(sample) > 0


def is_date(value: Any, allow_number: bool = False) -> bool:
    """Return whether `value` is a date with a year. A number is one only if `allow_number` is set."""
    if isinstance(value, date):
        return True
    text = str(value) if isinstance(value, str | int | float) else ""
    if len(text) > 80 or not (DATE_WITH_YEAR.search(text) or (allow_number and DATE_NUMBER.fullmatch(text))):
        return False
    if not allow_number and text.replace(".", "", 1).isdecimal():
        return False
    try:
        parsed = parse_date(text)
    except KelmaError as error:
        return isinstance(error, AmbiguousDateError)
    return parsed is not None and 1990 < parsed.year < 2100
