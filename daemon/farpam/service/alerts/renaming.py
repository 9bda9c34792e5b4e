"""Matches the alerts of a configuration with the states that the store keeps for those of the last one.

`monitors.base.Monitor` lists the keys of a state.
"""

import logging
from collections.abc import Mapping

from farpam.service.alerts.settings import AlertSettings
from farpam_core.messages import counted
from farpam_storage.store.alerts import outbox, raised, states
from farpam_storage.store.alerts.states import AlertState
from farpam_storage.store.writer import Store

log = logging.getLogger(__name__)


def hand_over(store: Store, wanted: Mapping[str, AlertSettings]) -> None:
    """Gives each renamed alert its state, and pauses those that are no longer wanted.

    A paused alert keeps its state, since it may only be missing from one run, as under `--job`.
    What it has firing is resolved, though there is nobody to tell, and what it had to send is given up.
    """
    states.rename(store, _new_names(states.load_all(store), wanted))
    for name, state in states.load_all(store).items():
        if name not in wanted and not state.get("is_paused"):
            states.update(store, name, is_paused=True)
            outbox.follow_receivers(store, name, receivers=(), since=0)
            n_firing = raised.resolve_silently(store, name)
            if n_firing:
                log.warning(
                    "[alerts.%s] is gone: %s resolved, and nobody told", name, counted(n_firing, "alert")
                )


def _new_names(stored: Mapping[str, AlertState], wanted: Mapping[str, AlertSettings]) -> dict[str, str]:
    """For each stored state that now belongs to a table of another name, that name.

    A table with no state for its subject takes a spare one that has it, with the same options if possible.
    """
    spare = dict(stored)
    stateless = {}
    for name, alert in sorted(wanted.items()):
        if name in stored and stored[name].get("subject") == alert.subject:
            del spare[name]
        else:
            stateless[name] = alert

    new_names = {}
    for fits in (_has_same_subject_and_options, _has_same_subject):
        for name, alert in list(stateless.items()):
            fitting = [old_name for old_name, state in spare.items() if fits(state, alert)]
            if fitting:
                new_names[fitting[0]] = name
                del spare[fitting[0]]
                del stateless[name]
    return new_names


def _has_same_subject(state: AlertState, alert: AlertSettings) -> bool:
    return state.get("subject") == alert.subject


def _has_same_subject_and_options(state: AlertState, alert: AlertSettings) -> bool:
    return _has_same_subject(state, alert) and state.get("rules") == alert.stored_options
