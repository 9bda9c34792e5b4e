"""The defaults of the options for learning rules, which depend on the records, and the labels of `then`."""

from typing import Protocol

import numpy as np

from farpam_core.analysis.rules.counting import labels_matching
from farpam_core.data._sorting import first_rows
from farpam_core.data.arrays import Bools
from farpam_core.data.records import Records
from farpam_core.errors import OptionError
from farpam_core.messages import SEE_LABELS, did_you_mean
from farpam_core.options.rules import RuleOptions

#: By default a rule must have come true once for every so many events, but within these bounds.
_EVENTS_PER_FOLLOWED = 100
_FEWEST_FOLLOWED = 2
_MOST_FOLLOWED = 5

#: The work of finding rules of three events grows with the pairs of labels in reach of each event. By default
#: they are sought if there are no more pairs than one of these. The second is a few seconds' worth.
_PAIRS_PER_EVENT = 100
_PAIRS_IN_ALL = 300_000_000
#: The work is estimated from about this many events.
_SAMPLE = 10_000


class LearningOptions(Protocol):
    """The options that `rules` and forecasts share. Each is None if it was left out."""

    @property
    def min_followed(self) -> int | None: ...
    @property
    def max_length(self) -> int | None: ...


def min_followed_for(options: LearningOptions, records: Records) -> int:
    """How often a rule must have come true."""
    if options.min_followed:
        return options.min_followed
    in_proportion = len(records.events) // _EVENTS_PER_FOLLOWED
    return min(_MOST_FOLLOWED, max(_FEWEST_FOLLOWED, in_proportion))


def max_length_for(options: LearningOptions, records: Records) -> int:
    """The most events in a rule: by default 3, or 2 if too many pairs of labels are in reach of an event."""
    if options.max_length:
        return options.max_length
    n_events = len(records.events)
    if not n_events:
        return 3
    rows = np.arange(0, n_events, n_events // _SAMPLE + 1)
    stops = records.offsets[records.offsets.searchsorted(rows, side="right")]
    reach = records.constraints.reach
    if reach is not None:
        stops = first_rows(records.latest, rows, stops, records.latest[rows] + reach + 1)
    labels_in_reach = np.minimum(stops - rows, len(records.labels))
    pairs_per_event = (labels_in_reach**2).mean() / 2
    is_affordable = pairs_per_event <= max(_PAIRS_PER_EVENT, _PAIRS_IN_ALL / n_events)
    return 3 if is_affordable else 2


def then_labels_for(options: RuleOptions, records: Records) -> Bools:
    """Which of the records' labels a rule may end in. It is an error if `then` matches none."""
    is_then = labels_matching(records, options.then)
    if options.then and len(records.events) and not is_then.any():
        glob = options.then[0]
        hint = did_you_mean(glob, records.labels, SEE_LABELS)
        raise OptionError("no label matches {glob!r}{hint}", option="then", glob=glob, hint=hint)
    return is_then
