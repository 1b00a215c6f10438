"""Find the time zone that a date names in words."""

import functools
import re
import zoneinfo

ZONE_NAME = re.compile(r"(?<= )(?:[A-Za-z]+/[A-Za-z_/-]+|(?!AM |PM )(?:[A-Z][\w.]* ){1,5}Time|Cairo)$")


def split_zone_name(text: str) -> tuple[str, zoneinfo.ZoneInfo | None]:
    """Return the date `text` without a final IANA or Windows zone name, and that zone if it has one."""
    match = ZONE_NAME.search(text[:100])
    zone = _find_zone(match[0]) if match else None
    return (text[: match.start()].rstrip(), zone) if match and zone else (text, None)


@functools.lru_cache(maxsize=64)
def _find_zone(name: str) -> zoneinfo.ZoneInfo | None:
    """Return the zone called `name`: Africa/Cairo, Egypt Standard Time or Egypt Daylight Time."""
    from babel.core import get_global  # slow to import

    keys = {"Coordinated Universal Time": "UTC", "Cairo": "Africa/Cairo", **get_global("windows_zone_mapping")}
    try:
        return zoneinfo.ZoneInfo(keys.get(re.sub("Daylight|Summer", "Standard", name), name))
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return None
