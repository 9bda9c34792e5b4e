"""The queue through which other threads reach the one writer."""

import pytest

from farpam.service.writer import MOST_WAITING, OverloadedError, StoppingError, WriteQueue

pytestmark = pytest.mark.unchecked


def serve_all(writer):
    while writer.has_work:
        writer.serve()


def test_work_is_done_in_order_and_a_failure_goes_to_its_sender():
    done = []
    writer = WriteQueue(wake=lambda: None)
    first, failing, withdrawn, last = map(
        writer.submit, [lambda: done.append(1), lambda: 1 / 0, lambda: done.append(2), lambda: [*done, 3]]
    )
    withdrawn.cancel()
    serve_all(writer)
    assert (first.result(), last.result()) == (None, [1, 3])
    assert isinstance(failing.exception(), ZeroDivisionError)


def test_a_full_queue_refuses_until_it_is_served():
    writer = WriteQueue(wake=lambda: None)
    for _ in range(MOST_WAITING):
        writer.submit(list)
    with pytest.raises(OverloadedError):
        writer.submit(list)
    serve_all(writer)
    waiting = writer.submit(list)

    writer.close()
    assert isinstance(waiting.exception(), StoppingError)
    with pytest.raises(StoppingError):
        writer.submit(list)
