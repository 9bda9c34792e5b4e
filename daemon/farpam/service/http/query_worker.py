"""A process for the queries that may take seconds or much memory.

There they do not hold the daemon's interpreter lock, they can be ended at a deadline, and all their memory
goes back to the system once nobody is asking.
"""

import asyncio
import logging
import subprocess
import time
from collections.abc import Callable
from multiprocessing.connection import Connection

from farpam.service.children import start_child
from farpam.service.http import limits
from farpam.service.http.pools import Lane
from farpam.service.http.replies import Document
from farpam.service.logs import cause_of
from farpam_core.errors import FarpamError, LimitError, TimeLimitError

log = logging.getLogger(__name__)

#: It is pickled, so it is a function of a module, or a `partial` of one.
Question = Callable[[], Document]


class Analyst:
    """Answers one question at a time. But for `_answer` and `_end`, it belongs to the event loop."""

    def __init__(self, name: str) -> None:
        self._lane = Lane(name, 1, limits.HEAVY_QUERIES)
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None
        self._idle_timer: asyncio.TimerHandle | None = None

    async def ask(self, question: Question, seconds: float) -> Document:
        """The time spent waiting for other questions counts too."""
        deadline = time.monotonic() + seconds
        try:
            return await self._lane.run(lambda: self._answer(question, deadline))
        except TimeoutError:
            raise TimeLimitError(
                f"the query took more than {seconds:g} s: ask for less, as with horizon or max_length; "
                "or raise query_timeout, or use the command line"
            ) from None
        finally:
            if self._idle_timer:
                self._idle_timer.cancel()
            self._idle_timer = asyncio.get_running_loop().call_later(limits.ANALYST_IDLE, self.retire)

    def kill(self) -> None:
        """Ends the process now. The question that it is working on fails."""
        if child := self._child:
            child[0].kill()

    def close(self) -> None:
        self._lane.close(wait=False)
        self.kill()
        self._lane.close()
        self._end()

    def retire(self) -> None:
        """Ends the process once the questions asked so far are answered."""
        self._lane.add(self._end)

    def _answer(self, question: Question, deadline: float) -> Document:
        if time.monotonic() >= deadline:
            raise TimeoutError
        if self._child and self._child[0].poll() is not None:
            self._end()
        _, channel = self._child = self._child or start_child(_answer_questions)
        try:
            channel.send(question)
            answer = channel.recv() if channel.poll(deadline - time.monotonic()) else None
        except (EOFError, OSError):
            self._end()
            raise LimitError("the query was ended, for want of memory or by `forget` or `reimport`") from None
        if answer is None:
            self._end()
            raise TimeoutError
        if not isinstance(answer, Document):
            raise answer
        return answer

    def _end(self) -> None:
        if child := self._child:
            self._child = None
            process, channel = child
            process.kill()
            process.wait()
            channel.close()


def _answer_questions(channel: Connection) -> None:
    while True:
        question: Question = channel.recv()
        answer: Document | Exception
        try:
            answer = question()
        except FarpamError as error:
            answer = error
        except MemoryError:
            answer = LimitError("the query ran out of memory: ask for less, as with horizon or max_length")
        except Exception as error:
            log.error("a query failed", exc_info=error)
            answer = RuntimeError(cause_of(error))
        channel.send(answer)
