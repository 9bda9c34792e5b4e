"""Readings with all that a plant does to them, and a slow way to their conditions that cannot look ahead."""

import math
from collections import defaultdict

from farpam_core.signals.derive import derive
from farpam_core.times import TICKS
from signal_twin import as_set, readings_of

START = 1_700_000_000 * TICKS
MINUTE = 60 * TICKS
_MOODS = ["calm"] * 6 + ["high", "low", "wild", "frozen", "missing", "away", "twice"]


def eventful(rng, n_rows, entity="pump", signal="heat", step=MINUTE):
    """Noise with faults of every kind. A signal named `count` is a counter, which is now and then reset."""
    rows, time, total, value, mood = [], START, 0.0, 0.0, "calm"
    while len(rows) < n_rows:
        for _ in range(rng.choice([8, 30, 120]) if rows else 130):
            time += step
            if mood != "frozen":
                shift = {"high": 9, "low": -9}.get(mood, 0)
                value = round(
                    20 + shift + math.sin(len(rows) / 9) + rng.gauss(0, 6 if mood == "wild" else 0.6), 2
                )
            total = 0.0 if rng.random() < 0.003 else total + abs(value)
            if mood != "away":
                rows.append(
                    (
                        entity,
                        signal,
                        time,
                        -200 if mood == "missing" else total if signal == "count" else value,
                    )
                )
            if mood == "twice":
                rows.append((*rows[-1][:3], rows[-1][3] + rng.choice([0, 1])))
        mood = rng.choice(_MOODS)
    return rows[:n_rows]


def twin_conditions(rows, options):
    """Derives each series anew at each of its readings, from those so far, and keeps what is new.

    At its end, a series gets a marker at the time that its feed has come to, which can only show a silence.
    """
    by_series = defaultdict(list)
    for row in rows:
        by_series[row[:2]].append(row)
    events = set()
    for (entity, signal), own in by_series.items():
        times = sorted({row[2] for row in own})
        for before, time in zip([-math.inf, *times], times, strict=False):
            so_far = [row for row in own if row[2] <= time]
            found = as_set(derive(readings_of(so_far, dated=True), options).events)
            events |= {event for event in found if before < event[2] <= time}
        is_alone = [name for name, _ in by_series].count(entity) == 1
        present = max(row[2] for row in rows if is_alone or row[0] == entity)
        if present - 1 > times[-1]:
            probed = [*own, (entity, signal, present - 1, -1e40)]
            found = as_set(derive(readings_of(probed, dated=True), options).events)
            events |= {event for event in found if event[2] > times[-1]}
    return events
