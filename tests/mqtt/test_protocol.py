"""What a real broker cannot be made to do on cue. The test plays one that speaks only MQTT 3.1.1."""

import json
import select
import socket
import time
from concurrent.futures import Future
from contextlib import ExitStack
from queue import Queue
from types import SimpleNamespace

import pytest

from daemons import PATIENCE, until
from farpam.service.config import load_config
from farpam.service.daemon import Daemon
from farpam.service.sources import _mqtt_backlog
from farpam.service.sources._mqtt_connection import WINDOW
from farpam.service.sources.mqtt import MqttSource
from farpam.service.writer import OverloadedError, StoppingError
from farpam_storage.state import State
from mqtt.plants import BARE, source

pytestmark = pytest.mark.unchecked

CONNECT, CONNACK, PUBLISH, PUBACK, SUBSCRIBE, SUBACK = 0x10, 0x20, 0x32, 0x40, 0x82, 0x90
REFUSED = 0x80


class Peer:
    """The broker's end of a connection, for packets of under 128 bytes."""

    def __init__(self, server):
        self.socket, _ = server.accept()
        self.socket.settimeout(PATIENCE)

    def receive(self, kind):
        first, length = self.socket.recv(2, socket.MSG_WAITALL)
        assert first == kind
        return self.socket.recv(length, socket.MSG_WAITALL)

    def send(self, kind, body):
        self.socket.sendall(bytes([kind, len(body)]) + body)

    def publish(self, packet_id, payload=b"jam", *, retain=False):
        self.send(PUBLISH | retain, b"\0\x09plant/saw" + packet_id.to_bytes(2) + payload)

    def acknowledged(self):
        return int.from_bytes(self.receive(PUBACK))

    def is_silent(self):
        return not select.select([self.socket], [], [], 0.3)[0]


class Stage:
    """A source between a broker and a daemon that are both played by the test."""

    def __init__(self, site, server, cleanup):
        self._server = server
        self._cleanup = cleanup
        address = f"mqtt://127.0.0.1:{server.getsockname()[1]}"
        site.config.write_text(source(address, topics=["plant/#", "private/#"]))
        self.config = load_config(site.config)
        self.state = State(site.state)
        self.store = SimpleNamespace(digest=lambda text: bytes(16), kind_of_time=lambda: True)
        self.posts = Queue()
        self.futures = []
        self.are_news = []
        self.source = MqttSource(self)

    def submit(self, work):
        future = Future()
        future.set_result(work())
        return future

    def post(self, source, batch, is_news):
        self.futures.append(Future())
        self.are_news.append(is_news)
        self.posts.put((batch, self.futures[-1]))
        return self.futures[-1]

    def next_post(self):
        return self.posts.get(timeout=PATIENCE)

    def accept(self, grants=(1, 1)):
        while True:
            peer = Peer(self._server)
            self._cleanup.callback(peer.socket.close)
            greeting = peer.receive(CONNECT)
            if greeting[6] == 4:
                break
            peer.send(CONNACK, b"\0\1")  # not this version
        is_clean_session = greeting[7] & 2
        assert not is_clean_session
        peer.send(CONNACK, b"\0\0")
        peer.send(SUBACK, peer.receive(SUBSCRIBE)[:2] + bytes(grants))
        until(lambda: self.source.status()["mqtt"]["plant"]["connected"])
        return peer

    def problems(self):
        return {problem.kind: problem.text for problem in self.source.problems() if problem.text}

    def refuse_posts(self):
        for future in self.futures:
            if not future.done():
                future.set_exception(StoppingError("the daemon is stopping"))


@pytest.fixture
def stage(site):
    with socket.create_server(("127.0.0.1", 0)) as server, ExitStack() as cleanup:
        server.settimeout(PATIENCE)
        made = Stage(site, server, cleanup)
        made.source.start()
        cleanup.callback(made.source.stop)
        yield made
        made.refuse_posts()


