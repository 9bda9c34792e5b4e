"""Where the daemon listens beside its Unix socket. Imports nothing heavy."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import positive_duration, text
from farpam_core.times import TICKS


@dataclass(frozen=True)
class Address:
    """An IP address and a port. Names are not looked up, so that nothing is asked of the network."""

    host: IPv4Address | IPv6Address
    port: int

    @classmethod
    def parse(cls, value: Any) -> "Address":
        parts = re.fullmatch(r"(?:([0-9.]+|localhost):|\[([0-9A-Fa-f:.]+)\]:)?([0-9]{1,5})", text(value))
        try:
            if parts and int(parts[3]) < 2**16:
                host = parts[1] or parts[2] or "localhost"
                return cls(ip_address("127.0.0.1" if host == "localhost" else host), int(parts[3]))
        except ValueError:
            pass
        raise OptionError(f"must be a port or an IP address with one, like 127.0.0.1:8750, not {value!r}")

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if self.host.version == 6 else f"{self.host}:{self.port}"


def _seconds(value: Any) -> float:
    return positive_duration(value).ticks / TICKS


@dataclass(frozen=True, kw_only=True)
class WebOptions(Options):
    """Where HTTP is served, beside the Unix socket in the state folder."""

    listen: Address | None = option(
        Address.parse,
        "[ADDRESS:]PORT",
        "Serve HTTP and the dashboard on TCP too, to those with a token. Port 0 takes any free one.",
    )
    tls_cert: str | None = option(text, "FILE", "The certificate chain (PEM). Needed beyond loopback.")
    tls_key: str | None = option(text, "FILE", "The certificate's key (PEM), unless it is in tls_cert.")
    client_timeout: float = option(
        _seconds,
        "DURATION",
        "Hang up on a client that takes longer to send a request or to read. Default: 30s.",
        default=30.0,
    )
    query_timeout: float = option(
        _seconds,
        "DURATION",
        "Give up a query of the stored events over HTTP after this long. Default: 30s.",
        default=30.0,
    )

    def __post_init__(self) -> None:
        if self.tls_key is not None and self.tls_cert is None:
            raise OptionError("tls_key needs tls_cert")
        if self.listen is not None and not self.listen.host.is_loopback and self.tls_cert is None:
            raise OptionError(
                f"`listen`: {self.listen} is open to other machines, so it needs tls_cert and tls_key"
            )
