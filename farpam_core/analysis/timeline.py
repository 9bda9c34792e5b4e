"""When each label came."""

from typing import NamedTuple

import numpy as np

from farpam_core.data.arrays import Int64s, offsets_of, order_by_code
from farpam_core.data.bins import Bins
from farpam_core.data.events import Events


class Marks(NamedTuple):
    """The events of one label, with a row for each bin that has any."""

    first: Int64s
    last: Int64s
    n_events: Int64s


class Timeline:
    """A row for each label: the commonest first, and then by name. An event counts at its midpoint.

    The times of a label are sorted and put into bins only when they are asked for.
    """

    def __init__(self, events: Events, n_bins: int) -> None:
        """The events must be distinct."""
        label = events.label.compact()
        counts = np.bincount(label.codes, minlength=len(label.names))
        self.dated = events.dated
        self._times = events.midpoints[order_by_code(label.codes, len(label.names))]
        self._offsets = offsets_of(counts)
        by_name = np.array(sorted(range(len(counts)), key=label.names.__getitem__), np.int64)
        self._codes = by_name[np.argsort(-counts[by_name], kind="stable")]

        self.labels = [label.names[code] for code in self._codes.tolist()]
        self.n_events = counts[self._codes]
        self.first = np.minimum.reduceat(self._times, self._offsets[:-1])[self._codes]
        self.last = np.maximum.reduceat(self._times, self._offsets[:-1])[self._codes]
        #: From the first event to the last; None if there are no events.
        self.bins = Bins(int(self.first.min()), int(self.last.max()), n_bins) if len(events) else None

    def marks(self, row: int) -> Marks:
        assert self.bins is not None
        times = self._times_of(row)
        firsts, counts = self.bins.filled(times)
        return Marks(times[firsts], times[firsts + counts - 1], counts)

    def counts(self, row: int) -> Int64s:
        """The number of a label's events in every bin."""
        assert self.bins is not None
        return self.bins.counts(self._times_of(row))

    def _times_of(self, row: int) -> Int64s:
        code = self._codes[row]
        return np.sort(self._times[self._offsets[code] : self._offsets[code + 1]])
