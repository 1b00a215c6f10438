"""Request parsing: the JSON and query loaders, and fields that accept only values that Postgres can store."""

import json
from datetime import UTC, datetime
from typing import Any

from apiflask import Schema, fields
from apiflask.schema_adapters.marshmallow import parser
from apiflask.validators import Length, OneOf, Range, Regexp
from flask import Request, abort
from marshmallow import RAISE, ValidationError
from webargs.multidictproxy import MultiDictProxy

from kelma.errors import KelmaError
from kelma.formats.json_size import check_json_size
from kelma.services.posts.validation import UNSTORABLE_CHARACTER

MAX_ID = 2**63 - 1
NO_NUL_PATTERN = r"^[^\x00]*$"

# Otherwise a misspelled filter would be ignored, and the response would look correct.
parser.DEFAULT_UNKNOWN_BY_LOCATION = {"query": RAISE}


@parser.location_loader("json")
def load_json_body(request: Request, schema: Schema) -> dict[str, Any]:
    """Parse the body of `request` as a JSON object. Content-Type is ignored, so a bare `curl -d` works."""
    data = request.get_data()
    if len(data) == request.max_content_length and request.content_length is None:
        abort(413)  # A chunked body is truncated at the limit without an error.
    try:
        body = json.loads(check_json_size(data.decode(json.detect_encoding(data), "surrogatepass")))
    except KelmaError as error:
        abort(400, f"The body is too large to parse. {error}")
    except RecursionError:
        abort(400, "The JSON is nested too deeply.")
    except (json.JSONDecodeError, UnicodeDecodeError) as error:
        abort(400, f"The body is not valid JSON in UTF-8: {error}.")
    except ValueError:
        abort(400, "A number in the JSON has too many digits.")
    if not isinstance(body, dict):
        abort(422, "The body must be a JSON object.")
    return body


@parser.location_loader("query")
def load_query(request: Request, schema: Schema) -> MultiDictProxy:
    """Return the query of `request`, aborting with a 422 if a single-valued field of `schema` is repeated."""
    query = MultiDictProxy(request.args, schema)
    for name, values in request.args.lists():
        if len(values) > 1 and name not in query.multiple_keys:
            abort(422, f"{name}: Given more than once.")
    return query


class StrictField(fields.Field):
    """A field that checks a JSON value's type: "1" is not a number, and 1.5 is not an integer.

    Query values are always strings, so their type is not checked.
    """

    def has_valid_type(self, value: object) -> bool:
        """Return whether the JSON `value` has this field's type."""
        raise NotImplementedError

    def _deserialize(self, value: Any, attr: str | None, data: Any, **options: Any) -> Any:
        """Deserialize `value`, rejecting a JSON value of the wrong type."""
        if not isinstance(data, MultiDictProxy) and not self.has_valid_type(value):
            raise self.make_error("invalid")
        return super()._deserialize(value, attr, data, **options)


class StrictInteger(StrictField, fields.Integer):
    def has_valid_type(self, value: object) -> bool:
        return isinstance(value, int) or (isinstance(value, float) and value.is_integer())


class StrictFloat(StrictField, fields.Float):
    def has_valid_type(self, value: object) -> bool:
        return isinstance(value, int | float)


class StrictBoolean(StrictField, fields.Boolean):
    def has_valid_type(self, value: object) -> bool:
        return isinstance(value, bool)


class UtcDateTime(fields.AwareDateTime):
    """A timestamp that is converted to UTC, because Postgres rejects an offset of 16 hours or more."""

    def _deserialize(self, value: Any, attr: str | None, data: Any, **options: Any) -> datetime:
        try:
            return super()._deserialize(value, attr, data, **options).astimezone(UTC)
        except OverflowError:
            raise self.make_error("invalid", obj_type=self.OBJ_TYPE) from None


class BoundedList(fields.List):
    """A list whose length is checked before its items are deserialized."""

    def __init__(self, item_field: fields.Field, max_length: int, **options: Any) -> None:
        super().__init__(item_field, **options)
        self.max_length = max_length

    def _deserialize(self, value: Any, attr: str | None, data: Any, **options: Any) -> list[Any]:
        """Deserialize the list `value`, rejecting it at once if it has more than `max_length` items."""
        if isinstance(value, list) and len(value) > self.max_length:
            raise ValidationError(f"Holds {len(value):,} items, and the limit is {self.max_length:,}.")
        if isinstance(value, list) and type(self.inner) is fields.Raw and self.inner.allow_none:
            # The items are validated elsewhere, so deserializing each one here would only cost time.
            return value
        return super()._deserialize(value, attr, data, **options)


def _validate_storable(value: str) -> None:
    """Raise a `ValidationError` if `value` has a character that Postgres cannot store."""
    if UNSTORABLE_CHARACTER.search(value):
        raise ValidationError("Holds a NUL or a lone surrogate.")


def build_string_field(max_length: int, description: str, min_length: int = 0, **options: Any) -> fields.String:
    """Build a string field of `min_length` to `max_length` storable characters."""
    metadata = {"description": description, "pattern": NO_NUL_PATTERN}
    return fields.String(validate=[Length(min_length, max_length), _validate_storable], metadata=metadata, **options)


def build_free_text_field(max_length: int, description: str, **options: Any) -> fields.String:
    """Build a field of up to `max_length` characters, with no control characters but tabs and line breaks."""
    no_control_characters = Regexp(r"^[^\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]*$", error="Holds a control character.")
    return fields.String(
        validate=[Length(0, max_length), _validate_storable, no_control_characters],
        metadata={"description": description},
        **options,
    )


def build_choice_field(choices: tuple[str, ...], description: str, **options: Any) -> fields.String:
    """Build a string field that accepts one of `choices`."""
    return fields.String(validate=OneOf(choices), metadata={"description": description}, **options)


def build_fraction_field(description: str, **options: Any) -> fields.Float:
    """Build a number field that accepts 0 to 1."""
    return StrictFloat(validate=Range(0, 1), metadata={"description": description}, **options)


def build_integer_field(description: str, minimum: int = 0, maximum: int = MAX_ID, **options: Any) -> fields.Integer:
    """Build an integer field that accepts `minimum` to `maximum`."""
    return StrictInteger(validate=Range(minimum, maximum), metadata={"description": description}, **options)


def build_boolean_field(description: str, **options: Any) -> fields.Boolean:
    """Build a boolean field with the given `description`."""
    return StrictBoolean(metadata={"description": description}, **options)


def build_date_field(description: str, **options: Any) -> fields.Date:
    """Build an ISO 8601 date field with the given `description`."""
    return fields.Date(metadata={"description": description}, **options)


def build_list_field(item_field: fields.Field, max_length: int, description: str, min_length: int = 0) -> fields.List:
    """Build a required list field of `min_length` to `max_length` items of `item_field`."""
    return BoundedList(
        item_field,
        max_length,
        required=True,
        validate=Length(min_length, max_length),
        metadata={"description": description},
    )


def build_datetime_field(description: str, **options: Any) -> fields.AwareDateTime:
    """Build an ISO 8601 timestamp field. A value without a time zone is read as UTC."""
    valid_range = Range(datetime(999, 12, 31, tzinfo=UTC), datetime(9000, 1, 2, tzinfo=UTC))
    metadata = {"description": description, "pattern": "^[1-8]"}  # the year
    return UtcDateTime(default_timezone=UTC, validate=valid_range, metadata=metadata, **options)
