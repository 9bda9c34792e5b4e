"""Decides which stream a file is: the one that was there, one that has moved, or a new one.

Importing is idempotent, so a wrong "new" costs only time. A stream goes on only if its bytes are the same.
"""

import time
from contextlib import closing

from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.names import FileName
from farpam_storage.inbox.content import GLIMPSE, Content, Fingerprint, read_some, starts
from farpam_storage.inbox.ingestion import Intake
from farpam_storage.inbox.listing import Inbox, Stamp
from farpam_storage.inbox.pieces import remember_header
from farpam_storage.inbox.registry import Ledger, Place, Stream
from farpam_storage.sources import Source, unrotated
from farpam_storage.store import rejects
from farpam_storage.store.writer import Store

#: A longer file that has only grown is checked at both ends at once, and in full a little later.
ALWAYS_VERIFIED = 1 << 20
#: Such checks take one part in so many of the time.
_VERIFYING_SHARE = 200


class Recogniser:
    def __init__(self, store: Store, inbox: Inbox, ledger: Ledger, intake: Intake) -> None:
        self._store = store
        self._inbox = inbox
        self._ledger = ledger
        self._intake = intake
        self.has_reshuffled = False  #: a file has come or gone, so copies must be looked at again

    def recognise(self, path: str, content: Content, stamp: Stamp, source: Source) -> Stream | None:
        """The file's stream, attached to its place and having seen it all. None if it is empty or a copy."""
        place = self._ledger.place(path)
        stream = None
        if former := self._ledger.stream_at(place):
            is_doubtful = stamp.inode != place.stamp.inode or not former.has_given
            # What was here, such as a header alone, may be the start of another file that has moved in.
            is_copy = is_doubtful and self._is_copy(path, content, source)
            if is_doubtful and not is_copy:
                stream = self._moved(content, self.kind(path, source), longer_than=former.seen.length)
            if not (stream or is_copy) and self._goes_on(former, place, content, stamp):
                return former
            self._written_over(former, content)
        if stream is None and not is_empty(path, content):
            if self._is_copy(path, content, source):
                return None
            kind = self.kind(path, source)
            stream = self._moved(content, kind) or self._new(path, content, source, kind)
        if stream:
            stream.is_rotated = unrotated(path) != path.removesuffix(".gz")
            self._ledger.attach(stream, place)
            self._ledger.set_verified(stream, _has_settled(stamp))
        self.has_reshuffled = True
        return stream

    def release(self, stream: Stream) -> None:
        self._ledger.detach(stream)
        self._intake.confirm_tail(stream)
        remember_header(self._store, stream)
        self.has_reshuffled = True

    def _goes_on(self, stream: Stream, place: Place, content: Content, stamp: Stamp) -> bool:
        seen = stream.seen.extended(content)  # first, so that a rewrite from now on cannot pass unnoticed
        if not stream.seen.seems_to_start(content) or _has_filled_holes(stream, content):
            return False
        has_only_grown = stamp == place.stamp or (
            stamp.inode == place.stamp.inode and stamp.size > place.stamp.size
        )
        started = time.monotonic()
        if has_only_grown and stream.seen.length > ALWAYS_VERIFIED and started < stream.verify_after:
            self._ledger.set_verified(stream, stream.is_verified and stamp == place.stamp)
        elif stream.seen.starts(content.file()):
            stream.verify_after = started + (time.monotonic() - started) * _VERIFYING_SHARE
            self._ledger.set_verified(stream, _has_settled(stamp))
        else:
            return False
        self._see(stream, seen)
        return True

    def _see(self, stream: Stream, seen: Fingerprint) -> None:
        if seen != stream.seen:
            self._ledger.see(stream, seen)
            stream.is_complete = False
        self._ledger.touch(stream)

    def _written_over(self, stream: Stream, content: Content) -> None:
        """What unfinished bytes gave is dropped if they are still there, since they will be read again."""
        if stream.cursor and stream.tail_crc == content.crc(
            Cursor.unpack(stream.cursor).offset, stream.seen.length
        ):
            stream.n_seen_items = self._intake.n_items(stream)
            self._intake.withdraw_tail(stream.id)
            stream.tail_crc, stream.is_complete = None, False
            self._ledger.touch(stream)
        if content.size >= stream.seen.length and _has_filled_holes(stream, content):
            self._intake.drop_rejects(stream)
        self.release(stream)

    def _moved(self, content: Content, kind: bytes, longer_than: int = 0) -> Stream | None:
        """The stream that was renamed, copied and truncated, or compressed into this file."""
        seen = None
        for opened in (content.file, content.unzipped) if content.is_gzip else (content.file,):
            for stream in self._ledger.starting_like(read_some(opened(), GLIMPSE)):
                if stream.kind != kind or stream.seen.length <= longer_than or not self._has_left(stream):
                    continue
                seen = seen or Fingerprint().extended(content)
                if not stream.seen.starts(file := opened()):
                    continue
                if opened == content.file:
                    self._see(stream, seen)
                else:
                    self._ledger.see(stream, seen)
                    if not stream.is_complete or read_some(file, 1):
                        stream.rewind()
                    stream.cursor = None
                rejects.make_current(self._store, stream.id)
                return stream
        return None

    def _has_left(self, stream: Stream) -> bool:
        """Looks now, because a rotation's files may come in any order."""
        if self._ledger.is_gone(stream):
            return True
        path = self._ledger.places[stream.place].path
        try:
            descriptor, stamp = self._inbox.open(path or "")
        except OSError:
            pass
        else:
            with closing(Content(descriptor, stamp.size)) as content:
                if stream.seen.seems_to_start(content):
                    return False
        self.release(stream)
        return True

    def _is_copy(self, path: str, content: Content, source: Source) -> bool:
        """Whether this is a rotation or compression under way, whose original is still there and is read."""
        for original in {unrotated(path), path.removesuffix(".gz")} - {path}:
            if self._inbox.source_of(original) != source or self._inbox.is_link(original):
                continue
            try:
                descriptor, stamp = self._inbox.open(original)
            except OSError:
                continue
            with closing(Content(descriptor, stamp.size)) as whole:
                if starts(whole.file(), content.unzipped()):
                    self._ledger.place(original)  # so that its removal is noticed, even before a scan
                    return True
        return False

    def _new(self, path: str, content: Content, source: Source, kind: bytes) -> Stream:
        seen = Fingerprint().extended(content)
        stream = self._ledger.new_stream(self._store.source_number(source.name, source.reading), kind)
        self._ledger.see(stream, seen)
        original = self._ledger.stream_at(self._ledger.listed(unrotated(path)))
        if original:
            self._has_left(original)
        if replaced := self._ledger.last_at(path) or self._ledger.last_at(unrotated(path)):
            stream.replaces = replaced.id
            stream.n_seen_items = self._intake.n_items(replaced)
            stream.n_matched = 0
        return stream

    def kind(self, path: str, source: Source) -> bytes:
        """Equal bytes under names of different kinds give different events."""
        name = FileName.parse(path)
        parts = {"@file": name.stem, "@folder": f"/{path}".split("/")[-2]}
        used = [part for key, part in parts.items() if key in source.reading.casefold()]
        return self._store.digest("/".join([str(name.format), *used]))


def is_empty(path: str, content: Content) -> bool:
    return content.written_length < (2 if path.endswith(".gz") else 1)


def _has_filled_holes(stream: Stream, content: Content) -> bool:
    return bool(stream.cursor and Cursor.unpack(stream.cursor).holes_filled(content.file()))


def _has_settled(stamp: Stamp) -> bool:
    """Whether the file's clock has ticked since it was changed. Some file systems count whole seconds."""
    tick = 20_000_000 if stamp.changed % 10**9 else 2 * 10**9
    return abs(time.time_ns() - stamp.changed) > tick
