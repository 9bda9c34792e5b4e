"""What is forecast: a label, or the onsets of some labels."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.analysis.predict.moments import Moments
from farpam_core.analysis.rules.counting import labels_matching
from farpam_core.data._sorting import first_rows
from farpam_core.data.arrays import Bools, Int64s, first_of_each
from farpam_core.data.labels import matching_with_groups
from farpam_core.errors import OptionError
from farpam_core.messages import SEE_LABELS, Message, did_you_mean
from farpam_core.options.prediction import ModelOptions

#: Unless labels are named, only so many of the commonest are forecast. Each takes a model of its own.
MOST_UNNAMED_TARGETS = 200


def check_targets(moments: Moments, options: ModelOptions) -> None:
    """Raises OptionError if there are events, and none of them is a target."""
    globs = options.before or options.then
    if globs and len(moments) and not labels_matching(moments.records, globs).any():
        hint = did_you_mean(globs[0], moments.records.labels, SEE_LABELS)
        option = "before" if options.before else "then"
        if matching_with_groups(moments.records.events.label.names, globs, options).any():
            hint = Message(" among those that `include`, `exclude`, `horizon` and `min_events` leave")
        raise OptionError("no label matches {glob!r}{hint}", option=option, glob=globs[0], hint=hint)


def target_names(moments: Moments, options: ModelOptions) -> list[str]:
    """Those that the options ask for, and that come at some moment."""
    records = moments.records
    sizes = moments.label_sizes
    numbers = np.flatnonzero(labels_matching(records, options.before or options.then) & (sizes > 0))
    if options.before:
        return [options.for_onsets.onset_name] if len(numbers) else []
    if not options.then:
        commonest = np.argsort(-sizes[numbers], kind="stable")[:MOST_UNNAMED_TARGETS]
        numbers = np.sort(numbers[commonest])
    return [records.labels[number] for number in numbers.tolist()]


@dataclass(frozen=True, eq=False)
class Target:
    """One target among some moments. It *follows* those that are from `near` to a window before it."""

    name: str
    moments: Moments
    incidents: Int64s  #: the moments at which it comes, rising
    near: int  #: in ticks
    onsets: Onsets | None  #: if only those count

    @classmethod
    def of(cls, name: str, moments: Moments, options: ModelOptions) -> "Target":
        records = moments.records
        if options.before:
            onsets = Onsets.of(records.events, options.for_onsets, may_be_none=True)
            return cls(name, moments, moments.of_row[onsets.rows].astype(np.int64), onsets.near, onsets)
        of_events = moments.of_row[records.label == records.labels.index(name)]
        return cls(name, moments, of_events[first_of_each(of_events)].astype(np.int64), 1, None)

    @property
    def labels(self) -> list[str]:
        """Those of its events."""
        if self.onsets is None:
            return [self.name]
        records = self.moments.records
        return [records.labels[number] for number in np.unique(records.label[self.onsets.is_target]).tolist()]

    @cached_property
    def _ranges_before(self) -> tuple[Int64s, Int64s]:
        """For each incident, the start and stop of the moments that it follows."""
        time = self.moments.time
        starts = self.moments.first_within(self.moments.window, self.incidents)
        stops = first_rows(time, starts, self.incidents, time[self.incidents] - self.near + 1)
        return starts, stops

    def follows(self) -> Bools:
        """For each moment, whether the target follows it."""
        starts, stops = self._ranges_before
        steps = np.zeros(len(self.moments) + 1, np.int32)
        np.add.at(steps, starts, np.int32(1))
        np.add.at(steps, stops, np.int32(-1))
        is_followed: Bools = steps[:-1].cumsum(dtype=np.int32) > 0
        return is_followed

    def follows_after(self, moments: Int64s, delay: Int64s) -> Bools:
        """Whether the target follows the time so long after each of these moments."""
        times = self.moments.times_of(moments)
        later = replace(times, time=times.time + delay)
        return self.moments.times_of(self.incidents).has_any_around(later, self.near, self.moments.window)

    def first_after(self, followed: Int64s) -> Int64s:
        """For each of these moments, which the target follows, the first incident that does."""
        _, stops = self._ranges_before
        return self.incidents[stops.searchsorted(followed, side="right")]
