"""The worker that learns what to predict."""

import os
import signal

import pytest

from alerting import DAY, HOUR, ago, cascade, entities, raised, start
from daemons import is_alive, until
from farpam.service.alerts.monitors import learner
from farpam.service.alerts.monitors.prediction import learn_from
from farpam.service.problems import Problem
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
    options = PredictOptions.parse({"then": "b", "window": "1m"})
    keeper = learner.Learner(
        state, "default", options, learn_from, lambda: 1, Problem("an old model", "alerts")
    )
    with Reader(state) as reader:
        with pytest.raises(FarpamError, match=message):
            until(lambda: keeper.is_ready(reader, may_wait))
        with pytest.raises(FarpamError, match=message):
            keeper.is_ready(reader, may_wait)
    (pid,) = pids  # the second call did not try again at once
    assert not is_alive(pid)


@pytest.mark.usefixtures("clock_stands_still")
def test_a_failure_to_learn_again_is_a_problem_while_the_old_model_goes_on(site, cli):
    for number in range(60):
        site.append(cascade(f"old{number}", ["idle", "hum"] if number % 2 else ["hot", "trip"], HOUR))
    start(site, '[alerts.soon]\npredict = "trip"\nclock = "position"\nwindow = 1\nperiod = "1d"')
    site.append(cascade("first", ["hot"]))
    raised(site, 1)

    # This history outgrows the model, and learning fails on it, since intervals have no positions.
    rows = [f"vague,idle,{ago(9 * DAY + n + 5)},{ago(9 * DAY + n)}\n" for n in range(200)]
    site.append("".join(["entity,event,earliest,latest\n", *rows]), "vague.csv")
    (problem,) = until(lambda: site.status()["problems"])
    assert problem.startswith("[alerts.soon] predicts from an old model: clock=position needs exact times")
    status = site.status()
    assert (status["trouble"], status["alerts"]["soon"]["problem"]) == (["alerts"], problem)
    site.append(cascade("second", ["hot"]))
    assert entities(raised(site, 2)) == ["first", "second"]

    cli("forget", "--state", site.state, "--entity", "vague")
    until(lambda: not site.status()["problems"])
