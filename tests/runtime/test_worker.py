"""A worker answers its parent, fails in ways that the parent can tell apart, and never outlives it."""

import os
import resource
import select
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest

from farpam_core.runtime import machine
from farpam_core.runtime.worker import Worker, WorkerEndedError

pytestmark = pytest.mark.unchecked
PATIENCE = 60


def call_functions(channel):
    """Replies to each (function, *arguments) with the result of the call."""
    while True:
        function, *arguments = channel.recv()
        channel.send(function(*arguments))


def hold_the_interpreter(channel):
    """Computes for ever, in one call that lets no other thread and no signal handler of Python run."""
    channel.send("started")
    sum(range(1 << 62))


def say_and_end(channel):
    channel.send("last words")


def announce_logging():
    print("logging has started", file=sys.stderr, flush=True)


def memory_share():
    return machine._memory_share


@contextmanager
def started(serve=call_functions, **options):
    worker = Worker(serve, **options)
    try:
        yield worker
    finally:
        worker.stop()


def called(worker, function, *arguments):
    worker.send((function, *arguments))
    return worker.receive(PATIENCE)


def test_a_worker_answers_and_ends_well_when_its_channel_closes():
    with started() as worker:
        assert called(worker, os.getpid) == worker.pid
        assert called(worker, bytes, 5_000_000) == bytes(5_000_000)
        assert worker.is_alive
        worker.finish()
        assert worker.exit_status(0) == 0


def test_a_worker_gets_what_it_is_given_and_nothing_else(tmp_path):
    (tmp_path / "a").write_text("text")
    with (tmp_path / "a").open() as given, (tmp_path / "a").open() as private:
        options = {"environment": {"GIVEN": "1"}, "descriptors": [given.fileno()], "memory_share": 0.125}
        with started(**options) as worker:
            assert called(worker, os.getenv, "GIVEN") == "1"
            assert called(worker, os.read, given.fileno(), 10) == b"text"
            assert not called(worker, os.path.exists, f"/dev/fd/{private.fileno()}")
            assert called(worker, memory_share) == 0.125
            assert called(worker, resource.getrlimit, resource.RLIMIT_CORE) == (0, 0)
            assert os.getsid(worker.pid) != os.getsid(0)


def test_a_silent_worker_times_out_and_can_still_answer():
    with started() as worker:
        assert not worker.has_news()
        for timeout in (0, 0.25):
            before = time.monotonic()
            with pytest.raises(TimeoutError):
                worker.receive(timeout)
            assert time.monotonic() - before >= timeout
        assert worker.exit_status(0) is None
        assert called(worker, abs, -1) == 1


def test_what_was_sent_before_the_end_is_received_first():
    with started(say_and_end) as worker:
        assert worker.exit_status(PATIENCE) == 0
        assert worker.receive(0) == "last words"
        assert worker.has_news()
        with pytest.raises(WorkerEndedError):
            worker.receive(0)
        with pytest.raises(WorkerEndedError):
            worker.send("too late")


def test_another_thread_can_end_a_wait_by_killing_the_worker():
    with ThreadPoolExecutor(1) as thread, started(hold_the_interpreter) as worker:
        assert worker.receive(PATIENCE) == "started"
        waiting = thread.submit(worker.receive)
        worker.kill()
        assert isinstance(waiting.exception(PATIENCE), WorkerEndedError)
        assert worker.exit_status(PATIENCE) == -signal.SIGKILL


def test_a_stopped_worker_has_ended_and_can_be_stopped_again():
    with started() as worker:
        worker.stop()
        assert not worker.is_alive
        assert worker.has_news()
        with pytest.raises(WorkerEndedError):
            worker.receive(0)
        with pytest.raises(WorkerEndedError):
            worker.send("too late")


@pytest.mark.parametrize("start_logging", [None, announce_logging])
def test_a_failure_is_printed_only_if_logging_was_started(start_logging, capfd):
    with started(start_logging=start_logging) as worker:
        with pytest.raises(WorkerEndedError):
            called(worker, int, "a private row")
        assert worker.exit_status(PATIENCE) == 1
    printed = capfd.readouterr().err
    if start_logging is None:
        assert printed == ""
    else:
        assert printed.startswith("logging has started")


def test_a_worker_outlives_the_thread_that_started_it():
    with ThreadPoolExecutor(1) as thread:
        worker = thread.submit(Worker, call_functions).result()
    assert called(worker, abs, -1) == 1
    worker.stop()


@pytest.mark.skipif(sys.platform != "linux", reason="it waits on a pidfd")
@pytest.mark.parametrize("moment", ["while it starts", "while it computes"])
def test_a_worker_dies_with_its_parent(moment):
    code = [
        "import signal, sys",
        "from runtime.test_worker import Worker, hold_the_interpreter",
        "signal.signal(signal.SIGIO, signal.SIG_IGN)",  # which a child inherits
        "worker = Worker(hold_the_interpreter)",
        "worker.receive()" if moment == "while it computes" else "",
        "print(worker.pid, flush=True)",
        "sys.stdin.read()",
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    tests = Path(__file__).parents[1]
    with subprocess.Popen([sys.executable, "-c", "\n".join(code)], cwd=tests, **pipes) as parent:
        descriptor = os.pidfd_open(int(parent.stdout.readline()))
        parent.kill()
    has_ended = select.select([descriptor], [], [], PATIENCE)[0]
    if not has_ended:
        signal.pidfd_send_signal(descriptor, signal.SIGKILL)
    os.close(descriptor)
    assert has_ended
