"""A file of a fixed size, whose bytes a function fetches."""

import io
from collections.abc import Callable
from typing import Any


class VirtualFile(io.RawIOBase):
    """A file that can be read and sought in, but is not on disk.

    `fill(buffer, offset)` writes the bytes from `offset` on into the buffer, and returns how many it wrote.
    """

    def __init__(self, fill: Callable[[memoryview, int], int], size: int) -> None:
        self._fill = fill
        self._size = size
        self._offset = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._offset, io.SEEK_END: self._size}
        self._offset = max(0, origins[whence] + offset)
        return self._offset

    def readinto(self, buffer: Any) -> int:
        n_left = self._size - self._offset
        if n_left <= 0:
            return 0
        n_bytes = self._fill(memoryview(buffer)[:n_left], self._offset)
        self._offset += n_bytes
        return n_bytes
