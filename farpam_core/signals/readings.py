"""Readings as columns: what the files of sensors are turned into."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from farpam_core.data.arrays import Bools, Floats, Int32s, Int64s
from farpam_core.data.events import MIXED_TIMES, Texts
from farpam_core.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Readings:
    """Readings in any order, perhaps repeated. A missing value has no row.

    A row holds either a finite number in `value`, or NaN there and a text in `state`.
    The arrays are contiguous and never written to. Times are ticks (see `times`).
    """

    entity: Texts
    signal: Texts
    time: Int64s
    value: Floats
    dated: bool
    state: Texts | None = None  #: for the signals that `changes` names; ignored in rows with a number
    timezone: str = "UTC"  #: the zone that they were read in, whose calendar `seasonal` follows

    @classmethod
    def empty(cls, dated: bool = False) -> "Readings":
        return cls(Texts.of([]), Texts.of([]), np.empty(0, np.int64), np.empty(0), dated)

    @classmethod
    def concat(cls, parts: Sequence["Readings"]) -> "Readings":
        """The parts end to end."""
        filled = [part for part in parts if len(part)]
        if not filled:
            return parts[0] if parts else cls.empty()
        if len(filled) == 1:
            return filled[0]
        if len({part.dated for part in filled}) > 1:
            raise InputError(MIXED_TIMES)
        return replace(
            filled[0],
            entity=Texts.concat([part.entity for part in filled]),
            signal=Texts.concat([part.signal for part in filled]),
            time=np.concatenate([part.time for part in filled]),
            value=np.concatenate([part.value for part in filled]),
            state=Texts.concat_optional([(part.state, len(part)) for part in filled]),
        )

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"<Readings: {len(self):,} rows>"

    def take(self, rows: Int32s | Int64s | Bools | slice) -> "Readings":
        return replace(
            self,
            entity=self.entity.take(rows),
            signal=self.signal.take(rows),
            time=self.time[rows],
            value=self.value[rows],
            state=self.state.take(rows) if self.state else None,
        )
