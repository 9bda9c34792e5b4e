"""`rate = 10`: an alert while an entity has more events in a window. Imports nothing heavy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from farpam.service.alerts.alert import StateAlert
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.values import whole

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext
    from farpam.service.alerts.names import SeenNames


class RateAlertOptions(Options):
    rate: int = option(whole(0), "N", "Alert while an entity has more than this many events in a `window`.")


class RateAlert(StateAlert[RateAlertOptions]):
    kind = "rate"
    key = "rate"
    own_group = RateAlertOptions
    record_names = ("window", "include", "exclude", "group")
    inherited_names = ("window", "group")
    fields: ClassVar[dict[str, Any]] = {"rate": 0, "window": 0.0}

    @property
    def watched(self) -> list[str]:
        return list(self.record_options.include)

    @property
    def threshold(self) -> float:
        return self.own.rate

    def with_threshold(self, threshold: float) -> "RateAlert":
        return self.with_own(rate=int(threshold))

    def check(self) -> None:
        if not self.time_limit:
            raise OptionError("`rate` needs a `window`, in which to count the events")
        super().check()

    def doubts(self, names: "SeenNames") -> Iterator[Message]:
        yield from super().doubts(names)
        options = self.record_options
        yield from names.about_globs([*options.include, *options.exclude], options)
        yield from names.about_choice(options.include or ["*"], options)

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.rate import RateMonitor

        return RateMonitor(self, context, self.own.rate)


KIND = RateAlert
