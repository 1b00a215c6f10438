"""A column type for translatable messages."""

from sqlalchemy import Dialect, Text, TypeDecorator

from kelma.errors import deserialize_message, serialize_message


class MessageText(TypeDecorator[str]):
    """A Message, stored with its template and values, so that it can be translated when it is read."""

    impl = Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else serialize_message(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> str | None:
        return None if value is None else deserialize_message(value)
