"""Matches the alerts of a configuration with what the store keeps for those of the last one."""

from collections.abc import Mapping

from farpam.service.alerts.options import Alert
from farpam_storage.store.alerts import states as watches
from farpam_storage.store.writer import Store


def hand_over(store: Store, wanted: Mapping[str, Alert]) -> None:
    """Gives a renamed alert its state, and pauses those that are left out.

    A paused alert keeps its state, since it may only be missing from one run, as under `--job`.
    """
    watches.rename(store, _new_names(watches.load_all(store), wanted))
    for name, state in watches.load_all(store).items():
        if name not in wanted and not state.get("is_paused"):
            watches.update(store, name, is_paused=True)


def _new_names(states: Mapping[str, watches.AlertState], wanted: Mapping[str, Alert]) -> dict[str, str]:
    """An alert with no state for its subject takes that of one which has gone, with the same rules if any."""
    kept = {name for name, alert in wanted.items() if states.get(name, {}).get("subject") == alert.subject}
    gone = {name: state for name, state in states.items() if name not in kept}
    new_names: dict[str, str] = {}
    for needs_same_rules in (True, False):
        for name in sorted(wanted.keys() - kept - set(new_names.values())):
            alert = wanted[name]
            for old, state in gone.items():
                is_alike = state.get("rules") == alert.stored_rules or not needs_same_rules
                if old not in new_names and state["subject"] == alert.subject and is_alike:
                    new_names[old] = name
                    break
    return new_names
