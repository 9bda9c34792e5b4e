"""Takes columns from Arrow, and through it from pandas, Polars, NumPy and Parquet. Slow to import."""

from collections.abc import Callable
from typing import Any
from uuid import UUID

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from farpam_core.data.arrays import Floats
from farpam_storage.formats.cells import Cells, Moments, spell
from farpam_storage.formats.rows.values import NO_TIME, TOO_LARGE

_TICKS_PER_UNIT = {"s": 1_000_000, "ms": 1000, "us": 1}
#: The name of the type in which pandas hands over its periods.
PERIOD = "pandas.period"


def columns_of(data: Any) -> list[tuple[str, Any]]:
    """The columns of a table, with the fields of a struct under dotted names."""
    table = pa.table(data)
    while any(map(pa.types.is_struct, table.schema.types)):
        table = table.flatten()
    return list(zip(table.column_names, table.columns, strict=True))


def array_of(values: Any) -> Any:
    """An Arrow array, or a list if the values are of several types."""
    if isinstance(values, pa.Array | pa.ChunkedArray):
        return values
    try:
        if type(values).__module__.startswith("polars"):
            return values.to_list() if values.dtype.is_object() else values.to_arrow()
        if getattr(values, "dtype", None) != np.dtype(
            object
        ):  # Arrow would put all datetimes in the first's zone
            return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):
        pass
    return list(values)


def _whole(values: Any) -> Any:
    return values.combine_chunks() if isinstance(values, pa.ChunkedArray) else values


def cells_of(values: Any) -> Cells:
    values = _whole(values)
    kind = values.type
    if pa.types.is_dictionary(kind):
        names = pa.concat_arrays([values.dictionary, pa.nulls(1, kind.value_type)])
        return cells_of(names).take(values.indices.cast(pa.int32()).fill_null(len(names) - 1).to_numpy())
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
    _, offsets, data = texts.buffers()
    ends = np.frombuffer(offsets, np.int32, len(texts) + 1, 4 * texts.offset)
    return Cells(memoryview(data).cast("B") if data and data.size else b" ", ends[:-1], ends[1:])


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
    """The values as a clean CSV file would hold them."""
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
    """Arrow writes 12345678901 as 1.2345678901e+10, but Python and CSV files keep to digits up to 1e16."""
    texts = pc.if_else(pc.is_nan(values), None, values).cast(pa.string())
    if not pc.any(pc.match_substring(texts, "e+")).as_py():
        return texts
    numbers = texts.cast(pa.float64())  # not `values`, as a float32 is the number that it prints as
    is_whole = pc.and_(pc.equal(pc.floor(numbers), numbers), pc.less(pc.abs(numbers), 1e16))
    return pc.if_else(is_whole, numbers.cast(pa.int64(), safe=False).cast(pa.string()), texts)


def floats_of(values: Any) -> Floats | None:
    if not (pa.types.is_integer(values.type) or pa.types.is_float64(values.type)):
        return None
    return np.asarray(_whole(values).cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False))


def moments_of(values: Any) -> Moments | None:
    if _is_period(values.type):  # a period happens when it starts
        values = pa.array(values.to_pandas().dt.start_time)
    if not pa.types.is_timestamp(values.type):
        return None
    counts = _whole(values).cast(pa.int64()).fill_null(NO_TIME).to_numpy()
    if values.type.unit == "ns":
        ticks = (counts // 500 + 1) // 2
    else:
        scale = _TICKS_PER_UNIT[values.type.unit]
        ticks = counts.clip(-TOO_LARGE // scale + 1, TOO_LARGE // scale) * scale
    ticks[counts == NO_TIME] = NO_TIME
    return Moments(ticks, np.full(len(ticks), values.type.tz is not None))
