"""Parse dates in common formats, without guessing between day-first and month-first order."""

import contextlib
import re
import unicodedata
from datetime import UTC, date, datetime, timedelta
from typing import Any, Literal

from dateutil import parser

from kelma.errors import KelmaError, Message
from kelma.formats.columns import format_scalar
from kelma.formats.time_zones import split_zone_name
from kelma.text.normalization import normalize_orthography

DateOrder = Literal["dmy", "mdy"]

NULL_DATES = {"na", "n/a", "#n/a", "nan", "nat", "none", "null", "-", "0", "0000-00-00", "0000-00-00 00:00:00"}
NUMBER = re.compile(r"\d+(\.\d+)?")
TIME_OF_DAY = re.compile(r"\d\d?:\d\d")
NUMERIC_DATE = re.compile(r"(?<![\d/.:+-])(\d\d?)[\s/.,-]+(\d\d?)[\s/.,-]+(?:\d{4}|\d\d)(?![\d:])")
UTC_OFFSET_HOURS = {
    "UTC": 0,
    "GMT": 0,
    "Z": 0,
    "EET": 2,
    "EEST": 3,
    "CET": 1,
    "CEST": 2,
    "WET": 0,
    "WEST": 1,
    "BST": 1,
    "CAT": 2,
    "SAST": 2,
    "EAT": 3,
    "MSK": 3,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
}
ARABIC_MONTHS = "يناير فبراير مارس ابريل مايو يونيو يوليو اغسطس سبتمبر اكتوبر نوفمبر ديسمبر"
LEVANTINE_MONTHS = "كانون الثاني,شباط,اذار,نيسان,ايار,حزيران,تموز,اب,ايلول,تشرين الاول,تشرين الثاني,كانون الاول"
# Spellings that dateutil rejects or misreads, each with its replacement. They apply to normalized text.
DATE_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"^(\d{4}-\d\d-\d\d)[ _T](\d\d)[.-](\d\d)[.-](\d\d)_?", r"\1 \2:\3:\4 "),
        (r"(?<=[\dMm]) - (?=\d\d? [A-Za-z])", " "),  # 6:30 PM - 5 Jan 2024
        (r"(?<=[+-]\d{4}) [A-Z]{3,4}$|(?<=[\dZ])\[[\w/]+\]$|\([^()\d]{8,}\)$", ""),  # a zone after its offset
        (r"[غج]رينتش", "GMT"),
        (r"(?:GMT|UTC)(?=[+-]\d)", ""),  # dateutil reads GMT+2 as two hours behind GMT
        (r"Eastern European (?:Standard )?Time", "EET"),
        (r"Eastern European Summer Time", "EEST"),
        (r"ب?توقيت (?:مصر|القاهره).*|مصر - .*", "Africa/Cairo"),
        (r"^(?:يوم )?ال(?:سبت|احد|اثنين|ثلاثاء|اربعاء|خميس|جمعه)\b", ""),
        *(
            (rf"\b{name}\b", month)
            for name, month in zip(LEVANTINE_MONTHS.split(","), ARABIC_MONTHS.split(), strict=True)
        ),
    ]
]
MIN_YEAR = 1900


class ArabicParserInfo(parser.parserinfo):
    """dateutil's vocabulary, extended with Arabic month names, AM/PM markers and filler words."""

    MONTHS = [(*names, arabic) for names, arabic in zip(parser.parserinfo.MONTHS, ARABIC_MONTHS.split(), strict=True)]  # noqa: RUF012
    AMPM = [("am", "a", "ص", "صباحا"), ("pm", "p", "م", "مساء")]  # noqa: RUF012
    JUMP = [*parser.parserinfo.JUMP, "،", "·", "الساعه", "في"]  # noqa: RUF012


PARSER = parser.parser(ArabicParserInfo())


class AmbiguousDateError(KelmaError):
    """A date such as 01/02/2024, whose day and month order is unknown."""


def parse_date(value: Any, order: DateOrder | None = None) -> datetime | None:
    """Return `value` as a UTC datetime, or None for a null marker such as N/A.

    A value without a time zone is taken as UTC. Raises AmbiguousDateError if `order` is needed but None,
    and KelmaError if `value` is not a date.
    """
    if type(value) is str and value[:2] == "20" and value[4:5] == "-":  # a fast path for ISO 8601
        try:
            return _convert_to_utc(datetime.fromisoformat(value))
        except ValueError:
            pass
    if isinstance(value, datetime):
        return _convert_to_utc(value)
    while isinstance(value, dict) and len(value) == 1:  # MongoDB's {"$date": ...}
        (value,) = value.values()
    text = value.isoformat() if isinstance(value, date) else _normalize_date_text(value)
    if text.casefold() in NULL_DATES:
        return None
    try:
        parsed = _parse_numeric_date(text) if NUMBER.fullmatch(text) else _parse_text_date(text, order)
        if parsed.year >= MIN_YEAR:
            return _convert_to_utc(parsed)
    except (ValueError, ArithmeticError, OSError):
        pass
    raise KelmaError(Message("{text!r} is not a date. Write it like 2024-01-31.", text=text[:40]))


