"""Decides which tracked file is at a path: the one that was there, one that has moved, or a new one.

Importing is idempotent, so to take a known file for a new one costs only time. The opposite would lose rows,
so an import goes on from its cursor only if the bytes before that are the same.
"""

import time
from collections.abc import Callable, Iterator

from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.names import FileName
from farpam_storage.inbox.batch_writer import BatchWriter
from farpam_storage.inbox.content import (
    SAMPLE_BYTES,
    FileStamp,
    Fingerprint,
    OpenFile,
    read_some,
    starts_with,
)
from farpam_storage.inbox.keys import path_part, tag_of
from farpam_storage.inbox.listing import Inbox
from farpam_storage.inbox.parsing import remember_header
from farpam_storage.inbox.registry import FileRegistry
from farpam_storage.inbox.sharing import owner_of
from farpam_storage.inbox.tracked import InboxEntry, TrackedFile
from farpam_storage.sources import Source, unrotated
from farpam_storage.store import rejects
from farpam_storage.store.files import sources
from farpam_storage.store.writer import Store

#: If a longer file has only grown, just its two ends are compared now, and all its bytes a little later.
_ALWAYS_VERIFIED_BYTES = 1 << 20
#: After a full check of a file, the next waits this many times as long as that one took.
_VERIFYING_PAUSE = 200

_SECOND_NS = 10**9
#: The longest step of a file system's clock: of one that has fractions of a second, and of one that has not.
_FINE_TICK_NS = 20_000_000
_COARSE_TICK_NS = 2 * _SECOND_NS


