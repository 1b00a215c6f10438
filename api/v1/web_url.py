"""The response field for a post's link."""

from typing import Any

from apiflask.fields import String

from kelma.formats.redaction import filter_web_url


class WebUrl(String):
    """Serializes as null unless the value is an HTTP or HTTPS link, so that a client can safely open it."""

    def _serialize(self, value: str | None, attr: str | None, obj: Any, **kwargs: Any) -> str | None:
        """Return `value` if it is an HTTP or HTTPS URL, and otherwise None."""
        return filter_web_url(value)
