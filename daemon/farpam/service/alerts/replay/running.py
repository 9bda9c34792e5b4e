"""Runs an alert over history, with the monitor that the daemon uses."""

from dataclasses import replace
from typing import Any, NamedTuple

from farpam.service.alerts.alert import Alert
from farpam.service.alerts.monitors.base import Monitor, MonitorContext
from farpam.service.alerts.replay.histories import LoadedHistory
from farpam.service.alerts.settings import AlertOptions
from farpam_storage.store.alerts import raised
from farpam_storage.store.writer import ScratchStore

#: The fields of a stored alert that mean nothing in a replay.
_NOT_LISTED = ("seq", "id", "raised", "delivery", "attempts", "error")


class Replayed(NamedTuple):
    began: int  #: in ticks: when it would have been raised, had no row been late
    row: dict[str, Any]  #: as `farpam alerts` lists it


def replay(alert: Alert[Any], history: LoadedHistory) -> list[Replayed]:
    """The alerts that it would have raised, in order, also before the history's `from_time`."""
    with ScratchStore(history.dated) as store:
        _monitor_of(alert, store).run_over(store, history)
        stored = zip(raised.all_episodes(store), raised.list_raised(store), strict=True)
        found = [
            Replayed(episode.began, {name: value for name, value in row.items() if name not in _NOT_LISTED})
            for episode, row in stored
        ]
    return sorted(found, key=lambda each: each.began)


def thresholds_to_try(alert: Alert[Any], history: LoadedHistory) -> list[float]:
    """The strictest first, and without the alert's own."""
    if alert.threshold is None:
        return []
    with ScratchStore(history.dated) as store:
        tried = dict.fromkeys(_monitor_of(alert, store).thresholds_to_try(history))
    return [each for each in tried if each != alert.threshold]


def _monitor_of(alert: Alert[Any], store: ScratchStore) -> Monitor:
    """It has no receivers, and no age makes an event history."""
    given = alert.options
    options = AlertOptions(severity=given.severity, message=given.message, cooldown=given.cooldown)
    context = MonitorContext(store.state, is_single_run=True, count_learners=lambda: 1)
    return replace(alert, options=options).monitor(context)
