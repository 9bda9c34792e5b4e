"""`anomaly = true`: an alert for each new row of `farpam anomalies`. Imports nothing heavy."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, ClassVar

from farpam.service.alerts.alert import StateAlert
from farpam.service.alerts.kinds.match import GraceOptions
from farpam_core.messages import Message
from farpam_core.options.anomalies import LABEL_OPTIONS, AnomalyOptions, FalseAlarmOptions
from farpam_core.options.declare import flag

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext
    from farpam.service.alerts.names import SeenNames


class AnomalyAlertOptions(GraceOptions, FalseAlarmOptions):
    anomaly: bool = flag("Alert on whatever departs from the usual, as `farpam anomalies` finds it.")


class AnomalyAlert(StateAlert[AnomalyAlertOptions]):
    kind = "anomaly"
    key = "anomaly"
    own_group = AnomalyAlertOptions
    record_names = inherited_names = LABEL_OPTIONS
    is_momentary = True
    learns = True
    fields: ClassVar[dict[str, Any]] = {"anomaly": "", "score": 0.0, "reason": ""}

    @property
    def watched(self) -> list[str]:
        return []

    def doubts(self, names: "SeenNames") -> Iterator[Message]:
        yield from super().doubts(names)
        options = self.record_options
        yield from names.about_globs([*options.include, *options.exclude], options)

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.anomaly import AnomalyMonitor

        options = AnomalyOptions(**self.record_options.values_by_name(), false_alarms=self.own.false_alarms)
        return AnomalyMonitor(self, context, options, self.own.grace)


KIND = AnomalyAlert
