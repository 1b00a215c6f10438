"""Localize messages, numbers and dates in Arabic or English."""

import contextlib
import functools
import gettext as stdlib_gettext
import io
import string
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from datetime import UTC, date, datetime
from importlib.resources import files

from babel import dates, numbers
from babel.messages import mofile, pofile

from kelma.errors import KelmaError, Message

LANGUAGES = ("en", "ar")
FORMAT_CACHE_SIZE = 2048  # A page formats hundreds of dates and numbers, and Babel is slow.
# The label of the form field that corresponds to each command-line flag in a Message.
OPTION_LABELS = {
    "--text-column": "Text column",
    "--author-column": "Author column",
    "--date-column": "Date column",
    "--private-chats": "Include private chats",
    "--date-order": "Date order",
    "--encoding": "Encoding",
}

current_language: ContextVar[str] = ContextVar("current_language", default="en")


def get_language() -> str:
    """Return the language of the current request, or of the enclosing `use_language` block."""
    return current_language.get()


@contextlib.contextmanager
def use_language(language: str) -> Iterator[None]:
    """Translate and format in `language` inside the block. A generator must not yield inside it."""
    if language not in LANGUAGES:
        raise KelmaError(f"language must be one of {', '.join(LANGUAGES)}, got {language!r}.")
    token = current_language.set(language)
    try:
        yield
    finally:
        current_language.reset(token)


@functools.cache
def load_translations(language: str) -> stdlib_gettext.NullTranslations:
    """Load the translations for `language`. The .po file is compiled in memory, so translators need no build step."""
    if language == "en":
        return stdlib_gettext.NullTranslations()
    compiled = io.BytesIO()
    with files(__package__).joinpath(f"{language}.po").open("rb") as source:
        mofile.write_mo(compiled, pofile.read_po(source))
    return stdlib_gettext.GNUTranslations(io.BytesIO(compiled.getvalue()))


def gettext(message: str) -> str:
    """Translate `message` into the current language."""
    return message and load_translations(get_language()).gettext(message)


def ngettext(singular: str, plural: str, count: int) -> str:
    """Translate `singular` or `plural` into the current language, in the plural form for `count`."""
    return load_translations(get_language()).ngettext(singular, plural, count)


def translate_template(template: str, values: Mapping[str, object]) -> str:
    """Translate a library message `template`, and substitute `values` for its {placeholders}."""
    isolated_values = {name: isolate_bidi(value) if isinstance(value, str) else value for name, value in values.items()}
    return gettext(template).format_map(isolated_values)


def translate_message(message: str) -> str:
    """Translate a `Message`, replacing a command-line flag with its form field's label.

    A plain string `message` is returned unchanged.
    """
    if not isinstance(message, Message):
        return message
    values = dict(message.values)
    if label := OPTION_LABELS.get(str(values.get("option")).partition(" ")[0]):
        values["option"] = Message("the field “{label}”", label=gettext(label))
    return MessageFormatter().format(gettext(message.template), **values)


class MessageFormatter(string.Formatter):
    """Translates nested `Message` values, and applies bidi isolation to other text whose direction may differ."""

    def format_field(self, value: object, format_spec: str) -> str:
        """Format `value` with `format_spec`, translating or isolating it as needed."""
        if isinstance(value, Message):
            return translate_message(value)
        text = format(value, format_spec)
        is_same_direction = text.isascii() and get_language() == "en"
        return isolate_bidi(text) if isinstance(value, str) and not is_same_direction else text


def isolate_bidi(text: str) -> str:
    """Wrap `text` in Unicode bidi isolates, so that it cannot reorder a plain-text sentence. HTML uses <bdi>."""
    return f"\u2068{text}\u2069"


def format_number(value: float, decimal_places: int = 0) -> str:
    """Format `value` in the current locale, with `decimal_places` digits after the point."""
    return _format_decimal(value, decimal_places, get_language())


@functools.lru_cache(FORMAT_CACHE_SIZE)
def _format_decimal(value: float, decimal_places: int, language: str) -> str:
    pattern = "#,##0." + "0" * decimal_places if decimal_places else "#,##0"
    return numbers.format_decimal(value, pattern, locale=language)


def format_percent(fraction: float) -> str:
    """Format `fraction` as a whole percentage."""
    return f"{fraction:.0%}"


def format_date(value: date) -> str:
    """Format `value` as a date in the current locale. A datetime is first converted to UTC."""
    return _format_day(value.astimezone(UTC).date() if isinstance(value, datetime) else value, get_language())


@functools.lru_cache(FORMAT_CACHE_SIZE)
def _format_day(day: date, language: str) -> str:
    return dates.format_date(day, "d MMM y", language)


def format_datetime(timestamp: datetime) -> str:
    """Format `timestamp` in UTC, in the current locale."""
    return dates.format_datetime(timestamp, "d MMM y HH:mm", tzinfo=UTC, locale=get_language())


def format_relative_time(timestamp: datetime) -> str:
    """Format `timestamp` relative to now in the current locale, such as "5 minutes ago"."""
    return dates.format_timedelta(timestamp - datetime.now(UTC), add_direction=True, locale=get_language())
