"""Running a kernel within limits, with progress and Ctrl-C."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event, Thread, current_thread, main_thread
from typing import TypeVar

from farpam_core.errors import (
    LimitError,
    TimeLimitError,
    TooLongError,
    TooManyLanesError,
    TooManyPatternsError,
)
from farpam_core.messages import Message
from farpam_core.options.mining import DEFAULT_MAX_PATTERNS, LONGEST_PATTERN, RecordOptions
from farpam_core.runtime._control import Control, Reason, Stopped
from farpam_core.runtime.machine import allowed_cores, memory_budget

T = TypeVar("T")

#: Seconds between two looks at the clock and reports of progress.
_WATCH_INTERVAL = 0.1
#: Seconds to wait for an interrupted kernel to stop.
_LONGEST_STOP = 5
_MEGABYTE = 2**20

_NARROW_THE_SEARCH = Message("raise the threshold, or give `max_length`, a shorter `window` or fewer labels")
_TOO_MANY_OVERLAPS = Message("a record has too many overlapping intervals to try their orders")
_REDUCE_OVERLAPS = Message(
    "lower `uncertainty`, give `max_length`, or leave out `min_gap`, `max_gap` and `ties`"
)


@dataclass(frozen=True)
class SearchProgress:
    """How far a running kernel has come."""

    n_patterns: int  #: found so far
    share_done: float  #: a rough guide; it starts again with each pass over the data


@dataclass(frozen=True)
class Limits:
    """What one run of a kernel may use, and whom it tells of its progress."""

    n_threads: int
    max_bytes: int
    max_patterns: int = DEFAULT_MAX_PATTERNS
    deadline: float | None = None  #: by `time.monotonic`
    progress: Callable[[SearchProgress], None] | None = None
    how_to_narrow: Message = _NARROW_THE_SEARCH  #: the advice when a limit is passed

    @classmethod
    def of(cls, options: RecordOptions) -> "Limits":
        """The threads and memory that the options ask for, or else what the machine allows."""
        return cls(options.threads or allowed_cores(), options.max_memory or memory_budget())

    def within(self, seconds: float | None) -> "Limits":
        """The same limits, with a deadline so many seconds from now."""
        if seconds is None:
            return self
        return replace(self, deadline=time.monotonic() + seconds)

    def too_many_patterns(self) -> LimitError:
        """The error to raise when Python, and not a kernel, finds that `max_patterns` is passed."""
        return self._error(Reason.TOO_MANY_PATTERNS)

    def run(self, kernel: Callable[[Control], T]) -> T:
        """Gives what the kernel returns, or raises a `LimitError`.

        The kernel runs on a thread of its own, so that this one can take signals and watch the clock.
        OpenMP's threads belong to that thread and end with it, so a process may safely fork afterwards.
        """
        control = Control(self.n_threads, self.max_bytes, self.max_patterns)
        results: list[T] = []
        failures: list[Exception] = []
        is_done = Event()  # not `Thread.join`, which no longer waits once it has been interrupted

        def work() -> None:
            try:
                results.append(kernel(control))
            except (Stopped, MemoryError):
                control.stop(Reason.OUT_OF_MEMORY)  # an earlier reason stands
            except Exception as failure:
                failures.append(failure)
            finally:
                is_done.set()

        try:
            if self._needs_own_thread:
                Thread(target=work, name="farpam-kernel").start()
            else:
                work()
            self._watch(is_done, control)
        except BaseException:
            control.stop(Reason.INTERRUPTED)
            is_done.wait(_LONGEST_STOP)
            raise
        if results:
            return results[0]
        if failures:
            raise failures[0]
        raise self._error(control.reason)

    @property
    def _needs_own_thread(self) -> bool:
        """Only the main thread takes signals. Starting another costs more than a small kernel does."""
        is_watched = (
            self.deadline is not None or self.progress is not None or current_thread() is main_thread()
        )
        return is_watched or self.n_threads > 1

    def _watch(self, is_done: Event, control: Control) -> None:
        while True:
            if self.deadline is not None and time.monotonic() > self.deadline:
                control.stop(Reason.OUT_OF_TIME)
            if is_done.wait(_WATCH_INTERVAL):
                return
            if self.progress:
                self.progress(SearchProgress(control.n_patterns, control.share_done))

    def _error(self, reason: Reason) -> LimitError:
        match reason:
            case Reason.TOO_MANY_PATTERNS:
                return TooManyPatternsError(
                    "there are more than {most:,} patterns",
                    "{narrow}; or raise `max_patterns`",
                    most=self.max_patterns,
                    narrow=self.how_to_narrow,
                )
            case Reason.OUT_OF_TIME:
                return TimeLimitError("mining ran out of time", self.how_to_narrow)
            case Reason.TOO_MANY_STATES:
                return LimitError(_TOO_MANY_OVERLAPS, _REDUCE_OVERLAPS)
            case Reason.TOO_MANY_LANES:
                return TooManyLanesError(_TOO_MANY_OVERLAPS, _REDUCE_OVERLAPS)
            case Reason.TOO_LONG:
                return TooLongError(
                    "some patterns have more than {most:,} events", "give `max_length`", most=LONGEST_PATTERN
                )
            case _:
                return LimitError(
                    "mining needs more than {megabytes:,.0f} MB of memory",
                    "{narrow}; or raise `max_memory`",
                    megabytes=self.max_bytes / _MEGABYTE,
                    narrow=self.how_to_narrow,
                )
