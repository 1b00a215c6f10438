"""Extract an author's name from a cell, a user object, or a user object that was saved as text."""

import re
from collections.abc import Mapping
from typing import Any

from kelma.errors import KelmaError
from kelma.formats.column_names import USER_HANDLE_KEYS, USER_NAME_KEYS, normalize_dotted_name
from kelma.formats.columns import format_scalar
from kelma.formats.text_repair import repair_encoding

STANDARD_USER_KEYS = ("screen_name", "username", "handle", "id", "name")
USER_KEYS = (*USER_HANDLE_KEYS, "id", *USER_NAME_KEYS)
# Python's repr of a user is not always a literal: it may contain `datetime.datetime(...)`.
SERIALIZED_ITEM = re.compile(r"""['"](\w{1,30})['"]: ?u?(?:'([^']{1,300})'|"([^"]{1,300})"|(\d{1,30}))""")
NULL_AUTHORS = frozenset({"None", "null", "NULL", "nan", "NaN", "NA", "N/A", "#N/A"})


def extract_author(value: Any) -> str | None:
    """Return the handle, id or name in `value`, or None if it has none that can be read."""
    if isinstance(value, str):
        if value.isidentifier() and value.isascii():  # a plain handle
            return None if value in NULL_AUTHORS else value
        if not value.startswith(("{'", '{"', "{u'", "User(")):
            return None if value in NULL_AUTHORS else _repair_name(value)
        value = {key: "".join(parts) for key, *parts in reversed(SERIALIZED_ITEM.findall(value))}
    if not isinstance(value, dict):
        return format_scalar(value)
    if handle := format_scalar(value.get("screen_name")) or format_scalar(value.get("username")):
        return handle
    name = _find_first_scalar({normalize_dotted_name(key): item for key, item in value.items()}, USER_KEYS)
    return name and _repair_name(name)


def extract_standard_author(value: Any) -> str | None:
    """Return the author in `value` as the content hash covers it, with no parsing or repair."""
    return _find_first_scalar(value, STANDARD_USER_KEYS) if isinstance(value, dict) else format_scalar(value)


def _find_first_scalar(user: Mapping[str, Any], keys: tuple[str, ...]) -> str | None:
    return next(filter(None, (format_scalar(user.get(key)) for key in keys)), None)


def _repair_name(name: str) -> str | None:
    try:
        return format_scalar(repair_encoding(name))
    except KelmaError:
        return None
