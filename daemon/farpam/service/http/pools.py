"""Keeping work off the event loop: threads behind a bounded queue, and answers that are worked out once."""

import asyncio
from collections import OrderedDict
from collections.abc import Awaitable, Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from farpam.service.http.replies import Document
from farpam.service.writer import OverloadedError

T = TypeVar("T")

_KEPT_ANSWERS = 64
_LARGEST_KEPT = 256 << 10


class Lane:
    """Threads for one kind of work, so that a slow kind never stands in front of a quick one."""

    def __init__(self, name: str, n_threads: int, most_waiting: int) -> None:
        self._name = name
        self._pool = ThreadPoolExecutor(n_threads, f"farpam-{name}")
        self._room = most_waiting

    async def run(self, work: Callable[[], T]) -> T:
        if not self._room:
            raise OverloadedError(f"too many {self._name} are waiting: try again shortly")
        self._room -= 1
        try:
            return await asyncio.wrap_future(self._pool.submit(work))
        finally:
            self._room += 1

    def add(self, chore: Callable[[], None]) -> None:
        """Queues something that nobody waits for, however full the lane is."""
        self._pool.submit(chore)

    def close(self, wait: bool = True) -> None:
        self._pool.shutdown(wait, cancel_futures=True)


class Answers:
    """The latest answers. Clients that ask the same at the same time share one working-out."""

    def __init__(self) -> None:
        self._kept: OrderedDict[Hashable, asyncio.Future[Document]] = OrderedDict()

    async def get(self, key: Hashable, work_out: Callable[[], Awaitable[Document]]) -> Document:
        """`key` must hold all that the answer depends on."""
        if (answer := self._kept.get(key)) is None:
            answer = self._kept[key] = asyncio.ensure_future(work_out())
            answer.add_done_callback(lambda done: self._drop_unless_fit(key, done))
            if len(self._kept) > _KEPT_ANSWERS:
                self._kept.popitem(last=False)
        self._kept.move_to_end(key)
        return await asyncio.shield(answer)

    def clear(self) -> None:
        self._kept.clear()

    def _drop_unless_fit(self, key: Hashable, answer: asyncio.Future[Document]) -> None:
        if answer.cancelled() or answer.exception() or len(answer.result().body) > _LARGEST_KEPT:
            self._kept.pop(key, None)
