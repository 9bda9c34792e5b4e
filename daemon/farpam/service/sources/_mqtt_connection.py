"""One connection to an MQTT broker, from its opening to its loss. For one thread.

Each connection has a paho client of its own, so nothing that was queued for one is sent on the next.
"""

import os
import selectors
import socket
import ssl
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode

from farpam.service.sources._mqtt_credentials import read_password, tls_context
from farpam.service.sources._mqtt_options import MqttOptions
from farpam.service.waker import LoopWaker
from farpam_core.errors import FarpamError
from farpam_core.messages import Message

#: Under MQTT 5, how many messages the broker may send before the first is acknowledged.
WINDOW = 1000
#: Under MQTT 5, the seconds for which the broker keeps the session of a daemon that is away.
_SESSION_SECONDS = 30 * 86_400
#: After so many seconds of silence the broker is pinged, and after as many more it is given up.
_KEEPALIVE = 20
#: Seconds for the broker to take in the last acknowledgements.
_FAREWELL_SECONDS = 1.0
_READ_SIZE = 1 << 16
#: OpenSSL's codes for a certificate of another name or IP address. Python's text for them has the address.
_NAME_MISMATCHES = (62, 64)
_LOGIN_REFUSALS = ("Bad user name or password", "Not authorized")


class BrokerError(FarpamError):
    """The connection could not be made, or is lost. The message has no address."""


class VersionError(BrokerError):
    """The broker may not speak this version of MQTT."""