class FileIdentifier:
    """Keeps the registry's files attached to the paths at which they are."""

    def __init__(self, store: Store, inbox: Inbox, registry: FileRegistry, writer: BatchWriter) -> None:
        self._store = store
        self._inbox = inbox
        self._registry = registry
        self._writer = writer
        self.have_files_moved = False  #: a file has come or gone, so copies must be looked at again

    def identify(self, path: str, entry: InboxEntry, content: OpenFile, source: Source) -> TrackedFile | None:
        """The source's tracked file, attached to the entry and with its fingerprint up to date.

        None if the file is empty, or is a copy that a rotation is making.
        """
        file = None
        if entry.options_crc != source.options_crc:
            file = self._take_back(path, entry, content, source)
        former = self._registry.file_at(entry)
        if former:
            may_be_another = content.stamp.inode != entry.stamp.inode or not former.has_given
            is_copy = may_be_another and self._is_copy(path, content, source)
            if may_be_another and not is_copy:
                # What was here, such as a header alone, may be the start of another file that has moved in.
                length = former.fingerprint.length
                file = self._find_moved(path, content, source, lambda each: each.fingerprint.length > length)
            if not file and not is_copy and self._continues(former, entry, content):
                return former
            self._release_overwritten(former, content)
        if file is None and not is_empty(path, content):
            if self._is_copy(path, content, source):
                return None
            file = self._find_moved(path, content, source) or self._add_new(path, content, source)
        if file:
            file.is_rotated = unrotated(path) != path.removesuffix(".gz")
            self._registry.attach(file, entry)
            self._registry.set_verified(file, _would_show_a_rewrite(content.stamp))
        self.have_files_moved = True
        return file

    def release(self, file: TrackedFile) -> None:
        """Notes that a file has left its path."""
        self._registry.detach(file)
        self._writer.confirm_tail(file)
        remember_header(self._store, file)
        self.have_files_moved = True

    def name_digest(self, path: str, source: Source) -> bytes:
        """A hash of the parts of a path that affect what rows give. Equal bytes may differ by these."""
        name = FileName.parse(path)
        options = source.stored_options.casefold()
        parts = [str(name.format)]
        if "@file" in options:
            parts.append(name.stem)
        if "@folder" in options:
            parts.append(f"/{path}".split("/")[-2])
        return self._store.digest("/".join(parts))

    def _take_back(
        self, path: str, entry: InboxEntry, content: OpenFile, source: Source
    ) -> TrackedFile | None:
        """The source's own file, if it returns to one that another source has gone on with alone."""
        other = self._registry.file_at(entry)
        if other is None:
            return None
        stored = sources.named(self._store, source.name)
        if stored is None or stored.id == other.source_id:
            return None
        own = self._find_moved(
            path, content, source, lambda each: each.source_id == stored.id and each.has_given
        )
        if own:
            self.release(other)
            tag = tag_of(self._store, sources.with_id(self._store, other.source_id).name)
            self._registry.rekey(other, path_part(entry.key) + tag)
        return own

    def _continues(self, file: TrackedFile, entry: InboxEntry, content: OpenFile) -> bool:
        """Whether the content starts with all that the file held. If so, its fingerprint is extended."""
        extended = file.fingerprint.extended(content)  # first, so that a rewrite from now on is noticed
        if not file.fingerprint.may_be_prefix_of(content) or _has_filled_holes(file, content):
            return False
        is_unchanged = content.stamp == entry.stamp
        has_only_grown = is_unchanged or content.stamp.has_grown_from(entry.stamp)
        is_long = file.fingerprint.length > _ALWAYS_VERIFIED_BYTES
        started = time.monotonic()
        if has_only_grown and is_long and started < file.verify_after:
            self._registry.set_verified(file, file.is_verified and is_unchanged)
        elif file.fingerprint.is_prefix_of(content.raw()):
            file.verify_after = started + (time.monotonic() - started) * _VERIFYING_PAUSE
            self._registry.set_verified(file, _would_show_a_rewrite(content.stamp))
        else:
            return False
        self._extend(file, extended)
        return True

    def _extend(self, file: TrackedFile, fingerprint: Fingerprint) -> None:
        if fingerprint != file.fingerprint:
            self._registry.set_fingerprint(file, fingerprint)
            file.is_complete = False
        self._registry.touch(file)

    def _release_overwritten(self, file: TrackedFile, content: OpenFile) -> None:
        """Releases a file whose path has other content now.

        If its tail is still there, or its holes were filled, those bytes will be parsed again as part of the
        new content. So what they gave is taken back.
        """
        if file.cursor and file.tail_crc == tail_crc(file, content):
            file.n_seen_items = self._writer.most_items(file)
            self._writer.withdraw_tail(file.id)
            file.tail_crc = None
            file.is_complete = False
            self._registry.touch(file)
        if content.size >= file.fingerprint.length and _has_filled_holes(file, content):
            self._writer.drop_rejects(file)
        self.release(file)

    def _find_moved(
        self,
        path: str,
        content: OpenFile,
        source: Source,
        is_wanted: Callable[[TrackedFile], bool] = lambda _: True,
    ) -> TrackedFile | None:
        """The source's tracked file that was renamed, copied and truncated, or compressed into this one.

        A gzip file is compared as it is, in case it was only renamed, and then unzipped.
        """
        fingerprint = None
        unzipping_choices = (False, True) if content.is_gzip else (False,)
        for is_unzipped in unzipping_choices:
            open_bytes = content.unzipped if is_unzipped else content.raw
            head = read_some(open_bytes(), SAMPLE_BYTES)
            for file in self._candidates(path, head, source):
                if not is_wanted(file):
                    continue
                if not self._release_if_left(file):
                    continue
                if fingerprint is None:  # before the comparison, so that a rewrite from now on is noticed
                    fingerprint = Fingerprint().extended(content)
                rest = open_bytes()
                if not file.fingerprint.is_prefix_of(rest):
                    continue
                if is_unzipped:
                    self._registry.set_fingerprint(file, fingerprint)
                    has_new_bytes = bool(read_some(rest, 1))
                    if has_new_bytes or not file.is_complete:
                        file.rewind()
                    file.cursor = None  # its offset means nothing in the compressed file
                else:
                    self._extend(file, fingerprint)
                rejects.make_current(self._store, file.id)
                return file
        return None

    def _candidates(self, path: str, head: bytes, source: Source) -> Iterator[TrackedFile]:
        """The tracked files that start like this one, and that the source could go on with at this path."""
        alike = self._registry.possible_prefixes(head)
        if not alike:
            return
        name_digest = self.name_digest(path, source)
        for file in alike:
            if file.name_digest == name_digest and owner_of(self._store, self._inbox, file, path) is source:
                yield file

    def _release_if_left(self, file: TrackedFile) -> bool:
        """Whether the file has left its path. It looks now, since a rotation's files come in any order."""
        if self._registry.is_gone(file):
            return True
        path = self._registry.entries[file.path_key].path
        content = self._try_to_open(path) if path else None
        if content:
            with content:
                if file.fingerprint.may_be_prefix_of(content):
                    return False
        self.release(file)
        return True

    def _is_copy(self, path: str, content: OpenFile, source: Source) -> bool:
        """Whether this is a rotation or a compression under way, whose original is still being imported."""
        original_paths = {unrotated(path), path.removesuffix(".gz")} - {path}
        for original_path in original_paths:
            if source not in self._inbox.sources_of(original_path) or self._inbox.is_link(original_path):
                continue
            original = self._try_to_open(original_path)
            if original is None:
                continue
            with original:
                if starts_with(original.raw(), content.unzipped()):
                    self._registry.entries_at(original_path)  # so that its removal is noticed before a scan
                    return True
        return False

    def _try_to_open(self, path: str) -> OpenFile | None:
        try:
            return self._inbox.open(path)
        except OSError:
            return None

    def _add_new(self, path: str, content: OpenFile, source: Source) -> TrackedFile:
        """Starts to track a file. It may be a revision of the last one at its path or its unrotated path."""
        registry = self._registry
        fingerprint = Fingerprint().extended(content)
        source_id = self._store.source_id_of(source.name, source.stored_options)
        file = registry.new_file(source_id, self.name_digest(path, source))
        registry.set_fingerprint(file, fingerprint)
        original_key = registry.key(unrotated(path), source)
        original = registry.file_at(registry.entries.get(original_key))
        if original:
            self._release_if_left(original)  # so that `last_to_leave` knows of it
        replaced = registry.last_to_leave(registry.key(path, source))
        if replaced is None:
            replaced = registry.last_to_leave(original_key)
        if replaced:
            file.replaces = replaced.id
            file.n_seen_items = self._writer.most_items(replaced)
            file.n_matched = 0
        return file


def is_empty(path: str, content: OpenFile) -> bool:
    """A `.gz` file is empty until it has the two bytes that show it to be gzip."""
    least_length = 2 if path.endswith(".gz") else 1
    return content.written_length < least_length


def tail_crc(file: TrackedFile, content: OpenFile) -> int:
    """The CRC-32 of the content from the file's cursor to the end of its fingerprint."""
    start = Cursor.unpack(file.cursor).offset if file.cursor else 0
    return content.crc(start, file.fingerprint.length)


def _has_filled_holes(file: TrackedFile, content: OpenFile) -> bool:
    """Whether NUL bytes that the import has passed over have become data."""
    if not file.cursor:
        return False
    return Cursor.unpack(file.cursor).nul_runs_filled(content.raw())


def _would_show_a_rewrite(stamp: FileStamp) -> bool:
    """Whether the file system's clock has ticked since the last change, so that another would show."""
    has_fractions = stamp.changed % _SECOND_NS != 0
    tick = _FINE_TICK_NS if has_fractions else _COARSE_TICK_NS
    return abs(time.time_ns() - stamp.changed) > tick
