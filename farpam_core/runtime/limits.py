"""Running a kernel within limits, with progress and Ctrl-C."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from threading import Event, Thread
from typing import TypeVar

from farpam_core.errors import LimitError, TimeLimitError, TooManyLanesError, TooManyPatternsError
from farpam_core.options.mining import DEFAULT_MAX_PATTERNS, LONGEST_PATTERN, RecordOptions
from farpam_core.runtime._control import Control, Reason, Stopped
from farpam_core.runtime.machine import allowed_cores, memory_budget

T = TypeVar("T")

_LOOK_EVERY = 0.1  # seconds
_LONGEST_STOP = 5


@dataclass(frozen=True)
class Progress:
    n_patterns: int  #: found so far
    share_done: float  #: a rough guide; it starts again with each pass over the data


@dataclass(frozen=True)
class Limits:
    n_threads: int
    max_bytes: int
    max_patterns: int = DEFAULT_MAX_PATTERNS
    deadline: float | None = None  #: by `time.monotonic`
    progress: Callable[[Progress], None] | None = None

    @classmethod
    def of(cls, options: RecordOptions) -> "Limits":
        return cls(options.threads or allowed_cores(), options.max_memory or memory_budget())

    def within(self, seconds: float | None) -> "Limits":
        return self if seconds is None else replace(self, deadline=time.monotonic() + seconds)

    def too_many_patterns(self) -> LimitError:
        return self._error(Reason.TOO_MANY_PATTERNS)

    def run(self, kernel: Callable[[Control], T]) -> T:
        """Runs the kernel on a thread of its own, so that this one can take signals and watch the clock.

        OpenMP's workers belong to that thread and end with it, so a process may safely fork afterwards.
        """
        control = Control(self.n_threads, self.max_bytes, self.max_patterns)
        results: list[T] = []
        failures: list[Exception] = []
        is_done = Event()  # not `join`, which returns at once for ever after it has been interrupted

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
            Thread(target=work, name="farpam-kernel").start()
            self._watch(is_done, control)
        except BaseException:
            control.stop(Reason.INTERRUPTED)
            is_done.wait(_LONGEST_STOP)
            raise
        if not results:
            raise failures[0] if failures else self._error(control.reason)
        return results[0]

    def _watch(self, is_done: Event, control: Control) -> None:
        while True:
            if self.deadline is not None and time.monotonic() > self.deadline:
                control.stop(Reason.OUT_OF_TIME)
            if is_done.wait(_LOOK_EVERY):
                return
            if self.progress:
                self.progress(Progress(control.n_patterns, control.share_done))

    def _error(self, reason: Reason) -> LimitError:
        narrow = "raise min_support or min_count, or give max_length, a shorter `window` or fewer labels"
        match reason:
            case Reason.TOO_MANY_PATTERNS:
                return TooManyPatternsError(
                    f"there are more than {self.max_patterns:,} patterns: {narrow}; or raise max_patterns"
                )
            case Reason.OUT_OF_TIME:
                return TimeLimitError(f"mining ran out of time: {narrow}")
            case Reason.TOO_MANY_STATES | Reason.TOO_MANY_LANES:
                return (LimitError if reason == Reason.TOO_MANY_STATES else TooManyLanesError)(
                    "a record has too many overlapping intervals to try their orders: "
                    "lower `uncertainty`, give max_length, or leave out min_gap, max_gap and `ties`"
                )
            case Reason.TOO_LONG:
                return LimitError(f"some patterns have more than {LONGEST_PATTERN:,} events: give max_length")
        return LimitError(
            f"mining needs more than {self.max_bytes / 2**20:,.0f} MB of memory: {narrow}; "
            "or raise max_memory"
        )
