"""The daemon's loop, and what it offers to its other threads."""

import logging
import math
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack
from multiprocessing.connection import wait
from typing import TYPE_CHECKING, Any, Self, TypeVar

from farpam.service.admin import COMMANDS
from farpam.service.checks import check_config
from farpam.service.config import Config, put_in_force
from farpam.service.config_warnings import warnings_about_config
from farpam.service.jobs.runner import JobRunner
from farpam.service.logs import Problem, ProblemKind
from farpam.service.notify import Notifier
from farpam.service.parts import Part, part_classes
from farpam.service.progress import Progress
from farpam.service.signals import Signals
from farpam.service.sources.inbox import Intake
from farpam.service.status import Status, read_status
from farpam.service.writer import Doorbell, Writer
from farpam_core.errors import FarpamError, OptionError
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.sources import Source
from farpam_storage.state import DamagedError, State
from farpam_storage.store.writer import Added, Store

if TYPE_CHECKING:
    from farpam_storage.formats.batch import Batch

T = TypeVar("T")
log = logging.getLogger(__name__)

_TICK = 1.0
#: Until the daemon has been through the inbox, the jobs hear of new events only this often.
_MINE_WHILE_STARTING = 1.0
#: A loop that has not come round for this long is stuck.
_UNRESPONSIVE = 60.0
#: systemd is left to restart a daemon that has been busy with one step of its loop for this long.
_LONGEST_STEP = 3600.0


