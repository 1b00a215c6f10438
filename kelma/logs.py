"""JSON Lines logging for long-running processes, with secrets and post text redacted.

An exception's message can contain any data, so it is omitted unless its type is known to be safe. Pass an exception as
an argument, as in `log.warning("Request failed: %s", error)`, and structured data as `extra={"fields": {...}}`.
"""

import json
import logging
import re
import sys
import threading
import traceback
from datetime import UTC, datetime
from typing import Any

from kelma.errors import KelmaError

# Prefixes of gunicorn, Flask and Celery messages that include a request or an exception. The rest is dropped.
UNSAFE_MESSAGE_PREFIX = re.compile(r"Invalid request|Error handling request|Exception on|Task \S+\] raised")
# A final filter for library messages: Arabic text, tokens, sign-in links and credentials in a URL.
SENSITIVE_TEXT = re.compile(
    r"[\u0600-\u08ff\ufb50-\ufdff\ufe70-\ufeff]+|\b(?:kelma_|feed_|whsec_)[\w+/-]{40,}"
    r"|(?<=/login/)\S+|(?<=://)[^\s/]*(?=@)"
)
# SQLSTATE classes whose messages contain no row data: connection, access, resources, shutdown and disk errors.
SERVER_SQLSTATE_CLASSES = ("08", "25", "28", "3D", "53", "57", "58", "XX")


def configure_logging() -> None:
    """Write all log records, warnings and uncaught exceptions to standard error as JSON Lines."""
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLinesFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("kelma").setLevel(logging.INFO)
    logging.captureWarnings(True)
    logging.raiseExceptions = False  # The report of a logging error would print the record's arguments.
    sys.excepthook = lambda error_type, error, error_traceback: _log_uncaught_exception(error)
    threading.excepthook = lambda hook_arguments: _log_uncaught_exception(hook_arguments.exc_value)


def _log_uncaught_exception(error: BaseException | None) -> None:
    logging.getLogger("kelma").critical("Stopped by %s", error, exc_info=error)


class JsonLinesFormatter(logging.Formatter):
    """Formats each record as one redacted JSON object."""

    def format(self, record: logging.LogRecord) -> str:
        entry: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": SENSITIVE_TEXT.sub("*", _format_message(record)),
        }
        if record.exc_info and (error := record.exc_info[1]):
            entry["errors"] = [
                {"error": describe_error(exception), "frames": _format_frames(exception)}
                for exception in _list_exception_chain(error)
            ]
        return json.dumps(entry | getattr(record, "fields", {}), default=str)


def _format_message(record: logging.LogRecord) -> str:
    """Return the message of `record`, with each exception argument replaced by its safe description."""

    def redact_exception(value: object) -> object:
        return describe_error(value) if isinstance(value, BaseException) else value

    arguments = tuple(map(redact_exception, record.args)) if isinstance(record.args, tuple) else record.args
    message = str(redact_exception(record.msg)) % arguments if arguments else str(redact_exception(record.msg))
    return prefix_match[0] if (prefix_match := UNSAFE_MESSAGE_PREFIX.match(message)) else message


def describe_error(error: BaseException) -> str:
    """Return the type of `error`, and its message only if that cannot contain user data."""
    error = getattr(error, "orig", None) or error  # SQLAlchemy's message includes the statement.
    package, sqlstate = type(error).__module__.partition(".")[0], getattr(error, "pgcode", None)
    detail: object = ""
    if isinstance(error, KelmaError) or (package in ("redis", "kombu") and _is_connection_error(error)):
        detail = error
    elif package == "psycopg2":
        detail = (
            error if (sqlstate or "").startswith(SERVER_SQLSTATE_CLASSES) or _is_connection_error(error) else sqlstate
        )
    elif isinstance(error, OSError):
        detail = error.strerror
    first_line = SENSITIVE_TEXT.sub("*", str(detail or "").strip().partition("\n")[0][:300])
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")


def _is_connection_error(error: BaseException) -> bool:
    return type(error).__name__ in ("OperationalError", "ConnectionError", "TimeoutError", "AuthenticationError")


def _list_exception_chain(error: BaseException | None) -> list[BaseException]:
    """Return `error` followed by its causes and contexts."""
    chain: list[BaseException] = []
    while error and error not in chain:
        chain.append(error)
        error = error.__cause__ or error.__context__
    return chain


def _format_frames(error: BaseException) -> list[str]:
    """Return the file, line number and function of each frame in the traceback of `error`."""
    frames = traceback.walk_tb(error.__traceback__)
    return [f"{frame.f_code.co_filename}:{line_number} {frame.f_code.co_name}" for frame, line_number in frames]
