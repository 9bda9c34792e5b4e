"""Measures how fast the real daemon stores a queue that Mosquitto holds, beside a bare paho subscriber.

Each has a session of its own with the same messages. It needs Linux, Mosquitto and the extra `test`.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion, MQTTProtocolVersion

from farpam.service.sources._mqtt_connection import session_arguments
from farpam_storage.store.reader import Reader
from live import Plant, cpu_seconds
from report import markdown

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from brokers import HOST, Broker
from daemons import until

START = 1_770_000_000
MINING = ["--period", "1h", "--window", "1m", "--max-length", "2", "--interval", "1h"]
PROTOCOLS = {"5": MQTTProtocolVersion.MQTTv5, "3.1.1": MQTTProtocolVersion.MQTTv311}
#: A version of MQTT, and Mosquitto's max_inflight_messages.
BROKERS = [("5", 20), ("3.1.1", 20), ("3.1.1", 500)]


def event(number):
    payload = {"code": f"E{number * 7 % 53}", "time": START + number}
    return f"plant/m{number % 100}/alarm", json.dumps(payload)


def reading(number):
    """One of 1,000 series, as a bare number."""
    return f"plant/m{number % 100}/s{number // 100 % 10}", f"{50 + number * 7 % 53 / 10:.1f}"


FEEDS = {
    "events": (event, 'event = "code"\ntime_unit = "s"'),
    "readings": (reading, 'event = "@topic3"\nvalue = "value"\ntime = "@arrival"'),
}


def bare_subscriber(broker, version, n_messages):
    """Only counts, and lets paho acknowledge. Returns the seconds and CPU seconds for so many messages."""
    clean_session = None if version == "5" else False
    client = Client(CallbackAPIVersion.VERSION2, "bare", clean_session, protocol=PROTOCOLS[version])
    seen = []
    client.on_subscribe = lambda *_: seen.append(None)
    client.on_message = lambda *_: seen.append(None)
    started = time.perf_counter()
    cpu_started = time.process_time()
    client.connect(HOST, broker.port, **session_arguments(version))
    client.subscribe("plant/#", qos=1)
    while len(seen) <= n_messages:
        assert not client.loop()
    client.disconnect()
    return time.perf_counter() - started, time.process_time() - cpu_started


def daemon_subscriber(plant, config, n_messages):
    """The same for the daemon, from its first stored message to its last."""

    def n_stored():
        with Reader(plant.state) as reader:
            status = reader.status()
        return status.n_readings or status.n_events

    plant.start("--config", config)
    n_early = until(n_stored)
    started = time.perf_counter()
    cpu_started = cpu_seconds([plant.process.pid])
    while n_stored() < n_messages:
        time.sleep(0.05)
    scale = n_messages / max(n_messages - n_early, 1)
    return scale * (time.perf_counter() - started), scale * (cpu_seconds([plant.process.pid]) - cpu_started)


def row(folder, feed, version, window, n_messages):
    message, options = FEEDS[feed]
    with Broker(folder / "broker") as broker, Plant(folder, options=MINING) as plant:
        broker.start(f"max_inflight_messages {window}")
        config = folder / "farpam.toml"
        config.write_text(
            f'[sources.plant]\nmqtt = "{broker.address}"\nmqtt_version = "{version}"\n'
            f'topics = "plant/#"\nentity = "@topic2"\n{options}'
        )
        plant.start("--config", config)
        until(lambda: "subscribed" in (folder / "log").read_text())
        plant.process.terminate()
        plant.process.wait()
        bare_subscriber(broker, version, 0)
        broker.publish_all(map(message, range(n_messages)))
        runs = [daemon_subscriber(plant, config, n_messages)]
        plant.kill()
        runs.append(bare_subscriber(broker, version, n_messages))
    rates = [f"{n_messages / max(seconds, 0.01):,.0f}" for run in runs for seconds in run]
    return [f"{feed}, MQTT {version}, `max_inflight_messages {window}`", *rates]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--messages", type=int, default=100_000)
    parser.add_argument("--version", choices=PROTOCOLS, help="only this version of MQTT")
    given = parser.parse_args()
    rows = []
    for version, window in BROKERS:
        for feed in FEEDS if given.version in (None, version) else ():
            with tempfile.TemporaryDirectory() as scratch:
                rows.append(row(Path(scratch), feed, version, window, given.messages))
    header = ["stored a second", "a CPU second", "bare paho, a second", "a CPU second"]
    print(markdown([f"{given.messages:,} messages", *header], rows))


if __name__ == "__main__":
    main()
