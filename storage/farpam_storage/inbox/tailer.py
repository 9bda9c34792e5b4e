"""Brings the store up to date with one file at a time, inside the importer's transaction."""

import errno
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from farpam_core.errors import FarpamError, InputError
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.cursor import Cursor
from farpam_storage.formats.files import Piece
from farpam_storage.formats.names import printable
from farpam_storage.inbox.content import Content
from farpam_storage.inbox.ingestion import Intake, RefusedError
from farpam_storage.inbox.listing import Inbox, Stamp
from farpam_storage.inbox.pieces import pieces_of
from farpam_storage.inbox.recognising import Recogniser, is_empty
from farpam_storage.inbox.registry import Ledger, Place, Status, Stream
from farpam_storage.inbox.suspects import MOST_DEATHS, Suspects
from farpam_storage.inbox.trial import Trial
from farpam_storage.sources import Source, unrotated
from farpam_storage.state import StateError
from farpam_storage.store import rejects
from farpam_storage.store.writer import Store

_KEEPS_KILLING = f"the daemon died {MOST_DEATHS} times in a row while importing it: touch it to try again"


@dataclass(eq=False)
class Visit:
    """A file that is open, and is being read up to the size that it had then."""

    path: str
    place: Place
    stamp: Stamp
    source: Source
    content: Content
    stream: Stream
    pieces: Iterator[Piece]
    trial: Trial | None = None  #: must be passed before any piece is read

    def close(self) -> None:
        if self.trial:
            self.trial.close()
        self.content.close()


@dataclass
class Caution:
    """What failures have taught the importer. It outlives a rollback.

    Rows of several files are usually stored together, so a failure does not say whose rows caused it.
    """

    suspects: Suspects
    is_careful: bool = False  #: every file's rows are stored alone
    failed: set[str] = field(default_factory=set)  #: the paths whose rows always are, as they have failed
    refused: dict[str, str] = field(default_factory=dict)  #: why a source's options suit none of its files


