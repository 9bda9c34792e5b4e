"""Looks after a job's worker: asks it for rounds of mining, receives its reports, and restarts it.

Nothing here waits for the worker to mine, so a slow job holds up neither the import nor another job.
All times are by the monotonic clock, and all lengths of time are in seconds.
"""

import logging
import math
import signal
import time
from collections.abc import Callable
from typing import Any

from farpam.jobs import Job
from farpam.service.backoff import pause_after
from farpam.service.jobs.process import MINE_NOW, Assignment, RoundDone, RoundFailed, serve
from farpam.service.problems import Problem
from farpam.service.workers import start_worker
from farpam_core.messages import Message
from farpam_core.runtime.worker import Worker, WorkerEndedError
from farpam_storage.snapshots import SnapshotInfo, Snapshots
from farpam_storage.state import State

log = logging.getLogger(__name__)

#: The pause before a retry doubles from the first to the longest.
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE = 30.0
#: It starts over once the job has worked for this long.
_RECOVERED_AFTER = 60.0
#: An idle job mines this often for what the change log does not tell: a damaged snapshot, or time passing.
_IDLE_INTERVAL = 60.0
#: Nearly every event changes a count of occurrences. So such a job waits one `interval` for every so many
#: bytes of the snapshot that it has written, up to a limit.
_BYTES_PER_INTERVAL = 100_000
_MOST_INTERVALS = 60
#: A worker is stuck if a round takes this long on top of several times its `max_time`.
_STUCK_AFTER = 600.0
_MAX_TIMES_PER_ROUND = 5
#: How long a worker whose channel has closed is given to exit.
_EXIT_WITHIN = 1.0


