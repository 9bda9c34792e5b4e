"""The base class of the kinds of alert. Imports nothing heavy."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Self, TypeVar

from farpam.jobs import Job
from farpam.service.alerts.settings import AlertSettings
from farpam.service.alerts.wording import COMMON_FIELDS, check_template
from farpam.service.durations import have_units
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options
from farpam_core.options.mining import MiningOptions, RecordOptions, ScopeOptions
from farpam_core.options.resolve import resolve
from farpam_core.times import Duration, now_in_ticks, parse_instant

if TYPE_CHECKING:
    from farpam.service.alerts.monitors.base import Monitor, MonitorContext
    from farpam.service.alerts.names import SeenNames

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
    #: The fields of its alerts' `details` that a `message` may use, each with an example of its value.
    fields: ClassVar[dict[str, Any]] = {}
    needs_job: ClassVar[bool] = False  #: otherwise, among several jobs, it may go by the top level's options
    needs_readings: ClassVar[bool] = False
    learns: ClassVar[bool] = False  #: its monitor has a `Learner`, and so a share of the memory for learning
    has_entity: ClassVar[bool] = True  #: otherwise its alerts are about all of them together

    own: OwnOptions  #: the table's values for `own_group`
    job_options: MiningOptions | None = field(default=None, compare=False)  #: if it `needs_job`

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
        dated = have_units(self.durations())  # refuses a mixture
        if dated is not None:
            self.check_times(dated)
        else:
            self._check_either_kind_of_time()
        if self.options.message is not None:
            check_template(self.options.message, COMMON_FIELDS | self.fields)
        origin = self.record_options.origin
        period = self.record_options.period
        if origin is not None and period is not None:
            parse_instant(origin, period.has_unit, self.record_options.timezone or "UTC", "origin")

    def _check_either_kind_of_time(self) -> None:
        with suppress(OptionError):
            self.check_times(dated=False)
            return
        self.check_times(dated=True)

    def check_receivers(self) -> None:
        """Raises OptionError if one could not be used. It may be slow, so it is no part of parsing."""
        for receiver in self.options.receivers:
            if receiver.kind == "notify":
                from farpam.service.alerts.receivers import notify

                notify.check(receiver)

    def obstacles(self) -> Iterator[Message]:
        """Why it can never fire, whatever the data: each as the end of a sentence."""
        scope = self.record_options.scope
        if scope.to_time is not None and have_units(self.durations()) is not False:
            with suppress(OptionError):  # the times are plain numbers
                _, stop = scope.ticks(dated=True, timezone="UTC")
                if stop < now_in_ticks():
                    yield Message("`to_time` has passed")

    def doubts(self, names: "SeenNames") -> Iterator[Message]:
        """A sentence for each thing that it names and that its sources have never given."""
        if names.dated is not None:
            try:
                self.check_times(names.dated)
            except OptionError as error:
                yield Message("it cannot be used: {why}.", why=error.message)
        yield from names.about_entities(self.record_options.entities)

    @property
    def threshold(self) -> float | None:
        """The number that decides how readily it fires, if it has one. A replay tries others."""
        return None

    def with_own(self, **changes: Any) -> Self:
        """The same alert, with other values for some of the options of `own_group`."""
        return replace(self, own=replace(self.own, **changes))

    def with_threshold(self, threshold: float) -> "Alert[OwnOptions]":
        """The same alert with another, if it has one."""
        return self

    def warnings(self, table: Mapping[str, Any]) -> Iterator[Message]:
        """A sentence for each option that does nothing in `table`, which this alert was parsed from."""
        from farpam.query.option_warnings import warnings_about

        yield from warnings_about(self.record_options, table, is_stored=True)

    @abstractmethod
    def monitor(self, context: "MonitorContext") -> "Monitor":
        """Makes what watches the store for this alert. Anything heavy is best imported here."""

    def durations(self) -> Iterator[tuple[str, Duration | None]]:
        yield from super().durations()
        for name, value in self.own.values_by_name().items():
            if isinstance(value, Duration):
                yield name, value


class StateAlert(Alert[OwnOptions]):
    """A kind that judges the present state of each entity, and so has few options for records."""

    is_momentary = False
    #: The options for records that a table may give beside its scope, and those that it takes from its job.
    record_names: ClassVar[tuple[str, ...]] = ()
    inherited_names: ClassVar[tuple[str, ...]] = ()

    @classmethod
    def resolve_record_options(cls, own: OwnOptions, given: Mapping[str, Any], job: Job) -> RecordOptions:
        always = {*ScopeOptions.specs(), "timezone"}
        for name in given.keys() - always - set(cls.record_names):
            raise OptionError("`{name}` has no meaning for `{key}`", name=name, key=cls.key)
        inherited = {name: job.values[name] for name in job.values.keys() & {*always, *cls.inherited_names}}
        return resolve(RecordOptions, job=inherited, table=given).options

    @property
    def stored_options(self) -> dict[str, Any]:
        return super().stored_options | self.own.stored()
