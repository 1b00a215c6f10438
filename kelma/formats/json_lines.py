"""Write JSON Lines."""

import json
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any

# JSON allows these unescaped, but some readers split lines at them, and terminals interpret the C1 controls.
UNSAFE_CHARACTER = re.compile("[\x7f-\x9f\u2028\u2029]")


def encode_json_line(fields: Mapping[str, Any]) -> bytes:
    """Return `fields` as one line of UTF-8 JSON, ending in a newline."""
    return encode_json(fields) + b"\n"


def encode_json(fields: Mapping[str, Any], separators: tuple[str, str] | None = None) -> bytes:
    """Return `fields` as UTF-8 JSON on one line, with every control character escaped."""
    line = json.dumps(fields, ensure_ascii=False, separators=separators, default=datetime.isoformat)
    return UNSAFE_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", line).encode()
