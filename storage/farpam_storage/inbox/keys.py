"""The keys under which the store keeps a path's entries and headers, in place of names that may be personal.

A path with one source has one entry, under a keyed hash of the path. A shared path has one for each source,
under that hash followed by the source's *tag*. So the order of the sources is no part of any key.
"""

from farpam_storage.inbox.listing import Inbox
from farpam_storage.sources import Source
from farpam_storage.store.files.tracking import PATH_KEY_BYTES
from farpam_storage.store.reader import Reader

_TAG_BYTES = 8


def key_of(reader: Reader, inbox: Inbox, path: str, source: Source | None) -> bytes:
    key = reader.digest(path)
    if source and inbox.is_shared(path):
        key += tag_of(reader, source.name)
    return key


def tag_of(reader: Reader, source_name: str) -> bytes:
    return reader.digest(source_name)[:_TAG_BYTES]


def path_part(key: bytes) -> bytes:
    """What the keys of one path have in common."""
    return key[:PATH_KEY_BYTES]


def tag_part(key: bytes) -> bytes:
    """Empty unless the key is that of a shared path."""
    return key[PATH_KEY_BYTES:]
