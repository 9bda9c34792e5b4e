"""`support = "a -> b"`: an alert when the pattern's support rises or falls. Imports nothing heavy."""

from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from farpam.jobs import Job
from farpam.service.alerts.alert import Alert
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.values import share
from farpam_core.pattern_text import WrittenPattern

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext


class SupportAlertOptions(Options):
    support: WrittenPattern = option(
        WrittenPattern.parse, "PATTERN", "Alert when the support of this pattern rises or falls."
    )
    rises: Decimal | None = option(share, "SHARE", "For `support`: by this share of the records, or more.")
    falls: Decimal | None = option(share, "SHARE", "For `support`: by this share of the records, or more.")


class SupportAlert(Alert[SupportAlertOptions]):
    kind = "support"
    key = "support"
    own_group = SupportAlertOptions

    @classmethod
    def resolve_record_options(
        cls, own: SupportAlertOptions, given: Mapping[str, Any], job: Job
    ) -> RecordOptions:
        """The counts come from the job's snapshots, so its options stand as they are."""
        if given:
            raise OptionError(
                "`support` goes by the snapshots of its job, so `{name}` belongs there", name=min(given)
            )
        if job.mining.counts_occurrences:
            raise OptionError(
                "`support` is a share of the records, and the job {job!r} has `count_by=occurrences`",
                "give a `job` that counts records",
                job=job.name,
            )
        return RecordOptions.from_stored(job.mining.meaning())

    @property
    def watched(self) -> list[str]:
        return [str(self.own.support)]

    def check(self) -> None:
        """It leaves out the usual check of durations, since those are the job's."""
        if self.own.rises is None and self.own.falls is None:
            raise OptionError("`support` needs `rises` or `falls`, such as 0.1 for a tenth of the records")
        if self.own.support.absent is not None:
            raise OptionError("`support` is of a pattern in the snapshots, and those have no '!'")
        if self.own.support.has_sets and self.record_options.ties != "together":
            raise OptionError("`support`: a step with several labels needs `ties=together` in its job")

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.support import SupportMonitor

        return SupportMonitor(self, context.state, self.own.support, self.own.rises, self.own.falls)


KIND = SupportAlert
