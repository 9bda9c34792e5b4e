"""Where the daemon listens beside its Unix socket. Imports nothing heavy."""

import re
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.values import path_text, positive_seconds, text

_ADDRESS = re.compile(
    r"(?:(?P<ipv4>[0-9.]+):|localhost:|\[(?P<ipv6>[0-9A-Fa-f:.]+)\]:)?(?P<port>[0-9]{1,5})",
)
_LOOPBACK = "127.0.0.1"
_HIGHEST_PORT = 65_535


@dataclass(frozen=True)
class Address:
    """An IP address and a port. Names are not looked up, so that nothing is asked of the network."""

    host: IPv4Address | IPv6Address
    port: int

    @classmethod
    def parse(cls, value: Any) -> "Address":
        found = _ADDRESS.fullmatch(text(value))
        if found and int(found["port"]) <= _HIGHEST_PORT:
            with suppress(ValueError):
                host = ip_address(found["ipv4"] or found["ipv6"] or _LOOPBACK)
                return cls(host, int(found["port"]))
        raise OptionError(
            "must be a port or an IP address with one, like 127.0.0.1:8750, not {value!r}", value=value
        )

    def __str__(self) -> str:
        if isinstance(self.host, IPv6Address):
            return f"[{self.host}]:{self.port}"
        return f"{self.host}:{self.port}"


class WebOptions(Options):
    """Where HTTP is served, beside the Unix socket in the state folder."""

    heading = "HTTP"

    listen: Address | None = option(
        Address.parse,
        "[ADDRESS:]PORT",
        "Serve HTTP and the dashboard on TCP too, to those with a token. Port 0 takes any free one.",
    )
    tls_cert: str | None = option(path_text, "FILE", "The certificate chain (PEM). Needed beyond loopback.")
    tls_key: str | None = option(path_text, "FILE", "The certificate's key (PEM), unless it is in tls_cert.")
    client_timeout: float = option(
        positive_seconds,
        "DURATION",
        "Hang up on a client that takes longer to send a request or to read. Default: 30s.",
        default=30.0,
    )
    query_timeout: float = option(
        positive_seconds,
        "DURATION",
        "Give up a query of the stored events over HTTP after this long. Default: 30s.",
        default=30.0,
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.tls_key is not None and self.tls_cert is None:
            raise OptionError("`tls_key` needs `tls_cert`")
        if self.listen is not None and not self.listen.host.is_loopback and self.tls_cert is None:
            raise OptionError(
                "`listen`: {address} is open to other machines, so it needs `tls_cert` and `tls_key`",
                address=Message.verbatim(self.listen),
            )
