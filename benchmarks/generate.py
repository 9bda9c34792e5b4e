"""Synthetic events at any scale, with whole-number times. No two events of an entity share a time.

    python benchmarks/generate.py fleet --scale 10 --seed 7 > fleet.csv
    python benchmarks/generate.py fleet --seed 7 --truth

care     18,518 people and about 300,000 events of 258 kinds, like the FARPAM paper's care records; days
fleet    10,000 machine-days and about a million alarms of 150 kinds, with 40 planted cascades; seconds
many     100,000 sequences and 5 million events of 1,000 kinds, like the SPAG paper's large case; positions
"""

import argparse
import sys

import numpy as np

from farpam_core.data.events import Events, Texts
from farpam_core.times import TICKS

N_ALARMS = 150
N_CASCADES = 40
DAY = 86_400


def care(scale=1.0, seed=1):
    """Episodes of related visits some days apart, with months between the episodes."""
    rng = np.random.default_rng(seed)
    n_labels = 258
    sizes = np.minimum(3 + rng.negative_binomial(1.3, 0.09, _scaled(18_518, scale)), 200)
    person, place = _spread(sizes)
    label = _by_rank(rng, n_labels, 1.2, len(person))
    related = _by_rank(np.random.default_rng([seed, 1]), n_labels, 1.2, (n_labels, 3))  # at any scale
    continues = (rng.random(len(person)) < 0.5) & (place > 0)
    for step in range(1, sizes.max()):
        (rows,) = (continues & (place == step)).nonzero()
        label[rows] = related[label[rows - 1], rng.integers(3, size=len(rows))]
    days = _running_total(rng.geometric(np.where(continues, 1 / 15, 1 / 200)), place)
    return _events(person, label, days + rng.integers(3000, size=len(sizes))[person], "c", n_labels)


def fleet(scale=1.0, seed=1):
    """Background alarms at any time of day, and cascades whose steps are 40 s apart and sometimes lost."""
    rng = np.random.default_rng(seed)
    n_days = _scaled(10_000, scale)
    noisy_day, _ = _spread(rng.poisson(70, n_days))
    noise = _by_rank(rng, N_ALARMS, 0.9, len(noisy_day))

    chains, chain_sizes = _cascades(seed)
    faulty_day, _ = _spread(1 + rng.poisson(4.5, n_days))
    chain = _by_rank(rng, N_CASCADES, 1.0, len(faulty_day))
    fault, step = _spread(chain_sizes[chain])
    onset = rng.integers(DAY - 1500, size=len(chain))
    time = onset[fault] + _running_total(rng.geometric(1 / 40, len(fault)), step)
    seen = rng.random(len(fault)) < 0.9
    return _events(
        np.concatenate([faulty_day[fault][seen], noisy_day]),
        np.concatenate([chains[chain[fault], step][seen], noise]),
        np.concatenate([time[seen], rng.integers(DAY, size=len(noise))]),
        "a",
        N_ALARMS,
    )


def planted(seed=1):
    """The cascades in `fleet`, as lists of labels, the commonest first."""
    return [[f"a{label}" for label in chain[:size]] for chain, size in zip(*_cascades(seed), strict=True)]


def many(scale=1.0, seed=1, n_labels=1000):
    """Long sequences of labels that are drawn independently."""
    rng = np.random.default_rng(seed)
    sequence, place = _spread(rng.integers(25, 76, _scaled(100_000, scale)))
    return _events(sequence, _by_rank(rng, n_labels, 0.6, len(sequence)), place + 1, "i", n_labels)


KINDS = {kind.__name__: kind for kind in (care, fleet, many)}


def write_csv(events, target):
    """Writes events with whole-number times as `entity,event,time`, to a path or a binary file."""
    import pyarrow as pa
    from pyarrow import csv

    def texts(column):
        return pa.array(column.names, pa.string()).take(column.codes)

    columns = {"entity": texts(events.entity), "event": texts(events.label), "time": events.earliest // TICKS}
    csv.write_csv(pa.table(columns), target, csv.WriteOptions(quoting_style="none", quoting_header="none"))


def _cascades(seed):
    """Rows of different labels, and how many of each row are used. They do not depend on the scale."""
    rng = np.random.default_rng([seed, N_CASCADES])
    return rng.random((N_CASCADES, N_ALARMS)).argsort()[:, :9], rng.integers(3, 10, N_CASCADES)


def _scaled(size, scale):
    return max(1, round(size * scale))


def _by_rank(rng, n_choices, exponent, size):
    """Draws by Zipf's law: choice 0 is the commonest."""
    weights = np.arange(1, n_choices + 1) ** -exponent
    return rng.choice(n_choices, size, p=weights / weights.sum())


def _spread(sizes):
    """For groups of these sizes laid end to end: each member's group, and its place within it."""
    group = np.repeat(np.arange(len(sizes)), sizes)
    return group, np.arange(len(group)) - (sizes.cumsum() - sizes)[group]


def _running_total(values, place):
    totals = values.cumsum()
    return totals - (totals - values)[np.arange(len(place)) - place]


def _events(entity, label, time, prefix, n_labels):
    """In order of entity and time. Of several events at one time, the first is kept."""
    _, rows = np.unique(entity * (time.max() + 1) + time, return_index=True)
    ticks = time[rows] * TICKS
    entities = Texts(entity[rows].astype(np.int32), list(map(str, range(entity.max() + 1))))
    labels = Texts(label[rows].astype(np.int32), [f"{prefix}{number}" for number in range(n_labels)])
    return Events(entities, labels, ticks, ticks, dated=False)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of entities")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--truth", action="store_true", help="print fleet's planted cascades instead")
    arguments = parser.parse_args()
    if arguments.truth:
        print("\n".join(map(" ".join, planted(arguments.seed))))
    else:
        write_csv(KINDS[arguments.kind](arguments.scale, arguments.seed), sys.stdout.buffer)


if __name__ == "__main__":
    main()
