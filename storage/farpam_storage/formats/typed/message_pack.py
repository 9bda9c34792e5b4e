"""Rows in msgpack: a stream of maps, or of arrays of them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any, NamedTuple

import msgpack

from farpam_core.messages import Message
from farpam_storage.formats.batch import FileError, Reject
from farpam_storage.formats.objects import (
    OBJECT_ROWS,
    LocatedValue,
    PartBuilder,
    are_plain_rows,
    numbered_table,
    rows_within,
)
from farpam_storage.formats.parts import InputPart
from farpam_storage.formats.raw.limits import LARGEST_DOCUMENT, MIB
from farpam_storage.formats.rows.context import ReadContext

_UNPACKING: dict[str, Any] = {
    "timestamp": 3,  # as datetimes
    "strict_map_key": False,
    "unicode_errors": "backslashreplace",
    "max_map_len": 1 << 16,  # far more keys than a row has
}
#: What the library raises for data that it cannot unpack.
_FAILURES = (ValueError, TypeError, OverflowError, msgpack.UnpackException)
_MAP_WITH_ONE_KEY = b"\x81"


class _PackedValues(NamedTuple):
    """Some whole values, not yet unpacked."""

    data: bytes
    ends: list[int]  #: where each ends


def msgpack_parts(blocks: Iterable[bytes], context: ReadContext) -> Iterator[InputPart]:
    """The rows, numbered from 1. Damage refuses a file, but a post keeps the rows that come before it."""
    n_rows = 0
    try:
        for packed in _whole_values(iter(blocks)):
            part = _part(_unpacked(packed), n_rows + 1, context.most_listed)
            n_rows += part.n_rows
            yield part
        return
    except FileError:  # which is a ValueError too
        raise
    except EOFError:
        problem = Message("the msgpack data is cut short after row {row}", row=n_rows)
    except msgpack.BufferFull:
        problem = Message(
            "a msgpack value may hold at most {size} MiB: split it", size=LARGEST_DOCUMENT // MIB
        )
    except _FAILURES:
        problem = Message("the data after row {row} is not msgpack", row=n_rows)
    if not (context.is_fragment and n_rows):
        raise FileError(problem)
    yield InputPart(None, [Reject(n_rows + 1, "", problem)])


def _part(values: list[Any], first_row: int, most_listed: int | None) -> InputPart:
    """The rows among the values and within their wrappers. Each has a number of its own."""
    if not are_plain_rows(values):
        values = _without_wrappers(values)
    if set(map(type, values)) == {dict}:  # no row is bad, so none needs a step of Python
        return InputPart(numbered_table(values, first_row))
    builder = PartBuilder(most_listed)
    for row, value in enumerate(values, first_row):
        if not isinstance(value, dict) and not builder.lists_more:
            builder.count_bad_row()
        elif isinstance(value, Exception):
            reason = Message("the row cannot be unpacked: {detail}", detail=str(value))
            builder.add_reject(Reject(row, "", reason))
        else:
            builder.add(LocatedValue(row, value))
    return builder.part()


def _without_wrappers(values: list[Any]) -> list[Any]:
    rows = []
    for value in values:
        members = rows_within(value)
        if members is None:
            rows.append(value)
        else:
            rows.extend(members)
    return rows


def _whole_values(blocks: Iterator[bytes]) -> Iterator[_PackedValues]:
    """Up to OBJECT_ROWS values at a time. An array at the start comes as its elements.

    Nothing is built until all its bytes are there, as the library reserves room for any declared length.
    Raises EOFError if the data is cut short.
    """
    first_block = next(blocks, b"")
    start, n_declared = _array_start(first_block)
    scanner = msgpack.Unpacker(max_buffer_size=LARGEST_DOCUMENT)
    pending = bytearray()  # what the scanner has been fed, and has not been yielded
    n_bytes_yielded = 0
    n_values = 0
    for block in chain([first_block[start:]], blocks):
        scanner.feed(block)
        pending += block
        failure = None
        while failure is None:
            ends, failure = _skip_values(scanner, origin=n_bytes_yielded)
            if ends:
                yield _PackedValues(bytes(pending[: ends[-1]]), ends)
                del pending[: ends[-1]]
                n_bytes_yielded += ends[-1]
                n_values += len(ends)
        if not isinstance(failure, msgpack.OutOfData):
            raise failure
    if pending or n_values < n_declared:
        raise EOFError


def _skip_values(scanner: Any, origin: int) -> tuple[list[int], Exception | None]:
    """Where up to OBJECT_ROWS values end, counted from `origin`, and the failure if there were fewer."""
    ends = []
    try:
        for _ in range(OBJECT_ROWS):
            scanner.skip()
            ends.append(scanner.tell() - origin)
    except _FAILURES as failure:
        return ends, failure
    return ends, None


def _array_start(data: bytes) -> tuple[int, int]:
    """Where the elements start and how many there are, if the data is an array or a wrapper around one."""
    scanner = msgpack.Unpacker()
    scanner.feed(data)
    with suppress(*_FAILURES):
        if data.startswith(_MAP_WITH_ONE_KEY):
            scanner.read_map_header()
            scanner.skip()
        n_elements = scanner.read_array_header()
        return scanner.tell(), n_elements
    return 0, 0


def _unpacked(packed: _PackedValues) -> list[Any]:
    """The values. One that cannot be built, such as a time past the year 9999, comes as its error."""
    unpacker = msgpack.Unpacker(max_buffer_size=LARGEST_DOCUMENT, **_UNPACKING)
    unpacker.feed(packed.data)
    with suppress(*_FAILURES):
        return list(unpacker)
    values = []
    for start, end in pairwise([0, *packed.ends]):
        try:
            values.append(msgpack.unpackb(packed.data[start:end], **_UNPACKING))
        except _FAILURES as error:
            values.append(error.with_traceback(None))
    return values
