"""Copy a Parquet file with its schema, replacing the corrected values."""

from collections.abc import Iterable
from typing import IO, Any

import pyarrow
from pyarrow import parquet

from kelma.formats.archives import InputFile, open_seekable
from kelma.formats.rewriting.changes import TextRow, replace_path_value

BATCH_SIZE_ROWS = 4096


def rewrite_parquet(file: InputFile, rows: Iterable[TextRow], output: IO[bytes]) -> None:
    """Copy `file` to `output` with the changes of `rows`."""
    changed_rows = (row for row in rows if row.changes)
    row, first_number = next(changed_rows, None), 1  # The reader checks the file's size limits first.
    with open_seekable(file) as stream:
        reader = parquet.ParquetFile(stream, pre_buffer=False)
        stored_names = list(dict.fromkeys(reader.schema_arrow.names))
        with parquet.ParquetWriter(output, reader.schema_arrow) as writer:
            for batch in reader.iter_batches(BATCH_SIZE_ROWS, use_threads=False):
                columns: dict[str, list[Any]] = {}
                while row and (index := row.number - first_number) < batch.num_rows:
                    for (key, *path), corrected in row.changes.items():
                        # The reader may have renamed the columns, after a header in a row.
                        if (name := stored_names[list(row.row.fields).index(str(key))]) not in columns:
                            columns[name] = batch[name].to_pylist()
                        columns[name][index] = replace_path_value(columns[name][index], tuple(path), corrected.text)
                    row = next(changed_rows, None)
                arrays = [
                    pyarrow.array(columns[column.name], column.type) if column.name in columns else array
                    for column, array in zip(batch.schema, batch.columns, strict=True)
                ]
                writer.write_batch(pyarrow.record_batch(arrays, schema=batch.schema))
                first_number += batch.num_rows
