"""Remembers which file was being imported when the process died, so that no file kills it at every start."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

#: A file is held once the process has died this often in a row without getting further in it.
MOST_CRASHES = 5
KEY_BYTES = 16
_NO_KEY = bytes(KEY_BYTES)


class CrashLog:
    """Counts crashes by the `crash_key` of the entry that was being imported.

    The file `suspects` in the state folder is a row of keys: that of the path being imported, then one for
    each earlier crash. So after a crash, every key in it counts as one. The file is never synced, as it need
    only outlive the process, and a failure to write it is ignored.
    """

    def __init__(self, state: Path) -> None:
        self._path = state / "suspects"
        self._current = _NO_KEY
        self.n_crashes: Counter[bytes] = Counter()
        with suppress(OSError):
            keys = self._path.read_bytes()
            for start in range(0, len(keys), KEY_BYTES):
                self.n_crashes[keys[start : start + KEY_BYTES]] += 1
        del self.n_crashes[_NO_KEY]

    @property
    def keeps_crashing(self) -> bool:
        """Whether the process has died more than once in a file that is not yet held for it."""
        return any(1 < n_crashes < MOST_CRASHES for n_crashes in self.n_crashes.values())

    def has_given_up_on(self, key: bytes) -> bool:
        return self.n_crashes[key] >= MOST_CRASHES

    def allow_one_more_try(self, key: bytes) -> None:
        self.n_crashes[key] = MOST_CRASHES - 1

    def enter(self, key: bytes) -> None:
        """A crash from now on counts against this path."""
        if key != self._current:
            self._current = key
            self._save()

    def leave(self) -> None:
        """A crash from now on counts against no path."""
        self.enter(_NO_KEY)

    def clear(self, key: bytes) -> None:
        """Forgets the crashes of a path, since its import has got further or its file is gone."""
        if self.n_crashes.pop(key, None):
            self._save()

    def _save(self) -> None:
        keys = b"".join([self._current, *self.n_crashes.elements()])
        with suppress(OSError):
            descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            try:
                n_written = os.write(descriptor, keys)
                os.ftruncate(descriptor, n_written)
            finally:
                os.close(descriptor)