class JobRunner:
    """Mines one job up to the position of the store that `want` was last given."""

    def __init__(
        self, state: State, job: Job, n_jobs: int, on_published: Callable[[SnapshotInfo], None]
    ) -> None:
        """`n_jobs` is how many jobs share the memory for mining."""
        self.job = job
        self.problem = Problem(f"job {job.name}", "mining")
        self.snapshot: SnapshotInfo | None = None  #: the newest, once a round has been done
        self.worker: Worker | None = None
        self._state = state
        self._n_jobs = n_jobs
        self._on_published = on_published

        self._wanted_position: int | None = None  #: None until there is something to mine
        #: What was wanted when the last round began. None if that round must be repeated, or there was none.
        self._asked_position: int | None = None
        self._asked_at = -math.inf
        self._n_intervals = 1.0  #: to wait from then until the next round
        self._is_mining = False
        self._stale_since: float | None = None  #: the time of the oldest change that is in no snapshot
        self._unasked_since: float | None = None  #: that of the oldest one since the last round began

        self._n_failures = 0  #: since it last recovered
        self._retry_at = -math.inf
        self._n_restarts = 0

    def want(self, position: int) -> None:
        """Notes that the store has come this far."""
        if position == self._wanted_position:
            return
        self._wanted_position = position
        if self._unasked_since is None:
            self._unasked_since = time.monotonic()
        if self._stale_since is None:
            self._stale_since = self._unasked_since

    def advance(self) -> float:
        """Does what is due. Returns when more will be, unless the worker reports or the store changes."""
        try:
            if self.worker is not None and self.worker.has_news():
                self._take_report(self.worker.receive())
            if time.monotonic() >= self._due():
                self._act()
        except (WorkerEndedError, OSError) as error:
            if self.worker is None:  # it could not be started
                self._restart(error)
            else:
                self._restart(_how_it_ended(self.worker))
        return self._due()

    def finish(self) -> None:
        """Lets the worker end by itself, which it does once any checkpoint is written."""
        if self.worker is not None:
            self.worker.finish()
        self.stop()

    def stop(self) -> None:
        """Ends the worker at once. All that it writes appears whole or not at all."""
        if self.worker is not None:
            self.worker.stop()
        self.worker = None
        self._asked_position = None
        self._is_mining = False

    def status(self) -> dict[str, Any]:
        """For any thread."""
        worker = self.worker
        stale_since = self._stale_since
        return {
            "pid": None if worker is None else worker.pid,
            "mining": self._is_mining,
            "lag": 0.0 if stale_since is None else round(time.monotonic() - stale_since, 3),
            "restarts": self._n_restarts,
            "problem": self.problem.text,
        }

    def _due(self) -> float:
        """When `_act` has something to do."""
        if self.worker is None:
            return self._retry_at
        if self._is_mining:
            return self._asked_at + _STUCK_AFTER + _MAX_TIMES_PER_ROUND * self.job.schedule.max_time
        if self._wanted_position is None:
            return math.inf
        if self._asked_position is None:
            return self._retry_at
        interval = self._n_intervals * self.job.schedule.interval
        if self._wanted_position == self._asked_position:
            interval = max(interval, _IDLE_INTERVAL)
        return max(self._retry_at, self._asked_at + interval)

    def _act(self) -> None:
        """Starts a worker, ends one that is stuck, or asks for a round."""
        if self.worker is None:
            self.worker = start_worker(serve, "mining", self._n_jobs)
            self.worker.send(Assignment(self._state, self.job))
        elif self._is_mining:
            self._restart(Message("the mining process was stuck"))
        else:
            self._asked_position = self._wanted_position
            self._asked_at = time.monotonic()
            self._unasked_since = None
            self._is_mining = True
            self.worker.send(MINE_NOW)

    def _take_report(self, report: RoundDone | RoundFailed) -> None:
        self._is_mining = False
        if isinstance(report, RoundFailed):
            self._back_off(report.cause)
            if report.is_worth_retrying:
                self._asked_position = None
            return
        self.problem.clear()
        self._log_change_of_cutback(report.snapshot)
        self._n_intervals = self._intervals_after(report)
        self.snapshot = report.snapshot
        if report.snapshot.position == self._wanted_position:  # it may have read past what was asked
            self._asked_position = self._wanted_position
            self._unasked_since = None
        self._stale_since = self._unasked_since
        if report.is_new:
            self._on_published(report.snapshot)

    def _intervals_after(self, report: RoundDone) -> float:
        is_same_file = self.snapshot is not None and self.snapshot.id == report.snapshot.id
        if not self.job.mining.counts_occurrences or not report.is_new or is_same_file:
            return 1.0
        try:
            n_bytes = Snapshots(self._state, self.job.name).path(report.snapshot.id).stat().st_size
        except FileNotFoundError:
            return 1.0
        return min(max(n_bytes / _BYTES_PER_INTERVAL, 1.0), _MOST_INTERVALS)

    def _log_change_of_cutback(self, new: SnapshotInfo) -> None:
        """Logs a cutback once for each limit on length. A raised threshold may move with every snapshot."""
        old = self.snapshot
        if old is None or not old.cutback:
            if new.cutback:
                log.warning("job %s: %s", self.job.name, new.cutback)
        elif not new.cutback:
            log.info("job %s: the result is no longer cut back", self.job.name)
        elif new.max_length != old.max_length:
            log.warning("job %s: %s", self.job.name, new.cutback)

    def _restart(self, cause: Message | Exception) -> None:
        self.stop()
        self._n_restarts += 1
        self._back_off(cause)

    def _back_off(self, cause: Message | Exception) -> None:
        now = time.monotonic()
        has_recovered = not self.problem.text and now > self._retry_at + _RECOVERED_AFTER
        if has_recovered:
            self._n_failures = 0
        self._n_failures += 1
        self._retry_at = now + pause_after(self._n_failures, _FIRST_PAUSE, _LONGEST_PAUSE)
        self.problem.report(cause)


def _how_it_ended(worker: Worker) -> Message:
    """For a worker whose channel has closed."""
    status = worker.exit_status(_EXIT_WITHIN)
    if status is None:
        return Message("the mining process stopped answering")
    if status == -signal.SIGKILL:
        return Message(
            "the mining process was killed; if it ran out of memory, lower `max_memory` or give a `horizon`"
        )
    if status < 0:
        return Message("the mining process ended with signal {number}", number=-status)
    return Message("the mining process ended with status {status}", status=status)
