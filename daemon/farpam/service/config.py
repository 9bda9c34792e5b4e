"""The configuration: a TOML file of options, with sources and jobs over one store.

Any option may stand at the top level, where it is the default for every `[sources.NAME]` and `[jobs.NAME]`.
Options from the command line win over all of them. Imports nothing heavy.
"""

import json
import tomllib
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

from farpam.jobs import Job, ScheduleOptions
from farpam.service.alerts.options import Alert, parse_alert
from farpam.service.http.options import WebOptions
from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option, refuse_unknown, split_options
from farpam_core.options.onsets import ContrastOptions
from farpam_core.options.resolve import overlay
from farpam_core.options.values import path_text, positive_duration, positive_seconds, text
from farpam_core.signals.options import SignalOptions
from farpam_core.times import Duration
from farpam_storage.formats.options import ReadOptions
from farpam_storage.sources import Source, source_of
from farpam_storage.state import State, checked_name, replacing

T = TypeVar("T")
Values = Mapping[str, Any]

#: The name of the one source, and of the one job, of a configuration that names none.
DEFAULT = "default"
#: The file in the state folder that holds the configuration in force.
_IN_FORCE = "config.json"

#: The options whose relative paths start at the file's folder.
_PATHS = ("inbox", "state", "tls_cert", "tls_key")


@dataclass(frozen=True, kw_only=True)
class DaemonOptions(Options):
    """Where the daemon reads and writes, and what it keeps."""

    inbox: str | None = option(path_text, "DIR", "The folder to watch. Its files are never changed.")
    state: str | None = option(path_text, "DIR", "The folder for the store and the snapshots.")
    retention: Duration | None = option(
        positive_duration, "DURATION", "Delete events this much older than recent ones. Default: keep all."
    )
    scan_interval: float = option(
        positive_seconds,
        "DURATION",
        "Look at the inbox this often, for changes that come with no notice, as on NFS. Default: 2s.",
        default=2.0,
    )


@dataclass(frozen=True, kw_only=True)
class _FileOptions(Options):
    files: tuple[str, ...] = option(text, "GLOB", "The files of the inbox that it reads.", repeats=True)


_SOURCE_GROUPS = (ReadOptions, SignalOptions)
_JOB_GROUPS = (ContrastOptions, ScheduleOptions)


@dataclass(frozen=True)
class Config:
    daemon: DaemonOptions
    web: WebOptions
    sources: Mapping[str, Source]
    jobs: Mapping[str, Job]
    alerts: Mapping[str, Alert]
    document: Values  #: what it was made from, with the command line's options in every table

    @property
    def inbox(self) -> Path | None:
        return Path(self.daemon.inbox) if self.daemon.inbox else None

    @property
    def state(self) -> Path | None:
        return Path(self.daemon.state) if self.daemon.state else None

    def job(self, name: str | None = None) -> Job:
        return _choose(self.jobs, name, "job")

    def source(self, name: str | None = None) -> Source:
        return _choose(self.sources, name, "source")

    def source_of(self, path: Path | str) -> Source | None:
        """The first source that would take the file, if any of the folders above it were the inbox."""
        path = Path(path)
        is_in_inbox = self.inbox and path.is_relative_to(self.inbox)
        inboxes = [self.inbox] if self.inbox and is_in_inbox else path.parents
        sources = (source_of(self.sources.values(), path.relative_to(inbox).as_posix()) for inbox in inboxes)
        return next(filter(None, sources), None)

    def under(self, given: Values) -> "Config":
        """With these options laid over the top level and every table."""
        return _parse(_overridden(self.document, _anchored(given, Path())))

    def without_sources(self) -> "Config":
        about_sources = {"sources", *_declared(*_SOURCE_GROUPS)}
        return _parse({name: value for name, value in self.document.items() if name not in about_sources})

    def with_only_job(self, name: str) -> "Config":
        job = self.job(name)
        document = {**self.document, "jobs": {name: self.document.get("jobs", {}).get(name, {})}}
        alerts = {key: alert for key, alert in self.alerts.items() if alert.job == name}
        document["alerts"] = {key: self.document["alerts"][key] for key in alerts}
        return replace(self, jobs={name: job}, alerts=alerts, document=document)


def load_config(path: Path | None, given: Values | None = None) -> Config:
    """The file's configuration under the options `given`. An error names the file, table and field."""
    if path is None:
        return _parse({}).under(given or {})
    with _blaming(f"{path}: "):
        try:
            document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
            raise OptionError(f"not valid TOML: {error}") from None
        config = _parse(_anchored(document, path.parent))
    return config.under(given) if given else config


def state_of(folder: Path | None, path: Path | None) -> State:
    """The state folder that is named, or else that of the configuration file."""
    if found := folder or (path and load_config(path).state):
        return State(found)
    raise OptionError("give `state`, the daemon's folder, or a `config` that names it")


def put_in_force(config: Config, state: Path) -> None:
    """Notes the configuration for `config_in_force`. The caller holds the state folder's lock."""
    path, content = state / _IN_FORCE, json.dumps(config.document, indent=2, default=str).encode()
    with suppress(OSError):
        if path.read_bytes() == content:
            return
    with replacing(path) as file:
        file.write(content)


