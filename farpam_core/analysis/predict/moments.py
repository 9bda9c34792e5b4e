"""The times at which records have events: predictions are made at them, and for them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.times import TICK_LIMIT


@dataclass(frozen=True, eq=False)
class Moments:
    """By record and then by time."""

    of_row: Int32s
    label: Int32s  #: of each row; one past the last if it is not wanted
    first_row: Int64s
    time: Int64s  #: as mined: a position, under clock=position
    when: Int64s  #: as given
    record_stop: Int32s  #: the first moment of the next record
    label_start: Int64s  #: per label, and one more: where its moments are in `label_moments`
    label_moments: Int32s

    @classmethod
    def of(cls, records: Records, labels: Sequence[str]) -> "Moments":
        """The records have exact times. `labels` numbers the labels whose moments are wanted."""
        is_new = np.ones(len(records.events) + 1, np.bool_)
        np.not_equal(records.earliest[1:], records.earliest[:-1], out=is_new[1:-1])
        is_new[records.offsets] = True
        of_row = np.cumsum(is_new, dtype=np.int32) - 1
        bounds = of_row[records.offsets]
        first_row = np.flatnonzero(is_new[:-1])

        numbers = {label: number for number, label in enumerate(labels)}
        own = np.array([numbers.get(label, len(labels)) for label in records.labels], np.int32)[records.label]
        rows = slice(None) if len(first_row) == len(own) else first_row  # without ties, no copy is needed
        return cls(
            of_row[:-1],
            own,
            first_row,
            records.earliest[rows],
            records.events.midpoints[rows],
            np.repeat(bounds[1:], np.diff(bounds)),
            np.append(0, np.bincount(own, minlength=len(labels))[: len(labels)].cumsum()),
            of_row[_by_label(own, len(labels) + 1)],
        )

    def __len__(self) -> int:
        return len(self.time)


def window_of(records: Records) -> int:
    """How far ahead a prediction looks. Without a window, it is to the end of the record."""
    return 2 * TICK_LIMIT if records.rules.window is None else records.rules.window


def _by_label(label: Int32s, n_labels: int) -> Int64s:
    """The rows label by label, each label's in their order. NumPy sorts 16-bit keys in linear time."""
    return (label.astype(np.uint16) if n_labels <= 1 << 16 else label).argsort(kind="stable")
