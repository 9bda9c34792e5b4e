"""Parses a file in a worker after a crash, to tell a file that kills the parser from an innocent one."""

import signal
from contextlib import suppress
from multiprocessing.connection import Connection

from farpam_core.runtime.worker import Worker, WorkerEndedError
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.inbox.content import OpenFile
from farpam_storage.sources import Source

#: A parser that gives no piece for this many seconds is killed, which counts against the file.
_SECONDS_PER_PIECE = 300
#: The crash came within one step of the stored cursor, and a step is fewer pieces than this.
_MOST_PIECES = 16


class CrashProbe:
    """Starts parsing at the packed `cursor`, or at the start of the file. Nothing is stored."""

    def __init__(self, content: OpenFile, name: str, source: Source, cursor: bytes | None) -> None:
        self._status: int | None = None
        self._worker = Worker(_parse, descriptors=[content.descriptor])
        with suppress(WorkerEndedError):  # its exit status tells why
            self._worker.send((content, name, source, cursor))

    def wait(self, seconds: float) -> bool:
        """Waits for the worker to end, at most this long, and says whether it has."""
        self._status = self._worker.exit_status(seconds)
        return self._status is not None

    @property
    def fatal_signal(self) -> str | None:
        """The signal that killed the worker, in words. An exception is left for the import to report."""
        if self._status is None or self._status >= 0:
            return None
        return signal.strsignal(-self._status)

    def close(self) -> None:
        self._worker.stop()


def _parse(channel: Connection) -> None:
    """Runs in the worker."""
    content, name, source, packed_cursor = channel.recv()
    cursor = Cursor.unpack(packed_cursor) if packed_cursor else None
    pieces = read_pieces(content.raw(), name, source.read, cursor, changes=source.signals.changes)
    signal.alarm(_SECONDS_PER_PIECE)
    for n_pieces, piece in enumerate(pieces, 1):
        # A format without cursors is always imported from its start, so the crash may have come anywhere.
        if piece.cursor and n_pieces >= _MOST_PIECES:
            return
        signal.alarm(_SECONDS_PER_PIECE)
