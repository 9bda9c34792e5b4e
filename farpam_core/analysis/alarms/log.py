"""The alarms among some events, each with its end."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from farpam_core.analysis.alarms.pairing import OPEN, ends_of_conditions, ends_of_starts
from farpam_core.data.arrays import Bools, Int64s, begins_run, rows_by_code
from farpam_core.data.events import Events, Texts
from farpam_core.signals.conditions.detect import NAMES as CONDITIONS

#: The conditions of a signal that last, and `normal`, which ends them.
_LASTING_CONDITIONS = tuple(f":{name}" for name in CONDITIONS if name != "extreme")


@dataclass(frozen=True, eq=False)
class Alarms:
    """Rows in order of entity, and then of time."""

    entity: Texts
    label: Texts  #: without `:start`; its names are sorted
    time: Int64s
    end: Int64s  #: OPEN if nothing has cleared it, or if its label has no ends
    is_standing: Bools  #: it can clear and has not. A condition can, even if none has yet
    has_ends: Bools  #: for each label, whether the log says when its alarms clear
    last_event: int  #: the time of the last alarm or end, until which an open alarm is known to have lasted

    def __len__(self) -> int:
        return len(self.time)

    def only(self, is_kept: Bools) -> "Alarms":
        if is_kept.all():
            return self
        rows = np.flatnonzero(is_kept)
        entity = self.entity.take(rows)
        label = self.label.take(rows)
        return replace(
            self,
            entity=entity,
            label=label,
            time=self.time[rows],
            end=self.end[rows],
            is_standing=self.is_standing[rows],
        )

    def count_by_label(self, is_counted: Bools) -> Int64s:
        return np.bincount(self.label.codes[is_counted], minlength=len(self.label.names))

    @cached_property
    def counts(self) -> Int64s:
        """The alarms of each label."""
        return np.bincount(self.label.codes, minlength=len(self.label.names))

    @cached_property
    def sorted_times(self) -> Int64s:
        return np.sort(self.time)


def alarm_name(label: str) -> str:
    """The label of the alarm that an event raises or ends."""
    name, colon, suffix = label.rpartition(":")
    return name if colon and suffix in ("start", "end") else label


def alarms_of(events: Events) -> Alarms:
    """`events` are `distinct`. Each counts at its midpoint."""
    names = events.label.names
    is_end = _ending_in(events, ":end")
    is_normal = _ending_in(events, ":normal")
    is_start = _ending_in(events, ":start")
    is_condition = _ending_in(events, *_LASTING_CONDITIONS)
    alarm = Texts.of(map(alarm_name, names)).with_sorted_names()

    end = np.full(len(events), OPEN)
    is_standing = np.zeros(len(events), np.bool_)
    has_ends = np.zeros(len(alarm.names), np.bool_)
    if is_end.any():
        has_ends[alarm.codes[is_start | is_end]] = True
        rows, ends = _paired(events, has_ends[alarm.codes], alarm, is_end, ends_of_starts)
        end[rows] = ends
        is_standing[rows] = ends == OPEN
    if is_condition.any():
        signal = Texts.of(name.rpartition(":")[0] for name in names).with_sorted_names()
        rows, ends = _paired(events, is_condition, signal, is_normal, ends_of_conditions)
        is_standing[rows] = ends == OPEN
        if is_normal.any():  # or else they may be plain labels, such as `priority:high`
            has_ends[alarm.codes[is_condition]] = True
            end[rows] = ends

    label = alarm.take(events.label.codes)
    everything = Alarms(
        events.entity,
        label,
        events.midpoints,
        end,
        is_standing,
        has_ends,
        events.midpoints.max(initial=-OPEN),
    )
    return everything.only(~(is_end | is_normal)[events.label.codes])


def _ending_in(events: Events, *suffixes: str) -> Bools:
    """For each label."""
    return np.array([name.endswith(suffixes) for name in events.label.names], np.bool_)


def _paired(
    events: Events,
    is_wanted: Bools,
    subject: Texts,
    is_end: Bools,
    pair: Callable[[Bools, Int64s, Bools], Int64s],
) -> tuple[Int64s, Int64s]:
    """The rows of the wanted alarms, and their ends. `is_wanted`, `subject` and `is_end` go by label."""
    codes = events.label.codes
    subject_of_row = subject.codes[codes]
    rows = rows_by_code(np.flatnonzero(is_wanted[codes]), subject_of_row, len(subject.names))
    begins_series = begins_run(subject_of_row[rows]) | begins_run(events.entity.codes[rows])
    row_is_end = is_end[codes[rows]]
    return rows[~row_is_end], pair(begins_series, events.midpoints[rows], row_is_end)