class Connection:
    """The caller drives it by calling `wait` and `read`. `on_message` is called within `read`."""

    def __init__(
        self,
        options: MqttOptions,
        client_id: str,
        version: str,
        waker: LoopWaker,
        on_message: Callable[[MQTTMessage], None],
    ) -> None:
        self._options = options
        self._version = version
        self._waker = waker
        self._client = Client(
            CallbackAPIVersion.VERSION2,
            client_id,
            clean_session=None if version == "5" else False,
            protocol=MQTTProtocolVersion.MQTTv5 if version == "5" else MQTTProtocolVersion.MQTTv311,
            reconnect_on_failure=False,
            manual_ack=True,
        )
        self._client.on_message = lambda _client, _data, message: on_message(message)
        self._client.on_connect = self._note_login
        self._client.on_subscribe = self._note_grants
        self._client.on_unsubscribe = self._note_unsubscribed
        self._client.on_disconnect = self._note_farewell
        self._login: ReasonCode | None = None  #: the broker's answer
        self._farewell: ReasonCode | None = None  #: why the broker hung up, if it said
        self.grants: list[ReasonCode] | None = None  #: the broker's answer for each topic, once it has come
        self.has_unsubscribed = False

    def open(self) -> None:
        """Connects, which may block for seconds, and asks to log in. Raises a FarpamError."""
        client = self._client
        if self._options.username:
            client.username_pw_set(self._options.username, read_password(self._options))
        context = tls_context(self._options)
        if context:
            client.tls_set_context(context)
        address = self._options.address
        try:
            client.connect(address.host, address.port, _KEEPALIVE, **session_arguments(self._version))
        except OSError as error:
            raise _not_connected(error) from None
        self._set_tcp_option("TCP_NODELAY", True)

    @property
    def is_open(self) -> bool:
        return self._client.socket() is not None

    @property
    def is_logged_in(self) -> bool:
        return self._login is not None and not self._login.is_failure

    def subscribe(self, topics: Sequence[str]) -> None:
        self._client.subscribe([(topic, 1) for topic in topics])

    def unsubscribe(self, topics: Sequence[str]) -> None:
        self._client.unsubscribe(list(topics))

    def wait(self, seconds: float, *, for_data: bool = True) -> None:
        """Keeps the connection alive. Returns once the waker is woken, or there is something to read."""
        self._client.loop_misc()
        self._client.loop_write()
        stream: Any = self._client.socket()
        if for_data and (stream is None or (isinstance(stream, ssl.SSLSocket) and stream.pending())):
            return
        with selectors.PollSelector() as selector:
            selector.register(self._waker.receiver, selectors.EVENT_READ)
            if for_data:
                # A broker holds back small packets until the last is acknowledged, which Linux would delay.
                self._set_tcp_option("TCP_QUICKACK", True)
                writing = selectors.EVENT_WRITE if self._client.want_write() else 0
                selector.register(stream, selectors.EVENT_READ | writing)
            selector.select(seconds)
        self._waker.clear()

    def read(self) -> None:
        """Takes one packet, if all of it is there."""
        self._client.loop_read()

    def acknowledge(self, packet_ids: Iterable[int]) -> None:
        """Tells the broker that it may forget these messages. It does nothing if the connection is lost."""
        self._set_tcp_option("TCP_CORK", True)  # so that they leave together
        for packet_id in packet_ids:
            self._client.ack(packet_id, qos=1)
        self._set_tcp_option("TCP_CORK", False)

    def why_lost(self) -> BrokerError:
        """For when it is no longer open."""
        login = self._login
        if login is None:
            return VersionError("the broker hung up without an answer", self._advice_on_silence())
        if login == "Unsupported protocol version":
            return VersionError("the broker does not speak this version of MQTT", "check `mqtt_version`")
        if login.is_failure:
            remedy = "check `username` and `password_file`" if str(login) in _LOGIN_REFUSALS else None
            return BrokerError("the broker refused the login ({why})", remedy, why=_words(login))
        if self._farewell is not None:
            return BrokerError("the broker ended the connection ({why})", why=_words(self._farewell))
        return BrokerError("the connection to the broker was lost")

    def close(self) -> None:
        """Leaves the session at the broker.

        To close a socket with unread data resets the connection, and the broker then drops the
        acknowledgements that it has not read. So a copy of the socket is read until the broker hangs up.
        """
        stream = self._client.socket()
        if stream is None:
            return
        with suppress(OSError), socket.socket(fileno=os.dup(stream.fileno())) as copy:
            self._client.disconnect()
            deadline = time.monotonic() + _FAREWELL_SECONDS
            copy.settimeout(_FAREWELL_SECONDS)
            while self.is_logged_in and time.monotonic() < deadline and copy.recv(_READ_SIZE):
                pass
        stream.close()

    def _advice_on_silence(self) -> str:
        if self._options.address.has_tls:
            return "check the port, and whether it needs `client_cert`"
        return "check the port, and whether it needs mqtts://"

    def _set_tcp_option(self, name: str, value: bool) -> None:
        """These only save time, and some are Linux's alone."""
        stream = self._client.socket()
        if isinstance(stream, socket.socket) and hasattr(socket, name):
            with suppress(OSError):
                stream.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)

    # Called by paho.

    def _note_login(self, _client: Client, _data: Any, _flags: Any, reason: ReasonCode, _: Any) -> None:
        self._login = reason

    def _note_grants(self, _client: Client, _data: Any, _id: int, grants: list[ReasonCode], _: Any) -> None:
        self.grants = grants

    def _note_unsubscribed(self, *_: Any) -> None:
        self.has_unsubscribed = True

    def _note_farewell(self, _client: Client, _data: Any, flags: Any, reason: ReasonCode, _: Any) -> None:
        if flags.is_disconnect_packet_from_server and reason.is_failure:
            self._farewell = reason


def session_arguments(version: str) -> dict[str, Any]:
    """What paho's `connect` needs for a session that lasts. Before MQTT 5, `clean_session` says that."""
    if version != "5":
        return {}
    properties = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
    properties.SessionExpiryInterval = _SESSION_SECONDS
    properties.ReceiveMaximum = WINDOW
    return {"clean_start": False, "properties": properties}


def _words(reason: ReasonCode) -> Message:
    """The standard's name for the code, and not the broker's own text."""
    return Message.verbatim(str(reason).lower())


def _not_connected(error: OSError) -> BrokerError:
    if isinstance(error, ssl.SSLCertVerificationError):
        if error.verify_code in _NAME_MISMATCHES:
            return BrokerError("the broker's certificate is for another host than that of `mqtt`")
        why = Message.verbatim(error.verify_message)
        return BrokerError("the broker's certificate is not trusted ({why})", "check `ca_file`", why=why)
    if isinstance(error, ssl.SSLError):
        why = Message.verbatim(error.reason or "no answer")
        return BrokerError("TLS with the broker failed ({why})", "check the port, and `client_cert`", why=why)
    why = Message.verbatim("timed out" if isinstance(error, TimeoutError) else error.strerror)
    return BrokerError("the broker cannot be reached: {why}", why=why)
