"""Failures that last, as the log, `farpam status` and systemd show them. Imports nothing heavy."""

import logging
from typing import Literal

from farpam_core.errors import FarpamError, InputError
from farpam_core.messages import Message, joined

log = logging.getLogger(__name__)

#: What /healthz and /metrics say of a problem, in place of its text. docs/daemon.md explains each.
ProblemKind = Literal[
    "alerts",
    "configuration",
    "fault",
    "import",
    "mining",
    "mqtt",
    "posts",
    "rejects",
    "retention",
    "unread_files",
    "webhook",
]


def cause_of(error: Exception) -> Message:
    """What may be said of a failure in the log and in the status. It quotes no row."""
    if isinstance(error, OSError) and error.strerror:
        if error.filename:
            return Message.verbatim(f"{error.filename}: {error.strerror}")
        return Message.verbatim(error.strerror)
    if isinstance(error, InputError):
        return Message.verbatim(error.message.without_data())
    if isinstance(error, MemoryError):
        return Message("out of memory")
    if isinstance(error, FarpamError):
        return error.message
    return Message("a fault in farpam ({kind})", kind=Message.verbatim(type(error).__name__))


class Problem:
    """Something that keeps failing. It is logged when it begins, changes and ends, and not at every try."""

    def __init__(self, subject: str, kind: ProblemKind = "fault") -> None:
        """`subject` says what fails, such as "job daily"."""
        self._subject = Message.verbatim(subject)
        self.kind = kind
        self.text: Message | None = None  #: None while all is well

    def report(self, cause: str | Exception) -> None:
        """Text is shown as it is, so it must not quote a row. An error is shown as `cause_of` gives it."""
        unforeseen = None
        if isinstance(cause, Exception):
            if not isinstance(cause, FarpamError | OSError | MemoryError):
                unforeseen = cause
            reason = cause_of(cause)
        elif isinstance(cause, Message):
            reason = cause
        else:
            reason = Message.verbatim(cause)
        text = joined(": ", [self._subject, reason])
        if text != self.text:
            log.error("%s", text, exc_info=unforeseen)
        self.text = text

    def clear(self) -> None:
        if self.text:
            log.info("%s: working again", self._subject)
        self.text = None
