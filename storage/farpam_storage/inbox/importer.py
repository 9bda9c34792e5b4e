"""Imports an inbox in short steps, taking turns between live files and bulky ones.

A scan is the truth about the inbox: notifications only say when to scan, and where to look first.
"""

import os
import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from farpam_core.errors import InputError, OptionError
from farpam_storage.inbox import reimporting
from farpam_storage.inbox.ingestion import RefusedError, savepoint
from farpam_storage.inbox.listing import WHOLE_INBOX, Inbox, Listing, Stamp
from farpam_storage.inbox.registry import Place, Status
from farpam_storage.inbox.suspects import Suspects
from farpam_storage.inbox.tailer import Caution, Follower, Visit
from farpam_storage.sources import Source
from farpam_storage.state import StateError
from farpam_storage.store.writer import Store

#: In one step, each kind of work goes on for this long, and then to the end of its piece.
TURN_SECONDS = 0.025
_LARGE_BYTES = 1 << 20
#: Files that were read before, small new ones and large new ones wait apart. Each kind is taken up while
#: fewer files than this are open.
_MOST_OPEN = {"known": 32, "small": 16, "large": 2}


class Importer:
    """For the writer's thread. Call `scan` whenever the inbox may have changed, then `step` until done."""

    _queues: dict[str, dict[str, None]]  #: by kind, the paths to visit, in order
    _skipped: dict[str, str]  #: notices that are still to be stored
    _vanished: list[Place]
    _has_scanned: bool
    _is_reconciled: bool
    _is_inbox_missing: bool

    def __init__(self, store: Store, inbox: Path | None, sources: Sequence[Source]) -> None:
        self.store = store
        self._folder = inbox
        self._visits: deque[Visit] = deque()
        self._follower: Follower | None = None
        self._suspects = Suspects(store.state.folder)
        self.configure(sources)

    def configure(self, sources: Sequence[Source]) -> None:
        """Goes on with these sources. Files that were held are tried again."""
        self.inbox = Inbox(self._folder, list(sources), self.store.state.folder)
        self._caution = Caution(self._suspects, is_careful=self._suspects.keeps_dying)
        self._start_over()

    def close(self) -> None:
        if self._follower:
            with suppress(StateError), self.store.transaction():
                self._follower.ledger.save(everything=True)
        self._start_over()

    @property
    def follower(self) -> Follower:
        self._follower = self._follower or Follower(self.store, self.inbox, self._caution)
        return self._follower

    def scan(self, changed: Iterable[Path] | None = None) -> None:
        """Notes what there is to do in the whole inbox, or just at the paths that have changed."""
        if changed is not None and self._has_scanned and not self._is_inbox_missing:
            self._scan_paths({os.path.relpath(path, self.inbox.folder) for path in changed})
            return
        listing = self.inbox.list()
        self._skipped = {}
        self._note_listed(listing)
        # While the inbox itself is missing, its files are not taken to have been removed.
        was_missing, self._is_inbox_missing = self._is_inbox_missing, WHOLE_INBOX in listing.skipped
        self._vanished = [] if self._is_inbox_missing else self._not_in(listing)
        self._is_reconciled &= self._is_inbox_missing or not was_missing
        self._has_scanned = True

    def step(self) -> bool:
        """Does a bounded part of the work in one transaction, and says whether there is more.

        If it fails, the work is done again with each file's rows stored alone, so that the file at fault is
        held. An error that is no file's is raised, and the next step takes up the same work.
        """
        if not self._has_scanned:
            self.scan()
        if self._caution.is_careful:
            return self._step_carefully()
        try:
            with self.transaction():
                self.work()
                return self.has_work or self.store.settle()
        except StateError:
            raise
        except Exception:  # It comes again in the careful step, which can tell whose it is.
            self._caution.is_careful = True
            return True

    def _step_carefully(self) -> bool:
        """Readings are settled in a transaction of their own, so that a failure there undoes no import."""
        with self.transaction():
            self.work()
        self._caution.is_careful = self.has_work or self.store.settle()
        return self._caution.is_careful

    def run(self) -> None:
        """Imports all that is in the inbox now."""
        self.scan()
        while self.step():
            pass

    def reimport(
        self, names: Sequence[str] = (), missing: reimporting.Missing = "refuse"
    ) -> reimporting.Reimported:
        """Reads sources anew in one transaction: those named, else those whose options changed, else all.

        `missing` says what becomes of events that cannot be read again. Raises InputError to refuse.
        """
        self.run()
        if self._is_inbox_missing:
            raise InputError(f"the inbox {self.inbox.folder} cannot be read, so nothing was changed")
        listeners, self.store.on_added = self.store.on_added, []
        try:
            with self.transaction():
                done = reimporting.reimport(self, names, missing)
                self.store.announce_reimport()
                return done
        except RefusedError as error:
            raise InputError(f"source {error.source.name!r}: {error}") from None
        finally:
            self.store.on_added = listeners

    @contextmanager
    def transaction(self) -> Iterator[None]:
        try:
            with self.store.transaction():
                yield
        except BaseException:
            self._start_over()
            raise
        finally:
            self._suspects.leave()
        while self.follower.advanced:
            self._suspects.acquit(self.follower.advanced.pop())

    @property
    def has_work(self) -> bool:
        return bool(self._visits or self._skipped or self._vanished or any(self._queues.values()))

    def work(self) -> None:
        """One step's work, inside a transaction."""
        if not self._is_reconciled:
            self._reconcile()
        follower = self.follower
        waiting = len(self._visits)
        self._note_absent()
        for kind, queue in self._queues.items():
            deadline = time.monotonic() + TURN_SECONDS
            while queue and len(self._visits) < _MOST_OPEN[kind]:
                self._visit(next(iter(queue)), queue, deadline)
                if time.monotonic() > deadline:
                    break
        if waiting:
            visit = self._visits[0]
            if follower.advance(visit, time.monotonic() + TURN_SECONDS):
                self._visits.popleft().close()
                if visit.place.status != "skipped":  # that waits for the next scan
                    self._scan_again(visit.path)
            else:
                self._visits.rotate(-1)
        follower.intake.flush()
        if follower.recogniser.has_reshuffled:
            follower.recogniser.has_reshuffled = False
            self._look_again(follower.copies, "copy")
        if follower.intake.has_changed_clock:
            follower.intake.has_changed_clock = False
            self._look_again(follower.wrong_clock, "held")
        follower.ledger.save()

    def _visit(self, path: str, queue: dict[str, None], deadline: float) -> None:
        del queue[path]
        if any(visit.path == path for visit in self._visits) or not (visit := self.follower.begin(path)):
            return
        self._visits.append(visit)
        if self.follower.advance(visit, deadline):
            self._visits.pop().close()
            if visit.place.status == "reading" or visit.place.stamp != visit.stamp:
                self._scan_again(path)

    def _note_absent(self) -> None:
        """A file that is removed while it is being read is read to its end first."""
        follower = self.follower
        for path, reason in self._skipped.items():
            follower.skip(path, reason)
        open_places = {visit.place for visit in self._visits}
        for place in self._vanished:
            if place not in open_places and follower.ledger.places.get(place.key) is place:
                follower.remove(place)
        self._skipped = {}
        self._vanished = []

    def _look_again(self, places: set[Place], status: Status) -> None:
        for place in places:
            if place.status == status and place.path:
                place.status = "reading"
                self.follower.ledger.touch(place)
                self._scan_again(place.path)
        places.clear()

    def _reconcile(self) -> None:
        for source in self.inbox.sources:
            for path in reimporting.reconcile(self, source):
                self._scan_again(path)
            try:
                with savepoint(self.store):
                    self.store.configure(source)
            except OptionError as error:
                self._caution.refused[source.name] = str(error)
        self._is_reconciled = True

    def _scan_paths(self, paths: set[str]) -> None:
        listing = self.inbox.list_paths(paths)
        if listing is None:
            self.scan()
            return
        for path in paths:
            self._skipped.pop(path, None)
            place = self.follower.ledger.listed(path)
            if place and path not in listing:
                self._vanished.append(place)
        self._note_listed(listing)

    def _note_listed(self, listing: Listing) -> None:
        ledger = self.follower.ledger
        for path, reason in listing.skipped.items():
            if not _says(ledger.place(path), reason):
                self._skipped[path] = reason
        now = time.monotonic()
        for path, stamp in sorted(each for each in listing.files.items() if self._is_due(*each, now)):
            self._enqueue(path, stamp)
        self._vanished = [place for place in self._vanished if place.path not in listing]

    def _is_due(self, path: str, stamp: Stamp, now: float) -> bool:
        ledger = self.follower.ledger
        place = ledger.place(path)
        if place.stamp != stamp or place.status in ("reading", "skipped"):
            return True
        source = self.inbox.source_of(path)
        assert isinstance(source, Source)
        if place.reading != source.reading_crc or (place.status != "read" and not self._has_scanned):
            return True
        stream = ledger.stream_at(place)
        return stream is not None and not stream.is_verified and now >= stream.verify_after

    def _scan_again(self, path: str) -> None:
        if isinstance(self.inbox.source_of(path), Source):
            self._queues["known"][path] = None

    def _enqueue(self, path: str, stamp: Stamp) -> None:
        place = self.follower.ledger.place(path)
        if place.stream and place.stamp != stamp:
            self._queues["known"][path] = None
        else:
            self._queues["small" if place.stream or stamp.size < _LARGE_BYTES else "large"][path] = None

    def _not_in(self, listing: Listing) -> list[Place]:
        return [place for place in self.follower.ledger.places.values() if place.path not in listing]

    def _start_over(self) -> None:
        while self._visits:
            self._visits.pop().close()
        self._follower = None
        self._queues = {kind: {} for kind in _MOST_OPEN}
        self._skipped = {}
        self._vanished = []
        self._has_scanned = self._is_reconciled = self._is_inbox_missing = False


def _says(place: Place, reason: str) -> bool:
    return place.status == "skipped" and place.reason == reason
