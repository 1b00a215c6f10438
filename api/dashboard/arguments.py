"""Validate a page's query or form with the API's fields."""

from collections.abc import Mapping
from typing import Any

from flask import abort
from marshmallow import EXCLUDE, Schema, ValidationError
from webargs.multidictproxy import MultiDictProxy
from werkzeug.datastructures import MultiDict

from kelma.api.errors import format_validation_errors
from kelma.api.v1.fields import build_fraction_field


class ThresholdsForm(Schema):
    novel = build_fraction_field("The threshold between a new word and a slip.", required=True)
    meaning = build_fraction_field("The relevance below which a known word has a new meaning.", required=True)


def parse_arguments(schema_class: type[Schema], arguments: Mapping[str, str]) -> dict[str, Any]:
    """Validate `arguments` against `schema_class`, and abort with a 422 if they are invalid.

    Blank values are ignored, since a form submits its empty fields too.
    """
    non_blank, schema = (
        MultiDict({name: text.strip() for name, text in arguments.items() if text.strip()}),
        schema_class(),
    )
    try:
        return schema.load(MultiDictProxy(non_blank, schema), unknown=EXCLUDE)
    except ValidationError as error:
        abort(422, format_validation_errors(error.messages))
