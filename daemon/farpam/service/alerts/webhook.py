"""Posts an alert. `http.client` knows no proxy and follows no redirect, so it reaches no other address."""

import json
import socket
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import MAXYEAR
from email.utils import mktime_tz, parsedate_tz
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ssl import SSLError
from threading import Event, Timer
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

from farpam.service.alerts.settings import AlertOptions
from farpam_core.messages import Message
from farpam_core.times import TICKS
from farpam_storage.store.alerts.outbox import PostOutcome

# These three are in seconds.
_DEFAULT_TIMEOUT = 10.0
_LONGEST_TIMEOUT = 3600.0
_LONGEST_RETRY_AFTER = 3600.0

_SUCCESSES = range(200, 300)
_CLIENT_ERRORS = range(400, 500)
#: The client errors that are no refusal, since the same post may be taken later.
_TEMPORARY = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.TOO_EARLY, HTTPStatus.TOO_MANY_REQUESTS)
#: The fields of an alert that tell of its delivery. They are left out, so that each try has the same body.
_NOT_SENT = ("delivery", "attempts", "error")
_TIMED_OUT = Message("timed out")


class PostResult(NamedTuple):
    outcome: PostOutcome
    error: Message | None = None  #: why it was not sent, in words that quote neither address nor response
    retry_after: float = 0.0  #: the seconds for which the receiver asks to be left alone


def post(alert: Mapping[str, Any], options: AlertOptions) -> PostResult:
    """Makes one try to post the alert to the webhook of the options, within their timeout."""
    assert options.webhook is not None
    url = urlsplit(options.webhook)
    seconds = _DEFAULT_TIMEOUT
    if options.timeout is not None:
        seconds = min(options.timeout.ticks / TICKS, _LONGEST_TIMEOUT)
    body = json.dumps({name: value for name, value in alert.items() if name not in _NOT_SENT}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "farpam", "Idempotency-Key": alert["id"]}
    headers |= dict(header.split("=", 1) for header in options.headers)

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
                return _result_of(response)
        except (OSError, HTTPException) as error:
            return PostResult("not taken", _TIMED_OUT if was_cut_off.is_set() else _cause(error))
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


def _result_of(response: HTTPResponse) -> PostResult:
    status = response.status
    if status in _SUCCESSES:
        return PostResult("sent")
    is_refusal = status in _CLIENT_ERRORS and status not in _TEMPORARY
    return PostResult(
        outcome="refused" if is_refusal else "not taken",
        error=Message("the receiver answered {status}", status=status),
        retry_after=min(_seconds_until(response.getheader("Retry-After", "")), _LONGEST_RETRY_AFTER),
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
