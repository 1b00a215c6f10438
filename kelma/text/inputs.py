"""Validate the texts that a caller passes to the library."""

import reprlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

MISSING_TYPE_NAMES = ("NoneType", "NAType", "NaTType")  # by name, because pandas is not a dependency


def iter_texts(texts: Iterable[Any], name: str = "texts") -> Iterator[str | None]:
    """Yield each of `texts`, with None for a missing value. A TypeError refers to `texts` as `name`."""
    if isinstance(texts, str):
        raise TypeError(f"{name} must be a list of texts, got a single string.")
    # Iterating over a table yields its column names.
    if isinstance(texts, bytes | Mapping) or hasattr(texts, "columns") or not isinstance(texts, Iterable):
        raise TypeError(f"{name} must be a list or one column of texts, got {type(texts).__name__}.")
    for index, text in enumerate(texts):
        if isinstance(text, str):
            yield text
        elif type(text).__name__ in MISSING_TYPE_NAMES or (isinstance(text, float) and text != text):  # NaN != NaN
            yield None
        else:
            raise TypeError(
                f"{name}[{index}] must be a string or a missing value, got {type(text).__name__} {reprlib.repr(text)}."
            )
