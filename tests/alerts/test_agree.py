"""A real daemon's alerts against a brute-force count, under any options, order and administration."""

import os
import sqlite3
import time
from collections import Counter, defaultdict
from contextlib import closing
from datetime import UTC, datetime
from itertools import permutations
from random import Random

import pytest

import farpam
import twin
from alerting import post
from daemons import until

pytestmark = pytest.mark.unchecked

SEEDS = range(int(os.environ.get("FARPAM_TEST_SEEDS", 2)))
#: Times are whole seconds, from this long before the test up to half a minute before it.
AGE = 240
HEADERS = {"events": "entity,event,earliest,latest\n", "readings": "entity,time,heat\n"}
SOURCES = """
max_length = 1
[sources.events]
files = "events*"
[sources.readings]
files = "readings*"
signal = "heat"
levels = 50
max_hole = "1h"
"""


def random_alerts(rng):
    """By name: the steps, a label that is to follow them or None, and the options in seconds."""

    def limit():
        gaps = {"max_gap": rng.randint(3, 15)}
        window = {"window": rng.randint(5, 30)}
        return rng.choice([gaps, gaps | {"period": 4}, window, window | {"period": 20}, window | gaps])

    def extras():
        return rng.choice([{}, {"ties": "strict"}, {"min_gap": 2}, {"uncertainty": 2}])

    return {
        "pair": ("ab", None, limit() | extras()),
        "repeat": ("aa", None, limit()),
        "chain": ("abc", None, limit() | extras()),
        "in-period": ("bc", None, {"period": 30}),
        "ever": ("ca", None, {}),
        "ever-three": ("abc", None, {}),
        "unanswered": ("a", "b", limit() | extras()),
        "unfinished": ("ab", "c", limit() | extras()),
        "hot": (["heat:up1"], None, {}),
        "stays-hot": (["heat:up1"], "heat:down1", {"window": 12}),
    }


def random_rows(rng, start):
    """Lines of CSV for each source. The entities whose names start with w have wide intervals."""

    def date(second):
        return datetime.fromtimestamp(start + second, UTC).isoformat()

    rows = []
    for entity in [*(f"e{n}" for n in range(8)), *(f"w{n}" for n in range(6))]:
        for _ in range(rng.randint(2, 12)):
            earliest = rng.randint(0, AGE - 70)
            width = rng.choice([0, 3, AGE - 70 - earliest]) if entity.startswith("w") else 0
            rows.append(
                ("events", f"{entity},{rng.choice('abcx')},{date(earliest)},{date(earliest + width)}\n")
            )
    for entity in ("s0", "s1", "s2"):
        for second in range(0, AGE - 70, 10):
            rows.append(("readings", f"{entity},{date(second)},{rng.choice([0, 40, 60, 100])}\n"))
    rng.shuffle(rows)
    return rows


class Plant:
    """A daemon, and what an administrator may do to it."""

    def __init__(self, site, alerts):
        self.site, self.alerts = site, alerts
        self.suffix, self.jobs, self.grace, self.left_out = "", ["one"], "1h", None
        self.site.config.write_text(self.toml())
        self.start()

    def toml(self):
        lines = [SOURCES, *(f"[jobs.{job}]" for job in self.jobs)]
        for name, (steps, absent, options) in self.alerts.items():
            if name == self.left_out:
                continue
            lines += [f"[alerts.{name}{self.suffix}]", 'job = "one"', "cooldown = 0"]
            if absent:
                lines += [f'match = "{" -> ".join(steps)} -> !{absent}"', f'grace = "{self.grace}"']
            else:
                lines.append(f'match = "{" -> ".join(steps)}"')
            for option, value in options.items():
                lines.append(f'{option} = "{value}"' if option == "ties" else f'{option} = "{value}s"')
        return "\n".join(lines)

    def start(self):
        self.site.start("--config", self.site.config)

    def reload(self):
        n_reloads = self.site.log().count("reloaded the configuration")
        self.site.reload(self.toml())
        until(lambda: self.site.log().count("reloaded the configuration") > n_reloads)

    def write(self, rows):
        for source, line in rows:
            is_new = not (self.site.inbox / f"{source}.csv").exists()
            self.site.append(HEADERS[source] + line if is_new else line, f"{source}.csv")

    def post(self, rows):
        for source, header in HEADERS.items():
            body = header + "".join(line for own, line in rows if own == source)
            post(self.site, body, source)

    def query(self, sql):
        with closing(sqlite3.connect(f"file:{self.site.state}/farpam.db?mode=ro", uri=True)) as store:
            return store.execute(sql).fetchall()

    # Each of these brings some rows while something else is going on.

    def by_file(self, rows, cli):
        self.write(rows)
        self.site.settled()

    def by_post(self, rows, cli):
        self.post(rows)

    def killed(self, rows, cli):
        self.post(rows)
        self.site.kill()
        self.start()

    def renamed(self, rows, cli):
        self.post(rows)
        self.suffix += "_"
        self.reload()

    def left_out_for_a_while(self, rows, cli):
        self.left_out = list(self.alerts)[len(rows) % len(self.alerts)]
        self.reload()
        self.post(rows)
        self.left_out = None
        self.reload()

    def reimported(self, rows, cli):
        self.write(rows)
        cli("reimport", "--state", self.site.state)

    def reimported_while_stopped(self, rows, cli):
        self.site.stop()
        self.write(rows)
        cli("reimport", "--state", self.site.state)
        self.start()

    def by_another_job_alone(self, rows, cli):
        self.jobs = ["one", "two"]
        self.site.stop()
        self.site.config.write_text(self.toml())
        self.write(rows)
        self.site.once("--config", self.site.config, "--job", "two")
        self.start()


