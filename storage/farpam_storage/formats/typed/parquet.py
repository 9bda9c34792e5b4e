"""Parquet files. Slow to import."""

import io
from collections.abc import Iterator
from functools import cache, partial
from threading import Lock
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from farpam_storage.formats.batch import FileError
from farpam_storage.formats.cells import BATCH_ROWS, SAMPLE_ROWS
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.limits import MIB, largest_unpacked_size
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.typed.arrow import PERIOD, columns_of
from farpam_storage.formats.typed.frames import column_parts, used_names

#: A table with many columns in use is read in fewer rows at a time.
_BATCH_CELLS = 3 * BATCH_ROWS
#: What a row counts as, when a file is held to the limit on how far gzip data may expand.
_ROW_BYTES = 8


def parquet_parts(file: BinaryIO, job: Job) -> Iterator[InputPart]:
    try:
        yield from _parts(file, job)
    except MemoryError:
        raise
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise FileError(f"the Parquet data is damaged or cut short ({str(error).strip()[:200]!r})") from None


def _open(file: BinaryIO) -> Any:
    """Arrow would take INT96 times in nanoseconds, which reach only from 1677 to 2262."""
    options = {"pre_buffer": False, "buffer_size": MIB // 16, "coerce_int96_timestamp_unit": "us"}
    parquet = pq.ParquetFile(file, **options)
    extensions = [(field.metadata or {}).get(b"ARROW:extension:name") for field in parquet.schema_arrow]
    if PERIOD.encode() in extensions:
        _register_periods()
        return pq.ParquetFile(file, **options)
    return parquet


def _register_periods() -> None:
    try:
        import pandas as pd
    except ImportError:
        raise FileError("a column holds periods of pandas: install pandas to read them") from None
    pa.array(pd.array([], "period[D]"))  # pandas tells Arrow of its types when it first hands one over


def _check_size(metadata: Any, n_bytes: int) -> None:
    n_rows = sum(metadata.row_group(number).num_rows for number in range(metadata.num_row_groups))
    if n_rows * _ROW_BYTES > largest_unpacked_size(n_bytes):
        raise FileError(
            f"the Parquet data expands to {n_rows:,} rows from {n_bytes:,} bytes: if that is right, split it"
        )


def _parts(file: BinaryIO, job: Job) -> Iterator[InputPart]:
    parquet = _open(file)
    _check_size(parquet.metadata, file.seek(0, io.SEEK_END))
    empty = pa.Table.from_batches([], parquet.schema_arrow)
    names = used_names([name for name, _ in columns_of(empty)], job)
    in_utc = {column.path for column in parquet.schema if column.physical_type == "INT96"}
    n_rows = min(BATCH_ROWS, _BATCH_CELLS // max(len(names), 1) + 1)
    batches = parquet.iter_batches(n_rows, columns=names, use_threads=False)
    lock = Lock()  # one thread may ask for the first rows while another fetches the next batch
    first_rows = cache(partial(_first_rows, file, lock))
    line = 1
    while True:
        with lock:
            batch = next(batches, None)
        if batch is None:
            return
        columns = dict(columns_of(batch))
        for name in in_utc & columns.keys():
            columns[name] = columns[name].cast(pa.timestamp("us", "UTC"))
        yield from column_parts(columns, range(line, line + batch.num_rows), first_rows)
        line += batch.num_rows


def _first_rows(file: BinaryIO, lock: Lock) -> dict[str, Any]:
    with lock:
        parquet = _open(file)
        names = [column.path for column in parquet.schema if not column.max_repetition_level]
        return dict(columns_of(next(parquet.iter_batches(SAMPLE_ROWS, columns=names, use_threads=False))))
