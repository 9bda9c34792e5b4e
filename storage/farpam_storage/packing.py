"""The checksummed msgpack container of snapshots, checkpoints and entries of the change log.

It is a stream of msgpack objects: the list [kind, version, CRC-32 of the head, head], then one `bin` for each
array. The head is itself msgpack: the fields, and the name, type, length and CRC-32 of each array. So the
fields can be read alone, and an array goes from the file straight into its place.
"""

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
EVENTS = "farpam events"
Arrays = dict[str, NDArray[Any]]

_TYPES = ("<i4", "<i8")
_LONGEST_BIN = 1 << 30


def write(file: BinaryIO, kind: str, fields: Mapping[str, Any], arrays: Arrays) -> None:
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
    size = file.seek(0, os.SEEK_END)
    file.seek(0)
    with malformed_is_damaged():
        unpacker = msgpack.Unpacker(file, read_size=min(size + 1, 16384), max_buffer_size=size + 1)
        found, version, checksum, head = unpacker.unpack()
        if found != kind or checksum != _checksum(version, head):
            raise DamagedError("its checksum is wrong")
        if version > VERSION:
            raise NewerVersionError(f"it has format {version}, and this farpam reads up to {VERSION}")
        fields, layout = msgpack.unpackb(head)
        if not with_arrays:
            return fields, {}
        file.seek(unpacker.tell())
        return fields, {name: _read_array(file, size, *shape) for name, *shape in layout}


@contextmanager
def malformed_is_damaged() -> Iterator[None]:
    """Around code that takes apart what a file claims to hold."""
    try:
        yield
    except (msgpack.UnpackException, ValueError, TypeError, LookupError, AttributeError, OverflowError):
        raise DamagedError("it is cut short or malformed") from None


def _checksum(version: int, head: bytes) -> int:
    return zlib.crc32(head, version)


def _bins(array: NDArray[Any]) -> Iterator[tuple[bytes, memoryview]]:
    """The array's memory in parts that fit a msgpack `bin 32`, each with the bytes that open it."""
    memory = array.view(np.uint8).data
    for start in range(0, len(memory), _LONGEST_BIN):
        part = memory[start : start + _LONGEST_BIN]
        yield b"\xc6" + len(part).to_bytes(4), part


def _read_array(file: BinaryIO, size: int, dtype: str, length: int, checksum: int) -> NDArray[Any]:
    if dtype not in _TYPES or not 0 <= length <= size:
        raise DamagedError("it is cut short or malformed")
    array = np.empty(length, dtype)
    for opening, part in _bins(array):
        if file.read(len(opening)) != opening or file.readinto(part) != len(part):  # type: ignore[attr-defined]
            raise DamagedError("it is cut short or malformed")
    if zlib.crc32(array.data) != checksum:
        raise DamagedError("its checksum is wrong")
    return array.astype(array.dtype.newbyteorder("="), copy=False)


def write_events(file: BinaryIO, events: Events, **fields: Any) -> None:
    """Writes events with only the names that they use."""
    arrays: Arrays = {"earliest": events.earliest}
    if events.latest is not events.earliest:
        arrays["latest"] = events.latest
    for name, column in (("entity", events.entity), ("label", events.label), ("id", events.id)):
        if column:
            used = column.compact()
            fields[name], arrays[name] = list(used.names), used.codes
    write(file, EVENTS, fields | {"dated": events.dated}, arrays)


def read_events(file: BinaryIO) -> tuple[Events, dict[str, Any]]:
    fields, arrays = read(file, EVENTS)
    texts = {name: Texts(arrays[name], fields[name]) for name in ("entity", "label", "id") if name in arrays}
    earliest = arrays["earliest"]
    latest = arrays.get("latest", earliest)
    return Events(texts["entity"], texts["label"], earliest, latest, fields["dated"], texts.get("id")), fields
