"""The options that name an alert's receivers. Imports nothing heavy.

No error here quotes a value, since the address of a receiver is often its password.
"""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import urlsplit

from farpam.service.alerts.receivers.receiver import Receiver
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import boolean, positive_seconds

_VISIBLE_ASCII = re.compile(r"[!-~]+")
_HEADER = re.compile(r"[A-Za-z0-9_-]+=[ -~]*")
_SERVICE_ADDRESS = re.compile(r"[A-Za-z0-9]{1,32}://.*")
# These two are in seconds.
_DEFAULT_TIMEOUT = 10.0
_LONGEST_TIMEOUT = 3600.0


def _http_address(value: Any) -> str:
    if not _is_http_address(value):
        raise OptionError("must be an address that starts with http:// or https://, without spaces")
    return str(value)


def _is_http_address(value: Any) -> bool:
    if not isinstance(value, str) or not _VISIBLE_ASCII.fullmatch(value):
        return False
    try:
        url = urlsplit(value)
        host = (url.hostname or "").encode("idna")
        port = url.port
    except ValueError:  # each of the three steps refuses something that is malformed
        return False
    return url.scheme in ("http", "https") and host != b"" and port != 0


def _webhook_address(value: Any) -> str:
    address = _http_address(value)
    if urlsplit(address).username is not None:
        raise OptionError("cannot hold a user's name", "give headers = { Authorization = ... }")
    return address


def _service_address(value: Any) -> str:
    if not isinstance(value, str) or not _SERVICE_ADDRESS.fullmatch(value):
        raise OptionError("must be addresses as Apprise takes them, such as slack://... or mailtos://...")
    return value


def _header(value: Any) -> str:
    if not isinstance(value, str) or not _HEADER.fullmatch(value):
        raise OptionError("must be a table of names and plain ASCII values, such as { Authorization = ... }")
    return value


class ReceiverOptions(Options):
    """Whom to tell."""

    notify: tuple[str, ...] = option(
        _service_address, "URL", "Slack, Teams, email, ntfy, PagerDuty and so on, by Apprise.", repeats=True
    )
    alertmanager: tuple[str, ...] = option(
        _http_address, "URL", "An Alertmanager, such as http://localhost:9093.", repeats=True
    )
    webhook: str | None = option(_webhook_address, "URL", "Where to post each alert, as JSON.")
    headers: tuple[str, ...] = option(_header, "NAME=VALUE", "Further headers for the webhook.", repeats=True)
    send_resolved: bool | None = option(
        boolean, "true|false", "Tell when an alert is resolved. Default: true for notify, false for webhook."
    )
    timeout: float | None = option(positive_seconds, "DURATION", "Most time for one try. Default: 10s.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.headers and not self.webhook:
            raise OptionError("`headers` needs `webhook`")
        if self.timeout and not self.receivers:
            raise OptionError("`timeout` needs `notify`, `alertmanager` or `webhook`")
        if self.send_resolved is not None and not (self.notify or self.webhook):
            raise OptionError("`send_resolved` needs `notify` or `webhook`")

    @cached_property
    def receivers(self) -> list[Receiver]:
        return list(self._receivers())

    def _receivers(self) -> Iterator[Receiver]:
        timeout = min(self.timeout or _DEFAULT_TIMEOUT, _LONGEST_TIMEOUT)
        n_named: Counter[str] = Counter()

        def numbered(name: str) -> str:
            n_named[name] += 1
            return name if n_named[name] == 1 else f"{name} {n_named[name]}"

        for url in self.notify:
            name = numbered(f"notify {url.partition(':')[0].lower()}")
            yield Receiver("notify", name, url, (), timeout, self.send_resolved is not False)
        for url in self.alertmanager:
            yield Receiver("alertmanager", numbered("alertmanager"), url, (), timeout, takes_resolutions=True)
        if self.webhook:
            yield Receiver(
                "webhook", "webhook", self.webhook, self.headers, timeout, bool(self.send_resolved)
            )
