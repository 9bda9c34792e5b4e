"""The log of the daemon and of its children. It holds counts, file names and causes, and never a row.

Only farpam's own sentences are written. The text of a warning, of a library's message or of an exception that
nobody foresaw may quote anything, so the log says only what kind of thing it was and where it came from.
"""

import logging
import os
import re
import sys
import threading
import traceback
import warnings
from typing import Literal

from farpam.table.text import visible
from farpam_core.errors import FarpamError, InputError

log = logging.getLogger(__name__)

#: What /healthz and /metrics say of a problem, in place of its text. docs/daemon.md explains each.
ProblemKind = Literal[
    "alerts",
    "configuration",
    "fault",
    "import",
    "mining",
    "posts",
    "rejects",
    "retention",
    "unread_files",
    "webhook",
]

_STANDARD_ERROR = 2
#: What `repr` makes of text or bytes.
_QUOTED = re.compile(r"""(?<!\w)b?(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")
#: How advice spells out a date that it has read.
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
#: A command that a message advises, which is farpam's own text.
_REIMPORT = "'farpam reimport'"
#: The marks from which the journal takes a line's priority.
_PRIORITIES = {logging.WARNING: "<4>", logging.ERROR: "<3>", logging.CRITICAL: "<2>"}


class _Formatter(logging.Formatter):
    def __init__(self) -> None:
        super().__init__()
        self._is_for_journal = _is_stderr_the_journal()

    def format(self, record: logging.LogRecord) -> str:
        if record.name.startswith("farpam"):
            message = record.getMessage()
        else:
            message = f"a message from {record.name} ({record.filename}, line {record.lineno})"
        line = self._start_of(record) + visible(message)
        if not record.exc_info or not (error := record.exc_info[1]):
            return line
        return f"{line}\n{''.join(traceback.format_tb(error.__traceback__))}{type(error).__name__}"

    def _start_of(self, record: logging.LogRecord) -> str:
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


def start_logging() -> None:
    """Sends to the log everything that Python would otherwise print on standard error."""
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("farpam").setLevel(logging.INFO)
    logging.raiseExceptions = False  # the log may be on the disk that is full
    warnings.showwarning = _log_warning
    sys.excepthook = lambda kind, error, stack: _log_fault(error)
    sys.unraisablehook = lambda failure: _log_fault(failure.exc_value)
    threading.excepthook = lambda failure: _log_fault(failure.exc_value)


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


def without_data(message: str, configuration: str) -> str:
    """The message without what it quotes from a file, unless a person is watching on a terminal."""
    return message if sys.stderr.isatty() else _without_quotations(message, configuration)


def _without_quotations(message: str, configuration: str) -> str:
    """What the configuration holds too, such as the name of a column, is not data and is kept."""
    known = configuration + _REIMPORT
    hidden = _QUOTED.sub(lambda quoted: quoted[0] if quoted[0] in known else "...", message)
    hidden = _DATE.sub("...", hidden)
    return re.sub(r"\.\.\.(, \.\.\.)+", "...", hidden)


def cause_of(error: Exception) -> str:
    """What may be said of a failure in the log, and among the problems that `status` and systemd show."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    if isinstance(error, InputError):
        return _without_quotations(str(error), configuration="")
    if isinstance(error, MemoryError):
        return "out of memory"
    return str(error) if isinstance(error, FarpamError) else f"a fault in farpam ({type(error).__name__})"


class Problem:
    """Something that keeps failing. It is logged when it begins, changes and ends, and not at every try."""

    def __init__(self, subject: str, kind: ProblemKind = "fault") -> None:
        self._subject = subject
        self.kind = kind
        self.text: str | None = None

    def report(self, cause: str | Exception) -> None:
        text = f"{self._subject}: {cause if isinstance(cause, str) else cause_of(cause)}"
        if text != self.text:
            fault = None if isinstance(cause, str | FarpamError | OSError | MemoryError) else cause
            log.error("%s", text, exc_info=fault)
        self.text = text

    def clear(self) -> None:
        if self.text:
            log.info("%s: working again", self._subject)
        self.text = None
