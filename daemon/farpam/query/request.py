"""One asking of a question, by any interface."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, TypeVar

from farpam.jobs import Job
from farpam.query.option_warnings import (
    unused_options,
    warnings_about,
    warnings_about_entities,
    warnings_about_events,
)
from farpam.table.text import as_flags
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_core.options.declare import Options, flag, option
from farpam_core.options.mining import EVERYTHING, MiningOptions, RecordOptions, Scope
from farpam_core.options.onsets import ContrastOptions, MatchOptions, OnsetOptions
from farpam_core.options.resolve import resolve
from farpam_core.options.values import whole
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.state import State

if TYPE_CHECKING:
    from farpam_core.data.events import Events
    from farpam_core.runtime.limits import Limits, SearchProgress
    from farpam_core.signals.derive import Derived
    from farpam_storage.formats.inputs.whole import LoadedInput
    from farpam_storage.formats.read_choice import ReadChoice
    from farpam_storage.snapshots import Snapshot, Snapshots
    from farpam_storage.store.reader import Reader

T = TypeVar("T")
SomeOptions = TypeVar("SomeOptions", bound=Options)
SomeMatchOptions = TypeVar("SomeMatchOptions", bound=MatchOptions)

#: The bound on an option that numbers a snapshot or an alert. It is well within what SQLite holds.
HIGHEST_ID = 2**62
#: So many entities show until when a store's readings go.
_ENOUGH_ENTITIES = 1000


class PageOptions(Options):
    """Which rows of an answer to give."""

    limit: int | None = option(whole(0), "N", "At most this many rows. Default: all, or 25 in a table.")
    offset: int = option(whole(0), "N", "Skip this many rows first.", default=0)


class NewestOptions(Options):
    newest: bool = flag("The latest first.")


class Inputs(ABC):
    """Where a question gets its data: files or a state folder, for a command or a call; or the daemon."""

    data: Any = None  #: files, a table or events; None if the question is of the store
    job_name: str | None = None  #: as it was given
    #: Whether the configuration was named for this question, rather than found in the state folder.
    is_configuration_named = False
    #: Whether to take the likeliest columns for all that is not given, with the ends of what lasts. Otherwise
    #: columns are chosen only where their names do not tell and one choice is plain. Set it before `events`.
    chooses_freely = False

    def __init__(self) -> None:
        self.warnings: list[Message] = []
        #: What `events` chose about reading: one for each set of files that are read alike.
        self.read_choices: list[ReadChoice] = []
        #: What reading has given so far: one import for each set of files that is read alike.
        self.imports: list[LoadedInput] = []

    def warn(self, sentence: Message) -> None:
        if sentence not in self.warnings:
            self.warnings.append(sentence)

    @property
    @abstractmethod
    def state(self) -> State:
        """The state folder. Raises OptionError if there is none."""

    @property
    @abstractmethod
    def jobs(self) -> Mapping[str, Job]:
        """Those of the configuration; none without one."""

    @abstractmethod
    def job(self) -> Job | None:
        """The job that was named, or the only one; None without a configuration."""

    @abstractmethod
    def has_alerts(self) -> bool:
        """Whether the configuration has any."""

    @abstractmethod
    def events(self, horizon: Duration | None = None, scope: Scope = EVERYTHING) -> "Events":
        """The events in scope. With a `horizon`, older ones may be left in the store."""

    @abstractmethod
    def snapshots(self) -> "Snapshots":
        """Those of the job."""

    @abstractmethod
    def reader(self) -> "Reader":
        """The store, as it is at one moment, for as long as the answer is in use."""

    def snapshot(self, id: int | None) -> "Snapshot":
        """That snapshot of the job, or its newest."""
        return self.snapshots().load(id)

    def scope_of(self, values: Mapping[str, Any]) -> Scope:
        """For the events themselves: the scope among these loose values, over that of a job that is named."""
        of_job = EVERYTHING
        if self.job_name is not None:
            job = self.job() if self.jobs else None
            if job is not None:
                of_job = job.mining.scope
            if of_job == EVERYTHING:
                self.warn(Message("`job` is not used: without a scope, a job has all the events."))
        given = Scope.typed(Scope.among(values))
        return resolve(Scope, job=of_job.values_by_name(), given=given).options.scope

    def check_against_store(self, scope: Scope, configured_sources: Collection[str]) -> None:
        """Refuses a source that is neither configured nor stored, and warns of globs that match no entity."""
        from farpam_storage.store.reader import Reader

        if not scope.sources and not scope.entities:
            return
        with Reader(self.state) as reader:
            scope.check_sources(dict.fromkeys([*configured_sources, *reader.source_names()]))
            entities = reader.entity_names() if scope.entities else []
        for sentence in warnings_about_entities(scope, entities):
            self.warn(sentence)

    def last_reading(self, entities: Sequence[str]) -> int:
        """When any of these entities was last read, or else the earliest tick. Call it after `events`."""
        from farpam_storage.store.alerts.recent import reading_intervals
        from farpam_storage.store.reader import Reader

        with Reader(self.state) as reader:
            intervals = reading_intervals(reader, entities[:_ENOUGH_ENTITIES])
        return max((each.last for each in intervals.values()), default=-TICK_LIMIT)

    def derived(self, scope: Scope) -> Iterator["Derived"]:
        """What the readings of the scope's sources give, a part at a time. Call it after `events`.

        From the store, it reads only the scope's entities. From files, the others are there too.
        """
        from farpam_storage.store.alerts import heard
        from farpam_storage.store.reader import Reader

        if self.data is not None:
            yield from filter(None, (each.derived for each in self.imports))
            return
        with Reader(self.state) as reader:
            yield from heard.derived(reader, scope.sources, scope.entities)

    @property
    def files(self) -> list[str]:
        """The paths among the data."""
        parts = self.data if isinstance(self.data, list | tuple) else [self.data]
        return [os.fsdecode(part) for part in parts if isinstance(part, str | os.PathLike)]

    def as_arguments(self, as_given: bool = False) -> str:
        """What gives another command the same data, read in the same way. Call it after `events`.

        `as_given` leaves out what was chosen.
        """
        job = {} if self.job_name is None else {"job": self.job_name}
        return as_flags({"state": str(self.state.folder), **job})

    def with_data(self, data: Any) -> "Inputs":
        """Inputs of other data, to be read in the same way."""
        raise OptionError("the daemon reads no files for a question")

    def refuse_read_options(self) -> None:  # noqa: B027 (the daemon's inputs have none)
        """Raises OptionError if options of reading were given, for a question that reads nothing."""

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` gives. The daemon keeps it under `key` while the events stay the same."""
        return compute()

    def remember_model(self, key: Hashable, learn: Callable[[], T]) -> T:
        """The same, but what took long to learn serves later events too, for a while."""
        return learn()


