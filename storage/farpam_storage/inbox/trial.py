"""Reads a file in a process of its own, to tell one that kills its reader from one that was only unlucky."""

import os
import pickle
import signal
import subprocess
import sys
from contextlib import suppress

from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.files import read_pieces
from farpam_storage.inbox.content import Content
from farpam_storage.sources import Source

#: A reader that gives no piece for so many seconds is ended, and has failed.
_PATIENCE = 300
#: The import died within one step of its cursor, and a step is fewer pieces than this.
_MOST_PIECES = 16


class Trial:
    def __init__(self, content: Content, name: str, source: Source, cursor: bytes | None) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, str(os.getpid())],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,  # a traceback might quote a row
            pass_fds=[content.descriptor],
            start_new_session=True,  # Ctrl-C is no verdict on the file
        )
        assert self._process.stdin
        with suppress(BrokenPipeError), self._process.stdin as pipe:
            pickle.dump((content, name, source, cursor), pipe)

    def has_ended(self, within: float) -> bool:
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(within)
        return self._process.returncode is not None

    @property
    def fatal_signal(self) -> str | None:
        """What killed the process, in words. A mere error is left for the import to report."""
        status = self._process.returncode
        return signal.strsignal(-status) if status < 0 else None

    def close(self) -> None:
        self._process.kill()
        self._process.wait()


def _read(parent: int, content: Content, name: str, source: Source, packed: bytes | None) -> None:
    cursor = Cursor.unpack(packed) if packed else None
    pieces = read_pieces(content.file(), name, source.read, cursor, changes=source.signals.changes)
    signal.alarm(_PATIENCE)
    for n_pieces, piece in enumerate(pieces, 1):
        if os.getppid() != parent or (piece.cursor and n_pieces >= _MOST_PIECES):
            return
        signal.alarm(_PATIENCE)


if __name__ == "__main__":
    _read(int(sys.argv[1]), *pickle.load(sys.stdin.buffer))
