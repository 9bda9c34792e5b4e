"""Keeps work off the event loop: threads behind a bounded queue, and answers that are computed once."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from farpam.service.http import limits
from farpam.service.http.replies import Document
from farpam.service.writer import OverloadedError
from farpam_core.messages import Message

T = TypeVar("T")

_MOST_CACHED_ANSWERS = 64
_MOST_BYTES_OF_CACHED_ANSWER = 256 * limits.KB


class BoundedPool:
    """Threads for one kind of work, so that a slow kind never stands in front of a quick one.

    `name` is the work in the plural, as in "too many queries are waiting". `most_waiting` counts the work
    that is running too.
    """

    def __init__(self, name: str, n_threads: int, most_waiting: int) -> None:
        self._name = Message.verbatim(name)
        self._executor = ThreadPoolExecutor(n_threads, f"farpam-{name}")
        self._most_waiting = most_waiting
        self._n_waiting = 0

    async def run(self, work: Callable[[], T]) -> T:
        """The result of the work. Raises OverloadedError at once if the queue is full."""
        if self._n_waiting >= self._most_waiting:
            raise OverloadedError("too many {name} are waiting", "try again shortly", name=self._name)
        self._n_waiting += 1
        try:
            return await asyncio.wrap_future(self._executor.submit(work))
        finally:
            self._n_waiting -= 1

    def add(self, work: Callable[[], None]) -> None:
        """Queues work that nobody waits for, however full the queue is."""
        self._executor.submit(work)

    def close(self, wait: bool = True) -> None:
        """Drops the work that has not begun."""
        self._executor.shutdown(wait, cancel_futures=True)


class AnswerCache:
    """A cache of the latest answers. Clients that ask the same at the same time share one computation."""

    def __init__(self) -> None:
        #: The least recently used first.
        self._answers: OrderedDict[Hashable, asyncio.Future[Document]] = OrderedDict()

    async def get(self, key: Hashable, compute: Callable[[], Awaitable[Document]]) -> Document:
        """`key` must hold all that the answer depends on."""
        answer = self._answers.get(key)
        if answer is None:
            answer = asyncio.ensure_future(compute())
            answer.add_done_callback(partial(self._drop_if_failed_or_large, key))
            self._answers[key] = answer
            if len(self._answers) > _MOST_CACHED_ANSWERS:
                self._answers.popitem(last=False)
        self._answers.move_to_end(key)
        return await asyncio.shield(answer)  # a client that leaves must not cancel it for the others

    def clear(self) -> None:
        self._answers.clear()

    def _drop_if_failed_or_large(self, key: Hashable, answer: asyncio.Future[Document]) -> None:
        has_failed = answer.cancelled() or answer.exception() is not None
        if has_failed or len(answer.result().body) > _MOST_BYTES_OF_CACHED_ANSWER:
            self._answers.pop(key, None)
