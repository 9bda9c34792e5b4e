"""Measures how long forecasts take to learn and to make live, and what mined patterns add. Needs Linux."""

import argparse
import statistics
import subprocess
import sys
import time
from contextlib import closing
from random import Random

import farpam
import generate
from alerts import QUIET_JOB, now_text, plant_with, post
from farpam.client import connect
from live import HEADER, PATIENCE, cpu_seconds
from report import run_parts

WINDOW = 600
#: The last steps of the commonest cascades.
TARGETS = [cascade[-1] for cascade in generate.planted()[:6]]
#: Prints the least seconds for a call on events that are read already. Any release can run it.
TIMED_CALL = """
import sys, timeit, farpam
events = farpam.read(sys.argv[1]).distinct()
call = lambda: farpam.predict(events, window=600, then=sys.argv[3:])
print(min(timeit.repeat(call, number=1, repeat=int(sys.argv[2]))))
"""


def learning(folder, arguments):
    path = folder / "fleet.csv"
    generate.write_csv(generate.fleet(arguments.scale), str(path))

    def seconds(python, repeats, labels):
        command = [python, "-c", TIMED_CALL, path, str(repeats), *labels]
        return float(subprocess.run(command, check=True, capture_output=True, cwd=folder).stdout)

    for name, repeats, labels in [("one label", 7, TARGETS[:1]), ("all 150 labels", 2, [])]:
        own = seconds(sys.executable, repeats, labels)
        measured = f"{own:.2f} s"
        if arguments.earlier:
            measured += f", {own / seconds(arguments.earlier, repeats, labels):.1f} times the earlier build"
        yield f"`predict` of {name}, with learning", measured


def busy_machines(rng, n_events):
    """CSV lines of ten machines with an event a minute each, up to now. `hot` is often followed by `trip`."""
    lines = []
    for number in range(n_events):
        machine, seconds_ago = number % 10, 6 * (n_events - number) + 60
        label = rng.choice(["hot", *(f"c{each}" for each in range(50))])
        lines.append(f"m{machine},{label},{now_text(seconds_ago)}\n")
        if label == "hot" and rng.random() < 0.8:
            lines.append(f"m{machine},trip,{now_text(seconds_ago - 30)}\n")
    return "".join(lines).encode()


def live(folder, arguments):
    """Each event is posted alone, and its machine has a thousand in the memory."""
    costs = []
    for alert in ("", '[alerts.soon]\npredict = "trip"\n'):
        rng = Random(1)
        with plant_with(folder / f"live-{len(costs)}", QUIET_JOB + alert) as plant:
            plant.new_file(busy_machines(rng, 100_000))
            plant.start().settled()
            with closing(connect(plant.state, PATIENCE)) as link:
                post(link, f"{HEADER.decode()}m0,hot,{now_text()}\n")
                while alert and not farpam.list_alerts(plant.state.folder):  # until it has learned
                    time.sleep(0.2)
                time.sleep(3)
                before = cpu_seconds([plant.process.pid])
                for _ in range(arguments.posts):
                    post(link, f"{HEADER.decode()}m{rng.randrange(10)},c{rng.randrange(50)},{now_text()}\n")
                    time.sleep(0.03)  # so that each has a look of its own
                costs.append((cpu_seconds([plant.process.pid]) - before) / arguments.posts)
    yield "CPU that a `predict` alert adds to an event", f"{1000 * (costs[1] - costs[0]):.1f} ms"


def patterns(folder, arguments):
    events = generate.fleet(arguments.scale / 5)
    for name, options in [("with patterns", {}), ("without", {"max_length": 2})]:
        scores = [farpam.backtest(events, window=WINDOW, then=label, **options)[0] for label in TARGETS]
        recall = statistics.mean(each["recall"] for each in scores)
        precision = statistics.mean(each["precision"] or 0 for each in scores)
        yield f"recall and precision on six labels, {name}", f"{recall:.1%}, {precision:.1%}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="in millions of events")
    parser.add_argument("--posts", type=int, default=300)
    parser.add_argument("--earlier", metavar="PYTHON", help="the interpreter of a build to compare with")
    run_parts(parser, [learning, live, patterns])


if __name__ == "__main__":
    main()
