"""Address the values of a record by path, whether they are nested objects or dotted column names."""

import functools
import re
from collections.abc import Iterator, Mapping
from typing import Any

from kelma.formats.columns import normalize_name
from kelma.formats.limits import MAX_COLUMNS

FieldPath = tuple[str | int, ...]  # object keys and list indexes. A table's column is a path of one key

MAX_PATH_LENGTH = 12
MAX_LIST_ITEMS = 3  # of each list, that are searched for fields
MAX_PATH_COUNT = 2000
# A list index in a flattened name, a remark in brackets, and a column number such as the `#2_` of `#2_tweet`.
NAME_NOISE = re.compile(r"(?<=[./\[])\d+\b|(?<=\w) ?[(（][^()（）]*[)）]$|^#\d+_")


def list_leaf_paths(fields: Mapping[str, Any]) -> tuple[FieldPath, ...]:
    """Return the paths of the values in `fields` that contain no object."""

    def iter_paths(value: Any, path: FieldPath) -> Iterator[FieldPath]:
        if len(path) < MAX_PATH_LENGTH and isinstance(value, dict) and value:
            for key, child in value.items():
                yield from iter_paths(child, (*path, key))
        elif len(path) < MAX_PATH_LENGTH and isinstance(value, list) and value and isinstance(value[0], dict):
            for index, child in enumerate(value[:MAX_LIST_ITEMS]):
                yield from iter_paths(child, (*path, index))
        else:
            yield path

    paths = (path for key, value in fields.items() for path in iter_paths(value, (key,)))
    return tuple(path for path, _ in zip(paths, range(MAX_PATH_COUNT + len(fields)), strict=False))


def get_path_value(fields: Any, path: FieldPath) -> Any:
    """Return the value at `path` in `fields`, or None if there is none."""
    try:
        for key in path:
            if isinstance(fields, str):
                return None
            fields = fields[key]
    except (LookupError, TypeError):
        return None
    return fields


def format_path(path: FieldPath) -> str:
    """Return `path` as a column option names it: `record.text`."""
    return ".".join(str(key)[:100] for key in path)


def normalize_path(path: FieldPath) -> tuple[str, ...]:
    """Return the normalized names along `path`, without list indexes. `user/screenName` equals `user.screen_name`."""
    return tuple(name for key in path if isinstance(key, str) for name in _split_key(key[:200]))


@functools.lru_cache(maxsize=2 * MAX_COLUMNS)
def _split_key(key: str) -> tuple[str, ...]:
    names = tuple(filter(None, map(normalize_name, re.split("[./]", NAME_NOISE.sub("", key)))))
    return names or (key,)  # `from_id._` is not `from_id`
