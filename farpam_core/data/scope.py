"""Which events are in a scope, by their entities and times. Only the store knows their sources."""

import numpy as np

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events
from farpam_core.data.labels import matching
from farpam_core.options.mining import ScopeOptions


def in_scope(events: Events, options: ScopeOptions) -> Bools:
    """Which events pass `entities`, `from_time` and `to_time`."""
    scope = options.scope
    is_inside = np.ones(len(events), np.bool_)
    if not len(events):
        return is_inside
    if scope.entities:
        is_inside &= matching(events.entity.names, scope.entities)[events.entity.codes]
    if scope.has_times:
        start, stop = scope.ticks(events.dated, events.timezone)
        is_inside &= (events.midpoints >= start) & (events.midpoints < stop)
    return is_inside


def narrowed(events: Events, options: ScopeOptions) -> Events:
    """The events that are `in_scope`. Those that are left out leave no names behind."""
    scope = options.scope
    if not scope.entities and not scope.has_times:
        return events
    return events.take(in_scope(events, scope)).compact()