class Daemon:
    """Holds the store's lock from when it is made until it is closed. With `once`, `run` ends when done."""

    def __init__(self, config: Config, once: bool = False) -> None:
        assert config.state is not None
        self.config, self.once, self.state = config, once, State(config.state)
        self._notifier = Notifier()
        self._runners: dict[str, JobRunner] = {}
        self._reload_problem = Problem("the configuration was not reloaded", "configuration")
        self._started_at = self._looped_at = self._announced_at = time.monotonic()
        self._tick_due = -math.inf
        self._notifier.starting()
        with self._notifier.pinging(), ExitStack() as stack:
            self.store = stack.enter_context(Store(self.state))
            self._doorbell = Doorbell()
            stack.callback(self._doorbell.close)
            self._writer = Writer(self._doorbell.ring)
            self.intake = Intake(self.store, self.state, config, None if once else self._doorbell.ring)
            stack.callback(self.intake.close)
            self._progress = Progress(self.store, self._notifier)
            self._parts = {kind(self): Problem(kind.__name__) for kind in part_classes(once)}
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._cleanup.close()

    # For any thread.

    def submit(self, work: Callable[[], T]) -> Future[T]:
        """Runs the function on the writer's thread. Raises OverloadedError or StoppingError."""
        return self._writer.submit(work)

    def post(self, source: Source, batch: "Batch") -> Future[Added]:
        """Stores the rows. They are durable once the future has its result."""

        def store() -> Added:
            added = self.store.post(source, batch)
            self.intake.is_behind = True  # readings may need settling
            return added

        return self.submit(store)

    def admin(self, name: str, arguments: Mapping[str, Any]) -> Future[dict[str, Any]]:
        """Carries out a command that writes, such as `forget`."""
        if name not in COMMANDS:
            raise OptionError(f"there is no command {name!r}")

        def carry_out() -> dict[str, Any]:
            with self._notifier.pinging():
                answer = COMMANDS[name](self, arguments)
            self.intake.rescan()
            log.info("%s is done", name)
            return answer

        return self.submit(carry_out)

    @property
    def is_responsive(self) -> bool:
        return time.monotonic() - self._looped_at < _UNRESPONSIVE

    def problems(self) -> list[str]:
        return [text for problem in self._all_problems() if (text := problem.text)]

    def trouble(self) -> list[ProblemKind]:
        """The kinds of the problems. Files that are not being read count too, though they fail no run."""
        kinds = {problem.kind for problem in self._all_problems() if problem.text}
        if self._progress.has_unread_files:
            kinds.add("unread_files")
        return sorted(kinds)

    def _all_problems(self) -> list[Problem]:
        jobs = [runner.problem for runner in self._runners.values()]
        problems = [*self.intake.problems, *jobs, *self._parts.values(), self._reload_problem]
        return problems + [problem for part in self._parts for problem in part.problems()]

    def status(self) -> Status:
        jobs = {name: runner.status() for name, runner in self._runners.items()}
        live = {
            "pid": os.getpid(),
            "uptime": round(time.monotonic() - self._started_at, 3),
            "lag": max((job["lag"] for job in jobs.values()), default=0.0),
            "importing": self.intake.is_behind,
            "catching_up": not self.intake.has_caught_up,
            "problems": self.problems(),
            "trouble": self.trouble(),
            "jobs": jobs,
        }
        for part in self._parts:
            live |= part.status()
        return read_status(self.state, self.config, live)

    # For the writer's thread.

    def run(self, signals: Signals, reread: Callable[[], Config]) -> None:
        """Runs until a signal says to stop. `reread` gives the configuration for a reload."""
        put_in_force(self.config, self.state.folder)
        self._log_unused_options()
        if self.store.value("SELECT needs_scrub FROM store"):
            log.warning("a forgotten entity's bytes may still be in the store: run `farpam forget` again")
        with ExitStack() as stack:
            stack.enter_context(self._notifier.pinging(longest_block=0, longest_step=_LONGEST_STEP))
            stack.enter_context(signals.ringing(self._doorbell))
            stack.callback(self.stop_mining)
            self._assign_jobs()
            for part in self._parts:
                part.start()
                stack.callback(part.stop)
            stack.callback(self._writer.close)
            stack.callback(self._notifier.stopping)
            if not self.once:
                log.info("watching %s", self.config.inbox or "no inbox: events arrive over HTTP only")
            self._notifier.ready()
            while not signals.stop and not self._turn():
                if signals.take_reload():
                    self._reload(reread)
        self._report_progress(is_last=True)
        if signals.stop and self.once:
            raise FarpamError("stopped before the snapshot was published")
        if self.once and (problems := self.problems()):
            raise FarpamError("; ".join(problems))
        if signals.stop:
            log.info("stopped")

    def stop_mining(self) -> None:
        """Ends the mining processes. While the loop runs, it starts them again."""
        for runner in self._runners.values():
            runner.stop()

    def _turn(self) -> bool:
        """Gives everything one bounded step, then waits until something is due. True when `once` is done."""
        self._looped_at = time.monotonic()
        self._writer.serve()
        due = self.intake.advance()
        self._announce()
        due = min(due, *(runner.advance() for runner in self._runners.values()))
        if self.once and not self.intake.is_behind and self._have_all_answered():
            for runner in self._runners.values():
                runner.finish()
            return True
        if time.monotonic() >= self._tick_due:
            self._tick()
        channels = [runner.channel for runner in self._runners.values() if runner.channel]
        timeout = 0 if len(self._writer) else max(0, min(due, self._tick_due) - time.monotonic())
        wait([self._doorbell.bell, *channels], timeout)
        self._doorbell.clear()
        return False

    def _announce(self) -> None:
        now = time.monotonic()
        if not self.intake.has_caught_up and (self.once or now < self._announced_at + _MINE_WHILE_STARTING):
            return
        self._announced_at = now
        if (position := self.store.position()) or self.once or self.state.jobs():
            for runner in self._runners.values():
                runner.want(position)

    def _have_all_answered(self) -> bool:
        return all(runner.snapshot or runner.problem.text for runner in self._runners.values())

    def _tick(self) -> None:
        self._tick_due = time.monotonic() + min(_TICK, self._notifier.ping_every or _TICK)
        self._notifier.ping()
        self._report_progress()
        self._tell_parts(lambda part: part.tick())

    def _report_progress(self, is_last: bool = False) -> None:
        snapshots = {name: runner.snapshot for name, runner in self._runners.items() if runner.snapshot}
        self._progress.report(self.config, snapshots, self.problems(), is_last)

    def _published(self, info: SnapshotInfo) -> None:
        self._tell_parts(lambda part: part.published(info))

    def _tell_parts(self, call: Callable[[Part], None]) -> None:
        """A part that fails must not stop the import."""
        for part, problem in self._parts.items():
            try:
                call(part)
            except DamagedError:
                raise
            except Exception as error:
                problem.report(error)
            else:
                problem.clear()

    def _assign_jobs(self) -> None:
        """Gives each job of the configuration a runner, and keeps those whose job is unchanged."""
        jobs = self.config.jobs
        kept = {name: each for name, each in self._runners.items() if each.job == jobs.get(name)}
        for name in self._runners.keys() - kept.keys():
            self._runners[name].stop()
        self._runners = {
            name: kept.get(name) or JobRunner(self.state, job, len(jobs), self._published)
            for name, job in jobs.items()
        }

    def _reload(self, reread: Callable[[], Config]) -> None:
        self._notifier.reloading()
        old = self.config
        try:
            new = reread()
            if new.state != old.state:
                raise OptionError("state cannot change while the daemon runs: restart it")
            check_config(new)
            self._adopt(new)
        except Exception as error:
            self._reload_problem.report(error)
            if self.config is not old:
                self._adopt(old)
        else:
            self._reload_problem.text = None
            self._log_unused_options()
            log.info("reloaded the configuration")
        self._notifier.ready()
        self._tick_due = -math.inf

    def _log_unused_options(self) -> None:
        for sentence in warnings_about_config(self.config):
            log.warning("%s", sentence)

    def _adopt(self, config: Config) -> None:
        self.config = config
        for part in self._parts:
            part.reload()
        self.intake.configure(config)
        put_in_force(config, self.state.folder)
        self._assign_jobs()
