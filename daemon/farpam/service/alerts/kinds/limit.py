"""`limit = "heat > 90"`: an alert while the latest readings are past the limit. Imports nothing heavy."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, ClassVar

from farpam.service.alerts.alert import StateAlert
from farpam.service.alerts.bounds import Bound
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.times import Duration

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext
    from farpam.service.alerts.names import SeenNames


class LimitAlertOptions(Options):
    limit: Bound = option(Bound.parse, "SIGNAL > N", "Alert while a signal is past this: by >, >=, < or <=.")
    for_: Duration | None = option(
        Duration.parse, "DURATION", "For `limit`: once it has been so for this long."
    )


class LimitAlert(StateAlert[LimitAlertOptions]):
    kind = "limit"
    key = "limit"
    own_group = LimitAlertOptions
    needs_readings = True
    fields: ClassVar[dict[str, Any]] = {"signal": "", "value": 0.0, "limit": 0.0, "since": ""}

    @property
    def watched(self) -> list[str]:
        """Not the number, so that an alert goes on firing if it is past a new one too."""
        return [self.own.limit.signal, ">" if self.own.limit.is_upper else "<"]

    @property
    def threshold(self) -> float:
        return self.own.limit.number

    def with_threshold(self, threshold: float) -> "LimitAlert":
        return self.with_own(limit=replace(self.own.limit, number=threshold))

    def doubts(self, names: "SeenNames") -> Iterator[Message]:
        yield from super().doubts(names)
        yield from names.about_signal(self.own.limit.signal)

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.limit import LimitMonitor

        return LimitMonitor(self, context, self.own.limit, self.own.for_)


KIND = LimitAlert
