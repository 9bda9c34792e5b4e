"""The posts that were refused since the daemon started, and which of them are still a problem."""

import time
from dataclasses import dataclass
from typing import Any, NamedTuple

from farpam.service.logs import Problem

#: Seconds for which a refusal is a problem. Other senders' posts do not shorten that.
_LASTS = 3600.0
#: The same, once its own sender has had a post stored. Not zero: two programs can look like one sender.
_LASTS_AFTER_SUCCESS = 60.0

#: What the log may say of each kind of error. The error's own text can quote the post.
_CAUSES = {
    "option": "a parameter is wrong",
    "input": "the body cannot be read",
    "token": "the token is missing or wrong",
    "forbidden": "the sender may not write",
    "no_source": "`source` does not name a source of the configuration",
    "refused": "the store cannot take such rows, as when their times are of the wrong kind",
    "overloaded": "too much is waiting to be stored",
    "damaged": "the store is damaged",
    "disk": "the disk is full or cannot be written",
    "stopping": "the daemon is stopping",
}
#: The same for errors of the kind `request`, by status.
_REQUEST_CAUSES = {
    400: "the request is too long, malformed or cut short",
    404: "the path is not /v1/events",
    405: "the path is not /v1/events",
    408: "the body is too slow",
    413: "the body is too large",
    415: "the type or encoding of the body is unknown",
}


class Sender(NamedTuple):
    """As much as a request shows of who sent it."""

    address: str | None  #: None on the Unix socket
    user_agent: str | None
    source: str | None  #: as the request spells it


class Cause(NamedTuple):
    """Why posts were refused. No part of it is text from a request, so there are only so many."""

    source: str | None  #: None if the post was for no source of the configuration
    status: int
    kind: str

    @property
    def subject(self) -> str:
        return f"posts to source {self.source!r}" if self.source else "posts"

    @property
    def text(self) -> str:
        if self.kind == "request":
            reason = _REQUEST_CAUSES[self.status]
        else:
            reason = _CAUSES.get(self.kind, "a fault in farpam")
        return f"refused with {self.status}: {reason}"


@dataclass
class _Tally:
    """The posts that were refused for one cause. `sender`, `error` and `at` are those of the last."""

    problem: Problem
    count: int = 0
    sender: Sender | None = None
    error: str | None = None
    at: float = 0.0
    lasts: float = _LASTS


class Refusals:
    """Only the event loop's thread changes it. Any thread may call `problems` and `listed`."""

    def __init__(self) -> None:
        self._tallies: dict[Cause, _Tally] = {}

    def note_refused(self, cause: Cause, sender: Sender | None, error: str) -> None:
        tally = self._tallies.get(cause) or _Tally(Problem(cause.subject, "posts"))
        tally.count += 1
        tally.sender = sender
        tally.error = error
        tally.at = time.monotonic()
        tally.lasts = _LASTS
        tally.problem.report(cause.text)
        self._tallies = self._tallies | {cause: tally}  # a new dict, since another thread may be reading

    def note_stored(self, sender: Sender) -> None:
        for cause, tally in self._tallies.items():
            if tally.sender != sender:
                continue
            if cause.kind == "disk":  # the write has shown that there is room again
                tally.problem.clear()
            tally.lasts = _LASTS_AFTER_SUCCESS

    def clear_old_problems(self, now: float) -> None:
        """`now` is a reading of `time.monotonic`."""
        for tally in self._tallies.values():
            if now > tally.at + tally.lasts:
                tally.problem.clear()

    def clear_problems(self) -> None:
        for tally in self._tallies.values():
            tally.problem.clear()

    def drop_errors(self) -> None:
        """They can quote the rows of an entity that is to be forgotten."""
        for tally in self._tallies.values():
            tally.error = None

    def problems(self) -> list[Problem]:
        return [tally.problem for tally in self._tallies.values()]

    def listed(self) -> list[dict[str, Any]]:
        now = time.monotonic()
        return [
            cause._asdict() | {"count": tally.count, "age": round(now - tally.at, 3), "error": tally.error}
            for cause, tally in self._tallies.items()
        ]
