"""`silence = "10m"`: an alert while an entity that used to report does not. Imports nothing heavy."""

from typing import TYPE_CHECKING, Any, ClassVar

from farpam.service.alerts.alert import StateAlert
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import positive_duration
from farpam_core.times import Duration

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext


def _silence(value: Any) -> Duration | str:
    if value == "auto":
        return "auto"
    try:
        return positive_duration(value)
    except OptionError as error:
        raise OptionError("{problem}; it may also be auto", problem=error.message) from None


class SilenceAlertOptions(Options):
    silence: Duration | str = option(
        _silence,
        "DURATION|auto",
        "Alert while an entity has sent nothing for this long, or for unusually long.",
    )


class SilenceAlert(StateAlert[SilenceAlertOptions]):
    kind = "silence"
    key = "silence"
    own_group = SilenceAlertOptions
    fields: ClassVar[dict[str, Any]] = {"since": "", "silence": 0.0}

    @property
    def watched(self) -> list[str]:
        return []

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.silence import SilenceMonitor

        silence = self.own.silence
        return SilenceMonitor(self, context, silence if isinstance(silence, Duration) else None)


KIND = SilenceAlert
