"""Learns a model of the store. That takes all the events and may take much memory, so a worker does it."""

import time
from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from farpam.query.model_age import ModelAge, learning_sizes, rest_after
from farpam.service.problems import Problem, cause_of
from farpam.service.workers import start_worker
from farpam_core.data.events import Events
from farpam_core.errors import FarpamError
from farpam_core.messages import Message
from farpam_core.options.mining import RecordOptions
from farpam_core.runtime.worker import Worker, WorkerEndedError
from farpam_storage.replica import stored_events
from farpam_storage.state import State
from farpam_storage.store.reader import Reader

#: A worker that has not answered after this many seconds is ended.
_LONGEST_LEARNING = 1800.0
#: Least seconds from a failure to the next try.
_RETRY_AFTER = 10.0
#: Having no model is like having learned from an empty store: any event outgrows that.
_NO_MODEL = ModelAge(position=0, n_events=0, learning_seconds=0.0)

Model = TypeVar("Model")
SomeOptions = TypeVar("SomeOptions", bound=RecordOptions)


class _LearningRequest(NamedTuple):
    state_folder: Path
    job: str
    options: RecordOptions
    learn: Callable[[Events, Any], Any]


class _LearningReply(NamedTuple):
    model: Any = None  #: None after a failure, and if there is nothing to learn
    failure: Message | None = None


class _LearningAttempt(NamedTuple):
    """Learning that is under way."""

    worker: Worker
    position: int  #: of the store, when it began
    n_events: int
    started_at: float  #: by the monotonic clock


class Learner(Generic[Model]):
    """Keeps a model of the stored events, and has it learned again when that is due. For one thread."""

    def __init__(
        self,
        state: State,
        job: str,
        options: SomeOptions,
        learn: Callable[[Events, SomeOptions], Model | None],
        count_learners: Callable[[], int],
        problem: Problem,
    ) -> None:
        """`learn` runs in the worker, so it must be a module's function. It gets the events in scope.

        `count_learners` says how many share the memory that the daemon has for learning. The `problem`
        is reported for as long as an old model stays in use after a failure.
        """
        self.model: Model | None = None  #: also None if there is nothing to learn
        self.failure: Message | None = None  #: why the last learning failed, if it did
        self.problem = problem
        self._request = _LearningRequest(state.folder, job, options, learn)
        self._count_learners = count_learners
        self._age = _NO_MODEL
        self._attempt: _LearningAttempt | None = None
        self._is_discarded = False
        self._retry_at = 0.0  # after a failure, by the monotonic clock

    def is_ready(self, reader: Reader, may_wait: bool) -> bool:
        """Whether `model` is fit to use. Starts learning if that is due, and takes in what was learned.

        After a `failure` the old model stays in use. If there is none, the failure is raised.
        """
        if self._is_discarded:
            self._is_discarded = False
            self.close()
            self.model = self.failure = None
            self._age = _NO_MODEL
        position = reader.position()
        n_events = reader.n_events()
        if self._attempt is None and self._is_due(position, n_events):
            self._start(position, n_events)
        if self._attempt is not None:
            reply = _reply_to(self._attempt, may_wait)
            if reply is not None:
                self._finish(self._attempt, reply)
        if self.failure is None:
            self.problem.clear()
            return not self._age.is_outgrown(n_events)
        if self.model is None:
            raise FarpamError(self.failure)
        self.problem.report(self.failure)
        return True

    def close(self) -> None:
        """Ends any learning that is under way."""
        if self._attempt is not None:
            self._attempt.worker.stop()
            self._attempt = None

    def discard(self) -> None:
        """Has the model learned anew before its next use, as it may know events that are gone.

        Any thread may call this.
        """
        self._is_discarded = True

    def _is_due(self, position: int, n_events: int) -> bool:
        if self.failure is not None:
            return time.monotonic() >= self._retry_at
        return self._age.is_due_in_background(position, n_events)

    def _start(self, position: int, n_events: int) -> None:
        # A reload may have removed this alert, and so the last learner, while its thread still runs.
        n_learners = max(self._count_learners(), 1)
        worker = start_worker(_serve, "learning", n_learners)
        self._attempt = _LearningAttempt(worker, position, n_events, time.monotonic())
        with suppress(WorkerEndedError):  # it shows again when the reply is read
            worker.send(self._request)

    def _finish(self, attempt: _LearningAttempt, reply: _LearningReply) -> None:
        self.close()
        seconds = time.monotonic() - attempt.started_at
        self.failure = reply.failure
        if reply.failure is None:
            self.model = reply.model
            self._age = ModelAge(attempt.position, attempt.n_events, seconds)
        else:
            self._retry_at = time.monotonic() + max(_RETRY_AFTER, rest_after(seconds))


def in_stretches(events: Events, end: int) -> tuple[Events, list[tuple[int, int]]]:
    """For a replay: the events in order of time, and from when until when each model would have served."""
    events = events.take(events.midpoints.argsort(kind="stable"))
    starts = dict.fromkeys(events.midpoints[learning_sizes(len(events))].tolist())
    return events, list(pairwise([*starts, end + 1]))


def _reply_to(attempt: _LearningAttempt, may_wait: bool) -> _LearningReply | None:
    """The worker's reply, or a failure if it has ended or is too late. None while it is still learning."""
    seconds_left = attempt.started_at + _LONGEST_LEARNING - time.monotonic()
    if not may_wait and seconds_left > 0 and not attempt.worker.has_news():
        return None
    try:
        reply: _LearningReply = attempt.worker.receive(timeout=seconds_left)
    except WorkerEndedError:
        return _LearningReply(failure=Message("the learning process was killed"))
    except TimeoutError:
        failure = Message(
            "learning took more than {minutes:.0f} minutes: give a `horizon`, to learn from fewer events",
            minutes=_LONGEST_LEARNING / 60,
        )
        return _LearningReply(failure=failure)
    return reply


def _serve(channel: Connection) -> None:
    """Runs in the worker, and answers one request."""
    request = channel.recv()
    try:
        reply = _LearningReply(model=request.learn(_events_for(request), request.options))
    except Exception as error:
        reply = _LearningReply(failure=cause_of(error))
    channel.send(reply)


def _events_for(request: _LearningRequest) -> Events:
    options = request.options
    return stored_events(State(request.state_folder), request.job, options.horizon, options.scope)
