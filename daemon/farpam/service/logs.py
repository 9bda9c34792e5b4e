"""The log of the daemon and of its workers. It holds counts, file names and causes, and never a row.

Only farpam's own sentences are written. The text of a Python warning, of a library's message or of an
unforeseen exception may quote anything, so the log says only what kind of thing it was and where it arose.
"""

import logging
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Collection

from farpam.table.text import visible
from farpam_core.messages import Message

log = logging.getLogger(__name__)

_STANDARD_ERROR = 2
#: The marks from which systemd's journal takes a line's priority.
_PRIORITIES = {logging.WARNING: "<4>", logging.ERROR: "<3>", logging.CRITICAL: "<2>"}


def start_logging() -> None:
    """Sends to the log everything that Python would otherwise print on standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_RedactingFormatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("farpam").setLevel(logging.INFO)
    logging.raiseExceptions = False  # the log may be on the disk that is full
    warnings.showwarning = _log_warning
    sys.excepthook = lambda kind, error, stack: _log_fault(error)
    sys.unraisablehook = lambda failure: _log_fault(failure.exc_value)
    threading.excepthook = lambda failure: _log_fault(failure.exc_value)


def loggable(text: str, known: Collection[str]) -> str | None:
    """What the log may say of text that can quote a file, such as the reason why the file is held.

    A person who watches on a terminal sees it all. Otherwise a `Message` loses its data, except for values
    that are `known` to be harmless. Of plain text nothing may be said, since its data is not marked.
    """
    if sys.stderr.isatty():
        return text
    if isinstance(text, Message):
        return text.without_data(known)
    return None


class _RedactingFormatter(logging.Formatter):
    """Leaves out the text of libraries' messages, and of exceptions."""

    def __init__(self) -> None:
        super().__init__()
        self._is_for_journal = _is_stderr_the_journal()

    def format(self, record: logging.LogRecord) -> str:
        if record.name.startswith("farpam"):
            message = record.getMessage()
        else:
            message = f"a message from {record.name} ({record.filename}, line {record.lineno})"
        line = self._prefix(record) + visible(message)
        error = record.exc_info[1] if record.exc_info else None
        if error is None:
            return line
        stack = "".join(traceback.format_tb(error.__traceback__))
        return f"{line}\n{stack}{type(error).__name__}"

    def _prefix(self, record: logging.LogRecord) -> str:
        if self._is_for_journal:  # which adds the time itself
            return _PRIORITIES.get(record.levelno, "")
        time = self.formatTime(record, "%Y-%m-%d %H:%M:%S")
        if record.levelno < logging.WARNING:
            return f"{time} "
        return f"{time} {record.levelname.lower()}: "


def _is_stderr_the_journal() -> bool:
    """The variable outlives a redirection such as `2>log`, so it names the stream by device and inode."""
    stream = os.fstat(_STANDARD_ERROR)
    return os.environ.get("JOURNAL_STREAM") == f"{stream.st_dev}:{stream.st_ino}"


def _log_warning(
    message: object,
    category: type[Warning],
    filename: str,
    lineno: int,
    file: object = None,
    line: object = None,
) -> None:
    log.warning("a %s from %s, line %d", category.__name__, filename, lineno)


def _log_fault(error: BaseException | None) -> None:
    log.critical("a fault in farpam", exc_info=error)
