"""Turn the cells of a JSON document that is stored by column into rows, in constant memory."""

import contextlib
import itertools
import json
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO, Any

from kelma.errors import KelmaError, Message

MAX_JSON_COLUMNS = 500  # each has a temporary file
SPOOL_BYTES = 2**15


def transpose_cells(cells: Iterable[tuple[str, str, Any]]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the key and fields of each row, from the (column, row key, value) `cells` of one column after another."""
    with contextlib.ExitStack() as stack:
        spools: dict[str, IO[str]] = {}
        for column, row_key, value in cells:
            if column not in spools:
                if len(spools) == MAX_JSON_COLUMNS:
                    raise KelmaError(Message("It has over {limit:,} columns.", limit=MAX_JSON_COLUMNS))
                spools[column] = stack.enter_context(tempfile.SpooledTemporaryFile(SPOOL_BYTES, "w+", prefix="kelma-"))
            spools[column].write(json.dumps([row_key, value]) + "\n")
        for spool in spools.values():
            spool.seek(0)
        for lines in itertools.zip_longest(*spools.values(), fillvalue="[null, null]"):
            row_keys, values = zip(*map(json.loads, lines), strict=True)
            if len(set(row_keys)) > 1:
                raise KelmaError(
                    Message("Its columns do not have the same rows. Save it with one object for each post.")
                )
            yield row_keys[0], dict(zip(spools, values, strict=True))
