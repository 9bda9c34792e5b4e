"""How much memory the reading of one file may take, and which files could take more."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import BinaryIO

from farpam_core.runtime.machine import allowed_memory
from farpam_storage.formats import streams
from farpam_storage.formats.batch import Batch, FileError
from farpam_storage.formats.objects import is_json_document
from farpam_storage.formats.pieces import Piece
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.streams import MIB
from farpam_storage.formats.text.parts import head

Reader = Callable[[BinaryIO], Iterator[Piece]]

#: A file may take this much, and this many times its size on top. Gzip counts as so many times larger.
_ALLOWANCE = 256 * MIB
_RATIO = 200
_GZIP_FACTOR = 10
#: The most memory that a byte of JSON, msgpack or SPMF can turn into, as in a list of empty objects.
_WORST_EXPANSION = 100
#: A child holds back at most one event, reading or reject for so many bytes of its cap.
_ITEM_BYTES = 1000
#: Formats in which a small file can expand without bound or crash a library, and the module that reads each.
_MODULES = {
    "parquet": "farpam_storage.formats.typed.parquet",
    "xlsx": "farpam_storage.formats.typed.workbooks",
    "xes": "farpam_storage.formats.typed.xes",
}
_ADVICE = {
    "parquet": "split it, or export it as CSV",
    "xlsx": "delete any stray cell far from the table (Ctrl+End finds it), or save the table as CSV",
    "json": "write it as JSON Lines, with one row a line",
    "jsonl": "write it with one row a line",
}


def memory_cap(file: BinaryIO) -> int:
    """In bytes."""
    size = file.seek(0, io.SEEK_END)
    if streams.is_gzip(file):
        size *= _GZIP_FACTOR
    return min(_ALLOWANCE + _RATIO * size, allowed_memory() // 2)


def is_risky(file: BinaryIO, format: str, encoding: str | None) -> bool:
    """Whether reading the file could crash or pass its cap. Lines cannot, as their length is limited."""
    if format in _MODULES:
        return True
    if format == "csv":
        return False
    most = memory_cap(file) // _WORST_EXPANSION
    if not streams.is_gzip(file) and file.seek(0, io.SEEK_END) <= most:
        return False
    if format in ("json", "jsonl") and not is_json_document(head(file, encoding), format):
        return False
    n_bytes = 0
    for block in streams.all_blocks(file, MIB):
        n_bytes += len(block)
        if n_bytes > most:
            return True
    return False


def capped_pieces(read: Reader, file: BinaryIO, format: str, job: Job) -> Iterator[Piece]:
    """What `read(file)` gives in a child process, or a FileError if it passes the file's cap."""
    from farpam_storage.formats.capped import CrashError, read_capped

    cap = memory_cap(file)
    if job.numberings is not None:  # the file is read whole
        read = partial(_joined_pieces, read, cap // _ITEM_BYTES, job.options.skip_bad_rows)
    problem = f"takes more than {cap // MIB:,} MiB of memory to read"
    advice = _ADVICE.get(format, "split it")
    if cap == allowed_memory() // 2:
        advice += "; or allow farpam more memory"
    try:
        yield from read_capped(read, file, cap, _MODULES.get(format))
    except MemoryError:
        raise FileError(f"the file {problem}: {advice}") from None
    except CrashError:
        raise FileError(f"the file {problem}, or is damaged: {advice}") from None


def _joined_pieces(read: Reader, most_items: int, skips_bad_rows: bool, file: BinaryIO) -> Iterator[Piece]:
    """Fewer and larger pieces. Each that a child sends repeats all the names that the pieces share."""
    batches: list[Batch] = []
    n_items = 0
    for piece in read(file):
        batch = piece.batch
        if batch.starts_over:
            batches.clear()
            yield piece
            continue
        batches.append(batch)
        n_items += len(batch.events) + len(batch.readings or ()) + len(batch.rejects)
        if n_items > most_items or (batch.rejects and not skips_bad_rows):
            yield Piece(Batch.concat(batches), None)
            batches.clear()
            n_items = 0
    if batches:
        yield Piece(Batch.concat(batches), None)
