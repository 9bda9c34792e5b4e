"""Starts a real Mosquitto on loopback. Every test can ask for the fixture `broker`."""

import getpass
import os
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from daemons import PATIENCE, until

HOST = "127.0.0.1"
MOSQUITTO = shutil.which("mosquitto") or shutil.which("mosquitto", path="/usr/sbin")


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


class Broker:
    """A broker that anyone may use at `address`. A new start has the sessions that `stop` or `save` wrote."""

    def __init__(self, folder):
        self.folder = folder
        self.folder.mkdir(parents=True, exist_ok=True)
        self.log_file = folder / "mosquitto.log"
        self.port = free_port()
        self.address = f"mqtt://{HOST}:{self.port}"
        self.process = None

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        self.kill()

    def start(self, *settings):
        """The settings are further lines of mosquitto.conf, such as a listener for TLS."""
        assert self.process is None
        lines = [
            f"user {getpass.getuser()}",  # as root, it would otherwise become a user who cannot write here
            "persistence true",
            f"persistence_location {self.folder}/",
            "max_queued_messages 1000000",
            f"listener {self.port} {HOST}",
            "allow_anonymous true",
            *settings,
        ]
        config = self.folder / "mosquitto.conf"
        config.write_text("\n".join(lines) + "\n")
        with self.log_file.open("wb") as log:
            self.process = subprocess.Popen([MOSQUITTO, "-c", config], stdout=log, stderr=log)
        until(self._has_started)
        return self

    def _has_started(self):
        assert self.process.poll() is None, self.log()
        return " running" in self.log()

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait(PATIENCE)
        self.process = None

    def kill(self):
        if self.process:
            self.stop(signal.SIGKILL)

    def save(self):
        """Has it write its sessions and their queues to disk."""
        database = self.folder / "mosquitto.db"
        database.unlink(missing_ok=True)
        self.process.send_signal(signal.SIGUSR1)
        until(database.exists)

    def log(self):
        return self.log_file.read_text()

    def publish(self, topic, payload, *, retain=False, qos=1):
        self.publish_all([(topic, payload)], retain=retain, qos=qos)

    def publish_all(self, messages, *, retain=False, qos=1):
        """Publishes pairs of a topic and a payload. With QoS 1, the broker has them all when this returns."""
        with self._client() as client:
            for topic, payload in messages:
                sent = client.publish(topic, payload, qos, retain)
                if sent.mid % 1000 == 0:  # so that the ids of those that wait stay distinct
                    _complete(client, sent)
            _complete(client, sent)

    @contextmanager
    def _client(self):
        client = Client(CallbackAPIVersion.VERSION2)
        client.max_inflight_messages = 0
        client.connect(HOST, self.port)
        while not client.is_connected():
            assert not client.loop()
        yield client
        client.disconnect()


def _complete(client, sent):
    while not sent.is_published():
        assert not client.loop()


def until_subscribed(site):
    """Waits until the daemon's sources have subscribed. What is published from then on reaches them."""
    until(lambda: all(each["connected"] for each in site.status()["mqtt"].values()))


@pytest.fixture
def broker(tmp_path):
    if MOSQUITTO is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("mosquitto is not installed")
    with Broker(tmp_path / "broker") as made:
        yield made.start()
