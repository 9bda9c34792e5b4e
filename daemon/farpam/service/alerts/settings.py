"""What every `[alerts.NAME]` table has, whatever its kind. Imports nothing heavy."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

from farpam.service.alerts.receivers.options import ReceiverOptions
from farpam_core.options.declare import option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.values import choice, positive_duration, text
from farpam_core.times import TICKS, Duration

#: Of a momentary alert that has no window, if the events have dates.
_DEFAULT_COOLDOWN = 600 * TICKS


class AlertOptions(ReceiverOptions):
    """The options that all kinds of alert have: which events are news, what to say, and whom to tell."""

    severity: str = option(
        choice("info", "warning", "critical"),
        "info|warning|critical",
        "How urgent it is. Default: warning.",
        default="warning",
    )
    message: str | None = option(text, "TEMPLATE", "What to say, with fields such as {entity} and {message}.")
    cooldown: Duration | None = option(
        Duration.parse,
        "DURATION",
        "It is resolved after this long without a repeat; 0 gives an alert for each. "
        "Default: its window, or 10m; for limit, silence and rate, 0.",
    )
    max_age: Duration | None = option(
        positive_duration, "DURATION", "An event that is older when it arrives is history. Default: 1d."
    )
    job: str | None = option(text, "NAME", "The job whose options and snapshots it goes by.")


@dataclass(frozen=True)
class AlertSettings(ABC):
    """One table of the configuration, as its monitor sees it. `Alert` adds how it is parsed.

    `kind`, `subject` and `stored_options` are written to the store. If a release changed them for the same
    table, its users would get their alerts a second time.
    """

    kind: ClassVar[str]  #: the `kind` of each alert that is raised
    #: Whether it is about moments, such as a match, and not about conditions that last, such as a limit.
    is_momentary: ClassVar[bool] = True

    name: str
    job: str  #: the name of the job that it goes by
    options: AlertOptions
    record_options: RecordOptions  #: its scope, what the records are, and when one contains a pattern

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

    def durations(self) -> Iterator[tuple[str, Duration | None]]:
        """The options that are lengths of the events' own time, each with its name."""
        if self.record_options.clock == "time":
            yield "window", self.record_options.window
            yield "max_gap", self.record_options.max_gap
        yield "max_age", self.options.max_age
        yield "cooldown", self.options.cooldown
        yield "period", self.record_options.period

    def check_times(self, dated: bool) -> None:
        """Raises OptionError unless its options suit dates, or else plain numbers."""
        for name, duration in self.durations():
            if duration is not None:
                duration.on_clock(dated, name)
        self.record_options.scope.ticks(dated, "UTC")

    def cooldown(self, dated: bool) -> int:
        """The ticks without a repeat after which an alert is resolved."""
        if self.options.cooldown is not None:
            return self.options.cooldown.ticks
        if not self.is_momentary:
            return 0
        window = self.record_options.window
        if window is not None and window.ticks and self.record_options.clock == "time":
            return window.ticks
        return _DEFAULT_COOLDOWN if dated else 0
