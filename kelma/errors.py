"""Errors that a user can act on."""

import json
from typing import Any, Self


class Message(str):
    """An English sentence that keeps its `str.format` template and its values, so that a page can translate it.

    The template must be a string literal, which the message catalog extracts. A value may be a Message itself.
    The value named `option` is a command-line flag, which a page replaces with the label of its form field.
    """

    template: str
    values: dict[str, str | int]

    def __new__(cls, template: str, /, **values: str | int) -> Self:
        message = str.__new__(cls, template.format_map(values))
        message.template, message.values = template, values
        return message

    def __str__(self) -> str:
        """Return the Message itself, so that `str(error)` stays translatable."""
        return self

    def __getnewargs_ex__(self) -> tuple[tuple[str], dict[str, str | int]]:
        return (self.template,), self.values


def serialize_message(message: str) -> str:
    """Return `message` as JSON, with the template and values of a Message."""

    def encode(value: Any) -> Any:
        if not isinstance(value, Message):
            return value
        return {"template": value.template, "values": {name: encode(inner) for name, inner in value.values.items()}}

    return json.dumps(encode(message))


def deserialize_message(serialized: str) -> str:
    """Return the message that `serialize_message` wrote. Text that is not JSON is returned unchanged."""

    def decode(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        return Message(value["template"], **{name: decode(inner) for name, inner in value["values"].items()})

    try:
        return str(decode(json.loads(serialized)))
    except ValueError:
        return serialized


class KelmaError(Exception):
    """The base of errors that a user can act on. The message is one line, and is shown with no traceback."""


class ModelError(KelmaError):
    """The model cannot be found, downloaded or loaded. No post is marked as failed because of it."""


class Forbidden(KelmaError):
    """The account's role does not allow the operation."""


class NotFound(KelmaError):
    """The requested post, term or account does not exist."""


class Conflict(KelmaError):
    """The request is valid, but conflicts with the stored state."""


class Unavailable(KelmaError):
    """A service or a worker does not respond. The request may be retried."""


class Overloaded(KelmaError):
    """A rate or backlog limit is exceeded. The request may be retried."""
