"""The options of a source that subscribes to an MQTT broker. Imports nothing heavy."""

import re
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import choice, path_text, text

_ADDRESS = re.compile(
    r"(?P<scheme>mqtts?)://(?:(?P<name>(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?)|\[(?P<ipv6>[0-9A-Fa-f:.]+)\])"
    r"(?::(?P<port>[0-9]{1,5}))?/?"
)
_USUAL_PORTS = {"mqtt": 1883, "mqtts": 8883}
_HIGHEST_PORT = 65_535
#: In bytes, for a topic, a name or a password.
LONGEST_STRING = 65_535
#: Each level is a + or has no wildcard, and the last may be a #.
_FILTER = re.compile(r"(?:(?:\+|[^/+#]*)/)*(?:[+#]|[^/+#]*)")
#: The options that need an address with mqtts.
_TLS_OPTIONS = ("ca_file", "client_cert", "client_key")


@dataclass(frozen=True)
class BrokerAddress:
    """No message quotes an address, since a wrong one may hold a password."""

    scheme: str
    host: str
    port: int

    @classmethod
    def parse(cls, value: Any) -> "BrokerAddress":
        written = str(value)
        if "@" in written:
            raise OptionError("must hold no user or password", "give `username` and `password_file`")
        found = _ADDRESS.fullmatch(written)
        if found:
            port = int(found["port"] or _USUAL_PORTS[found["scheme"]])
            if 0 < port <= _HIGHEST_PORT:
                return cls(found["scheme"], found["name"] or found["ipv6"], port)
        raise OptionError("must be like mqtt://HOST:1883, or mqtts://HOST:8883 for TLS")

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{self.scheme}://{host}:{self.port}"

    @property
    def has_tls(self) -> bool:
        return self.scheme == "mqtts"

    @property
    def is_loopback(self) -> bool:
        try:
            return ip_address(self.host).is_loopback
        except ValueError:
            return self.host == "localhost"


def _string(value: Any) -> str:
    written = text(value)
    if not 0 < len(written.encode()) <= LONGEST_STRING or "\0" in written:
        raise OptionError("must be a text of 1 to {most:,} bytes, with no NUL", most=LONGEST_STRING)
    return written


def _topic_filter(value: Any) -> str:
    written = _string(value)
    if not _FILTER.fullmatch(written):
        raise OptionError("a + must be a whole level and a # the whole last level, as in plant/+/alarms/#")
    return written


def _version(value: Any) -> str:
    return choice("5", "3.1.1")(text(value))


class MqttOptions(Options):
    """The broker, what to subscribe to, and how to log in."""

    heading = "A source of MQTT messages"

    mqtt: BrokerAddress | None = option(
        BrokerAddress.parse, "mqtt[s]://HOST:PORT", "The MQTT broker to subscribe to. mqtts is with TLS."
    )
    topics: tuple[str, ...] = option(
        _topic_filter, "FILTER", "What to subscribe to. + is any one level, and # all the rest.", repeats=True
    )
    username: str | None = option(_string, "NAME", "The user to log in to the broker as.")
    password_file: str | None = option(path_text, "FILE", "Holds that user's password.")
    ca_file: str | None = option(
        path_text, "FILE", "The authorities (PEM) that may vouch for the broker. Default: the system's."
    )
    client_cert: str | None = option(path_text, "FILE", "The certificate chain (PEM) to show the broker.")
    client_key: str | None = option(path_text, "FILE", "Its key (PEM), unless that is in client_cert.")
    client_id: str | None = option(
        _string, "TEXT", "Names the session at the broker. Default: one for this store and source."
    )
    mqtt_version: str | None = option(
        _version, "5|3.1.1", "The version of MQTT. Default: 5, or 3.1.1 if the broker refuses that."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.mqtt is None:
            raise OptionError("give `mqtt`, the address of the broker, such as mqtt://localhost:1883")
        if not self.topics:
            raise OptionError("give `topics`, what to subscribe to, such as plant/#")
        if self.password_file and not self.username:
            raise OptionError("`password_file` needs `username`")
        if self.client_key and not self.client_cert:
            raise OptionError("`client_key` needs `client_cert`")
        for name in _TLS_OPTIONS:
            if getattr(self, name) and not self.mqtt.has_tls:
                raise OptionError("`{name}` is for TLS", "start `mqtt` with mqtts://", name=name)

    @property
    def address(self) -> BrokerAddress:
        assert self.mqtt is not None
        return self.mqtt
