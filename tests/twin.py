"""A slow, obvious miner for whole-number times, to judge the real ones. It imports nothing of farpam.

It tries every sequence of distinct events, and asks whether times can be chosen for it by looking for a
negative cycle among the difference constraints of the definition.
"""

from collections import Counter, defaultdict
from itertools import pairwise, product
from math import inf

FINE = 100  # times are scaled by this, so that 1 stands for "any amount more"
JUST = 1 / 64  # the same, as a time


def records_of(rows, period=None, session_gap=None, horizon=None, min_events=1, **_):
    """Rows are (entity, label, earliest, latest), perhaps with an id after them."""
    rows = set(rows)
    if horizon is not None and rows:
        end = max(row[2] + row[3] for row in rows)
        rows = {row for row in rows if row[2] + row[3] >= end - 2 * horizon}
    by_key = defaultdict(list)
    for entity, label, earliest, latest, *_ in sorted(rows, key=lambda row: row[2] + row[3]):
        by_key[entity, period and (earliest + latest) // (2 * period)].append((label, earliest, latest))
    records = []
    for events in by_key.values():
        records.append(events[:1])
        for before, event in pairwise(events):
            if session_gap is not None and sum(event[1:]) - sum(before[1:]) > 2 * session_gap:
                records.append([])
            records[-1].append(event)
    return [record for record in records if len(record) >= min_events]


def as_mined(record, uncertainty=0, clock="time", exclude=(), **_):
    record = [event for event in record if event[0] not in exclude]
    if clock == "position":
        times = sorted({time for _, time, _ in record})
        return [(label, times.index(time), times.index(time)) for label, time, _ in record]
    widths = uncertainty if isinstance(uncertainty, dict) else defaultdict(lambda: uncertainty)
    return [(label, earliest - widths[label], latest + widths[label]) for label, earliest, latest in record]


def is_proven(steps):
    """Whether every event of each step ends before every event of the next begins."""
    return all(a[2] < b[1] for step, following in pairwise(steps) for a in step for b in following)


def occurs(steps, record, options):
    """Whether these steps, each a list of events of the record, can be given times.

    The option `proven` is the twin's own, and asks for the order that `strict_count` counts.
    """
    if options.get("proven") and not is_proven(steps):
        return False
    k = len(steps)
    most = [[0 if i == j else inf for j in range(k + 1)] for i in range(k + 1)]  # t[j] - t[i]; t[k] is 0

    def bound(i, j, amount):
        most[i][j] = min(most[i][j], amount)

    for i, step in enumerate(steps):
        for _, earliest, latest in step:
            bound(k, i, latest * FINE)
            bound(i, k, -earliest * FINE)
    for i in range(k - 1):
        bound(i + 1, i, -max(options.get("min_gap", 0) * FINE, options.get("ties", "any") != "any"))
        bound(i, i + 1, options.get("max_gap", inf) * FINE)
    bound(0, k - 1, options.get("window", inf) * FINE)
    for via, i, j in product(range(k + 1), repeat=3):
        bound(i, j, most[i][via] + most[via][j])
    if any(most[i][i] < 0 for i in range(k + 1)):
        return False
    if options.get("clock") != "position":
        return True
    positions = {step[0][1] for step in steps}
    extent = max(positions) - min(positions) + 1
    n_positions = len({time for _, time, _ in record})
    return extent - len(positions) <= options.get("max_inner_gap", inf) and (
        n_positions - extent >= options.get("min_outer_gap", 0)
    )


def patterns_in(record, options, among=None):
    """The patterns that the record contains; if `among` is given, using only those of its events."""
    among = record if among is None else among
    together = options.get("ties") == "together"
    found = set()

    def grow(steps, unused):
        if len(among) - len(unused) == options.get("max_length"):
            return
        for i, event in enumerate(unused):
            longer = [[*steps, [event]]]
            if together and steps and event[0] > steps[-1][-1][0]:
                longer.append([*steps[:-1], [*steps[-1], event]])
            for each in longer:
                if occurs(each, record, options):
                    labels = tuple(tuple(label for label, _, _ in step) for step in each)
                    found.add(labels if together else tuple(label for (label,) in labels))
                    grow(each, unused[:i] + unused[i + 1 :])

    grow([], among)
    return found


def occurrences_in(record, options):
    """For each pattern, the most segments that contain it, over all ways to cut between the events' ends."""
    ends = sorted({latest for _, _, latest in record})
    most = [Counter()]  # in the events with the first 0, 1, 2, ... of those ends
    for stop in range(1, len(ends) + 1):
        best = Counter()
        for start in range(stop):
            segment = [event for event in record if event[2] in ends[start:stop]]
            best |= most[start] + Counter(patterns_in(record, options, segment))
        most.append(best)
    return most[-1]


def mine(rows, **options):
    """(pattern, count) in output order."""
    count_in = occurrences_in if options.get("count_by") == "occurrences" else patterns_in
    counts = Counter()
    for record in records_of(rows, **options):
        counts.update(count_in(as_mined(record, **options), options))

    def order(item):
        pattern, count = item
        return -count, sum(map(len, pattern)) if options.get("ties") == "together" else len(pattern), pattern

    frequent = [item for item in counts.items() if item[1] >= options.get("min_count", 1)]
    return sorted(frequent, key=order)[: options.get("top")]


def occurs_without(chosen, between, record, options):
    """Whether these steps, each a list of places in the record, can be given times with no event between.

    `between` has the absent labels of each gap. Each such event must be wholly before the gap or after it.
    """
    steps = [[record[place] for place in step] for step in chosen]
    if options.get("proven") and not is_proven(steps):
        return False
    options = options | {"proven": False}  # the bounds that are added to the steps are not events
    margin = JUST if options.get("ties", "any") == "any" else 0
    obstacles = [
        (gap, event)
        for gap, labels in enumerate(between)
        for place, event in enumerate(record)
        if event[0] in labels and place not in chosen[gap] + chosen[gap + 1]
    ]

    def avoids(steps, obstacles):
        if not occurs(steps, record, options):
            return False
        if not obstacles:
            return True
        gap, (_, earliest, latest) = obstacles[0]
        for step, bound in [(gap, ("", latest + margin, inf)), (gap + 1, ("", -inf, earliest - margin))]:
            if avoids([*steps[:step], [*steps[step], bound], *steps[step + 1 :]], obstacles[1:]):
                return True
        return False

    return avoids(steps, obstacles)


def choices_without(steps, between, record, options):
    """Every occurrence of the steps, each a list of labels, as a place in the record for each label."""
    labels = [label for step in steps for label in step]
    found = []
    for places in product(*([i for i, event in enumerate(record) if event[0] == label] for label in labels)):
        rest = iter(places)
        chosen = [[next(rest) for _ in step] for step in steps]
        if len(set(places)) == len(places) and occurs_without(chosen, between, record, options):
            found.append(places)
    return found


def most_segments(choices, record):
    """The most of these occurrences that can each have a segment, if the cuts are between events' ends."""
    ends = [[record[place][2] for place in places] for places in choices]
    most = {-inf: 0}  # by where the last segment ends
    for each in sorted(ends, key=max):
        before = max(count for end, count in most.items() if end < min(each))
        most[max(each)] = max(most.get(max(each), 0), before + 1)
    return max(most.values())
