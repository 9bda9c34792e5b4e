"""What a count of occurrences is set against, as a count of records is against the number of records."""

from dataclasses import dataclass

import numpy as np

from farpam_core.data._exposure import pairs_within
from farpam_core.data.records import Records

_NO_LIMIT = np.iinfo(np.int64).max


@dataclass(frozen=True)
class Exposure:
    """How much room some records gave a pattern to occur.

    Every field but `ticks` is a sum over events, or over pairs of them within reach of each other. So it can
    be kept up to date from the piece of a record that has changed.
    """

    ticks: int  #: the time from each entity's first event to its last, added up
    n_events: int  #: those that were mined, after labels were chosen
    n_pairs: int  #: ordered pairs of them in which the second may follow the first within reach

    @classmethod
    def of(cls, records: Records) -> "Exposure":
        reach = records.constraints.reach
        times = records.offsets, records.earliest, records.latest
        n_in_order = pairs_within(*times, _NO_LIMIT if reach is None else reach)
        n_in_either_order = pairs_within(*times, 0)
        return cls(
            ticks=records.observed,
            n_events=len(records.earliest),
            n_pairs=n_in_order + n_in_either_order,
        )