def stored_events(site):
    """For each entity its (label, earliest, latest), in microseconds."""
    events, by_entity = farpam.read(state=site.state), defaultdict(list)
    columns = events.entity.tolist(), events.label.tolist(), events.earliest.tolist(), events.latest.tolist()
    for entity, *event in zip(*columns, strict=True):
        by_entity[entity].append(tuple(event))
    return by_entity


def occurrences(events, labels, options):
    """Every way to give each of the labels an event, as places in `events`."""
    ticks = {name: value if name == "ties" else value * 10**6 for name, value in options.items()}
    period = None if {"window", "max_gap"} & options.keys() else ticks.get("period")
    widened = twin.as_mined(events, **ticks)
    relevant = [place for place, event in enumerate(events) if event[0] in labels]
    for places in permutations(relevant, len(labels)):
        if [events[place][0] for place in places] != list(labels):
            continue
        if period and len({sum(events[place][1:]) // (2 * period) for place in places}) > 1:
            continue
        if twin.occurs([[widened[place]] for place in places], widened, ticks):
            yield places


def expected_alerts(events, steps, absent, options):
    """The least and the most alerts for one entity. Where only exact pairs count, the two are equal."""
    times = [earliest + latest for _, earliest, latest in events]
    found = list(occurrences(events, steps, options))
    beginnings = {times[places[0]] for places in found}
    if absent:
        answered = {times[places[0]] for places in occurrences(events, [*steps, absent], options)}
        return len(beginnings - answered), len(beginnings - answered)
    is_exact = "uncertainty" not in options and all(earliest == latest for _, earliest, latest in events)
    if not is_exact or len(steps) > 2:
        return min(len(found), 1), len(beginnings)
    nearest = {}  # for each last event, the latest first one
    for places in found:
        nearest[places[-1]] = max(nearest.get(places[-1], 0), times[places[0]])
    return len(set(nearest.values())), len(set(nearest.values()))


@pytest.mark.parametrize("seed", SEEDS)
def test_alerts_agree_with_a_brute_force_count(site, cli, seed):
    rng = Random(seed)
    alerts, rows = random_alerts(rng), random_rows(rng, int(time.time()) - AGE)
    plant = Plant(site, alerts)
    ways = [plant.by_file, plant.by_post] * 5
    ways += [plant.killed, plant.renamed, plant.left_out_for_a_while, plant.reimported]
    ways += [plant.reimported_while_stopped, plant.by_another_job_alone]
    rng.shuffle(ways)
    cuts = [0, *sorted(rng.sample(range(1, len(rows)), len(ways) - 1)), len(rows)]
    for number, way in enumerate(ways):
        way(rows[cuts[number] : cuts[number + 1]], cli)
    site.settled()
    plant.grace = "0s"  # until now, a missing event might still have come
    plant.reload()
    until(lambda: not plant.query("SELECT 1 FROM alert_checks"))

    raised = Counter((each["alert"].rstrip("_"), each["entity"]) for each in farpam.list_alerts(site.state))
    wrong = {}
    for entity, events in stored_events(site).items():
        for name, alert in alerts.items():
            least, most = expected_alerts(events, *alert)
            if not least <= raised[name, entity] <= most:
                wrong[name, entity] = (least, raised[name, entity], most, alert, sorted(events))
    assert (wrong, site.status()["problems"]) == ({}, [])
    assert len({name for name, _ in raised}) > len(alerts) // 2
