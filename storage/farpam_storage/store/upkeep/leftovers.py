"""Deletes what is left behind when retention or forgetting has deleted events."""

from collections.abc import Callable

from farpam_core.data.arrays import Bools
from farpam_core.data.events import Events
from farpam_storage.packing import pack_events, unpack_events
from farpam_storage.store.table_writer import TableWriter


def filter_tails(store: TableWriter, is_kept: Callable[[Events], Bools]) -> None:
    """Takes deleted events out of the copies that are kept of what unfinished lines gave."""
    for file_id, packed in store.query("SELECT stream, events FROM tails"):
        events = unpack_events(packed)
        kept = events.take(is_kept(events))
        n_deleted = len(events) - len(kept)
        if n_deleted:
            update = "UPDATE tails SET events = ?, n_counted = n_counted - ? WHERE stream = ?"
            store.query(update, [pack_events(kept), n_deleted, file_id])


def delete_unused_names(store: TableWriter) -> None:
    """Deletes the entities and labels that no event has any more. It reads every event."""
    store.query("DELETE FROM entities WHERE id NOT IN (SELECT entity FROM stored_events)")
    store.query("DELETE FROM labels WHERE id NOT IN (SELECT label FROM stored_events)")
    store.query("UPDATE store SET n_unswept = 0")  # the events that have expired since this was last done
    store.drop_caches()
