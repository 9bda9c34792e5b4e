"""Where a question gets its events and its default options, for the command line and Python alike."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from farpam.questions import option_warnings as doubts
from farpam.questions.option_warnings import warnings_about
from farpam.service.config import Config, config_in_force, load_config
from farpam_core.data.events import Events
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, plain_value, split_options
from farpam_core.options.mining import RecordOptions
from farpam_core.options.resolve import overlay
from farpam_core.signals.options import SignalOptions
from farpam_core.times import Duration
from farpam_storage.formats.options import ReadOptions
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import DEFAULT_JOB, State

if TYPE_CHECKING:
    from farpam_storage.formats.whole import Import

SomeOptions = TypeVar("SomeOptions", bound=Options)


@dataclass(frozen=True)
class Inputs:
    """Either `data`, read under the loose options `reading`, or the store in `state`."""

    data: Any = None
    reading: Mapping[str, Any] = field(default_factory=dict)
    state: Path | None = None
    config_file: Path | None = None
    job: str | None = None
    warn: Callable[[str], None] = doubts.warn  #: is told of options that do nothing

    def __post_init__(self) -> None:
        if self.data is not None and self.state is not None:
            raise OptionError("give files or `state`, not both")
        if self.data is None and self.store is None:
            raise OptionError("give files to read, or `state` for the events that the daemon has stored")
        is_read = self.data is None or isinstance(self.data, Events)
        if is_read and (unused := self.reading.keys() - {"timezone"}):
            raise OptionError(f"`{min(unused)}` says how files are read, but these events are read already")
        if self.job is not None and self.config is None:
            raise OptionError("`job` names a part of a configuration, so it needs `config`")

    @cached_property
    def config(self) -> Config | None:
        """The file's configuration, or else the one that the daemon last ran with."""
        if self.config_file is not None:
            return load_config(self.config_file)
        return None if self.state is None else config_in_force(self.state)

    @property
    def store(self) -> State | None:
        if self.data is not None:
            return None
        folder = self.state or (self.config and self.config.state)
        return State(folder) if folder else None

    def options(self, declared: type[SomeOptions], given: Mapping[str, Any]) -> SomeOptions:
        """The options given, over those of the job as far as the class has them."""
        return declared.parse(overlay(self.inherited(declared), given))

    def inherited(self, declared: type[Options]) -> dict[str, Any]:
        """The job's options, as far as the class has them. There are none without a configuration."""
        values = self.config.job(self.job).inherited(declared) if self.config else {}
        return {name: plain_value(value) for name, value in values.items()}

    def own_options(self, declared: type[SomeOptions], given: Mapping[str, Any]) -> SomeOptions:
        """As `options`, but the daemon's apply only if a job is named, since none can be taken back."""
        return self.options(declared, given) if self.config_file or self.job else declared.parse(given)

    def events_for(self, options: RecordOptions) -> Events:
        """The events to ask a question of. Warns of options that would do nothing to them."""
        events = self.events(options.horizon)
        if len(events):
            for sentence in doubts.doubts_about(options, events):
                self.warn(sentence)
        elif "where" in self.reading:
            self.warn("the rows that `where` keeps give no events: check its column and value.")
        for sentence in warnings_about(options, self._not_inherited(options), self.store is not None):
            self.warn(sentence)
        return events

    def _not_inherited(self, options: RecordOptions) -> list[str]:
        """The names of the options that are set, and not to what a job of the configuration has."""
        jobs = [job.mining.non_default() for job in self.config.jobs.values()] if self.config else []
        given = options.non_default()
        return [name for name in given if all(job.get(name) != given[name] for job in jobs)]

    def events(self, horizon: Duration | None = None) -> Events:
        """All events. With a `horizon`, older ones may be left in the store."""
        if (store := self.store) is not None:
            return self._stored(store, horizon)
        if isinstance(self.data, Events):
            zone = ReadOptions.parse(self.reading).timezone
            return replace(self.data, timezone=zone) if zone else self.data
        return Events.concat([each.events for each in self.imports])

    @cached_property
    def imports(self) -> list["Import"]:
        """What reading the data gave: one import for each source of the configuration that has files."""
        from farpam_storage.formats.unused import not_used

        imports = self._read()
        sentences = [warning for each in imports for warning in each.warnings]
        if any(each.events or each.readings for each in imports):
            sentences += not_used(self.reading, frozenset().union(*(each.used_options for each in imports)))
        for sentence in sentences:
            self.warn(sentence)
        return imports

    def _read(self) -> list["Import"]:
        if self.config is None:
            return [_import(self.data, self.reading)]
        files: dict[str, list[Any]] = {}
        for path in self.data if isinstance(self.data, list | tuple) else [self.data]:
            source = self.config.source_of(Path(path).absolute()) if isinstance(path, str | Path) else None
            if source is None and len(self.config.sources) > 1:
                raise OptionError(f"{self.config_file}: no source has files that match {str(path)!r}")
            files.setdefault((source or self.config.source()).name, []).append(path)
        sources = {name: self.config.sources[name] for name in files}
        return [
            _import(
                files[name] if len(files) > 1 else self.data,
                overlay(source.read.non_default() | source.signals.non_default(), self.reading),
            )
            for name, source in sources.items()
        ]

    @property
    def imports_so_far(self) -> list["Import"]:
        """The same, but without reading anything."""
        return self.imports if "imports" in vars(self) else []

    def _stored(self, store: State, horizon: Duration | None) -> Events:
        from farpam_storage.checkpoint import Checkpoint
        from farpam_storage.store.reader import Reader

        with Reader(store) as reader, reader.consistent():
            job = self.job or min(store.jobs(), default=DEFAULT_JOB)
            return Checkpoint(store, job).load(reader, reader.needed_from(horizon))[0]


def _import(data: Any, values: Mapping[str, Any]) -> "Import":
    from farpam_storage.formats.whole import read

    reading, signals = split_options(values, ReadOptions, SignalOptions)
    return read(data, ReadOptions.parse(reading), SignalOptions.parse(signals))


def snapshots_of(state: Path, job: str | None) -> Snapshots:
    """The snapshots of that job, or of the only one."""
    if job is None:
        published = State(state).jobs()
        config = config_in_force(state) if len(published) > 1 else None
        job = config.job().name if config else published[0] if len(published) == 1 else DEFAULT_JOB
    return Snapshots(State(state), job)
