"""Keeps one job's snapshot in step with the store, by feeding a miner the store's changes."""

import logging
import time
from threading import Thread

import numpy as np

from farpam.jobs import Job
from farpam.query.option_warnings import unmatched_entities, unmatched_globs
from farpam.service.problems import Problem
from farpam.service.status import answers_job
from farpam_core.analysis.around import job_miner
from farpam_core.analysis.onsets.contrast import Contrast
from farpam_core.data.events import Events
from farpam_core.data.result import Result
from farpam_core.mining.incremental.miner import IncrementalMiner
from farpam_storage.checkpoint import Checkpoint
from farpam_storage.replica import Replica
from farpam_storage.snapshots import STAND_IN, NoSnapshotError, Snapshot, SnapshotInfo, Snapshots
from farpam_storage.state import DamagedError, State, StateError
from farpam_storage.store.reader import Reader

log = logging.getLogger(__name__)

#: A clock that goes back by more seconds than this may have let events from the future move the horizon.
_CLOCK_SLIP = 5.0
#: Seconds before a checkpoint that could not be written is tried again.
_CHECKPOINT_RETRY = 600.0


class SnapshotPublisher:
    """Mines a replica of the store for one job, and writes that job's snapshots and checkpoint."""

    def __init__(self, state: State, job: Job) -> None:
        self._job = job
        self._reader = Reader(state)
        self._replica = Replica(job.name, self._new_miner, job.mining.scope)
        self._snapshots = Snapshots(state, job.name)
        self._has_store_had_events = False
        self._has_seen_events = False  #: any in the job's scope
        self._clock_offset = time.time() - time.monotonic()
        self._checkpoint = Checkpoint(state, job.name, job.mining.scope)
        self._checkpoint_thread: Thread | None = None
        self._checkpoint_retry_at = 0.0
        # It shows only in the log, as the daemon's status knows no problem of this process.
        self._checkpoint_problem = Problem(
            f"job {job.name} keeps no checkpoint, so a restart will be slow", "mining"
        )

    def publish(self) -> tuple[SnapshotInfo, bool]:
        """The snapshot of what is stored now, and whether it had to be written or confirmed."""
        started = time.monotonic()
        result = self._mine()
        position = self._replica.position
        newest = self._newest_like(result)
        if newest is not None and _has_same_counts(newest.result, result):
            if _is_up_to_date(newest, result, position):
                return newest.info, False
            if not isinstance(result, Contrast):  # a confirmation has no place for controls
                return self._snapshots.confirm(newest.info, result, position), True
        extra = {"seconds": round(time.monotonic() - started, 4)}
        return self._snapshots.publish(result, position, extra), True

    def keep_checkpoint(self) -> None:
        """Writes one if it is due, on a thread of its own so that the next snapshot does not wait."""
        miner = self._replica.holder
        is_writing = self._checkpoint_thread is not None and self._checkpoint_thread.is_alive()
        if miner is None or is_writing or time.monotonic() < self._checkpoint_retry_at:
            return
        if self._checkpoint.is_due(self._reader):
            arguments = (miner.events(), self._replica.position, miner.horizon_start)
            self._checkpoint_thread = Thread(target=self._save, args=arguments, name="farpam-checkpoint")
            self._checkpoint_thread.start()

    def _mine(self) -> Result:
        horizon = self._job.mining.horizon
        if self._has_clock_gone_back() and horizon:
            self._replica.discard()
        if not self._has_store_had_events:
            # Starting an empty replica anew costs nothing, and has `_new_miner` check the first events.
            self._replica.discard()
            self._check_entities()
        try:
            miner = self._replica.catch_up(self._reader, horizon)
            if not self._has_seen_events:  # the first in its scope may come with the change log
                self._check_labels(miner.events())
            return miner.result()
        except BaseException:
            self._replica.discard()  # a miner that fails half way is not used again
            raise

    def _new_miner(self, events: Events, since: int | None) -> IncrementalMiner:
        self._check_labels(events)
        miner = job_miner(self._job.mining, self._job.schedule.max_time)
        miner.update(events, since)
        return miner

    def _check_entities(self) -> None:
        """Warns of unmatched globs, once the store has events."""
        self._has_store_had_events = self._reader.n_events() > 0
        scope = self._job.mining.scope
        if self._has_store_had_events and scope.entities:
            for glob in unmatched_entities(scope, self._reader.entity_names()):
                log.warning("job %s: `entities`: so far, no entity matches %r", self._job.name, glob)

    def _check_labels(self, events: Events) -> None:
        """Warns of unmatched globs, if these are the job's first events."""
        if self._has_seen_events or not len(events):
            return
        self._has_seen_events = True
        for option, glob, _ in unmatched_globs(self._job.mining, events.label.names):
            log.warning("job %s: `%s`: so far, no label matches %r", self._job.name, option, glob)

    def _has_clock_gone_back(self) -> bool:
        """Since the last call."""
        earlier_offset = self._clock_offset
        self._clock_offset = time.time() - time.monotonic()
        return self._clock_offset < earlier_offset - _CLOCK_SLIP

    def _newest_like(self, result: Result) -> Snapshot | None:
        """The newest snapshot, if it is sound and its head does not rule out that it has these patterns."""
        info = self._snapshots.latest_info()
        if info is None or STAND_IN in info.extra or not answers_job(info, self._job):
            return None
        is_alike = (
            info.n_records == result.n_records
            and info.n_patterns == len(result)
            and info.min_count == result.min_count
            and info.max_length == result.max_length
        )
        # `latest_info` passes over a newer file that is damaged.
        if not is_alike or info.id != self._snapshots.ids()[-1]:
            return None
        try:
            return self._snapshots.load(info.id)
        except (DamagedError, NoSnapshotError):
            return None

    def _save(self, events: Events, position: int, since: int | None) -> None:
        try:
            self._checkpoint.save(events, position, since)
        except (StateError, OSError) as error:
            self._checkpoint_problem.report(error)
            self._checkpoint_retry_at = time.monotonic() + _CHECKPOINT_RETRY
        else:
            self._checkpoint_problem.clear()


def _is_up_to_date(snapshot: Snapshot, result: Result, position: int) -> bool:
    """The position alone cannot tell: a horizon moves as events from the future come due."""
    old = snapshot.result
    has_same_events = (old.n_events, old.exposure) == (result.n_events, result.exposure)
    return has_same_events and snapshot.info.position == position


def _has_same_counts(old: Result, new: Result) -> bool:
    """Whether two results with like heads differ only in the events behind them."""
    if isinstance(old, Contrast) and isinstance(new, Contrast):
        has_same_controls = old.n_controls == new.n_controls
        if not (has_same_controls and np.array_equal(old.control_count, new.control_count)):
            return False
    return (
        (old.dated, old.cutback, old.coverage) == (new.dated, new.cutback, new.coverage)
        and list(old.tree.labels) == list(new.tree.labels)
        and np.array_equal(old.tree.count, new.tree.count)
        and np.array_equal(old.tree.symbol, new.tree.symbol)
        and np.array_equal(old.tree.parent, new.tree.parent)
        and np.array_equal(old.nodes, new.nodes)
    )
