"""What a report keeps of the readings, which may be too many to hold at once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from farpam_core.data.labels import matching
from farpam_core.options.mining import Scope
from farpam_core.signals.derive import Derived
from farpam_core.signals.histories import History, busiest_of_each_signal, history_of
from farpam_core.signals.series import Series

#: So many signals get a chart.
_MOST_SIGNALS = 40


@dataclass
class Signals:
    """The signals of numbers, within a scope."""

    histories: list[History] = field(default_factory=list)  #: the busiest series of each, up to a limit
    n_readings: int = 0
    entities: set[str] = field(default_factory=set)
    starts: dict[str, int] = field(default_factory=dict)  #: by signal, the time of its first reading
    ends: list[int] = field(default_factory=list)  #: times, among them the first and the last
    names: set[str] = field(default_factory=set)  #: of all the signals

    @property
    def n_signals(self) -> int:
        return len(self.names)

    @classmethod
    def of(cls, parts: Iterable[Derived], scope: Scope) -> Self:
        """The series of one signal may be in several of the parts."""
        signals = cls()
        shown: dict[str, History] = {}
        for derived in parts:
            start, stop = scope.ticks(derived.events.dated, derived.events.timezone)
            for name, number in busiest_of_each_signal(derived, scope).items():
                signals.names.add(name)
                if name not in shown and len(shown) == _MOST_SIGNALS:
                    continue
                history = history_of(derived, number).between(start, stop)
                if len(history.time) and (name not in shown or history.activity > shown[name].activity):
                    shown[name] = history
            for series in (derived.conditions.series, derived.crossings.series):
                signals._count(series, scope, start, stop)
        signals.histories = list(shown.values())
        return signals

    def _count(self, series: Series, scope: Scope, start: int, stop: int) -> None:
        is_wanted = matching(series.entity.names, scope.entities or ["*"])[series.entity.codes]
        times = series.rows.time[np.repeat(is_wanted, np.diff(series.rows.offsets))]
        times = times[(times >= start) & (times < stop)]
        for signal, first in zip(
            series.signal.tolist(), series.rows.time[series.rows.offsets[:-1]].tolist(), strict=True
        ):
            self.starts[signal] = min(max(first, start), self.starts.get(signal, stop))
        if len(times):
            self.n_readings += len(times)
            self.entities.update(series.entity.take(is_wanted).tolist())
            self.ends += [int(times.min()), int(times.max())]
