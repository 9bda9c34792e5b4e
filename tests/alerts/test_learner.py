"""The worker that learns what to predict."""

import os
import signal

import pytest

from alerting import cascade
from daemons import is_alive, until
from farpam.service.alerts.monitors import learner
from farpam.service.workers import start_worker
from farpam_core.errors import FarpamError
from farpam_core.options.prediction import PredictOptions
from farpam_storage.state import State
from farpam_storage.store.reader import Reader

pytestmark = pytest.mark.unchecked


@pytest.mark.parametrize("may_wait", [False, True])
@pytest.mark.parametrize(
    ("mishap", "message"), [(signal.SIGSTOP, "learning took more than"), (signal.SIGKILL, "was killed")]
)
def test_a_worker_that_hangs_or_dies_is_a_failure(site, monkeypatch, mishap, message, may_wait):
    site.append(cascade("x", "ab"))
    site.once()
    pids = []

    def start_unlucky_worker(*arguments):
        worker = start_worker(*arguments)
        pids.append(worker.pid)
        os.kill(worker.pid, mishap)
        return worker

    monkeypatch.setattr(learner, "start_worker", start_unlucky_worker)
    if mishap == signal.SIGSTOP:
        monkeypatch.setattr(learner, "_LONGEST_LEARNING", 0.3)
    state = State(site.state)
    keeper = learner.Learner(state, "default", PredictOptions.parse({"then": "b", "window": "1m"}), lambda: 1)
    with Reader(state) as reader:
        with pytest.raises(FarpamError, match=message):
            until(lambda: keeper.is_ready(reader, may_wait))
        with pytest.raises(FarpamError, match=message):
            keeper.is_ready(reader, may_wait)
    (pid,) = pids  # the second call did not try again at once
    assert not is_alive(pid)
