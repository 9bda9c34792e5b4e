"""The daemon: its loop, and the list of its parts."""

import logging
import math
import os
import time
from collections.abc import Callable, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing
from multiprocessing.connection import wait
from typing import Any, Self, TypeVar

from farpam.service.admin_commands import COMMANDS, Outcome
from farpam.service.alerts.service import AlertService
from farpam.service.chooser import ColumnChooser, MiningChooser
from farpam.service.config import put_in_force
from farpam.service.config_checks import check_jobs
from farpam.service.config_warnings import warnings_about_config
from farpam.service.importing import ImportScheduler
from farpam.service.jobs.supervisor import JobSupervisor
from farpam.service.options import Config
from farpam.service.parts import DaemonPart
from farpam.service.problems import Problem, ProblemKind
from farpam.service.process_signals import ProcessSignals
from farpam.service.progress import ProgressReporter
from farpam.service.sources import SourceKind, source_kinds, without_inbox
from farpam.service.sources.inbox import InboxSource
from farpam.service.status import Status, read_status
from farpam.service.systemd import SystemdNotifier
from farpam.service.waker import LoopWaker
from farpam.service.writer import WriteQueue
from farpam_core.errors import FarpamError, OptionError
from farpam_core.messages import Message, joined
from farpam_storage.formats.batch import Batch
from farpam_storage.snapshots import SnapshotInfo
from farpam_storage.sources import Source
from farpam_storage.state import DamagedError, State
from farpam_storage.store.writer import Added, Store

T = TypeVar("T")
log = logging.getLogger(__name__)

#: Most seconds between two ticks, at which progress is reported and the parts do their routine work.
_TICK_EVERY = 1.0
#: Until the daemon has been through the inbox, the jobs are told of new events only this often, in seconds.
_ANNOUNCE_WHILE_CATCHING_UP = 1.0
#: A loop that has not come round for this many seconds is reported as stuck.
_UNRESPONSIVE_AFTER = 60.0
#: systemd is left to restart a daemon that has been busy with one turn of its loop for this many seconds.
_LONGEST_TURN = 3600.0


def check_config(config: Config, *, once: bool = False) -> None:
    """Raises a FarpamError or OSError if a daemon could not run with this configuration."""
    check_jobs(config)
    for part_class in _part_classes(once=once):
        part_class.check(config)


def _part_classes(*, once: bool) -> list[type[DaemonPart]]:
    """The parts of a daemon, in the order in which they start. A single run waits for nothing to arrive."""
    if once:
        return [AlertService, InboxSource]
    from farpam.service.http.server import WebServer  # slow to import

    return [AlertService, WebServer, *source_kinds()]


