"""Talks to the running daemon through its Unix socket. Imports nothing heavy."""

import json
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from typing import Any

from farpam_core.errors import FarpamError, OptionError
from farpam_core.messages import Mention, Message, Quotation, Segment
from farpam_storage.state import State

#: The kernel's limit on the address of a Unix socket is a little above this.
_LONGEST_ADDRESS = 100
#: A daemon holds its lock for a while before it listens.
_STARTING_SECONDS = 30
_RETRY_SECONDS = 0.05


def socket_path(state: State) -> Path:
    return state.folder / "farpam.sock"


@contextmanager
def socket_address(state: State) -> Iterator[str]:
    """A name for the socket that `bind` and `connect` take, however deep the state folder lies."""
    path = socket_path(state)
    if len(bytes(path)) <= _LONGEST_ADDRESS:
        yield str(path)
        return
    folder = os.open(state.folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)


class _UnixConnection(HTTPConnection):
    def __init__(self, state: State, timeout: float | None) -> None:
        super().__init__("localhost", timeout=timeout)
        self._state = state

    def connect(self) -> None:
        channel = socket.socket(socket.AF_UNIX)
        channel.settimeout(self.timeout)
        try:
            with socket_address(self._state) as address:
                channel.connect(address)
        except OSError:
            channel.close()
            raise
        self.sock = channel


def connect(state: State, timeout: float | None = None) -> HTTPConnection:
    """An open connection. Waits for a daemon that is starting; `timeout` bounds that and each later wait."""
    connection = _UnixConnection(state, timeout)
    deadline = time.monotonic() + (timeout or _STARTING_SECONDS)
    while True:
        try:
            connection.connect()
        except (FileNotFoundError, ConnectionRefusedError):
            if not state.is_locked():
                raise FarpamError("no daemon is running on {folder}", folder=state.folder) from None
            if time.monotonic() > deadline:
                raise FarpamError(
                    "the farpam that is using {folder} does not answer", folder=state.folder
                ) from None
            time.sleep(_RETRY_SECONDS)
        else:
            return connection


def ask_daemon(state: State, name: str, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Has the daemon carry out a command, for as long as that takes. Raises the error that it reports."""
    with closing(connect(state)) as connection:
        try:
            connection.request(
                "POST", f"/admin/{name}", json.dumps(arguments), {"Content-Type": "application/json"}
            )
            response = connection.getresponse()
            reply: dict[str, Any] = json.load(response)
        except (OSError, HTTPException, ValueError):
            raise FarpamError("the daemon stopped before it answered", "run the command again") from None
    if response.status != HTTPStatus.OK:
        raise _error_in(reply)
    return reply


def marks_of(error: FarpamError) -> dict[str, Any]:
    """What the daemon adds to the JSON of a command's error, so that `ask_daemon` can rebuild it.

    The plain sentences no longer show which words are options, which the command line spells as flags.
    """
    return {
        "place": error.place,
        "cause": _packed(error.cause),
        "remedy": None if error.remedy is None else _packed(error.remedy),
    }


def _error_in(reply: Mapping[str, Any]) -> FarpamError:
    error_class = OptionError if reply["kind"] == "option" else FarpamError
    marks = reply.get("marks")
    if marks is None:  # it is not the command's own error, or the daemon is of an earlier release
        return error_class(Message.verbatim(reply["error"]))
    remedy = None if marks["remedy"] is None else _unpacked(marks["remedy"])
    error = error_class(_unpacked(marks["cause"]), remedy, option=reply["option"])
    return error.in_configuration(marks["place"])


def _packed(message: Message) -> list[dict[str, Any]]:
    packed: list[dict[str, Any]] = []
    for segment in message.segments:
        if isinstance(segment, Mention):
            packed.append({"mention": segment._asdict()})
        elif isinstance(segment, Quotation):
            packed.append({"quotation": segment._asdict()})
        else:
            packed.append({"text": segment})
    return packed


def _unpacked(packed: list[dict[str, Any]]) -> Message:
    segments: list[Segment] = []
    for item in packed:
        if "mention" in item:
            segments.append(Mention(**item["mention"]))
        elif "quotation" in item:
            segments.append(Quotation(**item["quotation"]))
        else:
            segments.append(item["text"])
    return Message.of_segments(segments)