def join_date_parts(day: Any, time_of_day: Any, zone: Any) -> Any:
    """Return the values of a date, a time and an optional zone column as one date, or `day` if it is complete."""
    if isinstance(time_of_day, datetime):
        time_of_day = time_of_day.time()
    day_text, time_text = (_normalize_date_text(part) for part in (day, time_of_day))
    if re.fullmatch(r"[1-9]\d{4}|20\d{6}", day_text):  # a serial date or YYYYMMDD
        with contextlib.suppress(ValueError):
            day_text = str(_parse_numeric_date(day_text))
    day_text = re.sub(r"[ T](?:0?0:00(?::00)?|12:00:00 AM)$", "", day_text)
    if ":" in day_text or NUMBER.fullmatch(day_text) or not TIME_OF_DAY.match(time_text):
        return day
    zone_text = re.sub(r"^(?=\d)", "+", format_scalar(zone) or "")  # A spreadsheet stores +0200 as 200.
    zone_text = re.sub(r"^([+-])(\d(?:\d\d)?)$", r"\g<1>0\2", zone_text)
    return f"{day_text} {time_text} {zone_text}".strip()


def infer_date_order(value: Any) -> DateOrder | None:
    """Return the day and month order that `value` implies, if any: 31/01/2024 is day-first."""
    match = NUMERIC_DATE.search(_normalize_date_text(value))
    if not match or (int(match[1]) > 12) == (int(match[2]) > 12):
        return None
    return "dmy" if int(match[1]) > 12 else "mdy"


def _normalize_date_text(value: Any) -> str:
    """Return `value` as text with ASCII digits, and without direction marks or tashkeel."""
    text = str(value).strip()[:100]
    if text.isascii():
        return text
    characters = (
        character
        for character in unicodedata.normalize("NFKC", text)
        if unicodedata.category(character) not in ("Cf", "Mn")
    )
    return normalize_orthography("".join(str(unicodedata.decimal(character, character)) for character in characters))


def _parse_numeric_date(text: str) -> datetime:
    """Parse `text` as a year, a spreadsheet serial date, YYYYMMDD[hhmm[ss]], or Unix time in seconds or finer."""
    number, digit_count = float(text), len(text.partition(".")[0])
    if digit_count == 4 and number.is_integer():
        return datetime(int(number), 1, 1)
    if digit_count == 5:
        return datetime(1899, 12, 30) + timedelta(seconds=round(number * 86400))
    if digit_count in (8, 14) or (digit_count == 12 and text.startswith("20")):
        return datetime.strptime(text.partition(".")[0].ljust(14, "0"), "%Y%m%d%H%M%S")
    return datetime.fromtimestamp(number / {9: 1, 10: 1, 12: 1e3, 13: 1e3, 16: 1e6, 19: 1e9}.get(digit_count, 0), UTC)


def _parse_text_date(text: str, order: DateOrder | None) -> datetime:
    """Parse `text` as ISO 8601 or a free-form date. `order` resolves the day and month of a numeric date."""
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        for pattern, replacement in DATE_REWRITES:
            text = pattern.sub(replacement, text)
    local_text, zone = split_zone_name(text)
    if zone:
        parsed = _parse_text_date(local_text, order)
        return parsed if parsed.utcoffset() else parsed.replace(tzinfo=zone)
    numeric_match = NUMERIC_DATE.search(text)
    if numeric_match and not (order or infer_date_order(text) or int(numeric_match[1]) == int(numeric_match[2])):
        raise AmbiguousDateError(Message("{text!r} could have the day or the month first.", text=text))
    if numeric_match and order and infer_date_order(text) not in (None, order):
        raise KelmaError(Message("{text!r} is not in the order {order}.", text=text, order=order))
    # A date without a year defaults to year 1, and so is rejected.
    return PARSER.parse(
        text, datetime(1, 1, 1), tzinfos=_get_utc_offset, dayfirst=bool(numeric_match) and order == "dmy"
    )


def _get_utc_offset(name: str | None, offset: int | None) -> int:
    """Return `offset` if it is given, or else the UTC offset in seconds of the time zone `name`."""
    if offset is None and name and name not in UTC_OFFSET_HOURS:
        raise ValueError(f"Unknown time zone name {name!r}.")
    return UTC_OFFSET_HOURS[name or "UTC"] * 3600 if offset is None else offset


def _convert_to_utc(timestamp: datetime) -> datetime:
    """Return `timestamp` in UTC. A naive datetime is taken as UTC."""
    if timestamp.tzinfo is UTC:
        return timestamp
    return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
