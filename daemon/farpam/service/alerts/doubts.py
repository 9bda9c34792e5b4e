"""Points out an alert that names what has never been seen, or that can never fire."""

import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

from farpam.service.alerts.alert import Alert
from farpam.service.alerts.names import SeenNames
from farpam.service.alerts.steps import StepThread
from farpam.service.options import Config
from farpam.service.parts import DaemonInterface
from farpam.service.problems import Problem
from farpam_core.messages import Message
from farpam_core.times import Duration
from farpam_storage.formats.options import gives_readings
from farpam_storage.store.alerts.heard import has_heard_from
from farpam_storage.store.reader import Reader

#: Gives what some sources have given, or all if none is named.
NamesOfSources = Callable[[tuple[str, ...]], SeenNames]

#: The daemon looks again after so many seconds, or so many times as long as the last look took.
_LEAST_REST = 2.0
_REST_PER_SECOND = 200


def doubts_about(config: Config, names_of: NamesOfSources) -> dict[str, list[Message]]:
    """Sentences by the alert's name. Of sources that have given nothing yet, no name is doubted."""
    names_of = cache(names_of)
    doubts = {}
    for name, alert in config.alerts.items():
        doubts[name] = [Message("it can never fire, as {why}.", why=why) for why in _obstacles(alert, config)]
        doubts[name] += _about_retention(alert, config.daemon.retention)
        names = names_of(alert.record_options.scope.sources)
        if names.entities:
            doubts[name] += alert.doubts(names)
    return doubts


def stored_doubts(config: Config, reader: Reader) -> dict[str, list[Message]]:
    return doubts_about(config, partial(SeenNames.stored, reader))


def _obstacles(alert: Alert[Any], config: Config) -> Iterator[Message]:
    yield from alert.obstacles()
    sources = [config.sources[name] for name in alert.record_options.sources or config.sources]
    if alert.needs_readings and not any(gives_readings(each.read, each.signals) for each in sources):
        yield Message("none of its sources has `signal` or `value`, and so none has readings")


def _about_retention(alert: Alert[Any], retention: Duration | None) -> Iterator[Message]:
    for name, duration in alert.durations():
        if name in ("silence", "for") and retention and duration and duration.ticks > retention.ticks:
            yield Message("`{name}` is longer than `retention`, so a restart can make it miss.", name=name)


class Reviewer:
    """Keeps the doubts about a daemon's alerts, on a thread of its own, since that may read every event."""

    def __init__(self, daemon: DaemonInterface) -> None:
        self.doubts: dict[str, list[Message]] = {}
        self.thread = StepThread(daemon.state, self._review, Problem("reviewing the alerts", "alerts"))
        self._daemon = daemon
        self._reviewed: tuple[Config, int, int] | None = None  # with the store's position and readings then

    def wake(self) -> None:
        if self._daemon.config.alerts:
            self.thread.wake()

    def _review(self, reader: Reader) -> float | None:
        """Once all names have been seen, it waits for a reload."""
        started = time.monotonic()
        config = self._daemon.config
        stored = reader.status()
        version = (config, stored.position, stored.n_readings)
        if version != self._reviewed:
            self.doubts = stored_doubts(config, reader)
            self._reviewed = version
        if self._daemon.has_caught_up and self._have_all_been_seen(config, reader):
            return None
        return max(_LEAST_REST, _REST_PER_SECOND * (time.monotonic() - started))

    def _have_all_been_seen(self, config: Config, reader: Reader) -> bool:
        scopes = {alert.record_options.scope.sources for alert in config.alerts.values()}
        return not any(self.doubts.values()) and all(has_heard_from(reader, each) for each in scopes)
