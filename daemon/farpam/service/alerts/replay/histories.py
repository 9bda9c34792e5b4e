"""The history that a replay runs over: that of a store, or of some files."""

from abc import abstractmethod
from collections.abc import Mapping
from functools import partial

import numpy as np

from farpam.service.alerts.monitors.history import History
from farpam.service.alerts.names import SeenNames
from farpam_core.data.events import Events
from farpam_core.data.present import present
from farpam_core.errors import InputError
from farpam_core.options.mining import Scope
from farpam_core.signals.options import SignalOptions, names_signal
from farpam_core.signals.readings import Readings
from farpam_core.times import DAY, TICK_LIMIT
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.inputs.whole import LoadedInput
from farpam_storage.store.alerts import heard
from farpam_storage.store.reader import Reader
from farpam_storage.store.rows import without

#: A few times that are so long before the rest do not count towards the length of the history.
_LEAST_STRAY = 365 * DAY


class LoadedHistory(History):
    """It stops at the scope's `to_time`. What is before its `from_time` is kept, as the run-up."""

    def __init__(self, scope: Scope, dated: bool, timezone: str) -> None:
        super().__init__()
        self.dated = dated
        from_time, self._stop = scope.ticks(dated, timezone)
        times = np.append(self.events(()).midpoints, self._some_reading_times())
        end = present(times[times < self._stop], dated, reach=DAY if dated else 0)
        if end is None or end < from_time:
            raise InputError("there is no event or reading to replay")
        is_cut_short = self._stop < TICK_LIMIT and self._goes_on_after(self._stop)
        self.end = self._stop - 1 if is_cut_short else end
        self.from_time = from_time  #: earlier alerts and incidents are not listed
        first = present(-times, dated=False, reach=_LEAST_STRAY if dated else TICK_LIMIT)
        self.start = max(-(first or 0), from_time)  #: passes over a stray time, such as one in 1970
        self.timezone = timezone

    def events(self, sources: tuple[str, ...]) -> Events:
        events = self._all_events(sources)
        return events if self._stop == TICK_LIMIT else events.take(events.midpoints < self._stop)

    def reported_events(self, sources: tuple[str, ...]) -> Events:
        events = self._load_reported_events(sources)
        return events.take(events.midpoints < self._stop)

    def readings(self, sources: tuple[str, ...], signal: str) -> Readings:
        readings = self.remember((sources, signal), partial(self._load_readings, sources, signal))
        return readings if self._stop == TICK_LIMIT else readings.take(readings.time < self._stop)

    def all_labels(self) -> list[str]:
        """Also those after the end."""
        return list(self._all_events(()).label.compact().names)

    def _all_events(self, sources: tuple[str, ...]) -> Events:
        return self.remember(sources, partial(self._load_events, sources))

    def _goes_on_after(self, time: int) -> bool:
        return bool(
            (self._all_events(()).midpoints >= time).any() or (self._some_reading_times() >= time).any()
        )

    @abstractmethod
    def names(self, sources: tuple[str, ...]) -> SeenNames: ...

    @abstractmethod
    def _load_events(self, sources: tuple[str, ...]) -> Events: ...

    @abstractmethod
    def _load_reported_events(self, sources: tuple[str, ...]) -> Events: ...

    @abstractmethod
    def _load_readings(self, sources: tuple[str, ...], signal: str) -> Readings: ...

    @abstractmethod
    def _some_reading_times(self) -> np.ndarray:
        """They include the first and the last few."""


class StoredHistory(LoadedHistory):
    def __init__(self, reader: Reader, scope: Scope) -> None:
        self._reader = reader
        super().__init__(scope, reader.is_dated(), reader.status().timezone)

    def names(self, sources: tuple[str, ...]) -> SeenNames:
        return SeenNames.stored(self._reader, sources)

    def _load_events(self, sources: tuple[str, ...]) -> Events:
        return self._reader.events(scope=Scope(sources=sources))

    def _load_reported_events(self, sources: tuple[str, ...]) -> Events:
        return heard.reported_events(self._reader, sources, -TICK_LIMIT)

    def _load_readings(self, sources: tuple[str, ...], signal: str) -> Readings:
        known = heard.signals_with_options(self._reader, sources)
        wanted = None if signal == "*" else [name for name, _ in known if names_signal(signal, name)]
        return Readings.concat(list(heard.readings(self._reader, sources, wanted)))

    def _some_reading_times(self) -> np.ndarray:
        return heard.some_reading_times(self._reader)


class FileHistory(LoadedHistory):
    def __init__(
        self, imports: Mapping[str, LoadedInput], options: Mapping[str, SignalOptions], scope: Scope
    ) -> None:
        """Both mappings are by source."""
        self._imports = imports
        self._options = options
        rows = [each.events or each.readings for each in imports.values()]
        first = next((each for each in rows if each), Events.empty())
        super().__init__(scope, first.dated, first.timezone)

    def names(self, sources: tuple[str, ...]) -> SeenNames:
        names = SeenNames()
        for source, loaded in self._of(sources).items():
            names.add(Batch(loaded.events, loaded.readings), self._options[source])
        return names

    def _of(self, sources: tuple[str, ...]) -> dict[str, LoadedInput]:
        return {name: each for name, each in self._imports.items() if name in sources or not sources}

    def _load_events(self, sources: tuple[str, ...]) -> Events:
        return Events.concat([each.events for each in self._of(sources).values()]).distinct()

    def _load_reported_events(self, sources: tuple[str, ...]) -> Events:
        imports = self._of(sources).values()
        return Events.concat(
            [without(each.events, each.derived.events) if each.derived else each.events for each in imports]
        )

    def _load_readings(self, sources: tuple[str, ...], signal: str) -> Readings:
        return Readings.concat([each.readings for each in self._of(sources).values() if each.readings])

    def _some_reading_times(self) -> np.ndarray:
        return self._load_readings((), "*").time
