"""Looks after a job's mining process: asks it for rounds, hears its reports, and restarts it.

Nothing here waits for the process, so a slow job holds up neither the import nor another job.
"""

import logging
import math
import signal
import subprocess
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

from farpam.jobs import Job
from farpam.service.children import start_child
from farpam.service.jobs.process import Assignment, Done, Failed, serve
from farpam.service.logs import Problem
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.state import State

log = logging.getLogger(__name__)

#: Seconds before the first retry. The pause doubles up to the longest, and starts over after a calm stretch.
_FIRST_PAUSE, _LONGEST_PAUSE, _CALM = 0.25, 30.0, 60.0
#: An idle job looks this often for what the change log does not tell: a damaged snapshot, or time passing.
_LOOK_AGAIN = 60.0
#: A process that is silent for this long, on top of several times its `max_time`, is stuck.
_STUCK = 600.0


class JobRunner:
    def __init__(self, state: State, job: Job, n_jobs: int, on_published: Callable[[SnapshotInfo], None]):
        self.job = job
        self.problem = Problem(f"job {job.name}", "mining")
        self.snapshot: SnapshotInfo | None = None  #: the newest, once a round has been done
        self.channel: Connection | None = None
        self._assignment = Assignment(state, job, n_jobs)
        self._on_published = on_published
        self._process: subprocess.Popen[bytes] | None = None
        self._wanted: int | None = None  #: the position to reach; None until there is something to mine
        self._asked: int | None = None  #: what was wanted when the last round began
        self._asked_at = -math.inf
        self._is_mining = False
        self._stale_since: float | None = None  #: of the oldest change that is in no snapshot
        self._unasked_since: float | None = None  #: of the oldest change that came after the round began
        self._failed_at = -math.inf
        self._pause = 0.0
        self._n_restarts = 0
        self._cutback: tuple[bool, int | None] | None = None

    def want(self, position: int) -> None:
        """The store has come this far."""
        if position != self._wanted:
            self._wanted = position
            self._unasked_since = self._unasked_since or time.monotonic()
            self._stale_since = self._stale_since or self._unasked_since

    def advance(self) -> float:
        """Does what is due, and says when more will be, unless the channel or the store has news first."""
        try:
            if self.channel and self.channel.poll():
                self._hear(self.channel.recv())
            if time.monotonic() >= self._due():
                self._act()
        except (EOFError, OSError) as error:
            self._restart(_ending(self._process) if self._process else error)
        return self._due()

    def finish(self) -> None:
        """Lets the process end by itself, which it does once any checkpoint is written."""
        if self._process and self.channel:
            self.channel.close()
            self._process.wait()
        self.stop()

    def stop(self) -> None:
        """Ends the process at once. All that it writes appears whole or not at all."""
        if self._process:
            self._process.kill()
            self._process.wait()
        if self.channel:
            self.channel.close()
        self._process = self.channel = self._asked = None
        self._is_mining = False

    def status(self) -> dict[str, Any]:
        since, process = self._stale_since, self._process
        return {
            "pid": process.pid if process else None,
            "mining": self._is_mining,
            "lag": round(time.monotonic() - since, 3) if since else 0.0,
            "restarts": self._n_restarts,
            "problem": self.problem.text,
        }

    def _due(self) -> float:
        retry = self._failed_at + self._pause
        if not self._process:
            return retry
        if self._is_mining:
            return self._asked_at + _STUCK + 5 * self.job.schedule.max_time
        if self._wanted is None:
            return math.inf
        if self._asked is None:
            return retry
        interval = self.job.schedule.interval
        has_news = self._wanted != self._asked
        return max(retry, self._asked_at + (interval if has_news else max(interval, _LOOK_AGAIN)))

    def _act(self) -> None:
        if not self.channel:
            self._start()
        elif self._is_mining:
            self._restart("the mining process was stuck")
        else:
            self._asked, self._asked_at, self._unasked_since = self._wanted, time.monotonic(), None
            self._is_mining = True
            self.channel.send(None)

    def _start(self) -> None:
        self._process, self.channel = start_child(serve)
        self.channel.send(self._assignment)

    def _hear(self, report: Done | Failed) -> None:
        self._is_mining = False
        if isinstance(report, Failed):
            self._back_off(report.cause)
            if report.may_pass:
                self._asked = None
            return
        self.problem.clear()
        self.snapshot = report.snapshot
        if report.snapshot.position == self._wanted:  # it read on past what it was asked for
            self._asked, self._unasked_since = self._wanted, None
        self._stale_since = self._unasked_since
        self._log_cutback(report.snapshot)
        if report.is_new:
            self._on_published(report.snapshot)

    def _log_cutback(self, snapshot: SnapshotInfo) -> None:
        """Once for each limit on length. A raised threshold may move with every snapshot."""
        cutback = (bool(snapshot.cutback), snapshot.max_length) if snapshot.cutback else None
        if cutback and cutback != self._cutback:
            log.warning("job %s: %s", self.job.name, snapshot.cutback)
        elif self._cutback and not cutback:
            log.info("job %s: the result is no longer cut back", self.job.name)
        self._cutback = cutback

    def _restart(self, cause: str | Exception) -> None:
        self.stop()
        self._n_restarts += 1
        self._back_off(cause)

    def _back_off(self, cause: str | Exception) -> None:
        now = time.monotonic()
        was_calm = now - self._failed_at > self._pause + _CALM and not self.problem.text
        self._pause = _FIRST_PAUSE if was_calm else min(2 * self._pause, _LONGEST_PAUSE)
        self._failed_at = now
        self.problem.report(cause)


def _ending(process: subprocess.Popen[bytes]) -> str:
    """How a process whose channel has closed came to its end."""
    try:
        code = process.wait(1)
    except subprocess.TimeoutExpired:
        return "the mining process stopped answering"
    if code == -signal.SIGKILL:
        return "the mining process was killed; if it ran out of memory, lower max_memory or give a `horizon`"
    return f"the mining process ended with {f'status {code}' if code >= 0 else f'signal {-code}'}"
