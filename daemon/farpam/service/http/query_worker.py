"""A worker process for the questions that may take seconds or much memory.

There they do not hold the daemon's interpreter lock, they can be ended at a deadline, and all their memory
goes back to the system once nobody is asking.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from farpam.service.http import limits
from farpam.service.http.pools import BoundedPool
from farpam.service.http.replies import Document
from farpam.service.problems import cause_of
from farpam.service.workers import start_worker
from farpam_core.errors import FarpamError, LimitError, TimeLimitError
from farpam_core.runtime.worker import Worker, WorkerEndedError

log = logging.getLogger(__name__)

#: It is pickled, so it is a function of a module, or a method or `partial` of what can be.
Query = Callable[[], Document]

_ASK_FOR_LESS = "ask for less, as with `horizon` or `max_length`"


class QueryWorker:
    """Answers one query at a time.

    `_answer` and `_stop` run on the one thread of its pool, and the other methods on the event loop.
    """

    def __init__(self, name: str) -> None:
        self._pool = BoundedPool(name, 1, limits.HEAVY_QUERIES)
        self._worker: Worker | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def ask(self, query: Query, seconds: float) -> Document:
        """The time spent waiting for other queries counts too."""
        deadline = time.monotonic() + seconds
        try:
            return await self._pool.run(lambda: self._answer(query, deadline))
        except TimeoutError:
            raise TimeLimitError(
                "the query took more than {seconds:g} s",
                _ASK_FOR_LESS + "; or raise `query_timeout`, or use the command line",
                seconds=seconds,
            ) from None
        finally:
            if self._idle_timer:
                self._idle_timer.cancel()
            self._idle_timer = asyncio.get_running_loop().call_later(limits.WORKER_IDLE, self.retire)

    def kill(self) -> None:
        """Ends the process now. The query that it is working on fails."""
        worker = self._worker
        if worker:
            worker.kill()

    def close(self) -> None:
        self._pool.close(wait=False)
        self.kill()
        self._pool.close()
        self._stop()

    def retire(self) -> None:
        """Ends the process once the queries asked so far are answered."""
        self._pool.add(self._stop)

    def _answer(self, query: Query, deadline: float) -> Document:
        if time.monotonic() >= deadline:
            raise TimeoutError
        if self._worker is None or not self._worker.is_alive:
            self._stop()
            self._worker = start_worker(_answer_queries, "questions")
        try:
            self._worker.send(query)
            answer = self._worker.receive(deadline - time.monotonic())
        except WorkerEndedError:
            self._stop()
            raise LimitError("the query was ended, for want of memory or by `forget` or `reimport`") from None
        except TimeoutError:
            self._stop()
            raise
        if not isinstance(answer, Document):
            raise answer
        return answer

    def _stop(self) -> None:
        worker = self._worker
        self._worker = None
        if worker:
            worker.stop()


def _answer_queries(channel: Connection) -> None:
    while True:
        query: Query = channel.recv()
        answer: Document | Exception
        try:
            answer = query()
        except FarpamError as error:
            answer = error
        except MemoryError:
            answer = LimitError("the query ran out of memory", _ASK_FOR_LESS)
        except Exception as error:
            log.error("a query failed", exc_info=error)
            answer = RuntimeError(str(cause_of(error)))
        channel.send(answer)
