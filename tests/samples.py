"""Seeded random events and options, as plain rows that both farpam and the twin can take."""

import numpy as np

from farpam_core.analysis.features import tabulate
from farpam_core.data.events import Events, Texts
from farpam_core.data.records import cut
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_core.times import TICKS


def events_of(rows, dated=False):
    """Rows are (entity, label, earliest, latest), perhaps with an id after them; times in whole units."""
    if not rows:
        return Events.empty(dated)
    entity, label, earliest, latest, *ids = zip(*rows, strict=True)
    times = [np.array(column, np.int64) * TICKS for column in (earliest, latest)]
    return Events(Texts.of(entity), Texts.of(label), *times, dated, Texts.of(ids[0]) if ids else None)


def listed(result):
    return [(pattern.events, pattern.count) for pattern in result]


def mined(rows, **options):
    return listed(mine(events_of(rows), MiningOptions.parse(options)))


def counts_by_matcher(events, options, labels, offsets, symbols):
    """The counts of some patterns, as the sums of the columns that `features` gives."""
    columns = tabulate(cut(events, options), labels, offsets, symbols, options.counts_occurrences)
    return np.diff(np.append(0, columns.values.cumsum())[columns.offsets])


def random_rows(rng, n_entities, longest, labels, span, widest=0):
    rows = []
    weights = [1 / (rank + 1) for rank in range(len(labels))]
    for entity in range(n_entities):
        for label in rng.choices(labels, weights, k=rng.randint(1, longest)):
            time = rng.randint(-span // 4, span)
            rows.append((f"e{entity}", label, time, time + rng.randint(0, widest), rng.choice(["", "", "x"])))
    rng.shuffle(rows)
    return rows


def random_constraints(rng, labels, exact, scale=1):
    """Any combination of the options that say when a record contains a pattern."""
    options = {"ties": rng.choice(["any", "any", "strict", "together"])}
    for name, chance, most in [("window", 0.5, 8), ("min_gap", 0.2, 3), ("max_gap", 0.3, 5)]:
        if rng.random() < chance:
            options[name] = rng.randint(0, most * scale)
    if exact and rng.random() < 0.25:
        options["clock"] = "position"
        options |= {
            name: rng.randint(0, 3) for name in ("max_inner_gap", "min_outer_gap") if rng.random() < 0.4
        }
    elif rng.random() < 0.2:
        options["uncertainty"] = rng.randint(1, 2)
    elif rng.random() < 0.2:
        options["uncertainty"] = {label: rng.randint(0, 3) for label in labels}
    return options


def random_cuts(rng, labels, span):
    """Any combination of the options that say what the records are."""
    options = {
        name: rng.randint(1, span) for name in ("period", "session_gap", "horizon") if rng.random() < 0.2
    }
    if rng.random() < 0.15:
        options["min_events"] = rng.randint(2, 4)
    if rng.random() < 0.15:
        options["exclude"] = [rng.choice(labels)]
    return options
