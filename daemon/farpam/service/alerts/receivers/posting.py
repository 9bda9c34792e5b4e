"""Posts JSON. `http.client` knows no proxy and follows no redirect, so it reaches no other address."""

import json
import socket
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import MAXYEAR
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from ssl import SSLError
from threading import Event, Timer
from typing import Any
from urllib.parse import SplitResult, urlsplit

from farpam.service.alerts.receivers.receiver import Attempt
from farpam_core.messages import Message

#: In seconds.
_LONGEST_RETRY_AFTER = 3600.0

_SUCCESSES = range(200, 300)
_CLIENT_ERRORS = range(400, 500)
#: The client errors that are no refusal, since the same post may be taken later.
_TEMPORARY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)
_TIMED_OUT = Message("timed out")


def post(address: str, document: Any, headers: Mapping[str, str], seconds: float) -> Attempt:
    """Makes one try, which ends within so many seconds."""
    url = urlsplit(address)
    body = json.dumps(document).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "farpam", **headers}

    connection_class = HTTPSConnection if url.scheme == "https" else HTTPConnection
    with closing(connection_class(url.netloc, timeout=seconds)) as connection:
        # A socket's own timeout starts again with each byte, so a receiver could dribble for ever.
        was_cut_off = Event()
        timer = Timer(seconds, _cut_off, [connection, was_cut_off])
        timer.daemon = True
        timer.start()
        try:
            connection.request("POST", _path_and_query(url), body, headers)
            with connection.getresponse() as response:
                return attempt_of(response.status, response.getheader("Retry-After", ""))
        except (OSError, HTTPException) as error:
            return Attempt("not taken", _TIMED_OUT if was_cut_off.is_set() else _cause(error))
        finally:
            timer.cancel()


def _path_and_query(url: SplitResult) -> str:
    path = url.path or "/"
    return f"{path}?{url.query}" if url.query else path


def _cause(error: OSError | HTTPException) -> Message:
    """Not the error's own text, which may quote the address or the response."""
    if isinstance(error, SSLError):
        return Message("TLS failed: {reason}", reason=Message.verbatim(error.reason))
    if isinstance(error, TimeoutError):
        return _TIMED_OUT
    if isinstance(error, OSError):
        return Message.verbatim(error.strerror or "no answer")
    return Message("the answer was not HTTP")


def attempt_of(status: int, retry_after: str) -> Attempt:
    """What a response says, given its Retry-After header, which may be empty."""
    if status in _SUCCESSES:
        return Attempt("sent")
    is_refusal = status in _CLIENT_ERRORS and status not in _TEMPORARY
    return Attempt(
        outcome="refused" if is_refusal else "not taken",
        error=Message("the receiver answered {status}", status=status),
        retry_after=min(_seconds_until(retry_after), _LONGEST_RETRY_AFTER),
    )


def _seconds_until(retry_after: str) -> float:
    """A Retry-After header holds a number of seconds or a date. Anything else counts as 0."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    if date is None:
        return 0
    year = date[0]
    if year > MAXYEAR:
        return 0
    return max(mktime_tz(date) - time.time(), 0)


def _cut_off(connection: HTTPConnection, was_cut_off: Event) -> None:
    was_cut_off.set()
    open_socket = connection.sock  # read once, as the posting thread may set it to None
    if open_socket is not None:
        with suppress(OSError):
            open_socket.shutdown(socket.SHUT_RDWR)
