"""Rows in msgpack: a stream of maps, or of arrays of them."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, pairwise
from typing import Any

import msgpack

from farpam_storage.formats.batch import FileError, Reject
from farpam_storage.formats.lines import Part
from farpam_storage.formats.objects import OBJECT_ROWS, values_part
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.streams import LARGEST_DOCUMENT, MIB

_UNPACKING: dict[str, Any] = {
    "timestamp": 3,  # as datetimes
    "strict_map_key": False,
    "unicode_errors": "backslashreplace",
    "max_map_len": 1 << 16,
}
_DAMAGE = (ValueError, TypeError, OverflowError, msgpack.UnpackException)


def msgpack_parts(blocks: Iterable[bytes], job: Job) -> Iterator[Part]:
    """The rows, numbered from 1. A post keeps those that come before any damage."""
    n_rows = 0
    try:
        for packed, ends in _runs(iter(blocks)):
            part = values_part(_unpacked(packed, ends), n_rows + 1, job.most_listed)
            n_rows += part.n_rows
            yield part
        return
    except FileError:
        raise
    except EOFError:
        problem = f"the msgpack data is cut short after row {n_rows}"
    except msgpack.BufferFull:
        problem = f"a msgpack value may hold at most {LARGEST_DOCUMENT // MIB} MiB: split it"
    except _DAMAGE:
        problem = f"the data after row {n_rows} is not msgpack"
    if not (job.is_fragment and n_rows):
        raise FileError(problem)
    yield Part(None, [Reject(n_rows + 1, "", problem)])


def _runs(blocks: Iterator[bytes]) -> Iterator[tuple[bytes, list[int]]]:
    """Runs of whole values, with where each ends. An array at the start comes as its elements.

    Nothing is built until all its bytes are there, as the library reserves room for any declared length.
    """
    first = next(blocks, b"")
    start, n_declared = _array_start(first)
    scanner = msgpack.Unpacker(max_buffer_size=LARGEST_DOCUMENT)
    pending = bytearray()
    n_passed = n_values = 0
    for block in chain([first[start:]], blocks):
        scanner.feed(block)
        pending += block
        while True:
            ends: list[int] = []
            try:
                while len(ends) < OBJECT_ROWS:
                    scanner.skip()
                    ends.append(scanner.tell() - n_passed)
                problem = None
            except _DAMAGE as error:
                problem = error
            if ends:
                yield bytes(pending[: ends[-1]]), ends
                del pending[: ends[-1]]
                n_passed += ends[-1]
                n_values += len(ends)
            if isinstance(problem, msgpack.OutOfData):
                break
            if problem:
                raise problem
    if pending or n_values < n_declared:
        raise EOFError


def _array_start(data: bytes) -> tuple[int, int]:
    """Where the elements start and how many there are, if the data is an array or a wrapper around one."""
    scanner = msgpack.Unpacker()
    scanner.feed(data)
    with suppress(*_DAMAGE):
        if data.startswith(b"\x81"):  # a map with one key
            scanner.read_map_header()
            scanner.skip()
        n_elements = scanner.read_array_header()
        return scanner.tell(), n_elements
    return 0, 0


def _unpacked(packed: bytes, ends: list[int]) -> list[Any]:
    """The values. One that cannot be built, such as a time past the year 9999, comes as its error."""
    unpacker = msgpack.Unpacker(max_buffer_size=LARGEST_DOCUMENT, **_UNPACKING)
    unpacker.feed(packed)
    with suppress(*_DAMAGE):
        return list(unpacker)
    values = []
    for start, end in pairwise([0, *ends]):
        try:
            values.append(msgpack.unpackb(packed[start:end], **_UNPACKING))
        except _DAMAGE as error:
            values.append(error.with_traceback(None))
    return values
