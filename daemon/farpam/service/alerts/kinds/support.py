"""`support = "a -> b"`: an alert when the pattern's support rises or falls. Imports nothing heavy."""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, ClassVar

from farpam.jobs import Job
from farpam.service.alerts.alert import Alert
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import RecordOptions
from farpam_core.options.values import share
from farpam_core.pattern_text import WrittenPattern

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext
    from farpam.service.alerts.names import SeenNames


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
    needs_job = True
    has_entity = False
    fields: ClassVar[dict[str, Any]] = {"pattern": "", "change": ""}

    @classmethod
    def resolve_record_options(
        cls, own: SupportAlertOptions, given: Mapping[str, Any], job: Job
    ) -> RecordOptions:
        """The counts come from the job's snapshots, so its options stand as they are."""
        own_values = [name for name, value in given.items() if value != job.values.get(name)]
        if own_values:
            raise OptionError(
                "`support` goes by the snapshots of its job, so `{name}` belongs there", name=min(own_values)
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
        super().check()
        if self.own.rises is None and self.own.falls is None:
            raise OptionError("`support` needs `rises` or `falls`, such as 0.1 for a tenth of the records")
        if self.own.support.absent_labels:
            raise OptionError("`support` is of a pattern in the snapshots, and those have no '!'")
        if self.own.support.has_sets and self.record_options.ties != "together":
            raise OptionError("`support`: a step with several labels needs `ties=together` in its job")

    def obstacles(self) -> Iterator[Message]:
        yield from super().obstacles()
        most = self.job_options.max_length if self.job_options else None
        if most is not None and len(self.own.support.labels) > most:
            yield Message("its pattern is longer than the `max_length` of its job")

    def doubts(self, names: "SeenNames") -> Iterator[Message]:
        yield from super().doubts(names)
        yield from names.about_labels(self.own.support.labels, self.record_options)

    def monitor(self, context: "MonitorContext") -> "Monitor":
        from farpam.service.alerts.monitors.support import SupportMonitor

        assert self.job_options is not None
        return SupportMonitor(
            self, context, self.own.support, self.own.rises, self.own.falls, self.job_options
        )


KIND = SupportAlert
