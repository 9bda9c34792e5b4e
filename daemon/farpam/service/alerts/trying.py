"""What `farpam check` finds out about the alerts: their doubts, and whether their receivers take one."""

import os
import secrets
import time
from collections.abc import Iterator
from typing import Any

from farpam.service.alerts.doubts import doubts_about
from farpam.service.alerts.names import SeenNames
from farpam.service.alerts.receivers import send
from farpam.service.alerts.receivers.receiver import Receiver
from farpam.service.options import Config
from farpam.service.sources._trial_import import sample_rows
from farpam_core.messages import Message
from farpam_core.times import format_clock_time
from farpam_storage.state import State
from farpam_storage.store.reader import Reader


def review_alerts(config: Config) -> tuple[list[Message], list[str]]:
    """Warnings, and the names of the alerts whose sources have no rows to go by.

    It goes by the store, if there is one that this user may read, and by the inbox.
    """
    has_store = config.state is not None and os.access(State(config.state).database, os.R_OK)
    in_inbox: dict[str, SeenNames] = {name: SeenNames() for name in config.sources}
    unchecked = set()

    def names_of(sources: tuple[str, ...]) -> SeenNames:
        names = SeenNames()
        if config.state is not None and has_store:
            with Reader(State(config.state)) as reader:
                names = SeenNames.stored(reader, sources)
        for source in sources or config.sources:
            names.join(in_inbox[source])
        if not names.entities:
            unchecked.add(sources)
        return names

    doubts = doubts_about(config, names_of)
    if unchecked or any(doubts.values()):  # the inbox is read only if the store leaves a doubt
        unchecked.clear()
        for source, batch in sample_rows(config):
            in_inbox[source.name].add(batch, source.signals)
        doubts = doubts_about(config, names_of)
    warnings = [
        Message("alert {name}: {sentence}", name=name, sentence=sentence)
        for name, sentences in doubts.items()
        for sentence in sentences
    ]
    names = [name for name, alert in config.alerts.items() if alert.record_options.scope.sources in unchecked]
    return warnings, names


def try_receivers(config: Config) -> Iterator[tuple[str, Message | None]]:
    """Sends a test to each receiver, once however many alerts name it. Gives its title, and any failure."""
    first_sender: dict[Receiver, str] = {}
    for name, alert in config.alerts.items():
        for receiver in alert.options.receivers:
            first_sender.setdefault(receiver, name)
    for receiver, name in first_sender.items():
        attempt = send(receiver, _test_alert(name, config.alerts[name].options.severity))
        yield f"[alerts.{name}] {receiver.name}", attempt.error


def _test_alert(name: str, severity: str) -> dict[str, Any]:
    """It has a real one's name and severity, so that it takes the same route, and no data."""
    now = format_clock_time(time.time())
    return {
        "seq": 0,
        "id": secrets.token_hex(16),
        "alert": name,
        "entity": None,
        "raised": now,
        "state": "firing",
        "severity": severity,
        "kind": "test",
        "time": now,
        "message": f"This is a test of the alert {name}, from farpam check. Nothing is wrong.",
        "details": {},
        "repeats": 0,
        "began": now,
        "resolved": None,
    }
