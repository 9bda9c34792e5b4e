"""What every `[alerts.NAME]` table has, whatever its kind. Imports nothing heavy."""

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.parse import urlsplit

from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.values import positive_duration, text
from farpam_core.times import Duration

_VISIBLE_ASCII = re.compile(r"[!-~]+")
_HEADER = re.compile(r"[A-Za-z0-9_-]+=[ -~]*")


def _url(value: Any) -> str:
    """Its errors never quote the value: the address of a webhook is often its password."""
    if not _is_http_address(value):
        raise OptionError("must be an address that starts with http:// or https://, without spaces")
    address = text(value)
    if urlsplit(address).username is not None:
        raise OptionError("cannot hold a user's name", "give headers = { Authorization = ... }")
    return address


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


def _header(value: Any) -> str:
    if not isinstance(value, str) or not _HEADER.fullmatch(value):
        raise OptionError("must be a table of names and plain ASCII values, such as { Authorization = ... }")
    return value


class AlertOptions(Options):
    """The options that all kinds of alert have: which events are news, and whom to tell."""

    max_age: Duration | None = option(
        positive_duration, "DURATION", "An event that is older when it arrives is history. Default: 1d."
    )
    job: str | None = option(text, "NAME", "The job whose options and snapshots it goes by.")
    webhook: str | None = option(_url, "URL", "Where to post each alert, as JSON.")
    headers: tuple[str, ...] = option(_header, "NAME=VALUE", "Further headers for the webhook.", repeats=True)
    timeout: Duration | None = option(positive_duration, "DURATION", "Most time for one post. Default: 10s.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.headers or self.timeout) and not self.webhook:
            raise OptionError("`headers` and `timeout` need `webhook`")


@dataclass(frozen=True)
class AlertSettings(ABC):
    """One table of the configuration, as its monitor sees it. `Alert` adds how it is parsed.

    `kind`, `subject` and `stored_options` are written to the store. If a release changed them for the same
    table, its users would get their alerts a second time.
    """

    kind: ClassVar[str]  #: the `kind` of each alert that is raised

    name: str
    job: str  #: the name of the job that it goes by
    options: AlertOptions
    record_options: RecordOptions  #: what the records are, and when one contains a pattern

    @property
    @abstractmethod
    def watched(self) -> list[str]:
        """What is watched for, such as a pattern's text or some labels."""

    @property
    def subject(self) -> list[str]:
        """While this stays the same, a table is the same alert, whatever its name and its other options."""
        return [self.kind, *self.watched]

    @property
    def stored_options(self) -> dict[str, Any]:
        """The options that decide whether and when it is raised. Its monitor is told when they change."""
        return self.record_options.meaning()

    @property
    def time_limit(self) -> int | None:
        """The most ticks from the first event of an occurrence to its last, if the options set a limit."""
        window = self.record_options.window
        if window is None or self.record_options.clock != "time":
            return None
        return window.ticks