class Follower:
    """Drop it when a transaction is rolled back."""

    def __init__(self, store: Store, inbox: Inbox, caution: Caution) -> None:
        self._store = store
        self._inbox = inbox
        self._caution = caution
        self._suspects = caution.suspects
        self._held: set[Place] = set()  #: by this follower, which would only hold them again
        self.copies: set[Place] = set()  #: to be looked at again when a file comes or goes
        self.wrong_clock: set[Place] = set()  #: held for their kind of time, until the store's changes
        self.advanced: set[bytes] = set()  #: the places at which this transaction has got further
        self.ledger = Ledger(store)
        self.intake = Intake(store)
        self.recogniser = Recogniser(store, inbox, self.ledger, self.intake)

    def begin(self, path: str) -> Visit | None:
        """Opens a file, if there is anything in it to read."""
        place, source = self.ledger.place(path), self._inbox.source_of(path)
        assert isinstance(source, Source)
        content = visit = None
        try:
            descriptor, stamp = self._inbox.open(path)
            content = Content(descriptor, stamp.size)
            visit = self._begin(path, place, stamp, source, content)
        except FileNotFoundError:
            self.remove(place)
        except OSError as error:
            self._settle(place, "skipped", self._inbox.stamp(path), source, str(error.strerror))
        finally:
            if content and not visit:
                content.close()
        return visit

    def advance(self, visit: Visit, deadline: float) -> bool:
        """Stores pieces of a file until the deadline, and at least one. Returns whether the visit is over."""
        if visit.trial:
            return self._await_trial(visit, visit.trial, deadline)
        self._suspects.enter(visit.place.key)
        while self.ledger.stream_at(visit.place) is visit.stream:
            self.ledger.touch(visit.stream)
            if (piece := self._next_piece(visit)) is None:
                self._settle_replaced(visit.stream)
                break
            if not self._store_piece(visit, piece):
                break
            if time.monotonic() > deadline and not self.intake.wants_more:
                if visit.stream.cursor or visit.stream.n_items > visit.stream.n_seen_items:
                    self.advanced.add(visit.place.key)
                return False
        self.advanced.add(visit.place.key)
        return True

    def skip(self, path: str, reason: str) -> None:
        place = self.ledger.place(path)
        if stream := self.ledger.stream_at(place):
            self.recogniser.release(stream)
        self._settle(place, "skipped", Stamp(), None, reason)

    def remove(self, place: Place) -> None:
        if stream := self.ledger.stream_at(place):
            self.recogniser.release(stream)
        last = self.ledger.last_to_leave(place.key)
        if last and not last.is_rotated:  # A log is deleted for its age, whatever became of its bad rows.
            rejects.make_past(self._store, last.id)
        self.ledger.remove_place(place)
        self._suspects.acquit(place.key)
        for places in (self._held, self.copies, self.wrong_clock):
            places.discard(place)
        self.recogniser.has_reshuffled = True

    def read_again(self, stream: Stream) -> None:
        """From the start, as its cursor and its rejects belong to other options."""
        stream.rewind()
        self.intake.drop_rejects(stream)
        self.ledger.touch(stream)

    def _begin(self, path: str, place: Place, stamp: Stamp, source: Source, content: Content) -> Visit | None:
        if self._suspects.n_deaths[place.key] >= MOST_DEATHS and _was_revised(place, stamp):
            self._suspects.n_deaths[place.key] = MOST_DEATHS - 1
        stream = self.recogniser.recognise(path, content, stamp, source)
        if stream is None:
            self._settle(place, "read" if is_empty(path, content) else "copy", stamp, source)
        elif obstacle := self._obstacle(path, stream, source):
            self._settle(place, "held", stamp, source, obstacle)
        elif stream.is_complete:
            self._settle(place, "read", stamp, source)
        elif self._suspects.n_deaths[place.key] >= MOST_DEATHS:
            self._settle(place, "held", stamp, source, _KEEPS_KILLING)
        elif not self._would_fail_again(place, stamp):
            if stream.cursor is None:
                stream.rewind()
            pieces = pieces_of(self._store, content, path, source, stream.cursor)
            visit = Visit(path, place, stamp, source, content, stream, pieces)
            if self._suspects.n_deaths[place.key]:
                visit.trial = Trial(content, printable(path), source, stream.cursor)
                self._settle(place, "reading", stamp, source)
            return visit
        return None

    def _would_fail_again(self, place: Place, stamp: Stamp) -> bool:
        return place.status == "held" and place.stamp == stamp and place in self._held

    def _await_trial(self, visit: Visit, trial: Trial, deadline: float) -> bool:
        """Returns whether the visit is over."""
        if not trial.has_ended(within=deadline - time.monotonic()):
            return False
        visit.trial = None
        if cause := trial.fatal_signal:
            self._hold(visit, f"reading it kills the process ({cause}): split it, or save it in another form")
        return cause is not None

    def _obstacle(self, path: str, stream: Stream, source: Source) -> str | None:
        """Why the file cannot be read as this source now. Two ways of reading are never mixed."""
        query = "SELECT name, reading, has_readings FROM sources WHERE id = ?"
        name, reading, has_readings = self._store.query(query, [stream.source])[0]
        if name != source.name and not stream.has_given:
            stream.source = self._store.source_number(source.name, source.reading)
            self.read_again(stream)
            return self._obstacle(path, stream, source)
        if reading != source.reading or (name != source.name and has_readings):
            return (
                f"source {name!r} was imported with other options: run 'farpam reimport', or change them back"
            )
        if "@file" in reading.casefold():
            kind = self.recogniser.kind(path, source)
            if stream.has_given and stream.kind != kind:  # an earlier release did not know its extension
                return "`@file` no longer includes the extension of this file: run 'farpam reimport'"
            stream.kind = kind
        return self._caution.refused.get(source.name)

    def _next_piece(self, visit: Visit) -> Piece | None:
        """None at the end of the visit. If the file was written over meanwhile, nothing is settled."""
        status: Status = "read"
        reason = ""
        try:
            piece = next(visit.pieces, None)
            if not visit.stream.seen.seems_to_start(visit.content):
                return None
            if piece:
                return piece
            visit.stream.is_complete = True
        except FarpamError as error:
            status, reason = "held", str(error).removeprefix(f"{printable(visit.path)}: ")
        except Exception as error:  # Whatever one file does to its reader, the others go on.
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):  # not due to its bytes
                status, reason = "skipped", str(error.strerror)
            else:
                status, reason = "held", f"reading it failed with {type(error).__name__}"
        if status == "held":
            self._withdraw_outgrown_tail(visit.stream, visit.content)
        self._settle(visit.place, status, visit.stamp, visit.source, reason)
        return None

    def _withdraw_outgrown_tail(self, stream: Stream, content: Content) -> None:
        """The start of a line must not stand for the whole of it while that cannot be read."""
        if stream.tail_crc is None or stream.cursor is None:
            return
        if stream.tail_crc != content.crc(Cursor.unpack(stream.cursor).offset, stream.seen.length):
            self.intake.withdraw_tail(stream.id)
            stream.tail_crc = None

    def _store_piece(self, visit: Visit, piece: Piece) -> bool:
        """Holds the file and returns False if the piece cannot be stored."""
        if not self._caution.is_careful and visit.path not in self._caution.failed:
            return self._take_if_clock_fits(visit, piece)
        self.intake.flush()  # a failure here is not this file's
        try:
            with self.intake.alone(visit.stream):
                return self._take_if_clock_fits(visit, piece)
        except StateError:
            raise
        except RefusedError as error:
            self._hold(visit, str(error))
        except Exception as error:
            self._hold(visit, f"storing its rows failed with {type(error).__name__}: touch it to try again")
        self._caution.failed.add(visit.path)
        return False

    def _take_if_clock_fits(self, visit: Visit, piece: Piece) -> bool:
        had_tail = visit.stream.tail_crc is not None
        if had_tail:  # first, as its line may have looked like a plain number
            self.intake.withdraw_tail(visit.stream.id)
            visit.stream.tail_crc = None
        try:
            self._check_clock(visit.stream, piece.batch)
        except InputError as error:
            self._hold(visit, str(error))
            self.wrong_clock.add(visit.place)
            return False
        self._take(visit, piece)
        if piece.provisional and not had_tail:
            self.intake.note_sole_row(visit.stream, piece.batch)
        return True

    def _settle_replaced(self, stream: Stream) -> None:
        """A content that gave no rows may be a failed attempt at mending the one before it."""
        replaced = self.ledger.streams.get(stream.replaces or 0)
        while replaced and self.ledger.is_gone(replaced):
            stream.replaces = replaced.id
            if not stream.is_complete:
                return
            self.intake.settle_replaced(stream, replaced)
            if replaced.has_given or replaced.replaces is None:
                return
            replaced = self.ledger.streams.get(replaced.replaces)
        stream.replaces = stream.n_matched = None  # it was rotated, not revised

    def _check_clock(self, stream: Stream, batch: Batch) -> None:
        """A file whose first times were of the wrong kind takes them back, if the store has no others."""
        try:
            self.intake.check_clock(batch)
        except InputError:
            others = (each for each in self.ledger.streams.values() if each is not stream)
            is_rewound = stream.n_seen_items and not stream.n_items
            is_alone = is_rewound and not any(each.n_items or each.n_seen_items for each in others)
            if not (is_alone and self.intake.withdraw_sole(stream)):
                raise
            self.intake.check_clock(batch)

    def _take(self, visit: Visit, piece: Piece) -> None:
        stream, name = visit.stream, printable(visit.path)
        if piece.batch.starts_over:
            self.read_again(stream)
        stream.cursor = piece.cursor.pack() if piece.cursor else None
        if not piece.provisional:
            self.intake.add(stream, visit.source, name, piece.batch)
        elif piece.batch.n_rows or piece.batch.n_rejected:
            self.intake.add_tail(stream, visit.source, name, piece.batch)
            stream.tail_crc = visit.content.crc(
                piece.cursor.offset if piece.cursor else 0, stream.seen.length
            )
            if unrotated(visit.path) != visit.path:
                self.intake.confirm_tail(stream)

    def _hold(self, visit: Visit, reason: str) -> None:
        self._settle(visit.place, "held", visit.stamp, visit.source, reason)

    def _settle(
        self, place: Place, status: Status, stamp: Stamp, source: Source | None, reason: str = ""
    ) -> None:
        place.status, place.stamp, place.reason = status, stamp, reason
        place.reading = source.reading_crc if source else 0
        self.ledger.touch(place)
        if status == "held":
            self._held.add(place)
        elif status == "copy":
            self.copies.add(place)


def _was_revised(place: Place, stamp: Stamp) -> bool:
    """Whether a held file has changed in some other way than by growing."""
    has_grown = stamp.inode == place.stamp.inode and stamp.size > place.stamp.size
    return place.status == "held" and stamp != place.stamp and not has_grown
