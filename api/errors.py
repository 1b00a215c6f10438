"""Convert exceptions to HTTP errors whose messages name the cause, and serialize them as JSON."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from apiflask import APIFlask, HTTPError
from flask import Response, current_app, make_response, request
from psycopg2 import errorcodes
from werkzeug.exceptions import HTTPException

from kelma.db.errors import DATABASE_OUTAGE_ERRORS, SCHEMA_MISMATCH, get_error_code
from kelma.errors import Conflict, Forbidden, KelmaError, Message, ModelError, NotFound, Overloaded, Unavailable

STATUS_BY_ERROR_TYPE = {
    Forbidden: 403,
    NotFound: 404,
    Conflict: 409,
    Overloaded: 429,
    Unavailable: 503,
    ModelError: 503,
    KelmaError: 422,
}
RETRY_AFTER_SECONDS = {429: "30", 503: "5"}
MAX_VALIDATION_ERRORS = 5
MAX_MESSAGE_LENGTH = 1000


def init_app(app: APIFlask) -> None:
    """Route every handled exception through `app.error_callback`, which the dashboard overrides to render HTML."""
    app.error_callback = build_json_error_response
    for error_type in (HTTPException, KelmaError, *DATABASE_OUTAGE_ERRORS):
        app.register_error_handler(
            error_type, lambda error: make_response(app.error_callback(_convert_to_http_error(error)))
        )


def _convert_to_http_error(error: Exception) -> HTTPError:
    """Convert `error` to an `HTTPError` with its status, its message and any Retry-After header."""
    if isinstance(error, HTTPException):
        headers = {name: value for name, value in error.get_headers() if name != "Content-Type"}
        return HTTPError(error.code, _describe_http_exception(error), headers=headers)
    if isinstance(error, KelmaError):
        status = next(code for error_type, code in STATUS_BY_ERROR_TYPE.items() if isinstance(error, error_type))
        message = str(error)
    else:
        current_app.logger.warning("The database failed: %s", error)
        status, message = 503, _describe_database_error(error)
    headers = {"Retry-After": RETRY_AFTER_SECONDS[status]} if status in RETRY_AFTER_SECONDS else {}
    return HTTPError(status, message, headers=headers)


def _describe_database_error(error: Exception) -> str:
    """Return the user-facing message for the Postgres error code of `error`."""
    messages: dict[str | None, str] = {
        errorcodes.DISK_FULL: Message("The database's disk is full. Try again shortly."),
        errorcodes.LOCK_NOT_AVAILABLE: Message("The database is busy with other work. Try again shortly."),
        SCHEMA_MISMATCH: Message("A newer version of kelma migrated the database. Upgrade this server."),
    }
    return messages.get(get_error_code(error), Message("The database is not answering. Try again shortly."))


def _describe_http_exception(error: HTTPException) -> str | None:
    """Return the user-facing message for `error`, with the size limit for a 413 and the method for a 405."""
    if error.code == 413 and request.max_content_length:
        return Message(
            "The request is too large. Its body may hold {size} MB.", size=request.max_content_length // 2**20
        )
    if error.code == 405:
        return f"{request.method} is not allowed at this URL."
    return error.description


def build_json_error_response(error: HTTPError) -> Response:
    """Build the `{"message": ...}` response for `error`, with its status and headers."""
    message = format_validation_errors(*error.detail.values()) if error.detail else str(error.message)
    # The message may quote an unknown field's name, which can have any length and contain a lone surrogate.
    message = message[:MAX_MESSAGE_LENGTH].encode(errors="replace").decode()
    return make_response({"message": message}, error.status_code, error.headers)


def format_validation_errors(messages: Any) -> str:
    """Flatten marshmallow's nested `messages` into one line, such as `texts.2: Not a valid string.`"""
    return " ".join(islice(_iter_validation_errors(messages), MAX_VALIDATION_ERRORS))


def _iter_validation_errors(messages: Any, path: tuple[str, ...] = ()) -> Iterator[str]:
    """Yield each of the nested `messages`, prefixed with its dotted field `path`."""
    if isinstance(messages, dict):
        for field, field_messages in messages.items():
            yield from _iter_validation_errors(field_messages, path if field == "_schema" else (*path, str(field)))
    else:
        yield from (f"{'.'.join(path)}: {message}" if path else message for message in messages)
