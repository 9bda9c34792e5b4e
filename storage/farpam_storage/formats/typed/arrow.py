"""Turns Arrow arrays into cells, numbers and times. Slow to import.

The columns of pandas, Polars, NumPy and Parquet all come through Arrow.
"""

from collections.abc import Callable
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farpam_core.data.arrays import Floats
from farpam_storage.formats.cells import Cells, Timestamps, spell
from farpam_storage.formats.rows.values import NO_TIME, TOO_LARGE

#: The name of the type in which pandas hands over its periods.
PERIOD = "pandas.period"
_TICKS_PER_UNIT = {"s": 1_000_000, "ms": 1000, "us": 1}
_NANOSECONDS_PER_HALF_TICK = 500
#: From here on, Python writes a float with an exponent.
_LEAST_WITH_EXPONENT = 1e16


def columns_of(data: Any) -> list[tuple[str, Any]]:
    """The name and the array of each column of a table. The fields of a struct have dotted names."""
    table = pa.table(data)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return list(zip(table.column_names, table.columns, strict=True))


def array_of(values: Any) -> Any:
    """A column as an Arrow array, or as a list if it holds Python's objects or Arrow cannot take it."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        if type(values).__module__.startswith("polars"):
            return values.to_list() if values.dtype.is_object() else values.to_arrow()
        # Given objects, Arrow would put all datetimes in the zone of the first.
        if getattr(values, "dtype", None) != np.dtype(object):
            return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        pass
    return list(values)


def _in_one_chunk(values: Any) -> Any:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def cells_of(values: Any) -> Cells:
    """The values as a clean CSV file would hold them. A null is an empty cell."""
    values = _in_one_chunk(values)
    kind = values.type
    if pa.types.is_dictionary(kind):
        names = pa.concat_arrays([values.dictionary, pa.nulls(1, kind.value_type)])
        codes = values.indices.cast(pa.int32()).fill_null(len(names) - 1)
        return cells_of(names).take(codes.to_numpy())
    if _is_period(kind):
        codes, periods = values.to_pandas().factorize()
        return Cells.of([*periods.astype(str), ""]).take(codes)  # the code of no period is -1
    if isinstance(kind, pa.UuidType):
        return _spelled(values.storage, lambda data: str(UUID(bytes=data)))
    if isinstance(kind, pa.BaseExtensionType):
        return cells_of(values.storage)
    if _is_binary(kind):
        return _spelled(values.cast(pa.large_binary()), spell)
    if pa.types.is_duration(kind):
        return Cells.of(values.to_pylist())
    try:
        texts = _texts(values).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return Cells.of(values.to_pylist())
    return _cells_in_place(texts)


def _cells_in_place(texts: Any) -> Cells:
    """The cells of an array of strings without nulls, which share its memory."""
    _, offsets_buffer, data_buffer = texts.buffers()
    offsets = np.frombuffer(offsets_buffer, np.int32, count=texts.offset + len(texts) + 1)[texts.offset :]
    if not data_buffer or not data_buffer.size:
        return Cells(b" ", offsets[:-1], offsets[1:])  # the data of cells is never empty
    return Cells(memoryview(data_buffer).cast("B"), offsets[:-1], offsets[1:])


def _is_period(kind: Any) -> bool:
    return isinstance(kind, pa.BaseExtensionType) and kind.extension_name == PERIOD


def _is_binary(kind: Any) -> bool:
    return kind in (pa.binary(), pa.large_binary(), pa.binary_view()) or pa.types.is_fixed_size_binary(kind)


def _spelled(values: Any, spell_one: Callable[[bytes], str]) -> Cells:
    """Calls `spell_one` once for each distinct value."""
    encoded = values.dictionary_encode(null_encoding="encode")
    names = ["" if value is None else spell_one(value) for value in encoded.dictionary.to_pylist()]
    return Cells.of(names).take(encoded.indices.to_numpy())


def _texts(values: Any) -> Any:
    """The values as an array of strings. Raises an error of Arrow's if their type has no text."""
    kind = values.type
    if pa.types.is_floating(kind):
        return _float_texts(values)
    texts = values.cast(pa.string())
    if pa.types.is_timestamp(kind):  # midnight is a date, to which a time of day may be joined
        return pc.replace_substring_regex(texts, r" 00:00:00(\.0+)?$", "")
    if pa.types.is_decimal(kind):  # a whole number has no zeros after its point, and 0 is not 0E-18
        return pc.replace_substring_regex(texts, r"\.0+$|^(0)E-[0-9]+$", r"\1")
    return texts if pa.types.is_primitive(kind) else pc.ascii_trim_whitespace(texts)


def _float_texts(values: Any) -> Any:
    """Arrow writes 12345678901 as 1.2345678901e+10, where Python and CSV files keep to digits."""
    texts = pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
    if not pc.any(pc.match_substring(texts, "e+")).as_py():
        return texts
    numbers = texts.cast(pa.float64())  # not `values`, as a float32 is the number that it prints as
    is_whole = pc.equal(pc.floor(numbers), numbers)
    is_short = pc.less(pc.abs(numbers), _LEAST_WITH_EXPONENT)
    digits = numbers.cast(pa.int64(), safe=False).cast(pa.string())
    return pc.if_else(pc.and_(is_whole, is_short), digits, texts)


def floats_of(values: Any) -> Floats | None:
    """The numbers, with NaN for a null. None unless the array holds integers or 64-bit floats."""
    if not (pa.types.is_integer(values.type) or pa.types.is_float64(values.type)):
        return None
    floats = _in_one_chunk(values).cast(pa.float64(), safe=False)
    return np.asarray(floats.to_numpy(zero_copy_only=False))


def timestamps_of(values: Any) -> Timestamps | None:
    """The times, with NO_TIME for a null. None unless the array holds timestamps or periods."""
    if _is_period(values.type):  # a period happens when it starts
        values = pa.array(values.to_pandas().dt.start_time)
    if not pa.types.is_timestamp(values.type):
        return None
    counts = _in_one_chunk(values).cast(pa.int64()).fill_null(NO_TIME).to_numpy()
    if values.type.unit == "ns":
        half_ticks = counts // _NANOSECONDS_PER_HALF_TICK
        ticks = (half_ticks + 1) // 2  # rounded to the nearest, in a way that cannot overflow
    else:
        scale = _TICKS_PER_UNIT[values.type.unit]
        ticks = counts.clip(-TOO_LARGE // scale + 1, TOO_LARGE // scale) * scale
    ticks[counts == NO_TIME] = NO_TIME
    return Timestamps(ticks, np.full(len(ticks), values.type.tz is not None))
