"""`match = "a -> !b"`: an alert when b has not followed in time. Imports nothing heavy."""

from typing import TYPE_CHECKING, Any, ClassVar

from farpam.service.alerts.kinds.match import PatternAlert
from farpam_core.errors import OptionError
from farpam_core.pattern_text import WrittenPattern

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext


class AbsenceAlert(PatternAlert):
    kind = "absence"
    fields: ClassVar[dict[str, Any]] = {"pattern": "", "deadline": ""}

    @classmethod
    def accepts(cls, value: WrittenPattern) -> bool:
        return value.absent is not None

    @property
    def n_gaps(self) -> int:
        """The gap from the last step to the absent label counts too."""
        return super().n_gaps + 1

    def check(self) -> None:
        if self.time_limit is None:
            raise OptionError("a pattern with '!' needs a `window` of time, to say when the label is overdue")
        super().check()

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.absence import AbsenceMonitor

        return AbsenceMonitor(self, context, self.own.match, self.own.grace)


KIND = AbsenceAlert