def test_a_message_is_acknowledged_once_it_is_stored_and_not_before(stage):
    peer = stage.accept()
    peer.publish(7)
    first, future = stage.next_post()
    future.set_exception(OverloadedError("the daemon has too much to write"))
    again, future = stage.next_post()
    assert again.events.earliest.tolist() == first.events.earliest.tolist()
    assert list(stage.problems()) == ["import"]
    assert peer.is_silent()
    future.set_result(None)
    assert peer.acknowledged() == 7
    until(lambda: not stage.problems())


@pytest.mark.parametrize("role", ['event = "a"', 'signal = "a"'])
def test_an_old_retained_message_is_history_and_comes_after_the_queue(stage, site, role):
    def publish(packet_id, seconds_ago, **flags):
        payload = json.dumps({"a": packet_id, "time": time.time() - seconds_ago})
        peer.publish(packet_id, payload.encode(), **flags)

    peer = stage.accept()
    peer.publish(1)
    _, future = stage.next_post()
    site.config.write_text(
        site.config.read_text().replace(BARE, f'entity = "@none"\ntime_unit = "s"\n{role}')
    )
    stage.config = load_config(site.config)
    stage.source.reload()
    publish(2, seconds_ago=3600)
    publish(3, seconds_ago=0, retain=True)
    publish(4, seconds_ago=3600, retain=True)
    assert peer.is_silent()
    future.set_result(None)
    stored = []
    for _ in range(3):
        batch, future = stage.next_post()
        (value,) = batch.events.label.tolist() or batch.readings.value.tolist()
        stored.append((int(value), stage.are_news[-1]))
        future.set_result(None)
    assert stored[0] == (2, True)
    assert sorted(stored[1:]) == [(3, True), (4, False)]


def test_no_acknowledgement_is_sent_on_a_later_connection(stage):
    peer = stage.accept()
    peer.publish(7)
    _, future = stage.next_post()
    peer.socket.close()
    future.set_result(None)
    peer = stage.accept()
    peer.publish(8)
    stage.next_post()[1].set_result(None)
    assert peer.acknowledged() == 8


def test_a_broker_that_keeps_to_no_window_fills_no_memory(stage):
    peer = stage.accept()
    peer.publish(1)
    _, future = stage.next_post()
    packet_ids = range(2, 2 * WINDOW + 100)
    for packet_id in packet_ids:
        peer.publish(packet_id)
    assert peer.is_silent() and stage.posts.empty()
    future.set_result(None)
    sizes = []
    while sum(sizes) < len(packet_ids):
        batch, future = stage.next_post()
        sizes.append(len(batch.events))
        future.set_result(None)
    assert max(sizes) == WINDOW
    assert [peer.acknowledged() for _ in range(len(packet_ids) + 1)] == [1, *packet_ids]


def test_a_refused_subscription_is_a_problem_until_a_reload_gets_it(stage):
    peer = stage.accept(grants=(1, REFUSED))
    assert "refused number 2 of `topics`" in stage.problems()["mqtt"]
    assert "private" not in stage.problems()["mqtt"]
    peer.publish(1)
    stage.next_post()[1].set_result(None)
    assert peer.acknowledged() == 1
    stage.source.reload()
    assert "mqtt" in stage.problems()
    peer.socket.close()
    stage.accept()
    assert not stage.problems()


def test_it_is_behind_until_the_stream_is_thin(stage):
    assert stage.source.sources_behind()
    peer = stage.accept()
    until(lambda: not stage.source.sources_behind())
    peer.socket.close()
    until(lambda: stage.source.sources_behind() == {"plant"})


def test_a_backlog_lasts_while_messages_pour_in_and_at_most_a_minute(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: 0)
    monkeypatch.setattr(_mqtt_backlog, "time", clock)
    backlog = _mqtt_backlog.Backlog()
    for _ in range(100):
        backlog.note_idle(0.2)
        backlog.note_messages(20)
    assert not backlog.is_over
    clock.monotonic = lambda: 60
    assert backlog.is_over


@pytest.mark.parametrize(("once", "behind"), [(False, {"plant"}), (True, set())])
def test_a_source_is_behind_from_the_start_unless_it_is_not_read(site, once, behind):
    site.config.write_text('state = "st"\n[sources.files]\n' + source("mqtt://127.0.0.1:1"))
    with Daemon(load_config(site.config), once=once) as daemon:
        assert daemon.sources_behind() == behind
