"""Keeps each tracked file with its own source, where a path has several or its sources change.

A file that has fed one source passes to whichever takes its path next, so that the tailer can refuse to mix
two ways of reading it. One that is tracked under a tag has fed several, and passes to no other.
"""

from farpam_storage.inbox.keys import path_part, tag_of, tag_part
from farpam_storage.inbox.listing import Inbox
from farpam_storage.inbox.registry import FileRegistry
from farpam_storage.inbox.tracked import TrackedFile
from farpam_storage.sources import Source
from farpam_storage.store.files import sources
from farpam_storage.store.writer import Store


def owner_of(store: Store, inbox: Inbox, file: TrackedFile, path: str) -> Source | None:
    """The source that goes on with a tracked file if it is at this path. The others read it on their own."""
    takers = inbox.sources_of(path)
    stored = sources.with_id(store, file.source_id)
    tag = tag_part(file.path_key)
    choices = [source for source in takers if source.name == stored.name]
    if tag:
        choices += [source for source in takers if tag_of(store, source.name) == tag]
    else:
        choices += [source for source in takers if source.stored_options == stored.options]
        choices += takers
    return choices[0] if choices else None


def locate_entries(registry: FileRegistry) -> None:
    """Gives their path to the entries that a scan has passed over, since the path has other sources now."""
    paths = registry.listed_paths()
    for entry in registry.entries.values():
        if entry.path is None:
            entry.path = paths.get(path_part(entry.key))


def rekey_files(store: Store, inbox: Inbox, registry: FileRegistry) -> None:
    """Puts the files of the listed paths under the keys that their sources have there now."""
    paths = registry.listed_paths()
    for file in registry.files.values():
        path = paths.get(path_part(file.path_key))
        if path is None or not (tag_part(file.path_key) or inbox.is_shared(path)):
            continue
        owner = owner_of(store, inbox, file, path)
        if owner is None:
            continue
        key = registry.key(path, owner)
        is_free = registry.entries[key].file_id is None
        if key != file.path_key and (is_free or registry.is_gone(file)):
            registry.rekey(file, key)