def config_in_force(state: Path) -> Config | None:
    """What the daemon on this state folder runs with, or last ran with."""
    path = state / _IN_FORCE
    with _blaming(f"{path}: "):
        try:
            return _parse(json.loads(path.read_bytes()) | {"state": str(state.absolute())})
        except FileNotFoundError:
            return None
        except json.JSONDecodeError:
            raise OptionError("it is damaged; starting the daemon writes it anew") from None


def config_of_store(state: Path) -> Config:
    """The configuration in force, or the defaults if no daemon has run on this state folder."""
    return config_in_force(state) or load_config(None, {"state": state})


def _parse(document: Values) -> Config:
    tables = ("sources", "jobs", "alerts")
    refuse_unknown(document, [*tables, *_declared(DaemonOptions, WebOptions, *_SOURCE_GROUPS, *_JOB_GROUPS)])
    sources = {name: _source(name, document, table) for name, table in _tables(document, "sources").items()}
    jobs = {name: _job(name, document, table) for name, table in _tables(document, "jobs").items()}
    zones = {source.read.timezone for source in sources.values()}
    if len(zones) == 1:
        jobs = {name: _in_zone(job, *zones) for name, job in jobs.items()}
    daemon = DaemonOptions.parse(_part(document, DaemonOptions))
    watched = _tables(document, "alerts") if document.get("alerts") else {}
    alerts = {name: _alert(name, table, jobs) for name, table in watched.items()}
    return Config(daemon, WebOptions.parse(_part(document, WebOptions)), sources, jobs, alerts, document)


def _alert(name: str, table: Values, jobs: Mapping[str, Job]) -> Alert:
    with _blaming(f"[alerts.{name}] "):
        job = _choose(jobs, None if "job" not in table else str(table["job"]), "job")
        return parse_alert(name, table, job)


def _source(name: str, top: Values, table: Values) -> Source:
    with _blaming(f"[sources.{name}] " * ("sources" in top), _inherited(top, table)):
        values = overlay(_part(top, *_SOURCE_GROUPS), table)
        files, read, signals = split_options(values, _FileOptions, *_SOURCE_GROUPS)
        globs = _FileOptions.parse(files).files if "files" in files else ("*",)
        return Source(name, globs, ReadOptions.parse(read), SignalOptions.parse(signals))


def _job(name: str, top: Values, table: Values) -> Job:
    with _blaming(f"[jobs.{name}] " * ("jobs" in top), _inherited(top, table)):
        mining, schedule = split_options(overlay(_part(top, *_JOB_GROUPS), table), *_JOB_GROUPS)
        return Job.of(name, ContrastOptions.typed(mining), ScheduleOptions.parse(schedule))


def _inherited(top: Values, table: Values) -> list[str]:
    return [name for name, value in top.items() if table.get(name, value) == value]


def _in_zone(job: Job, timezone: str | None) -> Job:
    if job.mining.timezone or timezone is None:
        return job
    return Job.of(job.name, {**job.values, "timezone": timezone}, job.schedule)


def _tables(document: Values, kind: str) -> Mapping[str, Values]:
    tables = document.get(kind) or {DEFAULT: {}}
    if not isinstance(tables, Mapping) or not all(isinstance(table, Mapping) for table in tables.values()):
        raise OptionError(f"{kind}: write each as a table with a name, [{kind}.NAME]")
    for name in tables:
        with _blaming(f"{kind}: "):
            checked_name(name)
    return tables


def _overridden(document: Values, given: Values) -> dict[str, Any]:
    merged = overlay(document, given)
    for kind, groups in (("sources", _SOURCE_GROUPS), ("jobs", _JOB_GROUPS)):
        if kind in document:
            tables = _tables(document, kind).items()
            merged[kind] = {name: overlay(table, _part(given, *groups)) for name, table in tables}
    return merged


def _anchored(values: Values, folder: Path) -> dict[str, Any]:
    paths = {name: values[name] for name in _PATHS if isinstance(values.get(name), str | Path)}
    return {**values} | {name: str((folder / path).absolute()) for name, path in paths.items() if path}


def _declared(*groups: type[Options]) -> list[str]:
    return [name for group in groups for name in group.specs()]


def _part(values: Values, *groups: type[Options]) -> dict[str, Any]:
    return {name: values[name] for name in _declared(*groups) if name in values}


def _choose(named: Mapping[str, T], name: str | None, kind: str) -> T:
    if name is None and len(named) == 1:
        return next(iter(named.values()))
    if (chosen := named.get(name or DEFAULT)) is None:
        problem = f"there are several {kind}s" if name is None else f"there is no {kind} {name!r}"
        raise OptionError(f"{problem}: give `{kind}`, one of {', '.join(map(repr, named))}")
    return chosen


@contextmanager
def _blaming(place: str, inherited: Collection[str] = ()) -> Iterator[None]:
    """Says where an error is, unless it is about a value that came from the top level."""
    try:
        yield
    except OptionError as error:
        if error.option in inherited:
            raise
        raise error.in_configuration(place) from None