class Daemon:
    """Holds the store's lock from when it is made until its `with` block ends.

    The methods for any thread are those of `DaemonInterface`, which describes them.
    """

    def __init__(self, config: Config, *, once: bool = False) -> None:
        """With `once`, `run` ends when all that is in the inbox has been imported and mined."""
        assert config.state is not None
        self.config = config
        self.once = once
        self.state = State(config.state)
        self._jobs = JobSupervisor(self.state, self._published)
        self._reload_problem = Problem("the configuration was not reloaded", "configuration")
        self._choice_problem = Problem("choosing options", "configuration")
        self._started_at = time.monotonic()
        self._looped_at = self._started_at
        self._announced_at = self._started_at
        self._tick_due = -math.inf
        self._notifier = SystemdNotifier()
        self._notifier.starting()
        with self._notifier.pinging(), ExitStack() as stack:
            self.store = stack.enter_context(Store(self.state))
            if not once:
                self.store.readings.follow_clock()
            self._waker = stack.enter_context(closing(LoopWaker()))
            self._queue = WriteQueue(self._waker.wake)
            self._progress = ProgressReporter(self.store, self._notifier)
            self._parts = [part_class(self) for part_class in _part_classes(once=once)]
            #: For each part, what its calls from the loop raise.
            self._part_failures = {part: Problem(type(part).__name__) for part in self._parts}
            self.inbox = next(part for part in self._parts if isinstance(part, InboxSource))
            stack.callback(self.inbox.close)
            self._imports = ImportScheduler(self.store, self.inbox, config, once=once)
            self._columns = ColumnChooser(self.store)
            self._mining = MiningChooser(self.store)
            self._cleanup = stack.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self._cleanup.close()

    # For any thread.

    @property
    def is_importing(self) -> bool:
        return self._imports.has_work

    @property
    def has_caught_up(self) -> bool:
        return self._imports.has_caught_up

    @property
    def is_responsive(self) -> bool:
        return time.monotonic() - self._looped_at < _UNRESPONSIVE_AFTER

    def wake(self) -> None:
        self._waker.wake()

    def submit(self, work: Callable[[], T]) -> Future[T]:
        return self._queue.submit(work)

    def post(self, source: Source, batch: Batch, *, is_news: bool = True) -> Future[Added]:
        def store_rows() -> Added:
            added = self.store.post(source, batch, is_news=is_news)
            self._imports.has_work = True  # its next step derives the events of any readings
            return added

        return self.submit(store_rows)

    def admin(self, name: str, arguments: Mapping[str, Any]) -> Future[Outcome]:
        if name not in COMMANDS:
            raise OptionError("there is no command {name!r}", name=name)

        def run_command() -> Outcome:
            with self._notifier.pinging():
                outcome = COMMANDS[name](self, arguments)
            self._imports.rescan()
            log.info("%s is done", name)
            return outcome

        return self.submit(run_command)

    def status(self) -> Status:
        jobs = self._jobs.status()
        live = {
            "pid": os.getpid(),
            "uptime": round(time.monotonic() - self._started_at, 3),
            "lag": max((job["lag"] for job in jobs.values()), default=0.0),
            "importing": self.is_importing,
            "catching_up": not self.has_caught_up,
            "problems": self._problem_texts(),
            "trouble": self.trouble(),
            "jobs": jobs,
        }
        for part in self._parts:
            live |= part.status()
        status = read_status(self.state, self.config, live)
        # A held file may be about to get its columns. In this order, no moment of that goes unnoticed.
        if (
            self._columns.unseen(self.config, [each["file"] for each in status["held"]])
            or not self.has_caught_up
        ):
            status["catching_up"] = True
        return status

    def trouble(self) -> list[ProblemKind]:
        kinds = {problem.kind for problem in self._all_problems() if problem.text}
        if self._progress.has_unread_files:  # They are no `Problem`, since they do not fail a single run.
            kinds.add("unread_files")
        return sorted(kinds)

    def sources_behind(self) -> set[str]:
        kinds = [part for part in self._parts if isinstance(part, SourceKind)]
        return {name for kind in kinds for name in kind.sources_behind()}

    def _problem_texts(self) -> list[Message]:
        texts = [problem.text for problem in self._all_problems()]
        return [text for text in texts if text is not None]

    def _all_problems(self) -> list[Problem]:
        problems = [*self._imports.problems(), *self._jobs.problems(), *self._part_failures.values()]
        problems += [self._reload_problem, self._choice_problem]
        for part in self._parts:
            problems += part.problems()
        return problems

    # For the writer's thread.

    def run(self, signals: ProcessSignals, load_config: Callable[[], Config]) -> None:
        """Runs until a signal says to stop, or a single run is done. A reload calls `load_config`."""
        put_in_force(self.config, self.state.folder)
        self._log_unused_options()
        if self.store.needs_scrub():
            log.warning("a forgotten entity's bytes may still be in the store: run `farpam forget` again")
        with ExitStack() as stack:
            stack.enter_context(self._notifier.pinging(longest_block=0, longest_step=_LONGEST_TURN))
            stack.enter_context(signals.waking(self._waker))
            self._start(stack)
            while not signals.should_stop:
                is_done = self._turn()
                if is_done:
                    break
                if signals.take_reload():
                    self._reload(load_config)
        self._report_progress(is_last=True)
        if not self.once:
            log.info("stopped")
        elif signals.should_stop:
            raise FarpamError("stopped before the snapshot was published")
        elif self._problem_texts():
            raise FarpamError(joined("; ", self._problem_texts()))

    def stop_mining(self) -> None:
        """Ends the jobs' workers. While the loop runs, it starts them again."""
        self._jobs.stop()

    def _start(self, stack: ExitStack) -> None:
        """Starts the jobs and the parts. The stack stops them, in the reverse order."""
        stack.callback(self.stop_mining)
        self._jobs.configure(self.config.jobs)
        for part in self._parts:
            part.start()
            stack.callback(part.stop)
        stack.callback(self._queue.close)  # before the parts stop, so that none of their threads is waiting
        stack.callback(self._notifier.stopping)
        if not self.once:
            log.info("watching %s", self.config.inbox or without_inbox(self.config))
        self._notifier.ready()

    def _turn(self) -> bool:
        """Gives everything one bounded step, then waits until more is due. True when a single run is done."""
        self._looped_at = time.monotonic()
        self._queue.serve()
        import_due = self._imports.advance()
        if self._choose():
            import_due = -math.inf
        self._announce_position()
        jobs_due = self._jobs.advance()
        if self.once and not self.is_importing and self._jobs.have_all_reported:
            self._jobs.finish()
            return True
        if time.monotonic() >= self._tick_due:
            self._tick()
        self._wait_until(min(import_due, jobs_due, self._tick_due))
        return False

    def _choose(self) -> bool:
        """Chooses what the configuration leaves open. True if that has given the import new work."""
        was_importing = self.is_importing
        is_tick_due = time.monotonic() >= self._tick_due
        if not is_tick_due and (was_importing or (self._choice_problem.text and not self.once)):
            return False
        try:
            if is_tick_due or self.once or self._columns.is_cheap:
                self._columns.choose(self.config, self._adopt_choice)
            if self._mining.is_due(self.config) and not (self.once and self.is_importing):
                self._mining.choose(self.config, self._adopt_choice, waits_for_more=self.is_importing)
            self._choice_problem.clear()
        except DamagedError:
            raise
        except Exception as error:
            self._choice_problem.report(error)
        return self.is_importing and not was_importing

    def _adopt_choice(self, config: Config) -> None:
        put_in_force(config, self.state.folder)  # first, so that nothing rests on a choice that is not stored
        if config.imports_like(self.config):
            self.config = config
            self._jobs.configure(config.jobs)
        else:
            self._adopt(config)
            # A tick now would report files that are no longer held.
            self._tick_due = time.monotonic() + _TICK_EVERY

    def _wait_until(self, due: float) -> None:
        """Returns sooner if there is work in the queue, a worker reports, or something wakes the loop."""
        timeout = 0.0 if self._queue.has_work else max(0.0, due - time.monotonic())
        wait([self._waker.receiver, *self._jobs.channels()], timeout)
        self._waker.clear()

    def _announce_position(self) -> None:
        """Tells the jobs how far the store has come. A single run mines only when it has imported all."""
        now = time.monotonic()
        if self.is_importing and self._mining.is_due(self.config):
            return
        if not self.has_caught_up:
            is_too_soon = now < self._announced_at + _ANNOUNCE_WHILE_CATCHING_UP
            if self.once or is_too_soon:
                return
        self._announced_at = now
        position = self.store.position()
        # A new daemon publishes nothing before its first event, unless older snapshots must be replaced.
        if position > 0 or self.once or self.state.jobs():
            self._jobs.want(position)

    def _tick(self) -> None:
        self._tick_due = time.monotonic() + min(_TICK_EVERY, self._notifier.ping_every or _TICK_EVERY)
        self._notifier.ping()
        self._imports.look_for_silence()
        self._report_progress(is_last=False)
        self._call_parts(lambda part: part.tick())

    def _report_progress(self, *, is_last: bool) -> None:
        self._progress.report(self.config, self._jobs.snapshots(), self._problem_texts(), is_last=is_last)

    def _published(self, info: SnapshotInfo) -> None:
        self._call_parts(lambda part: part.published(info))

    def _call_parts(self, call: Callable[[DaemonPart], None]) -> None:
        """A part that fails is reported, and does not stop the import."""
        for part, failure in self._part_failures.items():
            try:
                call(part)
            except DamagedError:
                raise
            except Exception as error:
                failure.report(error)
            else:
                failure.clear()

    def _reload(self, load_config: Callable[[], Config]) -> None:
        """If the new configuration fails in any way, the daemon goes on with the old one."""
        self._notifier.reloading()
        old = self.config
        try:
            new = load_config()
            if new.state != old.state:
                raise OptionError("`state` cannot change while the daemon runs", "restart it")
            check_config(new)
            self._adopt(new)
        except Exception as error:
            self._reload_problem.report(error)
            if self.config is not old:
                self._adopt(old)
        else:
            self._reload_problem.text = None  # `clear` would log that this failure is "working again"
            self._log_unused_options()
            log.info("reloaded the configuration")
        self._notifier.ready()
        self._tick_due = -math.inf

    def _adopt(self, config: Config) -> None:
        """Has everything go on with this configuration."""
        self.config = config
        for part in self._parts:
            part.reload()
        self._imports.configure(config)
        put_in_force(config, self.state.folder)
        self._jobs.configure(config.jobs)

    def _log_unused_options(self) -> None:
        for warning in warnings_about_config(self.config):
            log.warning("%s", warning)
