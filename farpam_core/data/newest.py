"""Events from the latest back, without sorting more of them than are asked for."""

import numpy as np

from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.events import Events, Texts

#: When more rows are asked for, so many times as many are sorted, so that all the pages cost about one sort.
_GROWTH = 8


class NewestFirst:
    """By midpoint. Events at one time go by their names, since their codes depend on how they were loaded."""

    def __init__(self, events: Events) -> None:
        self._events = events
        self._order = np.empty(0, np.int64)  #: the rows of the latest events

    def rows(self, places: slice) -> Int64s:
        """The rows of the events that have these places in the order."""
        _, stop, _ = places.indices(len(self._events))
        if stop > len(self._order):
            self._order = self._latest(max(stop, _GROWTH * len(self._order)))
        return self._order[places]

    def _latest(self, n_wanted: int) -> Int64s:
        """The rows of that many, and of any others that are as late as the last of them."""
        times = self._events.midpoints
        n_earlier = max(len(times) - n_wanted, 0)
        rows = np.flatnonzero(times >= np.partition(times, n_earlier)[n_earlier])
        latest = self._events.take(rows)
        keys: list[Int32s | Int64s] = [-latest.midpoints, _ranks(latest.entity), _ranks(latest.label)]
        keys.append(latest.earliest)
        if latest.id is not None:
            keys.append(_ranks(latest.id))
        return rows[np.lexsort(keys[::-1])]


def _ranks(column: Texts) -> Int32s:
    """Numbers that sort as the texts do."""
    return column.compact().with_sorted_names().codes
