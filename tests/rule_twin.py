"""Slow, obvious rules for whole-number times, to judge the real ones. It imports nothing of farpam.

Rows are (entity, label, time). It tries every choice of events, and every time for chance.
"""

from collections import defaultdict
from itertools import combinations, groupby, pairwise
from statistics import mean, median

POOLED_WINDOWS = 3


def by_entity(rows):
    """For each entity, its (time, label) in order."""
    events = defaultdict(list)
    for entity, label, time in sorted(set(rows), key=lambda row: (row[2], row[1])):
        events[entity].append((time, label))
    return events


def chances(rows, then, near, far):
    """For each entity, how often the label comes from `near` to `far` after a random time."""
    hits = {}
    for entity, events in by_entity(rows).items():
        own = [time for time, label in events if label == then]
        starts = range(events[0][0] - far, events[-1][0] - near + 1)
        hits[entity] = [any(near <= time - start <= far for time in own) for start in starts]
    pooled = mean(hit for each in hits.values() for hit in each)
    mixed = {}
    for entity, each in hits.items():
        own_windows = len(each) / (far - near + 1) - 1
        mixed[entity] = (own_windows * mean(each) + POOLED_WINDOWS * pooled) / (own_windows + POOLED_WINDOWS)
    return mixed


def conditions(rows, window, most_events, min_gap=0):
    """For each condition and each (entity, time) at which it begins, when it can end."""
    ends = defaultdict(lambda: defaultdict(list))
    for entity, events in by_entity(rows).items():
        for length in range(1, most_events + 1):
            for chosen in combinations(events, length):
                times = sorted({time for time, _ in chosen})
                if times[-1] - times[0] > window or any(b - a < min_gap for a, b in pairwise(times)):
                    continue
                steps = [
                    tuple(label for _, label in step) for _, step in groupby(chosen, lambda each: each[0])
                ]
                key = tuple(step[0] if len(step) == 1 else step for step in steps)
                ends[key][entity, times[0]].append(times[-1])
    return ends


def columns(rows, occurrences, then, near, far):
    """Those of one rule, or None if it never came true. `occurrences` are as `conditions` gives them."""
    leads = []
    for (entity, start), ends in occurrences.items():
        own = [time for name, label, time in rows if (name, label) == (entity, then)]
        in_reach = [time for time in own if min(ends) + near <= time <= start + far]
        if in_reach:
            leads.append(min(in_reach) - min(ends))
    if not leads:
        return None
    chance = chances(rows, then, near, far)
    lift = len(leads) / sum(chance[entity] for entity, _ in occurrences)
    return {"occurrences": len(occurrences), "followed": len(leads), "lead": median(leads), "lift": lift}


def rules(rows, window, max_length, min_gap):
    found = {
        (*condition, then): columns(rows, occurrences, then, max(min_gap, 1), window)
        for condition, occurrences in conditions(rows, window, max_length - 1, min_gap).items()
        for then in {label for _, label, _ in rows}
    }
    return {pattern: row for pattern, row in found.items() if row}


def rules_before(rows, target, lookback, lead, quiet, max_length):
    others = [row for row in rows if row[1] != target]
    onsets = [
        (entity, label, time)
        for entity, label, time in rows
        if label == target and not any((entity, label, time - back) in rows for back in range(1, quiet + 1))
    ]
    found = {
        (*condition, target): columns(others + onsets, occurrences, target, max(lead, 1), lookback)
        for condition, occurrences in conditions(others, lookback, max_length - 1).items()
    }
    return {pattern: row for pattern, row in found.items() if row}


def moments(rows, condition):
    """When a condition with a count or an absence is met, as `conditions` gives it. It is as in JSON."""
    met = []
    first, *beside = condition
    for entity, events in by_entity(rows).items():
        own = [time for time, label in events if label == first.get("label", first.get("absent"))]
        if "times" in first:
            times = [
                t for t in own if sum(t - first["within"] <= each <= t for each in own) >= first["times"]
            ]
        elif beside:
            seen = [t for t, label in events if label == beside[0] and t - events[0][0] > first["for"]]
            latest = -1 if beside[0] == first["absent"] else 0  # the event does not end its own absence
            times = [t for t in seen if not any(-first["for"] <= each - t <= latest for each in own)]
        else:
            ends = [t + first["for"] for t in own if not any(0 < each - t <= first["for"] for each in own)]
            times = [t for t in ends if t < events[-1][0]]
        met += [(entity, time) for time in times]
    return {(entity, time): [time] for entity, time in met}
