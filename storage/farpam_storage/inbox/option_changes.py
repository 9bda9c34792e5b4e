"""Accepts a source's new name or options, if they change nothing that was imported.

That is the usual case when a held file gets the option that it asked for. After any other change, the tailer
holds the source's files until `farpam reimport` is run.
"""

from itertools import zip_longest

import numpy as np

from farpam_core.data.events import Events, Texts
from farpam_core.signals.readings import Readings
from farpam_storage.formats.batch import Batch
from farpam_storage.inbox.parsing import readable_batches
from farpam_storage.inbox.tailer import FileTailer
from farpam_storage.inbox.tracked import paths_of
from farpam_storage.sources import Source
from farpam_storage.store.files import sources
from farpam_storage.store.rows import without
from farpam_storage.store.writer import posted


def follow_renamings(tailer: FileTailer) -> None:
    """A new source takes the place of one that is no longer configured, if it takes all that one's files.

    Where there is a choice, as among sources that share files, those with the same options go together.
    """
    store = tailer.store
    configured = {source.name for source in tailer.inbox.sources}
    all_stored = sources.all_sources(store)
    stored_names = {stored.name for stored in all_stored}
    new = [source for source in tailer.inbox.sources if source.name not in stored_names]
    dropped = [stored for stored in all_stored if stored.name not in configured]
    pairs = [(source, stored) for source in new for stored in dropped]
    pairs.sort(key=lambda pair: pair[0].stored_options != pair[1].options)
    for source, stored in pairs:
        if source in new and stored in dropped and _takes_all_files(tailer, source, stored):
            sources.rename(store, stored.name, source.name)
            sources.rename(store, posted(stored.name), posted(source.name))
            new.remove(source)
            dropped.remove(stored)


def accept_harmless_changes(tailer: FileTailer, source: Source) -> list[str]:
    """Makes the stored source the configured one, if that is harmless. Returns the paths to parse again."""
    stored = sources.named(tailer.store, source.name)
    if stored is None or stored.options == source.stored_options:
        return []
    if not _is_harmless(tailer, stored, source):
        return []
    sources.set_options(tailer.store, stored.id, source.stored_options)
    for file in tailer.registry.files.values():
        if file.source_id == stored.id:
            file.rewind()
            tailer.registry.touch(file)
    present = tailer.registry.present_files({stored.id})
    for file in present.values():
        tailer.start_over(file)
    return paths_of(present)


def _takes_all_files(tailer: FileTailer, source: Source, stored: sources.SourceRow) -> bool:
    paths = paths_of(tailer.registry.present_files({stored.id}))
    return bool(paths) and all(source in tailer.inbox.sources_of(path) for path in paths)


def _is_harmless(tailer: FileTailer, stored: sources.SourceRow, new: Source) -> bool:
    if not stored.has_data:
        return True
    old = Source.from_stored(stored.name, stored.options)
    if old.read.lifecycle != new.read.lifecycle:
        return False  # a file that has grown may now give the same under both, though its first rows did not
    if new.only_disambiguates(stored.options):
        return True
    present = tailer.registry.present_files({stored.id})
    paths = paths_of(entry for entry, file in present.items() if file.has_given)
    return _gives_the_same(tailer, paths, old, new)


def _gives_the_same(tailer: FileTailer, paths: list[str], old: Source, new: Source) -> bool:
    """Whether the old options give something from these files, and the new ones give all of that."""
    has_compared = False
    for path in paths:
        old_batches = readable_batches(tailer.store, tailer.inbox, path, old)
        new_batches = readable_batches(tailer.store, tailer.inbox, path, new)
        for before, after in zip_longest(old_batches, new_batches, fillvalue=Batch()):
            if not _includes(after.events, before.events) or not _are_equal(before.readings, after.readings):
                return False
            if before.events or before.readings:
                has_compared = True
    return has_compared


def _includes(events: Events, wanted: Events) -> bool:
    if not wanted:
        return True
    return wanted.dated == events.dated and not without(wanted, events)


def _are_equal(before: Readings | None, after: Readings | None) -> bool:
    """Readings where there were none are no change to what was imported."""
    if before is None:
        return True
    if after is None:
        return False
    return (
        before.dated == after.dated
        and np.array_equal(before.time, after.time)
        and np.array_equal(before.value, after.value, equal_nan=True)
        and _as_list(before.entity) == _as_list(after.entity)
        and _as_list(before.signal) == _as_list(after.signal)
        and _as_list(before.state) == _as_list(after.state)
    )


def _as_list(texts: Texts | None) -> list[str] | None:
    return None if texts is None else texts.tolist()
