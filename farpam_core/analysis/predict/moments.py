"""The moments of some records: the times at which they have events."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Int32s, Int64s, offsets_of
from farpam_core.data.labels import renumber
from farpam_core.data.records import Records, distinct_time_starts
from farpam_core.times import TICK_LIMIT


@dataclass(frozen=True, eq=False)
class Moments:
    """The moments of some records, numbered by record and then by time."""

    of_row: Int32s  #: per row: its moment
    label: Int32s  #: per row; one past the last label if the row's is not wanted
    first_row: Int64s  #: per moment, like the next three
    time: Int64s  #: on the clock that the window measures, so a position under `clock=position`
    when: Int64s  #: the events' own time, whatever the clock
    record_stop: Int32s  #: the first moment of the next record
    label_start: Int64s  #: per label, and one more: where its moments are in `label_moments`
    label_moments: Int32s

    @classmethod
    def of(cls, records: Records, labels: Sequence[str]) -> "Moments":
        """The records have exact times. `labels` numbers the labels whose moments are wanted."""
        is_first = distinct_time_starts(records)  # per row, and one more for the end
        of_row = np.cumsum(is_first, dtype=np.int32) - 1
        record_bounds = of_row[records.offsets]
        first_row = np.flatnonzero(is_first[:-1])

        n_labels = len(labels)
        label = renumber(records.labels, labels, missing=n_labels)[records.label]
        has_ties = len(first_row) < len(label)
        rows = first_row if has_ties else slice(None)  # a slice saves a copy
        return cls(
            of_row=of_row[:-1],
            label=label,
            first_row=first_row,
            time=records.earliest[rows],
            when=records.events.midpoints[rows],
            record_stop=np.repeat(record_bounds[1:], np.diff(record_bounds)),
            label_start=offsets_of(np.bincount(label, minlength=n_labels)[:n_labels]),
            label_moments=of_row[_rows_by_label(label, n_labels + 1)],
        )

    def __len__(self) -> int:
        return len(self.time)


def window_of(records: Records) -> int:
    """How far ahead a prediction looks. Without a window, it is further than any two times are apart."""
    return 2 * TICK_LIMIT if records.constraints.window is None else records.constraints.window


def _rows_by_label(label: Int32s, n_labels: int) -> Int64s:
    """The rows label by label, each label's in their order."""
    if n_labels <= 1 << 16:  # NumPy sorts 16-bit keys in linear time
        return label.astype(np.uint16).argsort(kind="stable")
    return label.argsort(kind="stable")
