"""A replay against the daemon, and both against obvious twins, on random feeds."""

import json
import os
from collections import Counter, defaultdict
from datetime import datetime
from itertools import groupby, pairwise
from random import Random

import pytest

import farpam
from alerting import post
from daemons import until
from farpam.service.alerts.service import AlertService
from farpam.service.config import load_config
from farpam.service.daemon import Daemon
from farpam_core.data import present
from farpam_core.times import TICKS, format_time

SEEDS = range(int(os.environ.get("FARPAM_TEST_SEEDS", 12)))
START = 1_700_000_000
LENGTH = 900
#: By then, every alert that can be resolved is.
END = 5000
HEADERS = {
    "events": "entity,event,time\n",
    "other": "entity,event,time\n",
    "readings": "entity,time,heat,hum\n",
}
SOURCES = """
inbox = "in"
state = "st"
max_length = 1
[sources.events]
files = "events*"
[sources.other]
files = "other*"
[sources.readings]
files = "readings*"
signal = ["heat", "hum"]
levels = 50
interpolate = "hold"
"""
COMPARED = ("alert", "entity", "began", "time", "state", "repeats", "resolved")


def random_alerts(rng):
    """Their tables by name, with durations in seconds."""

    def cooldown():
        return rng.choice([{}, {"cooldown": 0}, {"cooldown": rng.randint(5, 90)}])

    def window():
        return {"window": rng.randint(5, 60)}

    def scope():
        return rng.choice([{}, {"sources": "events"}, {"entities": "e[01]"}])

    return {
        "pair": {"match": "a -> b", "ties": "strict"} | window() | cooldown() | scope(),
        "chain": {"match": "a -> b -> c", "ties": "strict"} | cooldown() | scope(),
        "between": {"match": "a -> !b -> c", "ties": "strict", "grace": 1} | window() | cooldown(),
        "unanswered": {"match": "a -> !b", "grace": 1} | window() | cooldown() | scope(),
        "crossing": {"match": "heat:up1"} | cooldown(),
        "hot": {"limit": "heat > 70", "for": rng.choice([0, 12, 31])} | cooldown(),
        "any-low": {"limit": "h* <= 20", "for": rng.choice([0, 12])},
        "quiet": {"silence": rng.randint(20, 80)} | scope(),
        "unusually-quiet": {"silence": "auto", "sources": "readings"},
        "flood": {"rate": rng.randint(1, 4), "include": ["a", "b"]} | window() | cooldown() | scope(),
    }


def toml_of(alerts, unit):
    lines = [SOURCES]
    for name, table in alerts.items():
        lines.append(f"[alerts.{name}]")
        for option, value in table.items():
            is_duration = isinstance(value, int) and option != "rate"
            lines.append(f"{option} = {json.dumps(f'{value}{unit}' if is_duration else value)}")
    return "\n".join(lines)


def random_rows(rng):
    """(second, source, entity, label or values) in order of time. An entity has only one source."""
    rows = []
    for entity, source in (("e0", "events"), ("e1", "other"), ("e2", "events")):
        for second in rng.sample(range(1, LENGTH), rng.randint(10, 80)):
            rows.append((second, source, entity, rng.choice("abc")))
    for entity in ("s0", "s1"):
        values = (50, 50)
        second = 1
        while second < LENGTH:
            values = tuple(rng.choice([each, each, 10, 20, 40, 80, 90]) for each in values)
            rows.append((second, "readings", entity, values))
            second += rng.choice([10] * 25 + [45, 200])
    # Plain numbers take several times after a leap to move the present.
    last_rows = [(second, "events", "e2", "x") for second in (LENGTH, LENGTH + 100, LENGTH + 200)]
    last_rows += [(END + second, "events", "e0", "x") for second in range(12)]
    last_rows += [(END + second, "readings", "s0", (45, 45)) for second in range(12)]
    last_rows.append((END + 200, "events", "e0", "x"))
    return sorted(rows + last_rows, key=lambda row: row[:3])


def lines_of(rows, source, dated):
    def time(second):
        return format_time((START + second) * TICKS, dated)

    if source == "readings":
        return "".join(f"{e},{time(at)},{v[0]},{v[1]}\n" for at, own, e, v in rows if own == source)
    return "".join(f"{e},{label},{time(at)}\n" for at, own, e, label in rows if own == source)


def in_batches(rng, rows, n_batches):
    """The rows of one second stay together."""
    cuts = [0, *sorted(rng.sample(range(2, LENGTH), n_batches)), LENGTH + 1, END, END + 100, 2 * END]
    batches = [[row for row in rows if start <= row[0] < stop] for start, stop in pairwise(cuts)]
    return [batch for batch in batches if batch]


def summary(alerts):
    """A restart forgets which of an entity's signals had been counted, so those repeats are not compared."""
    alerts = [each | {"repeats": None} if each["alert"] == "any-low" else each for each in alerts]
    return Counter(tuple(each[name] for name in COMPARED) for each in alerts)


def replayed(cli, site, *files):
    return cli("replay", "--config", site.config, *files, "--format", "jsonl").jsonl()


def write(site, rows, dated):
    for source, header in HEADERS.items():
        is_new = not (site.inbox / f"{source}.csv").exists()
        site.append(header * is_new + lines_of(rows, source, dated), f"{source}.csv")


