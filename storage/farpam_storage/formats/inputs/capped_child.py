"""What runs in the worker of `capped`: one reader after another, each under the limits that it is given."""

import io
import pickle
import resource
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from farpam_core.errors import FarpamError
from farpam_core.messages import Message
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.raw.virtual_file import VirtualFile

#: The CPU time that a reader may use between two messages. That stops a library that loops.
_MOST_SECONDS = 120
#: How many bytes are asked of the parent at a time.
_LEAST_READ = 1 << 16
_MOST_READ = 1 << 20
#: The highest that Linux has: if memory runs out, a reader is killed even before the other workers.
_OUT_OF_MEMORY_SCORE = 1000


class CappedRequest(NamedTuple):
    """From the parent: read the file that it has open."""

    reader: Callable[[BinaryIO], Iterator[Any]]
    file_size: int
    max_bytes: int  #: of memory, on top of what the worker has once `module` is imported
    module: str | None


class BytesWanted(NamedTuple):
    """To the parent, which replies with these bytes of the file."""

    offset: int
    n_bytes: int


class ReaderYielded(NamedTuple):
    """To the parent: the reader's next item."""

    item: Any


class ReaderFinished(NamedTuple):
    """To the parent: the last message about a file."""

    error: Exception | None  #: for the parent to raise


class _ParentChannel:
    """The worker's end of the channel."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._lock = threading.Lock()  # a reader may fetch its next part on a second thread

    def send(self, message: BytesWanted | ReaderYielded | ReaderFinished) -> None:
        signal.setitimer(signal.ITIMER_PROF, _MOST_SECONDS)
        data = pickle.dumps(message, protocol=5)  # which copies arrays less often than the default does
        with self._lock:
            self._connection.send_bytes(data)

    def fill(self, buffer: memoryview, offset: int) -> int:
        """Fetches bytes of the parent's file into the buffer, and returns how many."""
        self.send(BytesWanted(offset, min(len(buffer), _MOST_READ)))
        data = self._connection.recv()
        buffer[: len(data)] = data
        return len(data)


def serve(connection: Connection) -> None:
    """Carries out requests until the parent closes the channel."""
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text(str(_OUT_OF_MEMORY_SCORE))
    parent = _ParentChannel(connection)
    inherited_limit = resource.getrlimit(resource.RLIMIT_AS)
    while True:
        request: CappedRequest = connection.recv()
        if request.module:
            import_module(request.module)
        _cap_memory(request.max_bytes)
        error = _run_reader(request, parent)
        resource.setrlimit(resource.RLIMIT_AS, inherited_limit)
        parent.send(ReaderFinished(error))


def _cap_memory(max_bytes: int) -> None:
    """Lets the address space grow by `max_bytes`. Only Linux says how large it is now."""
    if sys.platform == "linux":
        n_pages = int(Path("/proc/self/statm").read_text().split()[0])
        limit = n_pages * resource.getpagesize() + max_bytes
        soft, hard = resource.getrlimit(resource.RLIMIT_AS)
        if soft == resource.RLIM_INFINITY or limit < soft:
            resource.setrlimit(resource.RLIMIT_AS, (limit, hard))


def _run_reader(request: CappedRequest, parent: _ParentChannel) -> Exception | None:
    """Sends the reader's items, and returns its error. A library's message is left out: it may quote rows."""
    file = io.BufferedReader(VirtualFile(parent.fill, request.file_size), _LEAST_READ)
    try:
        for item in request.reader(file):
            parent.send(ReaderYielded(item))
    except MemoryError:
        return MemoryError()
    except FarpamError as error:
        return FileError(error.message)
    except BaseException as error:  # a panic in a Rust library is no Exception
        kind = Message.verbatim(type(error).__name__)
        return FileError("the file seems to be damaged: reading it failed with {kind}", kind=kind)
    return None
