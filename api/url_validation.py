"""URL converters, and validation of the path and the query string."""

from urllib.parse import unquote_to_bytes

from flask import Flask, abort, request
from werkzeug.routing import BaseConverter, IntegerConverter


class RowIdConverter(IntegerConverter):
    """An integer that fits a Postgres bigint. A longer number matches no route."""

    regex = r"[0-9]{1,18}"


class PostIdConverter(BaseConverter):
    """The rest of the path, including slashes: `at://did/post/1` is a valid id."""

    regex = r"[\s\S]+"
    part_isolating = False


def init_app(app: Flask) -> None:
    """Register the URL converters and the URL validation hook on `app`."""
    app.url_map.converters.update(int=RowIdConverter, post_id=PostIdConverter)
    app.url_map.merge_slashes = False
    app.before_request(_validate_url)


def _validate_url() -> None:
    """Abort with a 400 if the URL contains a NUL or its query string is not UTF-8."""
    if "\0" in request.path or b"%00" in request.query_string:
        abort(400, "The URL holds a NUL character, which no id or word has.")
    try:
        unquote_to_bytes(request.query_string).decode()
    except UnicodeDecodeError:
        abort(400, "The URL's query is not UTF-8. Encode it as that.")
