"""Logs in which nothing is amiss, as frames with times in seconds, and the anomalies to plant in them."""

import numpy as np
import pandas as pd

MINUTE, HOUR, DAY = 60, 3600, 86_400
MONDAY = pd.Timestamp("2026-01-05", tz="UTC")
STEPS = ["start", "warm", "run", "stop"]


def frame(entity, event, time):
    return pd.DataFrame({"entity": entity, "event": event, "time": time})


def dated(log, start=MONDAY):
    return log.assign(time=start + pd.to_timedelta(log.time.round(), unit="s"))


def steps_from(rng, entity, starts):
    """The `STEPS` from each start on, about a minute apart. `entity` is one name, or one for each start."""
    gaps = rng.lognormal(np.log(MINUTE), 0.3, (len(starts), len(STEPS)))
    times = starts[:, None] + gaps.cumsum(axis=1)
    entities = np.broadcast_to(entity, len(starts)).repeat(len(STEPS))
    return frame(entities, STEPS * len(starts), times.ravel())


def machines(seed, n_machines=12, n_days=29, is_wild=False):
    """Each runs the `STEPS` every two hours, among about 100 alarms a day of 30 kinds.

    If it `is_wild`, alarms come in bursts, and by day and on weekdays, and machines and days differ.
    """
    rng = np.random.default_rng(seed)
    shares = 1 / np.arange(1, 31)
    shares /= shares.sum()
    hours = np.arange(24 * n_days)
    parts = []
    for name in (f"m{number}" for number in range(n_machines)):
        rate = np.full(len(hours), 100 / 24)
        if is_wild:
            rate *= np.where((hours % 24 >= 7) & (hours % 24 < 19), 1, 0.1)
            rate *= np.where(hours // 24 % 7 < 5, 1, 0.2)
            rate *= rng.lognormal(0, 0.5) * rng.gamma(4, 1 / 4, n_days).repeat(24)
        times = hours.repeat(rng.poisson(rate)) * HOUR
        times = times + rng.uniform(0, HOUR, len(times))
        labels = rng.choice([f"a{number}" for number in range(30)], len(times), p=shares)
        n_repeats = rng.zipf(2.5, len(times)).clip(max=200) if is_wild else 1
        times = times.repeat(n_repeats)
        parts.append(frame(name, labels.repeat(n_repeats), times + rng.uniform(0, 5 * MINUTE, len(times))))
        parts.append(steps_from(rng, name, hours[::2] * HOUR + rng.uniform(0, HOUR / 2, 12 * n_days)))
    log = pd.concat(parts, ignore_index=True)
    return log[log.time < n_days * DAY]


def cases(seed, n_days=29):
    """50 cases a day. Each has the `STEPS`, then `accept` or `reject`, and up to three of `note`."""
    rng = np.random.default_rng(seed)
    starts = np.sort(rng.uniform(0, n_days * DAY, 50 * n_days))
    names = np.array([f"c{number}" for number in range(len(starts))])
    steps = steps_from(rng, names, starts)
    ends = steps.time.to_numpy()[len(STEPS) - 1 :: len(STEPS)] + MINUTE
    outcomes = frame(names, rng.choice(["accept", "reject"], len(names)), ends)
    noted = np.arange(len(names)).repeat(rng.integers(0, 4, len(names)))
    notes = frame(names[noted], "note", rng.uniform(starts[noted] + 2 * MINUTE, ends[noted]))
    log = pd.concat([steps, outcomes, notes], ignore_index=True)
    return log[log.time < n_days * DAY]


def step_after(log, entity, label, time):
    """The index of an entity's first such event after a time."""
    return log[(log.entity == entity) & (log.event == label) & (log.time > time)].time.idxmin()


def added(log, entity, labels, times):
    return pd.concat([log, frame(entity, labels, times)], ignore_index=True)


def without(log, start, stop, entity=None, label=None):
    is_lost = log.time.between(start, stop)
    if entity is not None:
        is_lost &= log.entity == entity
    if label is not None:
        is_lost &= log.event == label
    return log[~is_lost]


# Each of these plants one cause in an entity, from a time on or in the first `STEPS` after it.


def new_label(log, entity, time):
    return added(log, entity, "smoke", [time + 90, time + 100])


def flood(log, entity, time):
    """It lasts two hours, and has many labels, steps among them."""
    labels = [f"a{number}" for number in range(18)] + STEPS[:2]
    return added(log, entity, labels * 30, np.linspace(time, time + 2 * HOUR, 600))


def silence(log, entity, time):
    return without(log, time, np.inf, entity)


def broken(log, entity, time):
    first = log.time[step_after(log, entity, "start", time)]
    return log.drop([step_after(log, entity, label, first) for label in ("run", "stop")])


def order(log, entity, time):
    first = log.time[step_after(log, entity, "start", time)]
    swapped = [step_after(log, entity, label, first) for label in ("warm", "run")]
    log = log.copy()
    log.loc[swapped, "event"] = ["run", "warm"]
    return log


def late(log, entity, time):
    first = log.time[step_after(log, entity, "start", time)]
    is_delayed = (log.entity == entity) & log.time.between(first, first + 20 * MINUTE)
    is_delayed &= log.event.isin(["run", "stop", "accept", "reject"])
    return log.assign(time=log.time + 40 * MINUTE * is_delayed)


def other_mix(log, entity, time):
    """From then on its alarms are as many as ever, but most are of the rare kinds."""
    changed = log.index[(log.entity == entity) & (log.time > time) & log.event.str.startswith("a")]
    changed = changed[np.arange(len(changed)) % 4 > 0]
    log = log.copy()
    log.loc[changed, "event"] = [f"a{16 + number % 14}" for number in range(len(changed))]
    return log


def unlike_peers(log, entity, time):
    """It has always had one of the rarer alarms 30 times a day."""
    return added(log, entity, "a20", np.random.default_rng(0).uniform(0, log.time.max(), 30 * 29))
