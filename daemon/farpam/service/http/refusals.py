"""The posts that were refused since the daemon started, and which of them are still a problem."""

import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple

from farpam.service.problems import Problem
from farpam_core.messages import Message

#: Seconds for which a refusal is a problem. Other senders' posts do not shorten that.
_PROBLEM_SECONDS = 3600.0
#: The same, once its own sender has had a post stored. Not zero: two programs can look like one sender.
_PROBLEM_SECONDS_AFTER_SUCCESS = 60.0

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
_REQUEST_CAUSES: dict[int, str] = {
    HTTPStatus.BAD_REQUEST: "the request is too long, malformed or cut short",
    HTTPStatus.NOT_FOUND: "the path is not /v1/events",
    HTTPStatus.METHOD_NOT_ALLOWED: "the path is not /v1/events",
    HTTPStatus.REQUEST_TIMEOUT: "the body is too slow",
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: "the body is too large",
    HTTPStatus.UNSUPPORTED_MEDIA_TYPE: "the type or encoding of the body is unknown",
}


class PostSender(NamedTuple):
    """As much as a request shows of who sent it."""

    address: str | None  #: None on the Unix socket
    user_agent: str | None
    source: str | None  #: as the request spells it


class RefusalCause(NamedTuple):
    """Why posts were refused. No part of it is text from a request, so the number of causes is bounded."""

    source: str | None  #: None if the post was for no source of the configuration
    status: int
    kind: str  #: as in the error's JSON

    @property
    def subject(self) -> Message:
        if self.source is None:
            return Message("posts")
        return Message("posts to source {name!r}", name=Message.verbatim(self.source))

    @property
    def text(self) -> Message:
        if self.kind == "request":
            reason = _REQUEST_CAUSES[self.status]
        else:
            reason = _CAUSES.get(self.kind, "a fault in farpam")
        return Message("refused with {status}: {reason}", status=self.status, reason=Message(reason))


@dataclass
class _RefusalTally:
    """The posts that were refused for one cause."""

    problem: Problem
    count: int = 0
    last_sender: PostSender | None = None
    last_error: Message | None = None
    last_time: float = 0.0  #: by the monotonic clock
    problem_seconds: float = _PROBLEM_SECONDS  #: for how long after `last_time` it is a problem


class RefusedPosts:
    """Only the event loop's thread changes it. Any thread may call `problems` and `listed`."""

    def __init__(self) -> None:
        self._tallies: dict[RefusalCause, _RefusalTally] = {}

    def note_refused(self, cause: RefusalCause, sender: PostSender | None, error: Message) -> None:
        tally = self._tallies.get(cause)
        if tally is None:
            tally = _RefusalTally(Problem(cause.subject, "posts"))
        tally.count += 1
        tally.last_sender = sender
        tally.last_error = error
        tally.last_time = time.monotonic()
        tally.problem_seconds = _PROBLEM_SECONDS
        tally.problem.report(cause.text)
        self._tallies = self._tallies | {cause: tally}  # a new dict, since another thread may be reading

    def note_stored(self, sender: PostSender) -> None:
        """Shortens the problems whose last refusal was this sender's, since it seems to be mended."""
        for cause, tally in self._tallies.items():
            if tally.last_sender != sender:
                continue
            if cause.kind == "disk":  # the write has shown that there is room again
                tally.problem.clear()
            tally.problem_seconds = _PROBLEM_SECONDS_AFTER_SUCCESS

    def clear_old_problems(self, now: float) -> None:
        """`now` is by the monotonic clock."""
        for tally in self._tallies.values():
            if now > tally.last_time + tally.problem_seconds:
                tally.problem.clear()

    def clear_problems(self) -> None:
        for tally in self._tallies.values():
            tally.problem.clear()

    def drop_errors(self) -> None:
        """Drops the errors' texts, which can quote the rows of an entity that is to be forgotten."""
        for tally in self._tallies.values():
            tally.last_error = None

    def problems(self) -> list[Problem]:
        return [tally.problem for tally in self._tallies.values()]

    def listed(self) -> list[dict[str, Any]]:
        """The `refused_posts` of the status."""
        now = time.monotonic()
        return [
            {
                "source": cause.source,
                "status": cause.status,
                "kind": cause.kind,
                "count": tally.count,
                "age": round(now - tally.last_time, 3),
                "error": tally.last_error,
            }
            for cause, tally in self._tallies.items()
        ]
