"""What the tests of a daemon with a broker share."""

import json

import farpam
from brokers import until_subscribed
from daemons import until

START = 1_770_000_000
#: Bare payloads, each an event of the topic's second level.
BARE = 'entity = "@topic2"\nevent = "value"\ntime = "@arrival"'
#: What `alarms` gives.
TIMED = 'entity = "@topic2"\nevent = "code"\ntime_unit = "s"'


def source(address, options=BARE, topics=("plant/#",), name="plant"):
    return f'[sources.{name}]\nmqtt = "{address}"\ntopics = {json.dumps(list(topics))}\n{options}\n'


def start(site, toml=None):
    """Without `toml`, the daemon has the configuration that it had before."""
    if toml is not None:
        site.config.write_text(toml)
    return site.start("--config", site.config, "--max-length", 1)


def start_subscribed(site, toml=None):
    until_subscribed(start(site, toml))


def reload(site, toml):
    n_before = site.log().count("reloaded the configuration")
    site.reload(toml)
    until(lambda: site.log().count("reloaded the configuration") > n_before)


def alarms(numbers):
    return [(f"plant/m{number % 7}", json.dumps({"code": "E", "time": START + number})) for number in numbers]


def labels(site):
    return sorted(farpam.read(state=site.state).label.tolist())


def until_stored(site, n_events):
    until(lambda: site.status()["events"] >= n_events)


def until_problem(site, words):
    until(lambda: any(words in problem for problem in site.status()["problems"]))
