"""Where a question that comes over HTTP gets its data, and what is kept from one question to the next."""

import time
from collections import OrderedDict
from collections.abc import Callable, Collection, Hashable, Mapping
from typing import Any, NamedTuple, TypeVar

from farpam.jobs import Job
from farpam.query.model_age import ModelAge
from farpam.query.request import Inputs
from farpam.service.options import Config
from farpam_core.data.events import Events
from farpam_core.data.scope import narrowed
from farpam_core.options.mining import EVERYTHING, Scope
from farpam_core.times import Duration
from farpam_storage.replica import EventReplica
from farpam_storage.snapshot_cache import SnapshotKey
from farpam_storage.snapshots import Snapshot, Snapshots
from farpam_storage.state import DEFAULT_JOB, State
from farpam_storage.store.reader import Reader

T = TypeVar("T")

#: Enough for the panels of one view of the dashboard, and for paging through their answers.
_MOST_REMEMBERED = 8
#: Enough for the dashboard's overview, which has a model of each job's faults and one of what is usual.
_MOST_MODELS = 16
#: The scopes whose events are kept in step with the store, so that questions of a few jobs can take turns.
_MOST_REPLICAS = 3


class StoreVersion(NamedTuple):
    """While this stays the same, so do the answers about the stored events."""

    position: int  #: of the store's change log
    n_events: int
    #: Of the clock, since events that were in the future come into a horizon as time passes. 0 without one.
    minute: int


class _Memory:
    """What the worker for questions of events keeps from one question to the next.

    The events and results hold for one version of the store. The replicas and the models outlast it.
    There is no lock, since the worker answers one question at a time.
    """

    def __init__(self) -> None:
        self._version: StoreVersion | None = None
        self._replicas: OrderedDict[Scope, EventReplica] = OrderedDict()  #: the least recently used first
        self._events: dict[tuple[Duration | None, Scope], Events] = {}  #: by horizon and scope; at most one
        self._results: OrderedDict[Hashable, Any] = OrderedDict()  #: the least recently used first
        self._models: OrderedDict[Hashable, tuple[ModelAge, Any]] = OrderedDict()  #: likewise

    def move_to(self, version: StoreVersion) -> None:
        if version != self._version:
            self._version = version
            self._let_events_go()

    def events(self, state: State, job: str, horizon: Duration | None, scope: Scope) -> Events:
        """`job` only says whose checkpoint the events are first sought in."""
        key = (horizon, scope)
        if key not in self._events:
            self._let_events_go()  # first, so that two copies are never held
            # Without a horizon to go by them, one replica serves any entities and times.
            held_scope = Scope(sources=scope.sources) if horizon is None else scope
            self._events[key] = narrowed(self._replica(state, job, held_scope).events(horizon), scope)
        return self._events[key]

    def _replica(self, state: State, job: str, scope: Scope) -> EventReplica:
        return _kept(self._replicas, _MOST_REPLICAS, scope, lambda: EventReplica(state, job, scope))

    def result(self, key: Hashable, compute: Callable[[], T]) -> T:
        result: T = _kept(self._results, _MOST_REMEMBERED, key, compute)
        return result

    def model(self, key: Hashable, learn: Callable[[], T], readings_and_clock: Hashable) -> T:
        assert self._version is not None
        # `ModelAge` only asks whether two positions are equal, and a new minute is a change too.
        position = hash((self._version.position, self._version.minute, readings_and_clock))
        n_events = self._version.n_events
        if key in self._models and self._models[key][0].is_due_for_question(position, n_events):
            del self._models[key]

        def learn_timed() -> tuple[ModelAge, T]:
            started = time.monotonic()
            learned = learn()
            return ModelAge(position, n_events, time.monotonic() - started), learned

        model: T = _kept(self._models, _MOST_MODELS, key, learn_timed)[1]
        return model

    def _let_events_go(self) -> None:
        self._events.clear()
        self._results.clear()  # they refer to the events


def _kept(cache: OrderedDict[Any, T], most: int, key: Hashable, make: Callable[[], T]) -> T:
    """The value under the key, which is made if need be. The least recently used makes room for it."""
    if key not in cache:
        cache[key] = make()
    cache.move_to_end(key)
    if len(cache) > most:
        cache.popitem(last=False)
    return cache[key]


#: Only the worker for questions of events fills it. Ending that process is how `forget` empties it.
_memory = _Memory()


class DaemonInputs(Inputs):
    """The inputs of one question. They can be pickled, to be sent to a worker, unless they have a reader."""

    def __init__(self, config: Config, job_name: str | None, source_names: Collection[str] = ()) -> None:
        """`source_names` are those of the configuration, which may come without its sources."""
        super().__init__()
        self.job_name = job_name
        self.version: StoreVersion | None = None  #: is set for a question of events
        self.readings_and_clock: Hashable = None  #: their version, for a question that uses them
        self.store_reader: Reader | None = None  #: is set for a question of the store's other records
        self._config = config
        self._source_names = source_names

    @property
    def state(self) -> State:
        assert self._config.state is not None
        return State(self._config.state)

    @property
    def jobs(self) -> Mapping[str, Job]:
        return self._config.jobs

    @property
    def key(self) -> Hashable:
        """A part of a cache's key: the versions of the data, and the options that a reload may change."""
        jobs = frozenset((name, frozenset(job.values.items())) for name, job in self.jobs.items())
        return self.version, self.readings_and_clock, jobs

    def job(self) -> Job:
        return self._config.job(self.job_name)

    def job_or_first(self) -> Job:
        """As `job`, but where that would ask which of several is meant, it takes the first."""
        if self.job_name is None and DEFAULT_JOB not in self.jobs:
            return next(iter(self.jobs.values()))
        return self.job()

    def has_alerts(self) -> bool:
        return bool(self._config.alerts)

    def events(self, horizon: Duration | None = None, scope: Scope = EVERYTHING) -> Events:
        self.check_against_store(scope, self._source_names)
        return self._current_memory().events(self.state, self.job_or_first().name, horizon, scope)

    def snapshots(self) -> Snapshots:
        return Snapshots(self.state, self.job().name)

    def snapshot(self, id: int | None) -> Snapshot:
        return SnapshotKey.find(self.state, self.job().name, id).load()

    def reader(self) -> Reader:
        assert self.store_reader is not None
        return self.store_reader

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        return compute() if self.version is None else self._current_memory().result(key, compute)

    def remember_model(self, key: Hashable, learn: Callable[[], T]) -> T:
        return self._current_memory().model(key, learn, self.readings_and_clock)

    def _current_memory(self) -> _Memory:
        assert self.version is not None
        _memory.move_to(self.version)
        return _memory