def catch_up(daemon):
    """What a single run does, but for mining."""
    daemon._imports.rescan()
    while daemon.is_importing:
        daemon._imports.advance()
    (service,) = [part for part in daemon._parts if isinstance(part, AlertService)]
    service.stop()
    assert not any(problem.text for problem in service.problems())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_replay_raises_what_the_daemon_does_as_the_clock_goes_on(site, cli, monkeypatch, seed):
    rng = Random(seed)
    alerts, rows = random_alerts(rng), random_rows(rng)
    site.config.write_text(toml_of(alerts, "s"))
    config = load_config(site.config)
    batches = in_batches(rng, rows, rng.choice([1, 10, 60]))
    with monkeypatch.context() as patch:
        while batches:
            n_before_restart = rng.randint(1, len(batches))
            if not site.state.exists():
                patch.setattr(present, "now_in_ticks", lambda: START * TICKS)
            with Daemon(config, once=True) as daemon:
                for batch in batches[:n_before_restart]:
                    patch.setattr(present, "now_in_ticks", lambda batch=batch: (START + batch[-1][0]) * TICKS)
                    write(site, batch, dated=True)
                    catch_up(daemon)
            del batches[:n_before_restart]
    live = farpam.list_alerts(site.state)
    from_files = replayed(cli, site, *site.inbox.iterdir())
    assert summary(from_files) == summary(live)
    assert summary(replayed(cli, site)) == summary(live)
    assert len({each["alert"] for each in live}) > len(alerts) // 2

    for name, twin in (("hot", limit_twin), ("quiet", silence_twin), ("flood", rate_twin)):
        found = {(each["entity"], second_of(each["began"])) for each in live if each["alert"] == name}
        assert found == beginnings(twin(rows, alerts[name]), alerts[name].get("cooldown", 0)), name


@pytest.mark.unchecked
@pytest.mark.parametrize("seed", SEEDS[:2])
def test_a_replay_raises_what_a_real_daemon_does_through_restarts(site, cli, seed):
    """The times are plain numbers, so that the feed is its own clock. A post has the rows of one source."""
    rng = Random(seed)
    alerts = {name: table for name, table in random_alerts(rng).items() if name != "unusually-quiet"}
    for table in alerts.values():
        table.pop("entities", None)
    rows = [(0, "events", "e0", "x"), (0, "readings", "s0", (45, 45)), *random_rows(rng)[:-1]]
    site.config.write_text(toml_of(alerts, ""))
    write(site, rows[:2], dated=False)
    site.once("--config", site.config)
    site.start("--config", site.config)
    for _, alike in groupby(rows[2:], key=lambda row: row[1]):
        batch = list(alike)
        source = batch[0][1]
        post(site, HEADERS[source] + lines_of(batch, source, dated=False), source)
        if rng.random() < 0.01:
            site.stop()
            site.start("--config", site.config)
    expected = summary(replayed(cli, site))
    assert len({name for name, *_ in expected}) > len(alerts) // 2
    try:
        until(lambda: summary(farpam.list_alerts(site.state)) == expected, 20)
    finally:
        assert summary(farpam.list_alerts(site.state)) == expected


# Each twin gives, by entity, the spells in which its condition holds: when each begins and ends.


def second_of(text):
    return round(datetime.fromisoformat(text).timestamp()) - START


def beginnings(spells, cooldown):
    found = set()
    for entity, own in spells.items():
        firing_until = -END
        for begin, end in own:
            if begin > firing_until + cooldown:
                found.add((entity, begin))
            firing_until = max(firing_until, end)
    return found


def in_scope(rows, table):
    of_sources = [row for row in rows if table.get("sources", row[1]) == row[1]]
    return [row for row in of_sources if "entities" not in table or row[2] in ("e0", "e1")]


def limit_twin(rows, table):
    spells = defaultdict(list)
    for entity in ("s0", "s1"):
        readings = [
            (at, values[0]) for at, source, own, values in rows if (source, own) == ("readings", entity)
        ]
        runs = [(is_hot, next(run)[0]) for is_hot, run in groupby(readings, key=lambda each: each[1] > 70)]
        for (is_hot, start), (_, end) in pairwise([*runs, (None, 2 * END)]):
            if is_hot and end > start + table["for"]:
                spells[entity].append((start + table["for"], end))
    return spells


def silence_twin(rows, table):
    times = defaultdict(list)
    for at, _, entity, _ in in_scope(rows, table):
        times[entity].append(at)
    silence = table["silence"]
    return {
        entity: [(at + silence, next) for at, next in pairwise([*own, rows[-1][0]]) if next - at > silence]
        for entity, own in times.items()
    }


def rate_twin(rows, table):
    times = defaultdict(list)
    for at, _, entity, label in in_scope(rows, table):
        if label in table["include"]:
            times[entity].append(at)

    rate = table["rate"]

    def has_too_many(own, now, until, most):
        return sum(now - table["window"] <= at <= until for at in own) > most

    return {
        entity: [
            (
                at,
                max(
                    now
                    for now in range(at, at + table["window"] + 1)
                    if has_too_many(own, now, at, rate // 2)
                ),
            )
            for at in own
            if has_too_many(own, at, at, rate)
        ]
        for entity, own in times.items()
    }