@dataclass
class Request:
    """What a question's `run` is given."""

    inputs: Inputs
    given: dict[str, Any]  #: the typed values of the options, except for those of `page`
    inherits: tuple[type[Options], ...]  #: as the question declares
    page: PageOptions  #: the interface applies it to the answer
    format: str | None = None  #: None in Python
    objects: Mapping[str, Any] = field(default_factory=dict)  #: Python's arguments by position, if no options
    progress: Callable[["SearchProgress"], None] | None = None
    #: The job's options that had an effect, with their values, for a command to show. `events` fills it in.
    used_from_job: dict[str, Any] = field(default_factory=dict)
    _names_from_job: set[str] = field(default_factory=set)  #: all that `options` has taken from the job

    def options(
        self,
        declared: type[SomeOptions],
        not_inherited: Collection[str] = (),
        defaults: Mapping[str, Any] | None = None,
    ) -> SomeOptions:
        """The options of one group: those that were given, over the job's, over `defaults`.

        Only `RecordOptions` and its subclasses inherit, so a question's own option may share a job's name.
        """
        inherited = self.inherited() if issubclass(declared, RecordOptions) else {}
        inherited = {name: value for name, value in inherited.items() if name not in not_inherited}
        resolved = resolve(declared, defaults=defaults or {}, job=inherited, given=self.given)
        self._names_from_job.update(resolved.names_from("job"))
        return resolved.options

    def inherited(self) -> dict[str, Any]:
        """The job's values in the groups that the question inherits."""
        job = self.inputs.job() if self.inherits else None
        return job.inherited(*self.inherits) if job else {}

    @property
    def has_onsets(self) -> bool:
        """Whether `before`, `after` or their like is given or inherited."""
        return bool(OnsetOptions.among(self.inherited() | self.given))

    def match_options(self, declared: type[SomeMatchOptions]) -> SomeMatchOptions:
        """For counting given patterns. Around onsets, `ties` is by default as it is for mining there."""
        defaults = {"ties": ContrastOptions().ties} if self.has_onsets else {}
        return self.options(declared, defaults=defaults)

    def mining_options(self) -> MiningOptions:
        """For mining as a job does: all the records, or the spans around onsets."""
        return self.options(ContrastOptions if self.has_onsets else MiningOptions)

    def scope(self) -> Scope:
        """For a question that shows the data as it is, and so takes a job's scope only if it is named."""
        scope = self.inputs.scope_of(self.given)
        if self.inputs.data is None and "timezone" in self.given and not scope.has_times:
            self.inputs.warn(
                Message("`timezone` is not used: stored times are read already, and are shown in UTC.")
            )
        return scope

    def events(
        self, options: RecordOptions, inputs: Inputs | None = None, scope: Scope | None = None
    ) -> "Events":
        """The events to ask about: those in the scope of the options, unless another is given.

        It warns of those of the options that would do nothing.
        """
        inputs = inputs or self.inputs
        scope = scope or options.scope
        events = inputs.events(options.horizon, scope)
        if not len(events) and scope != EVERYTHING:
            inputs.warn(Message("no event is in scope."))
        for sentence in warnings_about_events(options, events):
            inputs.warn(sentence)
        for sentence in warnings_about(options, self.given, is_stored=inputs.data is None):
            inputs.warn(sentence)
        used = self._names_from_job - unused_options(options).keys()
        self.used_from_job = {name: value for name, value in options.stored().items() if name in used}
        return events

    def limits(self, options: RecordOptions) -> "Limits":
        from farpam_core.runtime.limits import Limits

        return replace(Limits.of(options), progress=self.progress)
