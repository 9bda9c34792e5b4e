"""Learns what to predict, in a process of its own: that needs all the events, and may need much memory."""

import subprocess
import time
from multiprocessing.connection import Connection
from pathlib import Path

from farpam.questions.inputs import Inputs
from farpam.service.children import start_child
from farpam.service.logs import cause_of
from farpam_core.analysis.predict import model as prediction
from farpam_core.analysis.predict.model import Model
from farpam_core.analysis.rules.counting import labels_matching
from farpam_core.errors import FarpamError
from farpam_core.options.prediction import PredictOptions
from farpam_core.runtime.limits import Limits
from farpam_storage.state import State
from farpam_storage.store.reader import Reader

#: A model is learned anew when the events have changed and it is this many seconds old...
_STALE_AFTER = 600.0
#: ...or when they have grown by this factor. Grown by the second, it is not used meanwhile.
_GROWTH, _OUTGROWN = 1.1, 2.0
#: Learning takes at most this share of the time, unless the model is outgrown.
_TIME_SHARE = 0.05
_RETRY_AFTER = 10.0


class Learner:
    """Keeps a model of the store. For one thread, whose end also ends the process."""

    def __init__(self, state: State, job: str, options: PredictOptions) -> None:
        self.model: Model | None = None  #: also None if no event has a label to predict
        self._request = (state.folder, job, options)
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._position, self._n_events = -1, 0  # of the store, when the model was learned
        self._learning_on = (self._position, self._n_events)
        self._started_at = self._ended_at = time.monotonic()
        self._failure: str | None = None

    def is_ready(self, reader: Reader, may_wait: bool) -> bool:
        """Whether `model` is fit to use. Starts and ends the learning as needed."""
        position, n_events = reader.position(), reader.n_events()
        if self._child is None and self._is_due(position, n_events):
            self._child, self._started_at = start_child(_serve), time.monotonic()
            self._child[1].send(self._request)
            self._learning_on = position, n_events
        if self._child and self._child[1].poll(None if may_wait else 0):
            self._receive(self._child[1])
        if self._failure and self.model is None:
            raise FarpamError(self._failure)
        return n_events <= _OUTGROWN * self._n_events or (self._failure is not None)

    def close(self) -> None:
        if self._child:
            process, channel = self._child
            process.kill()
            process.wait()
            channel.close()
            self._child = None

    def _is_due(self, position: int, n_events: int) -> bool:
        age, took = time.monotonic() - self._ended_at, self._ended_at - self._started_at
        if self._failure:
            return age >= max(_RETRY_AFTER, took / _TIME_SHARE)
        if position == self._position:
            return False
        is_stale = age >= _STALE_AFTER or n_events > _GROWTH * self._n_events
        return n_events > _OUTGROWN * self._n_events or (is_stale and age * _TIME_SHARE >= took)

    def _receive(self, channel: Connection) -> None:
        try:
            model, self._failure = channel.recv()
        except (EOFError, OSError):
            model, self._failure = None, "the learning process was killed"
        self.close()
        self._ended_at = time.monotonic()
        if self._failure is None:
            self.model, (self._position, self._n_events) = model, self._learning_on


def _learn(folder: Path, job: str, options: PredictOptions) -> Model | None:
    records = prediction.timelines(Inputs(state=folder, job=job).events(options.horizon), options)
    is_known = labels_matching(records, options.then).any()
    return prediction.learn(records, options, Limits.of(options)) if is_known else None


def _serve(channel: Connection) -> None:
    """Answers one request with a model and None, or with None and why there is no model."""
    request = channel.recv()
    try:
        model = _learn(*request)
    except Exception as error:
        channel.send((None, cause_of(error)))
    else:
        channel.send((model, None))
