"""Sends one `[alerts.NAME]`'s alerts in turn, and paces the tries."""

import math
import time
from collections import deque
from typing import TYPE_CHECKING

from farpam.service.alerts.options import Alert
from farpam.service.logs import Problem
from farpam_storage.store.alerts import outbox as alerts
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

if TYPE_CHECKING:
    from farpam.service.alerts.webhook import Answer

#: Most seconds between two tries of one alert, and between two posts to a receiver that keeps failing.
_LONGEST_RETRY = 300.0
_LONGEST_PAUSE = 30.0


class Sender:
    """`send_next` runs on a thread of its own, and `note_posts` on the writer's after each call of it."""

    def __init__(self, alert: Alert) -> None:
        self._alert = alert
        self.problem = Problem(f"[alerts.{alert.name}] webhook", "webhook")
        self._unnoted: deque[tuple[int, Answer]] = deque()  # posts whose outcome is not yet stored
        self._n_failures = 0  # of the receiver, in a row
        self._paused_until = -math.inf  # this and the next are by the monotonic clock
        self._retry_at: dict[int, float] = {}  # for the alerts that have had so many tries

    @property
    def has_unnoted(self) -> bool:
        return bool(self._unnoted)

    def send_next(self, reader: Reader) -> float | None:
        """Posts an alert if one is due. Returns the seconds until the next is; None if none is waiting."""
        from farpam.service.alerts.webhook import post

        waiting = alerts.next_pending(reader, self._alert.name)
        if waiting is None:
            return None
        due = max(self._paused_until, self._retry_at.get(waiting["attempts"], -math.inf))
        if (seconds := due - time.monotonic()) > 0:
            return seconds
        answer = post(waiting, self._alert.options)
        self._unnoted.append((waiting["seq"], answer))
        self._pace(answer, waiting["attempts"] + 1)
        return 0

    def note_posts(self, store: Store) -> None:
        while self._unnoted:
            seq, answer = self._unnoted[0]
            alerts.record_attempt(store, seq, answer.result, answer.error)
            self._unnoted.popleft()

    def _pace(self, answer: "Answer", n_tries: int) -> None:
        """A refusal is about one alert, so it holds up no other. Any other failure is the receiver's."""
        if answer.error is None:
            self._n_failures = 0
            self.problem.clear()
            return
        self.problem.report(answer.error)
        now = time.monotonic()
        self._retry_at = {n: due for n, due in self._retry_at.items() if due > now}
        self._retry_at[n_tries] = now + _doubled(n_tries, _LONGEST_RETRY)
        pause = answer.retry_after
        if answer.result != "refused":
            self._n_failures += 1
            pause = max(pause, _doubled(self._n_failures, _LONGEST_PAUSE))
        self._paused_until = now + pause


def _doubled(n_failures: int, longest: float) -> float:
    """1 second after the first failure, and twice as long after each further one."""
    return min(2.0 ** min(n_failures - 1, 20), longest)
