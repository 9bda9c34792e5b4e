"""Keeps one job's snapshot in step with the store, by feeding a miner the store's changes."""

import logging
import time
from dataclasses import replace
from threading import Thread

from farpam.jobs import Job
from farpam.questions.option_warnings import unmatched_globs
from farpam.service.logs import Problem
from farpam.service.status import answers_job
from farpam_core.analysis.onsets.mine import job_miner
from farpam_core.data.events import Events
from farpam_core.data.result import Result
from farpam_core.mining.incremental.miner import Miner
from farpam_core.runtime.machine import allowed_memory
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.snapshots import NoSnapshotError, SnapshotInfo, Snapshots
from farpam_storage.state import DamagedError, State, StateError
from farpam_storage.store.reader import Reader

log = logging.getLogger(__name__)

#: A clock that goes back by more seconds than this may have let events from the future move the horizon.
_CLOCK_SLIP = 5.0
#: Seconds before a checkpoint that could not be written is tried again.
_SAVE_RETRY = 600.0


class Follower:
    def __init__(self, state: State, job: Job, n_jobs: int) -> None:
        self._job = job
        self._options = job.mining
        if n_jobs > 1 and job.mining.max_memory is None:
            self._options = replace(job.mining, max_memory=allowed_memory() // 2 // n_jobs)
        self._reader = Reader(state)
        self._snapshots = Snapshots(state, job.name)
        self._checkpoint = Checkpoint(state, job.name)
        self._checkpoint_problem = Problem(
            f"job {job.name} keeps no checkpoint, so a restart will be slow", "mining"
        )
        self._saver: Thread | None = None
        self._save_after = 0.0
        self._miner: Miner | None = None
        self._position = 0  #: of the store, as the miner has it
        self._clock: tuple[bool, str] | None = None  #: the kind and zone of the miner's times
        self._clock_offset = time.time() - time.monotonic()
        self._are_globs_checked = False

    def publish(self) -> tuple[SnapshotInfo, bool]:
        """The snapshot of what is stored now, and whether it had to be written."""
        started = time.monotonic()
        if self._has_clock_gone_back() and self._options.horizon:
            self._miner = None
        miner, self._miner = self._miner, None  # one that fails half way is not used again
        if miner is None or not self._feed(miner):
            del miner  # so that two are never in memory at once
            miner = self._load()
        result = miner.result()
        self._miner = miner
        if newest := self._newest_if_it_is(result):
            return newest, False
        extra = {"seconds": round(time.monotonic() - started, 4)}
        return self._snapshots.publish(result, self._position, extra), True

    def keep_checkpoint(self) -> None:
        """Writes one if it is due, on a thread of its own so that the next snapshot does not wait."""
        if not self._miner or (self._saver and self._saver.is_alive()):
            return
        if time.monotonic() >= self._save_after and self._checkpoint.is_due(self._reader):
            arguments = (self._miner.events(), self._position, self._miner.horizon_start)
            self._saver = Thread(target=self._save, args=arguments, name="farpam-checkpoint")
            self._saver.start()

    def _feed(self, miner: Miner) -> bool:
        """False if the changes are not enough to bring the miner up to date."""
        changes = self._reader.changes(self._position)
        if changes is None or self._clock != _clock_of(changes.added):
            return False
        self._check_globs(changes.added)
        miner.remove(changes.removed)
        miner.update(changes.added)
        self._position = changes.position
        return not miner.needs_reload

    def _load(self) -> Miner:
        with self._reader.consistent():
            since = self._reader.needed_from(self._options.horizon)
            events, self._position = self._checkpoint.load(self._reader, since)
        self._clock = _clock_of(events)
        self._check_globs(events)
        miner = job_miner(self._options, self._job.schedule.max_time)
        miner.update(events, since)
        return miner

    def _check_globs(self, events: Events) -> None:
        """Once, against the first events that the job gets."""
        if len(events) and not self._are_globs_checked:
            self._are_globs_checked = True
            for option, glob, _ in unmatched_globs(self._options, events.label.names):
                log.warning("job %s: `%s`: so far, no label matches %r", self._job.name, option, glob)

    def _has_clock_gone_back(self) -> bool:
        before, self._clock_offset = self._clock_offset, time.time() - time.monotonic()
        return self._clock_offset < before - _CLOCK_SLIP

    def _newest_if_it_is(self, result: Result) -> SnapshotInfo | None:
        """The newest snapshot, if it is sound and already holds this result."""
        info = self._snapshots.latest_info()
        if not info or info.position != self._position or not answers_job(info, self._job):
            return None
        try:
            self._snapshots.load(info.id)
        except (DamagedError, NoSnapshotError):
            return None
        stated = (info.n_events, info.n_patterns, info.min_count, info.max_length)
        is_same = stated == (result.n_events, len(result), result.min_count, result.max_length)
        return info if is_same and info.id == self._snapshots.ids()[-1] else None

    def _save(self, events: Events, position: int, since: int | None) -> None:
        try:
            self._checkpoint.save(events, position, since)
        except (StateError, OSError) as error:
            self._checkpoint_problem.report(error)
            self._save_after = time.monotonic() + _SAVE_RETRY
        else:
            self._checkpoint_problem.clear()


def _clock_of(events: Events) -> tuple[bool, str]:
    return events.dated, events.timezone
