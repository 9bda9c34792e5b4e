"""What the questions that show the data as it is say about the time that it covers."""

from typing import TYPE_CHECKING

from farpam.table.plain import Row, plain_times
from farpam_core.messages import Message
from farpam_core.options.mining import EVERYTHING, Scope

if TYPE_CHECKING:
    from farpam_core.data.bins import Bins


def about_extent(bins: "Bins | None", dated: bool) -> Row:
    """`from` and `to`, for the head of an answer. They are None where there is no data."""
    import numpy as np

    if bins is None:
        return {"from": None, "to": None}
    first, last = plain_times(np.array([bins.first, bins.last]), dated)
    return {"from": first, "to": last}


def note_on_no_events(scope: Scope, is_stored: bool) -> Message:
    if scope != EVERYTHING:
        return Message("No event is in scope: check `sources`, `entities`, `from_time` and `to_time`.")
    if is_stored:
        return Message("No event is stored yet. `farpam status` shows what the daemon has read.")
    return Message("The data has no events.")
