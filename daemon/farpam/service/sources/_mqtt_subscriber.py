"""The thread of one MQTT source: it connects, gathers messages, has them stored and then acknowledges them.

It works on one batch at a time. While that cannot be stored, the messages after it stay with the broker.
"""

import logging
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing, suppress
from threading import Thread
from typing import TypeVar

from paho.mqtt.client import MQTTMessage

from farpam.service.backoff import pause_after
from farpam.service.parts import DaemonInterface
from farpam.service.problems import Problem
from farpam.service.sources._mqtt_backlog import Backlog
from farpam.service.sources._mqtt_connection import Connection, VersionError
from farpam.service.sources._mqtt_intake import Intake
from farpam.service.sources._mqtt_options import MqttOptions
from farpam.service.sources._mqtt_topics import SubscriptionFile, TopicFilters
from farpam.service.waker import LoopWaker
from farpam.service.writer import StoppingError
from farpam_core.messages import Message
from farpam_core.times import TICKS
from farpam_storage.formats.batch import Batch
from farpam_storage.sources import Source

T = TypeVar("T")
log = logging.getLogger(__name__)

#: Seconds between tries to connect, or to store.
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 15.0
#: A connection that has lasted this many seconds starts the pauses anew.
_STEADY_SECONDS = 30.0
#: The longest wait, in seconds, before the connection is looked after.
_POLL_SECONDS = 0.25
#: Messages share a transaction unless they are this many seconds apart...
_GATHER_SECONDS = 0.02
#: ...or there are this many, which may be all that the broker sends until they are acknowledged.
_SMALLEST_WINDOW = 10


