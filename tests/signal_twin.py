"""A slow, obvious way from readings to events, in exact fractions."""

from collections import defaultdict
from datetime import timedelta
from fractions import Fraction
from itertools import pairwise
from math import floor
from zoneinfo import ZoneInfo

import numpy as np

from farpam_core.data.events import Texts
from farpam_core.signals.readings import Readings
from farpam_core.times import DAY, EPOCH, TICKS


def readings_of(rows, dated=False, timezone="UTC"):
    """From rows of entity, signal, ticks and a number or a state."""
    values = [row[3] for row in rows]
    has_states = any(isinstance(value, str) for value in values)
    return Readings(
        Texts.of(row[0] for row in rows),
        Texts.of(row[1] for row in rows),
        np.array([row[2] for row in rows], np.int64),
        np.array([np.nan if isinstance(value, str) else value for value in values], np.float64),
        dated,
        Texts.of(value if isinstance(value, str) else "" for value in values) if has_states else None,
        timezone,
    )


def as_set(events):
    columns = events.entity.tolist(), events.label.tolist(), events.earliest.tolist(), events.latest.tolist()
    return set(zip(*columns, strict=True))


def month_of(ticks, timezone):
    return (EPOCH + timedelta(microseconds=ticks)).astimezone(ZoneInfo(timezone)).month


def is_hole(lengths, number, max_hole, dated=False, held=False):
    """Of one of a series' intervals. `max_hole` is in ticks, or one of the words."""
    length = lengths[number]
    if max_hole != "auto":
        return max_hole != "none" and length > max_hole
    if held and not (dated and length > 30 * DAY):
        return False
    around = lengths[:number][-5:] + lengths[number + 1 :][:5]
    n_short = sum(length > 5 * other for other in around)
    if 2 * n_short == len(around):
        return dated and length > 5 * 3600 * TICKS
    return 2 * n_short > len(around)


def series_of(rows, max_hole, dated=False, held=False):
    """Entity, signal and the unbroken stretches of each series, as lists of (time, value)."""
    values = defaultdict(lambda: defaultdict(set))
    for entity, signal, time, value in rows:
        values[entity, signal][time].add(value if isinstance(value, str) else Fraction(value))
    for (entity, signal), by_time in values.items():
        lengths = [after - before for before, after in pairwise(sorted(by_time))]
        stretches = []
        for number, (time, seen) in enumerate(sorted(by_time.items())):
            if number == 0 or is_hole(lengths, number - 1, max_hole, dated, held):
                stretches.append([])
            stretches[-1].append((time, max(seen) if isinstance(max(seen), str) else sum(seen) / len(seen)))
        yield entity, signal, stretches


def slopes(points, held=False):
    """Each is halfway between its readings, or if it is held, at the first of them."""
    return [
        (t0 if held else (t0 + t1) // 2, (y1 - y0) * 10**6 / (t1 - t0))
        for (t0, y0), (t1, y1) in pairwise(points)
    ]


def moves_of(stretches, derivative=False, held=False):
    """The way that a series takes, as pairs of points. A pair at one time is a step."""
    moves, value = [], None
    for readings in stretches:
        points = slopes(readings, held) if derivative else readings
        if not points:
            continue
        if value is not None:
            resumed = readings[0][0]
            moves.append(((resumed, value), (resumed, points[0][1])))
        moves += [((t1 if held else t0, y0), (t1, y1)) for (t0, y0), (t1, y1) in pairwise(points)]
        value = points[-1][1]
    return moves


def straight_crossings(moves, level, hysteresis):
    """The instant, direction and neighbouring times of each crossing of one level."""
    found = []
    is_above = bool(moves) and moves[0][0][1] > level
    for (t0, y0), (t1, y1) in moves:
        threshold = level - hysteresis if is_above else level + hysteresis
        if (y1 > threshold) != is_above:
            is_above = not is_above
            instant = floor(t0 + (threshold - y0) / (y1 - y0) * (t1 - t0) + Fraction(1, 2))
            if found and found[-1][0] == instant:
                found.pop()
            else:
                found.append((instant, is_above, t0, t1))
    return found


def twin_events(
    rows,
    levels,
    hysteresis=0,
    max_hole="auto",
    derivative=False,
    interpolate="linear",
    bands=False,
    dated=False,
):
    events, held = set(), interpolate == "hold"
    for entity, signal, stretches in series_of(rows, max_hole, dated, held):
        if isinstance(stretches[0][0][1], str):
            named = [(now, t1, t0, t1) for (t0, before), (t1, now) in moves_of(stretches) if now != before]
        else:
            named, moves = [], moves_of(stretches, derivative, held)
            for number, level in enumerate(levels, 1):
                for instant, is_up, t0, t1 in straight_crossings(
                    moves, Fraction(level), Fraction(hysteresis)
                ):
                    left, entered = (number - 1, number) if is_up else (number, number - 1)
                    crossing = f"up{number}" if is_up else f"down{number}"
                    names = [f"band{left}:end", f"band{entered}:start"] if bands else [crossing]
                    named += [(name, instant, t0, t1) for name in names]
        for name, instant, t0, t1 in named:
            is_bracket = interpolate == "bracket" and t0 < t1
            events.add(
                (entity, f"{signal}:{name}", *((t0 + 1, t1 - 1) if is_bracket else (instant, instant)))
            )
    return events


def share_under(pieces, level):
    """The share of the time for which straight pieces, each a pair of points, are at or under the level."""
    under = 0
    for (t0, y0), (t1, y1) in pieces:
        low, high = sorted((y0, y1))
        under += (t1 - t0) * (level >= high or max(0, level - low) / ((high - low) or 1))
    return float(under / sum(t1 - t0 for (t0, _), (t1, _) in pieces))
