"""Collects the derived events that come and go while series are edited, and gives the net change."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.events import Events, Texts
from farpam_core.signals.conditions.detect import NAMES
from farpam_core.signals.crossings import kind_name
from farpam_core.signals.series import number_pairs
from farpam_storage.store.series.blocks import EARLIEST, KIND, LATEST
from farpam_storage.store.series.recipes import StoredSeries

#: An event's kind is a number that `kind_name` reads in one way with `bands`, and in another without. With
#: `bands` it is stored with this added, so that it can still be named once the options have changed.
FIRST_BAND_KIND = 512
#: The same is done for conditions.
FIRST_CONDITION_KIND = 1024


@dataclass(frozen=True)
class DerivedChange:
    """What to do to the derived events. No event is both added and removed."""

    added: Events
    removed: Events
    is_moved: Bools  #: which added events stand for a removed one at another time, and so are no news
    n_new: int  #: of the readings that were given, those that were not stored before
    n_duplicates: int  #: and the others
    #: By origin, the series that it has begun or ceased to feed, and that may keep earlier events.
    refed: Mapping[int, list[StoredSeries]]


class ChangeCollector:
    """The events that one call of `ReadingStore` adds and removes, and by how many the readings grow."""

    def __init__(self) -> None:
        self.growth = 0  #: the distinct readings that were added, less those that were removed
        self.refed: dict[int, list[StoredSeries]] = defaultdict(list)  #: as in `DerivedChange`
        # The events are kept as the arrays in which they come. In each, those of one series are adjacent.
        self._arrays: list[Int64s] = []
        self._are_added: list[bool] = []  #: for each array
        self._series: list[StoredSeries] = []  #: for each run of one series' events
        self._run_lengths: list[Int64s] = []  #: for each array, the lengths of its runs

    def note(self, series: list[StoredSeries], counts: Int64s, events: Int64s, *, are_added: bool) -> None:
        """Takes events that were added or else removed: `counts[i]` of `series[i]`, one after another."""
        if not len(events):
            return
        self._arrays.append(events)
        self._are_added.append(are_added)
        self._series += [series[index] for index in np.flatnonzero(counts).tolist()]
        self._run_lengths.append(counts[counts > 0])

    def change(self, n_given: int = 0) -> DerivedChange:
        """The net change. `n_given` is the number of readings that were given to be added, if any were."""
        added, removed = self._net()
        n_new = self.growth if n_given else 0
        n_duplicates = n_given - n_new
        return DerivedChange(added, removed, _are_moved(added, removed), n_new, n_duplicates, self.refed)

    def _net(self) -> tuple[Events, Events]:
        """The added and the removed events, without those that cancel out.

        Both share their codes. If neither is empty, they are in order of entity, label and time.
        """
        if not self._arrays:
            return Events.empty(), Events.empty()
        events = self._events()
        is_added = np.repeat(self._are_added, [len(array) for array in self._arrays])
        if all(self._are_added) or not any(self._are_added):
            return events.take(is_added), events.take(~is_added)
        keys = np.stack([events.latest, events.earliest, events.label.codes, events.entity.codes])
        order = np.lexsort(keys)
        differs_from_previous = np.diff(keys[:, order]).any(axis=0)
        firsts = np.flatnonzero(np.append([True], differs_from_previous))
        n_net = np.add.reduceat(np.where(is_added[order], 1, -1), firsts)
        distinct = order[firsts]
        return events.take(distinct[n_net > 0]), events.take(distinct[n_net < 0])

    def _events(self) -> Events:
        """All that were noted, with their names."""
        rows = np.concatenate(self._arrays)
        run = np.repeat(np.arange(len(self._series), dtype=np.int32), np.concatenate(self._run_lengths))
        entity = Texts.of(series.entity for series in self._series).take(run)
        label = self._labels(run, rows[:, KIND].astype(np.int32))
        dated = bool(self._series[0].dated)
        return Events(entity, label, rows[:, EARLIEST].copy(), rows[:, LATEST].copy(), dated)

    def _labels(self, run: Int32s, kind: Int32s) -> Texts:
        """The label of each event. Each text is made once, as many series share a signal and its states."""
        signal_numbers: dict[tuple[str, str], int] = {}
        signal_of_run = [
            signal_numbers.setdefault((series.signal, series.states), len(signal_numbers))
            for series in self._series
        ]
        signal_of_event = np.array(signal_of_run, np.int32)[run]
        n_kinds = int(kind.max()) + 1
        numbers, kinds, pair_of_event = number_pairs(signal_of_event, len(signal_numbers), kind, n_kinds)

        signals = [(name, json.loads(states)) for name, states in signal_numbers]
        labels = []
        for number, one_kind in zip(numbers.tolist(), kinds.tolist(), strict=True):
            name, states = signals[number]
            labels.append(f"{name}:{_name_of_kind(one_kind, states)}")
        return Texts.of(labels).take(pair_of_event)


def _name_of_kind(kind: int, states: list[str]) -> str:
    if states:
        return states[kind]
    if kind >= FIRST_CONDITION_KIND:
        return NAMES[kind - FIRST_CONDITION_KIND]
    return kind_name(kind % FIRST_BAND_KIND, bands=kind >= FIRST_BAND_KIND)


def _are_moved(added: Events, removed: Events) -> Bools:
    """Of each entity's added events with one label, marks the earliest, as many as were removed."""
    if not len(removed):
        return np.zeros(len(added), np.bool_)
    added_keys = _entity_and_label(added)
    removed_keys = _entity_and_label(removed)
    n_removed = removed_keys.searchsorted(added_keys, side="right") - removed_keys.searchsorted(added_keys)
    n_added_earlier = np.arange(len(added_keys)) - added_keys.searchsorted(added_keys)
    return np.asarray(n_added_earlier < n_removed)


def _entity_and_label(events: Events) -> Int64s:
    """Both codes in one number, which sorts as the pair does."""
    return events.entity.codes.astype(np.int64) << 32 | events.label.codes
