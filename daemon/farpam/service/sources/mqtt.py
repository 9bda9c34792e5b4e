"""Sources that subscribe to an MQTT broker, each on a thread of its own. Imports nothing heavy."""

import time
from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from farpam.service.options import Config
from farpam.service.parts import DaemonInterface
from farpam.service.problems import Problem
from farpam.service.sources import SourceKind
from farpam.service.sources._mqtt_options import MqttOptions
from farpam_core.errors import OptionError
from farpam_core.messages import Message
from farpam_storage.formats.envelope import is_topic_column, named_columns
from farpam_storage.sources import Source

if TYPE_CHECKING:
    from farpam.service.sources._mqtt_subscriber import Subscriber

#: Seconds for all the sources to send their last acknowledgements when the daemon stops.
_STOP_SECONDS = 3.0
#: Every broker must take a client id of 23 letters and digits.
_ID_LENGTH = 23


class MqttSource(SourceKind):
    table_options = MqttOptions
    protocol = "MQTT"

    def __init__(self, daemon: DaemonInterface) -> None:
        super().__init__(daemon)
        self._subscribers: dict[str, Subscriber] = {}  #: replaced and never changed, as other threads read it
        self._retired: list[Subscriber] = []  #: told to stop, and perhaps not yet ended

    @staticmethod
    def check(config: Config) -> None:
        sessions = set()
        for name, options in config.source_tables(MqttOptions).items():
            session = (options.address, options.client_id)
            try:
                if options.client_id and session in sessions:
                    raise OptionError("another source has this `client_id` at the same broker")
                _check_source(config.sources[name], options)
            except OptionError as error:
                table = f"[sources.{name}] "
                raise error.in_configuration(table) from None
            sessions.add(session)

    @staticmethod
    def warnings(config: Config) -> Iterator[Message]:
        for name, options in config.source_tables(MqttOptions).items():
            if options.password_file and not options.address.has_tls and not options.address.is_loopback:
                yield Message("source {name}: the password is not encrypted: use mqtts://.", name=name)

    @staticmethod
    def try_out(config: Config) -> Iterator[Message]:
        for name, options in config.source_tables(MqttOptions).items():
            yield Message(
                "source {name}: subscribes over MQTT, {how} TLS (the broker was not tried)",
                name=name,
                how=Message.verbatim("with" if options.address.has_tls else "without"),
            )
            if not config.sources[name].read.time and not config.sources[name].read.start:
                yield Message(
                    "source {name}: messages need a key such as time or timestamp: "
                    "if they have no time, give `time` @arrival",
                    name=name,
                )

    def start(self) -> None:
        self.reload()

    def reload(self) -> None:
        """A source keeps its connection if its options for the broker are the same, and the broker has it."""
        config = self.daemon.config
        tables = config.source_tables(MqttOptions)
        earlier = self._subscribers
        self._retired = [each for each in self._retired if each.is_running]
        subscribers = {}
        for name, subscriber in earlier.items():
            if tables.get(name) == subscriber.options and not subscriber.is_turned_away:
                subscriber.source = config.sources[name]
                subscribers[name] = subscriber
            else:
                subscriber.stop()
                self._retired.append(subscriber)
        for name, options in tables.items():
            if name not in subscribers:
                subscribers[name] = self._new_subscriber(config.sources[name], options, earlier.get(name))
        self._subscribers = subscribers

    def stop(self) -> None:
        subscribers = [*self._subscribers.values(), *self._retired]
        for subscriber in subscribers:
            subscriber.stop()
        deadline = time.monotonic() + _STOP_SECONDS
        for subscriber in subscribers:
            subscriber.join(max(0.0, deadline - time.monotonic()))

    def sources_behind(self) -> set[str]:
        subscribers = self._subscribers
        names = self.daemon.config.source_tables(MqttOptions)
        # One that has not been started yet is behind too.
        return {name for name in names if name not in subscribers or subscribers[name].is_behind}

    def status(self) -> dict[str, Any]:
        by_source = {
            name: {"connected": subscriber.is_connected, "behind": subscriber.is_behind}
            for name, subscriber in self._subscribers.items()
        }
        return {"mqtt": by_source}

    def problems(self) -> list[Problem]:
        return [problem for subscriber in self._subscribers.values() for problem in subscriber.problems()]

    def _new_subscriber(
        self, source: Source, options: MqttOptions, earlier: "Subscriber | None"
    ) -> "Subscriber":
        from farpam.service.sources._mqtt_subscriber import Subscriber

        digest = self.daemon.store.digest(f"\0mqtt\0{source.name}")
        client_id = options.client_id or f"farpam{digest.hex()}"[:_ID_LENGTH]
        subscriber = Subscriber(self.daemon, source, options, client_id, list(self._retired))
        if earlier is not None:
            subscriber.take_over_problems(earlier)
        subscriber.start()
        return subscriber


def _check_source(source: Source, options: MqttOptions) -> None:
    from farpam.service.sources._mqtt_credentials import read_password, tls_context

    if find_spec("paho") is None:
        raise OptionError("`mqtt` needs the package paho-mqtt", 'run: pip install ".[mqtt]"')
    read_password(options)
    tls_context(options)
    for name in named_columns(source.read):
        if name.startswith("@topic") and not is_topic_column(name):
            raise OptionError("there is no column {name!r}", "the levels are @topic1, @topic2 ...", name=name)
        if name in ("@file", "@folder") and not source.files:
            raise OptionError("a message has no {name}", "name a level of its topic, as @topic2", name=name)
    if any(map(is_topic_column, source.read.signal)):
        raise OptionError(
            "`signal` names columns of readings",
            "if the topic names the signal, give that level as `event`, and the readings' column as `value`",
        )
