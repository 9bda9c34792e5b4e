"""The base class of the kinds of alert. Imports nothing heavy."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from farpam.jobs import Job
from farpam.service.alerts.settings import AlertSettings
from farpam.service.durations import have_units
from farpam_core.messages import Message
from farpam_core.options.declare import Options
from farpam_core.options.mining import RecordOptions
from farpam_core.options.resolve import resolve
from farpam_core.times import Duration, parse_instant

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext

OwnOptions = TypeVar("OwnOptions", bound=Options)


@dataclass(frozen=True)
class Alert(AlertSettings, Generic[OwnOptions]):
    """Each subclass is a kind of alert, and each instance is one `[alerts.NAME]` table.

    A kind must give `kind`, `key`, `own_group`, `watched` and `monitor`. The rest has defaults.
    `stored_options` leaves out the kind's own options: add any that its monitor must hear of a change in.
    """

    #: The option whose presence in a table selects this kind.
    key: ClassVar[str]
    #: Declares the key, and the other options that belong to this kind.
    own_group: ClassVar[type[Options]]
    #: The options for records that a table of this kind may give.
    record_group: ClassVar[type[RecordOptions]] = RecordOptions

    own: OwnOptions  #: the table's values for `own_group`

    @classmethod
    def accepts(cls, value: Any) -> bool:
        """Whether this typed value of the key is for this kind. That tells apart kinds with the same key."""
        return True

    @classmethod
    def resolve_record_options(cls, own: OwnOptions, given: Mapping[str, Any], job: Job) -> RecordOptions:
        """Lays the typed values of `record_group` that the table gives over those that it inherits."""
        return resolve(cls.record_group, job=job.inherited(RecordOptions), table=given).options

    def check(self) -> None:
        """Raises an OptionError if options of different groups do not go together."""
        have_units(self._durations())  # refuses a mixture
        origin = self.record_options.origin
        period = self.record_options.period
        if origin is not None and period is not None:
            parse_instant(origin, period.has_unit, self.record_options.timezone or "UTC", "origin")

    def warnings(self, table: Mapping[str, Any]) -> Iterator[Message]:
        """A sentence for each option that does nothing in `table`, which this alert was parsed from."""
        from farpam.query.option_warnings import warnings_about

        yield from warnings_about(self.record_options, table, is_stored=True)

    @abstractmethod
    def monitor(self, context: "MonitorContext") -> "Monitor":
        """Makes what watches the store for this alert. Anything heavy is best imported here."""

    def _durations(self) -> Iterator[tuple[str, Duration | None]]:
        """The options that are lengths of the events' own time, each with its name."""
        if self.record_options.clock == "time":
            yield "window", self.record_options.window
            yield "max_gap", self.record_options.max_gap
        for name, value in self.own.values_by_name().items():
            if isinstance(value, Duration):
                yield name, value
        yield "max_age", self.options.max_age
        yield "period", self.record_options.period
