"""Where a command or a Python call gets its data: from files or tables, or from a state folder."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from farpam.jobs import Job
from farpam.query.option_warnings import warnings_about_entities
from farpam.query.pasting import pasteable
from farpam.query.request import Inputs
from farpam.table.text import as_flags, shell_word
from farpam_core.errors import OptionError
from farpam_core.messages import Message, quoted
from farpam_core.options.declare import plain_value, specs_of, typed_values
from farpam_core.options.mining import EVERYTHING, Scope
from farpam_core.options.resolve import resolve
from farpam_core.signals.options import SignalOptions
from farpam_core.times import TICK_LIMIT, Duration
from farpam_storage.formats.options import ReadOptions
from farpam_storage.sources import Source
from farpam_storage.state import DEFAULT_JOB, State

if TYPE_CHECKING:
    from farpam.service.options import Config
    from farpam_core.data.events import Events
    from farpam_storage.formats.choosing.reading import ChosenInput
    from farpam_storage.formats.inputs.whole import LoadedInput
    from farpam_storage.snapshots import Snapshots
    from farpam_storage.store.reader import Reader

#: The options that say how files and tables are read.
READ_SPECS = specs_of(ReadOptions, SignalOptions)


class LocalInputs(Inputs):
    """Either `data`, read under the loose `read_options`, or a state folder. Use it in a `with` block."""

    def __init__(
        self,
        data: Any = None,
        read_options: Mapping[str, Any] | None = None,
        *,
        state: Path | None = None,
        config: Path | None = None,
        job: str | None = None,
    ) -> None:
        super().__init__()
        if data is not None and state is not None:
            raise OptionError("give files or `state`, not both")
        self.data = data
        self.job_name = job
        self.is_configuration_named = config is not None
        self.read_options = {name: each for name, each in (read_options or {}).items() if each is not None}
        #: What `events` has loaded, since a report asks many questions and a pipe can be read only once.
        self._loaded: dict[Hashable, Events] = {}
        self._folder = state
        self._config_file = config
        self._cleanup = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        self._cleanup.__exit__(*failure)

    @cached_property
    def config(self) -> "Config | None":
        """The file's configuration, or else the one that the daemon last ran with."""
        if self._config_file is not None:
            from farpam.service.config import load_config

            return load_config(self._config_file, {"state": self._folder} if self._folder else None)
        return None if self._folder is None else _config_in_force(self._folder)

    @property
    def state(self) -> State:
        folder = self._state_folder()
        if folder is None:
            raise OptionError("give `state`, the daemon's folder, or a `config` that names it")
        return State(folder)

    def _state_folder(self) -> Path | None:
        if self._folder is None and self.config is not None:
            return self.config.state
        return self._folder

    @property
    def jobs(self) -> Mapping[str, Job]:
        return self.config.jobs if self.config else {}

    def job(self) -> Job | None:
        if self.config is not None:
            return self.config.job(self.job_name)
        if self.job_name is not None:
            raise OptionError("`job` names a part of a configuration, so it needs `config`")
        return None

    def has_alerts(self) -> bool:
        in_force = _config_in_force(self.state.folder)
        return in_force is not None and bool(in_force.alerts)

    def snapshots(self) -> "Snapshots":
        from farpam_storage.snapshots import Snapshots

        self.refuse_read_options()
        return Snapshots(self.state, self.job_name or self._only_job())

    def _only_job(self) -> str:
        """The one that has published. Of several, the configuration's default."""
        published = self.state.jobs()
        if len(published) == 1:
            return published[0]
        config = _config_in_force(self.state.folder) if published else None
        return config.job().name if config else DEFAULT_JOB

    def reader(self) -> "Reader":
        from farpam_storage.store.reader import Reader

        reader = self._cleanup.enter_context(Reader(self.state))
        self._cleanup.enter_context(reader.consistent())
        return reader

    def last_reading(self, entities: Sequence[str]) -> int:
        from farpam_core.data.labels import NO_LABEL, renumber

        if self.data is None:
            return super().last_reading(entities)
        last = -TICK_LIMIT
        for readings in filter(None, (each.readings for each in self.imports)):
            is_wanted = renumber(readings.entity.names, entities) != NO_LABEL
            last = int(readings.time[is_wanted[readings.entity.codes]].max(initial=last))
        return last

    def as_arguments(self, as_given: bool = False) -> str:
        """Files that are not all read alike go by the configuration that `farpam init` writes."""
        places = {"state": self._folder, "config": self._config_file, "job": self.job_name}
        values = {name: plain_value(place) for name, place in places.items() if place is not None}
        choices = [] if as_given else self.read_choices
        if len(choices) > 1:
            values.setdefault("config", "farpam.toml")
        elif choices:
            values |= choices[0].choice.values
        given = typed_values(self.read_options, READ_SPECS)
        values |= {name: plain_value(value) for name, value in given.items() if value is not False}
        files = [] if self.data is None else self.files or ["FILE"]
        return " ".join(filter(None, [*map(shell_word, files), as_flags(values)]))

    def with_data(self, data: Any) -> "LocalInputs":
        other = copy(self)  # so the two share their warnings and imports
        other.data = data
        other._loaded = {}
        return other

    def events(self, horizon: Duration | None = None, scope: Scope = EVERYTHING) -> "Events":
        from farpam_core.data.scope import narrowed

        if self.data is None:
            if (horizon, scope) not in self._loaded:
                self._loaded[horizon, scope] = self._stored_events(horizon, scope)
            return self._loaded[horizon, scope]
        if scope.sources not in self._loaded:
            self._loaded[scope.sources] = self._events_of_data(scope)
        events = self._loaded[scope.sources]
        for sentence in warnings_about_entities(scope, events.entity.names):
            self.warn(sentence)
        return narrowed(events, scope)

    def _events_of_data(self, scope: Scope) -> "Events":
        """Those of the scope's sources."""
        from farpam_core.data.events import Events

        if scope.sources:
            self._check_sources_of_data(scope)
        if isinstance(self.data, Events):
            self.refuse_read_options()
            zone = ReadOptions.parse(self.read_options).timezone
            return replace(self.data, timezone=zone) if zone else self.data
        imports = [each for parts in self._imports_by_source(scope.sources).values() for each in parts]
        self.imports += imports
        self._warn_about(imports)
        return Events.concat([each.events for each in imports])

    def _check_sources_of_data(self, scope: Scope) -> None:
        from farpam_core.data.events import Events

        if isinstance(self.data, Events):
            raise OptionError("`sources` chooses what is read, but these events are read already")
        if self.config is None:
            raise OptionError("`sources` names parts of a configuration, so with files it needs `config`")
        scope.check_sources(self.config.sources)

    def _stored_events(self, horizon: Duration | None, scope: Scope) -> "Events":
        from farpam_storage.replica import stored_events

        if self._state_folder() is None:
            raise OptionError("give files to read, or `state` for the events that the daemon has stored")
        self.refuse_read_options()
        self.check_against_store(scope, self.config.sources if scope.sources and self.config else ())
        return stored_events(self.state, self.job_name or DEFAULT_JOB, horizon, scope)

    def refuse_read_options(self) -> None:
        unused = self.read_options.keys() - {"timezone"}
        if unused:
            raise OptionError(
                "`{name}` says how files are read, but these events are read already", name=min(unused)
            )

    def read_by_source(self) -> dict[str, "LoadedInput"]:
        """What each source makes of the files that it takes, with one set of options as in the daemon."""
        imports = self._imports_by_source(())
        for name, parts in imports.items():
            if len(parts) > 1:
                raise OptionError(
                    "the files of the source {name!r} need different options",
                    "give each kind a source of its own, as `farpam init` does",
                    name=name,
                )
        return {name: parts[0] for name, parts in imports.items()}

    def _imports_by_source(self, only_sources: tuple[str, ...]) -> dict[str, list["LoadedInput"]]:
        """For each source, or each of these: an import for each set of its files that is read alike."""
        if self.config is None:
            return {Source.name: self._import(self.data, Source())}
        parts_of_source: dict[str, list[Any]] = {}
        for part in self.data if isinstance(self.data, list | tuple) else [self.data]:
            for source in self._sources_of(part, self.config):
                parts_of_source.setdefault(source.name, []).append(part)
        is_whole = len(parts_of_source) == 1  # and then it may be a table
        return {
            name: self._import(self.data if is_whole else parts, self.config.sources[name])
            for name, parts in parts_of_source.items()
            if name in only_sources or not only_sources
        }

    def _sources_of(self, part: Any, config: "Config") -> list[Source]:
        sources = config.sources_of(Path(part).absolute()) if isinstance(part, str | Path) else []
        if not sources and len(config.sources) > 1:
            error = OptionError("no source has files that match {path!r}", path=str(part))
            place = f"{self._config_file}: "
            raise error.in_configuration(place)
        if len(sources) > 1 and (str(part) == "-" or Path(part).is_fifo()):
            raise OptionError(
                "several sources take {path!r}, which can be read only once",
                "save it to a file",
                path=str(part),
            )
        return sources or [config.source()]

    def _import(self, data: Any, source: Source) -> list["LoadedInput"]:
        """Reads as the source does, except where options are given. What both leave open is chosen."""
        from farpam_storage.formats.batch import OpenChoiceError
        from farpam_storage.formats.choosing.reading import read_choosing
        from farpam_storage.formats.inputs.whole import rereadable

        given_read = ReadOptions.typed(ReadOptions.among(self.read_options))
        given_signals = SignalOptions.typed(SignalOptions.among(self.read_options))
        options = resolve(ReadOptions, source=source.read.values_by_name(), given=given_read)
        signals = resolve(SignalOptions, source=source.signals.values_by_name(), given=given_signals)
        try:
            parts = read_choosing(
                rereadable(data), options.options, signals.options, freely=self.chooses_freely
            )
        except OpenChoiceError as error:
            if not error.likely:
                raise
            template = "{problem}. The likeliest is the same command with {options}"
            raise OpenChoiceError(template, problem=error.message, options=pasteable(error.likely)) from None
        for part in parts:
            self._note_choice(part, names_files=len(parts) > 1)
        return [part.loaded for part in parts]

    def _note_choice(self, part: "ChosenInput", *, names_files: bool) -> None:
        if part.likely:
            template = (
                "the labels only say whether something is on or off. The likeliest reading is {options}"
            )
            self.warn(Message(template, options=pasteable(part.likely)))
        chosen = part.read_choice
        if chosen is None:
            return
        if all((each.files, each.choice) != (chosen.files, chosen.choice) for each in self.read_choices):
            self.read_choices.append(chosen)
        for sentence in chosen.guesses:
            self.warn(sentence)
        if chosen.choice.values and not self.chooses_freely:
            template = "Chose {options} for {files}." if names_files and chosen.files else "Chose {options}."
            self.warn(Message(template, options=pasteable(chosen.choice.values), files=quoted(chosen.files)))
            for sentence in chosen.left_out:
                self.warn(sentence)

    def _warn_about(self, imports: list["LoadedInput"]) -> None:
        from farpam_storage.formats.inputs.unused import not_used

        sentences = [warning for each in imports for warning in each.warnings]
        if any(each.events or each.readings for each in imports):
            used = frozenset().union(*(each.used_options for each in imports))
            sentences += not_used(self.read_options, used)
        if "where" in self.read_options and not any(each.events for each in imports):
            sentences.append(
                Message("the rows that `where` keeps give no events: check its column and value.")
            )
        for sentence in sentences:
            self.warn(sentence)


def _config_in_force(state: Path) -> "Config | None":
    from farpam.service.config import config_in_force  # which a command on files has no need to import

    return config_in_force(state)