class Subscriber:
    """Only the methods without an underscore are for other threads."""

    def __init__(
        self,
        daemon: DaemonInterface,
        source: Source,
        options: MqttOptions,
        client_id: str,
        predecessors: list["Subscriber"],
    ) -> None:
        """It connects once the `predecessors` have ended, since a session has one connection at a time."""
        self.source = source  #: may be replaced at any time
        self.options = options
        self._daemon = daemon
        self._client_id = client_id
        self._predecessors = predecessors
        self._filters = TopicFilters(options.topics)
        self._subscriptions = SubscriptionFile(daemon.state.folder, source.name)
        self._broker_problem = Problem(f"source {source.name}", "mqtt")
        self._topics_problem = Problem(f"the topics of source {source.name}", "mqtt")
        self._store_problem = Problem(f"storing for source {source.name}", "import")
        self._waker = LoopWaker()
        self._thread = Thread(target=self._run, name=f"mqtt {source.name}", daemon=True)
        self._is_stopping = False
        self._is_opening = False
        self._backlog: Backlog | None = None  #: None unless it is connected and has subscribed
        self._intake = Intake()
        self._n_received = 0
        self._last_arrival = 0
        self._stored_at = -math.inf
        self._dated: bool | None = None  #: the store's kind of time, once that is known
        self._warnings: set[str] = set()

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        """Does not wait."""
        self._is_stopping = True
        self._waker.wake()

    def join(self, seconds: float | None = None) -> None:
        """Waits for its last acknowledgements, but not for a look-up of a name or a broker that is silent."""
        if not self._is_opening:
            self._thread.join(seconds)

    @property
    def is_running(self) -> bool:
        return self._thread.is_alive()

    @property
    def is_connected(self) -> bool:
        return self._backlog is not None

    @property
    def is_turned_away(self) -> bool:
        """Whether it has no connection, or lacks a subscription."""
        return bool(self._broker_problem.text or self._topics_problem.text)

    @property
    def is_behind(self) -> bool:
        backlog = self._backlog
        return backlog is None or not backlog.is_over or self._store_problem.text is not None

    def problems(self) -> list[Problem]:
        return [self._broker_problem, self._topics_problem, self._store_problem]

    def take_over_problems(self, earlier: "Subscriber") -> None:
        """They last until this one has done better."""
        for own, other in zip(self.problems(), earlier.problems(), strict=True):
            own.text = other.text

    # Connecting.

    def _run(self) -> None:
        while self._predecessors:
            self._predecessors.pop().join()
        n_failures = 0
        with closing(self._waker), suppress(StoppingError):
            while not self._is_stopping:
                began = time.monotonic()
                try:
                    self._connect_and_serve()
                except StoppingError:
                    raise
                except Exception as error:
                    if not self._is_stopping:
                        self._broker_problem.report(error)
                if time.monotonic() - began > _STEADY_SECONDS:
                    n_failures = 0
                n_failures += 1
                self._pause(n_failures, self._waker.wait)

    def _connect_and_serve(self) -> None:
        version = self.options.mqtt_version
        if version is None:
            with suppress(VersionError):
                return self._serve("5")
        return self._serve(version or "3.1.1")

    def _serve(self, version: str) -> None:
        """Lasts as long as one connection. Raises why that ended, unless it was told to stop."""
        connection = Connection(self.options, self._client_id, version, self._waker, self._receive)
        self._intake = Intake()
        with closing(connection):
            try:
                self._log_in(connection)
                self._subscribe(connection)
                log.info("source %s: subscribed, with MQTT %s", self.source.name, version)
                while True:
                    self._step(connection)
            finally:
                self._backlog = None

    def _log_in(self, connection: Connection) -> None:
        self._is_opening = True
        try:
            self._raise_if_stopping()
            connection.open()
        finally:
            self._is_opening = False
        while not connection.is_logged_in:
            self._step(connection)

    def _subscribe(self, connection: Connection) -> None:
        """Old filters are ended last, so that a topic which an old and a new one match is never without."""
        topics = self.options.topics
        old = [each for each in self._subscriptions.read() if each not in topics]
        self._subscriptions.write([*topics, *old])
        connection.subscribe(topics)
        if old:
            connection.unsubscribe(old)
        while connection.grants is None or (old and not connection.has_unsubscribed):
            self._step(connection)
        self._subscriptions.write(topics)
        self._broker_problem.clear()
        self._report_grants([grant.value for grant in connection.grants])
        self._backlog = Backlog()

    def _report_grants(self, grants: list[int]) -> None:
        """Each is the QoS that was granted, or else the code of a refusal. The log must have no topic."""
        refused = [str(number) for number, grant in enumerate(grants, 1) if grant > 2]
        if refused:
            numbers = Message.verbatim(", ".join(refused))
            template = "the broker refused number {numbers} of `topics`: check this user's rights, and reload"
            self._topics_problem.report(Message(template, numbers=numbers))
        else:
            self._topics_problem.clear()
        if 0 in grants:
            self._warn("the broker grants only QoS 0, so it keeps no messages for the daemon.")

    # Gathering.

    def _step(self, connection: Connection) -> None:
        """Waits for messages, or stores those that have come. That includes the last of a lost connection."""
        self._raise_if_stopping()
        n_waiting = self._intake.n_messages
        now = time.monotonic()
        time_to_gather = self._stored_at + _GATHER_SECONDS - now
        is_enough = n_waiting >= _SMALLEST_WINDOW or self._intake.is_full
        if n_waiting and (is_enough or time_to_gather <= 0 or not connection.is_open):
            self._store_and_acknowledge(connection)
        elif not connection.is_open:
            raise connection.why_lost()
        elif n_waiting:
            connection.wait(time_to_gather)
        else:
            connection.wait(_POLL_SECONDS)
            if self._backlog:
                self._backlog.note_idle(min(time.monotonic() - now, _POLL_SECONDS))
        self._read(connection)

    def _read(self, connection: Connection) -> None:
        """Takes the messages that are there, as far as there is room."""
        intake = self._intake
        n_before = intake.n_messages
        while not intake.is_full:
            n_so_far = intake.n_messages
            connection.read()
            if intake.n_messages == n_so_far:
                break
        if self._backlog:
            self._backlog.note_messages(intake.n_messages - n_before)

    def _receive(self, message: MQTTMessage) -> None:
        """Each message has an arrival of its own, so that equal ones in a burst are not one event."""
        arrival = time.time_ns() // 1000
        if 0 <= self._last_arrival - arrival < TICKS:  # a larger step back is a correction of the clock
            arrival = self._last_arrival + 1
        self._last_arrival = arrival
        self._n_received += 1
        self._intake.add(message, self._n_received, arrival)

    # Storing.

    def _store_and_acknowledge(self, connection: Connection) -> None:
        """Tries until it succeeds or the daemon stops."""
        intake = self._intake
        self._intake = Intake()

        def keep_alive(seconds: float) -> None:
            connection.wait(seconds, for_data=False)
            self._read(connection)

        n_failures = 0
        while True:
            try:
                self._store(intake, keep_alive)
                break
            except StoppingError:
                raise
            except Exception as error:
                self._store_problem.report(error)
                self._dated = None  # another source may have settled it meanwhile
                n_failures += 1
                self._pause(n_failures, keep_alive)
        connection.acknowledge(intake.packet_ids)
        connection.wait(0)
        self._store_problem.clear()
        if connection.is_open:  # a long queue may come before the answer to subscribing does
            self._broker_problem.clear()
        self._stored_at = time.monotonic()

    def _store(self, intake: Intake, keep_alive: Callable[[float], None]) -> None:
        daemon = self._daemon
        source = self.source
        if self._dated is None:
            self._dated = _result_of(daemon.submit(lambda: daemon.store.kind_of_time()), keep_alive)
        for batch, is_news in intake.posts(source, self._filters, self._dated):
            self._log_warnings(batch)
            _result_of(daemon.post(source, batch, is_news=is_news), keep_alive)

    def _log_warnings(self, batch: Batch) -> None:
        """There is no sender to tell."""
        for warning in batch.warnings:
            self._warn(warning.without_data(self._daemon.config.own_texts))

    def _warn(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            log.warning("source %s: %s", self.source.name, text)

    def _pause(self, n_failures: int, sleep: Callable[[float], None]) -> None:
        until = time.monotonic() + pause_after(n_failures, _FIRST_PAUSE, _LONGEST_PAUSE)
        while time.monotonic() < until:
            self._raise_if_stopping()
            sleep(_POLL_SECONDS)

    def _raise_if_stopping(self) -> None:
        if self._is_stopping:
            raise StoppingError("the source is stopping")


def _result_of(future: Future[T], keep_alive: Callable[[float], None]) -> T:
    """The writer does or refuses all its work before the daemon stops, so this always ends."""
    while not wait([future], _POLL_SECONDS).done:
        keep_alive(0)
    return future.result()
