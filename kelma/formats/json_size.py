"""Bound the memory that JSON takes, before it is parsed."""

import itertools
import re

from kelma.errors import KelmaError, Message
from kelma.formats.limits import MAX_ROW_VALUES

# Every value follows a bracket or a comma. A string is matched so that the punctuation inside it is not counted.
VALUE_MARKER = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[{,]', re.S)
TOO_MANY_VALUES = Message("It has over {limit:,} JSON values.", limit=MAX_ROW_VALUES)


def check_json_size(text: str) -> str:
    """Return `text`. Raises KelmaError if it has over MAX_ROW_VALUES strings, brackets and commas."""
    if len(text) > MAX_ROW_VALUES and any(itertools.islice(VALUE_MARKER.finditer(text), MAX_ROW_VALUES, None)):
        raise KelmaError(TOO_MANY_VALUES)
    return text
