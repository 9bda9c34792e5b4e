"""Posts an alert. `http.client` knows no proxy and follows no redirect, so it reaches no other address."""

import json
import socket
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from datetime import MAXYEAR
from email.utils import mktime_tz, parsedate_tz
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from ssl import SSLError
from threading import Timer
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from farpam.service.alerts.options import AlertOptions
from farpam_core.times import TICKS
from farpam_storage.store.alerts.outbox import PostOutcome

DEFAULT_TIMEOUT = 10.0
_LONGEST_TIMEOUT = 3600.0
_LONGEST_RETRY_AFTER = 3600.0
#: Request Timeout, Too Early and Too Many Requests: the same post may be taken later.
_PASSING = (408, 425, 429)
#: What is known of the sending is not sent, so that each try has the very same body.
_NOT_SENT = ("delivery", "attempts", "error")


class Answer(NamedTuple):
    result: PostOutcome
    error: str | None = None  #: why it was not taken, in words that quote neither address nor answer
    retry_after: float = 0.0  #: the seconds that the receiver asks to be left alone


def post(alert: Mapping[str, Any], options: AlertOptions) -> Answer:
    url = urlsplit(str(options.webhook))
    seconds = min(options.timeout.ticks / TICKS, _LONGEST_TIMEOUT) if options.timeout else DEFAULT_TIMEOUT
    body = json.dumps({name: value for name, value in alert.items() if name not in _NOT_SENT}).encode()
    headers = {"Content-Type": "application/json", "User-Agent": "farpam", "Idempotency-Key": alert["id"]}
    headers |= dict(header.split("=", 1) for header in options.headers)
    kind = HTTPSConnection if url.scheme == "https" else HTTPConnection
    with closing(kind(url.netloc, timeout=seconds)) as connection:
        cut_off: list[bool] = []
        # A socket's own time-out starts again with each byte, so a receiver could dribble for ever.
        timer = Timer(seconds, _cut_off, [connection, cut_off])
        timer.daemon = True
        timer.start()
        try:
            connection.request("POST", (url.path or "/") + f"?{url.query}" * bool(url.query), body, headers)
            with connection.getresponse() as response:
                return _answer(response)
        except SSLError as error:
            failure = f"TLS failed: {error.reason}"
        except OSError as error:
            failure = "timed out" if isinstance(error, TimeoutError) else error.strerror or "no answer"
        except HTTPException:
            failure = "the answer was not HTTP"
        finally:
            timer.cancel()
    return Answer("not taken", "timed out" if cut_off else failure)


def _answer(response: HTTPResponse) -> Answer:
    status = response.status
    if 200 <= status < 300:
        return Answer("sent")
    is_refusal = 400 <= status < 500 and status not in _PASSING
    seconds = min(_seconds_until(response.getheader("Retry-After", "")), _LONGEST_RETRY_AFTER)
    return Answer("refused" if is_refusal else "not taken", f"the receiver answered {status}", seconds)


def _seconds_until(retry_after: str) -> float:
    """The header holds a number of seconds or a date."""
    if retry_after.strip().isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] <= MAXYEAR else 0


def _cut_off(connection: HTTPConnection, done: list[bool]) -> None:
    done.append(True)
    if (open_socket := connection.sock) is not None:
        with suppress(OSError):
            open_socket.shutdown(socket.SHUT_RDWR)
