"""What is chosen from the data, since no option names it."""

from dataclasses import dataclass

import numpy as np

from farpam_core.analysis.anomalies.timeline import Timeline, has_conditions
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.events import Events
from farpam_core.data.present import present
from farpam_core.times import DAY, TICK_LIMIT, TICKS

#: The periods for dated times. The longest is taken that fits `_LEAST_PERIODS` times into the data.
_PERIODS = (DAY, DAY // 4, 3600 * TICKS, 600 * TICKS, 60 * TICKS, 10 * TICKS, TICKS)
_LEAST_PERIODS = 4
#: Plain numbers have no days, and get a round period that fits at least so many times.
_LEAST_PLAIN_PERIODS = 20
#: The entities are cases if there are so many, and most have no later event. Either as many new ones must
#: take their place, or the median one last at most this share of the time.
_LEAST_CASES = 5
_LONGEST_CASE = 0.25


@dataclass(frozen=True, eq=False)
class Setting:
    """An entity is either a *case*, which ends, or a *machine*, which goes on.

    A *record* is a case, or one period of a machine. Period 0 begins just after `learn_until`.
    """

    start: int  #: of the learned events
    learn_until: int
    period: int
    has_cases: bool
    n_records: int  #: these four count what was learned from
    n_events: int
    n_entities: int
    n_labels: int
    since: Int64s  #: for each learned entity, its first time

    @classmethod
    def of(cls, learned: Timeline, later: Events, learn_until: int, period: int) -> "Setting":
        first = learned.time[learned.offsets[:-1]]
        last = learned.time[learned.offsets[1:] - 1]
        start = int(first.min(initial=learn_until))
        has_cases = _are_cases(learned, later, first, last)
        n_records = len(first) if has_cases else int(((last - first) // period + 1).sum())
        return cls(
            start,
            learn_until,
            period,
            has_cases,
            n_records,
            len(learned),
            len(first),
            len(learned.labels),
            first,
        )

    @property
    def n_periods(self) -> float:
        return (self.learn_until - self.start) / self.period

    @property
    def hour(self) -> int:
        """This and the next two are parts of a period, and have their names from one that is a day."""
        return max(self.period // 24, 1)

    @property
    def moment(self) -> int:
        """Ten minutes."""
        return max(self.period // 144, 1)

    @property
    def lull(self) -> int:
        """Four hours. A sign that comes again within this time has the same cause."""
        return self.period // 6

    def bins(self, times: Int64s, width: int) -> Int64s:
        """The number of each time's bin. Those that were learned from have negative numbers."""
        return (times - self.learn_until - 1) // width

    def records(self, entity: Int32s | Int64s, times: Int64s) -> Int64s:
        """A number for the record of each entity at each time. All entities together count as a machine."""
        periods = self.bins(times, self.period)
        if self.has_cases:
            periods = np.where(entity < 0, periods, 0)
        return (entity.astype(np.int64) << 32) + periods

    def bin_starts(self, bins: Int64s, width: int) -> Int64s:
        return bins * width + self.learn_until + 1


def _are_cases(learned: Timeline, later: Events, first: Int64s, last: Int64s) -> bool:
    """`first` and `last` are the times of each learned entity."""
    if len(first) < _LEAST_CASES or learned.is_condition().all():
        return False
    later_entities = set(later.entity.compact().names)
    n_going_on = len(later_entities.intersection(learned.entities))
    if 2 * n_going_on >= len(first):
        return False
    are_replaced = len(later_entities) - n_going_on >= len(first)
    return are_replaced or bool(np.median(last - first) < _LONGEST_CASE * (last.max() - first.min()))


def extent(times: Int64s) -> tuple[int, int]:
    """The first and the last of some times, passing over a few that are far from all the others."""
    low, high = np.quantile(times, [0.1, 0.9], method="nearest").tolist()
    reach = min(high - low, TICK_LIMIT)
    first = present(-times, dated=False, reach=reach)
    last = present(times, dated=False, reach=reach)
    assert first is not None and last is not None
    return -first, last


def period_for(events: Events, span: int) -> int:
    """The length of a machine's record, where these events are learned from for so many ticks."""
    if events.dated and has_conditions(events):
        return DAY  # conditions are few, and may all come within minutes after months of readings
    if events.dated:
        return next((period for period in _PERIODS if period * _LEAST_PERIODS <= span), _PERIODS[-1])
    longest = max(span // _LEAST_PLAIN_PERIODS, 1)
    power: int = 10 ** (len(str(longest)) - 1)
    return next(digit * power for digit in (5, 2, 1) if digit * power <= longest)
