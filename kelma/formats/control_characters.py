"""Replace terminal control characters, for formats that cannot escape them."""

import re

# C0 and C1, except whitespace: tab, line feed, vertical tab, form feed and carriage return.
CONTROL_CHARACTER = re.compile("[\x00-\x08\x0e-\x1f\x7f-\x9f]")


def replace_control_characters(text: str) -> str:
    """Return `text` with U+FFFD for each control character, so that no offset moves."""
    return CONTROL_CHARACTER.sub("\ufffd", text)
