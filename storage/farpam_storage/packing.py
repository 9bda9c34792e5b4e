"""The checksummed msgpack container of snapshots, checkpoints and entries of the change log.

It is a stream of msgpack objects: the list [kind, version, CRC-32 of the head, head], then one `bin` for each
array. The head is itself msgpack: the fields, and the name, type, length and CRC-32 of each array. So the
fields can be read alone, and an array goes from the file straight into its place.
"""

import io
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import msgpack
import numpy as np
from numpy.typing import NDArray

from farpam_core.data.events import Events, Texts
from farpam_storage.state import DamagedError, NewerVersionError

VERSION = 1
#: The kind of container that `write_events` makes.
EVENTS = "farpam events"

Arrays = dict[str, NDArray[Any]]

#: The types that an array may have: little-endian integers of 32 and 64 bits.
_TYPES = ("<i4", "<i8")
#: The byte that opens a msgpack `bin 32`. Its length follows, in four bytes.
_BIN_32 = b"\xc6"
#: A longer array is cut into several, since four bytes could not give its length.
_LONGEST_BIN = 1 << 30
#: So many bytes at a time are read for the head, so that reading it alone does not read the arrays too.
_READ_SIZE = 16384


def write(file: BinaryIO, kind: str, fields: Mapping[str, Any], arrays: Arrays) -> None:
    """`fields` is plain data. The arrays have one dimension, and one of the allowed types."""
    arrays = {name: np.ascontiguousarray(each, each.dtype.newbyteorder("<")) for name, each in arrays.items()}
    layout = [[name, each.dtype.str, len(each), zlib.crc32(each.data)] for name, each in arrays.items()]
    head = msgpack.packb([fields, layout])
    file.write(msgpack.packb([kind, VERSION, _checksum(VERSION, head), head]))
    for array in arrays.values():
        for opening, part in _bins(array):
            file.write(opening)
            file.write(part)


def read(file: BinaryIO, kind: str, with_arrays: bool = True) -> tuple[dict[str, Any], Arrays]:
    """The fields and arrays. Raises DamagedError or NewerVersionError, to which the caller adds the name."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(0)
    with malformed_is_damaged():
        most_bytes = file_size + 1  # msgpack would take 0, for an empty file, as no limit
        unpacker = msgpack.Unpacker(file, read_size=min(most_bytes, _READ_SIZE), max_buffer_size=most_bytes)
        found_kind, version, checksum, head = unpacker.unpack()
        if found_kind != kind or checksum != _checksum(version, head):
            raise _wrong_checksum()
        if version > VERSION:
            raise NewerVersionError(
                "it has format {version}, and this farpam reads up to {newest}",
                version=version,
                newest=VERSION,
            )
        fields, layout = msgpack.unpackb(head)
        arrays: Arrays = {}
        if with_arrays:
            file.seek(unpacker.tell())
            for name, dtype, length, array_checksum in layout:
                if dtype not in _TYPES or not 0 <= length <= file_size:
                    raise _malformed()
                arrays[name] = _read_array(file, dtype, length, array_checksum)
        return fields, arrays


@contextmanager
def malformed_is_damaged() -> Iterator[None]:
    """Around code that takes apart what a file claims to hold: turns its errors into a DamagedError."""
    try:
        yield
    except (msgpack.UnpackException, ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise _malformed() from None


def _malformed() -> DamagedError:
    return DamagedError("it is cut short or malformed")


def _wrong_checksum() -> DamagedError:
    return DamagedError("its checksum is wrong")


def _checksum(version: int, head: bytes) -> int:
    """It starts from the version, so that a damaged version is not taken for a newer one."""
    return zlib.crc32(head, version)


def _bins(array: NDArray[Any]) -> Iterator[tuple[bytes, memoryview]]:
    """The array's memory in parts that fit a msgpack `bin 32`, each with the bytes that open it."""
    memory = array.view(np.uint8).data
    for start in range(0, len(memory), _LONGEST_BIN):
        part = memory[start : start + _LONGEST_BIN]
        yield _BIN_32 + len(part).to_bytes(length=4), part


def _read_array(file: BinaryIO, dtype: str, length: int, checksum: int) -> NDArray[Any]:
    array = np.empty(length, dtype)
    for opening, part in _bins(array):
        if file.read(len(opening)) != opening:
            raise _malformed()
        if file.readinto(part) != len(part):  # type: ignore[attr-defined]
            raise _malformed()
    if zlib.crc32(array.data) != checksum:
        raise _wrong_checksum()
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def write_events(file: BinaryIO, events: Events, **fields: Any) -> None:
    """Writes events, with only the names that they use, and any further fields."""
    arrays: Arrays = {"earliest": events.earliest}
    if events.latest is not events.earliest:
        arrays["latest"] = events.latest
    for name, column in (("entity", events.entity), ("label", events.label), ("id", events.id)):
        if column is not None:
            used = column.compact()
            fields[name] = list(used.names)
            arrays[name] = used.codes
    write(file, EVENTS, fields | {"dated": events.dated}, arrays)


def read_events(file: BinaryIO) -> tuple[Events, dict[str, Any]]:
    """The events and the fields that `write_events` wrote."""
    fields, arrays = read(file, EVENTS)
    entity = Texts(arrays["entity"], fields["entity"])
    label = Texts(arrays["label"], fields["label"])
    ids = Texts(arrays["id"], fields["id"]) if "id" in arrays else None
    earliest = arrays["earliest"]
    latest = arrays.get("latest", earliest)
    return Events(entity, label, earliest, latest, fields["dated"], ids), fields


def pack_events(events: Events) -> bytes:
    """The events as the value of one cell of the store."""
    file = io.BytesIO()
    write_events(file, events)
    return file.getvalue()


def unpack_events(packed: bytes) -> Events:
    events, _ = read_events(io.BytesIO(packed))
    return events
