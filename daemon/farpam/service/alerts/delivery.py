"""Sends the alerts of one `[alerts.NAME]` in turn, paces the tries, and tells when a backlog is a problem."""

import math
import time
from collections import deque
from typing import TYPE_CHECKING

from farpam.service.alerts.settings import AlertOptions
from farpam.service.backoff import pause_after
from farpam.service.problems import Problem
from farpam_core.messages import Message
from farpam_storage.store.alerts import outbox
from farpam_storage.store.alerts.outbox import DeliveryBacklog
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

if TYPE_CHECKING:
    from farpam.service.alerts.webhook import PostResult

#: Seconds to wait after a first failure. Each further one doubles that.
_FIRST_PAUSE = 1.0
#: Most seconds between two tries of one alert.
_LONGEST_RETRY = 300.0
#: Most seconds between two posts to a receiver that keeps failing.
_LONGEST_PAUSE = 30.0
#: Alerts that wait to be sent are a problem once they are so many...
_MOST_WAITING = 1000
#: ...or one has waited for so many seconds.
_LONGEST_WAIT = 60.0
#: Alerts that were given up are a problem, and worth another try, until they are this many seconds old.
_WORTH_RETRYING = 86_400.0


class AlertSender:
    """`send_next` runs on a thread of its own, and `record_posts` on the writer's after each call of it."""

    def __init__(self, name: str, options: AlertOptions) -> None:
        self._name = name
        self._options = options
        self.problem = Problem(f"[alerts.{name}] webhook", "webhook")
        self._unrecorded: deque[tuple[int, PostResult]] = deque()  # posts, each with its alert's seq
        self._n_failures = 0  # of the receiver, in a row
        self._paused_until = -math.inf  # no post is made before then, by the monotonic clock
        # By number of tries, when an alert that has had so many is due again. Alerts share these times, so
        # that a long backlog takes no memory.
        self._retry_at: dict[int, float] = {}

    @property
    def has_unrecorded_posts(self) -> bool:
        return bool(self._unrecorded)

    def send_next(self, reader: Reader) -> float | None:
        """Posts an alert if one is due, and returns 0. Else returns the seconds until one is, or None."""
        from farpam.service.alerts.webhook import post  # TLS is slow to import, and often not needed

        alert = outbox.next_pending(reader, self._name)
        if alert is None:
            return None
        due = max(self._paused_until, self._retry_at.get(alert["attempts"], -math.inf))
        seconds_left = due - time.monotonic()
        if seconds_left > 0:
            return seconds_left
        result = post(alert, self._options)
        self._unrecorded.append((alert["seq"], result))
        self._pace(result, n_tries=alert["attempts"] + 1)
        return 0

    def record_posts(self, store: Store) -> None:
        """Stores how the posts ended. If the store fails, the rest are kept for the next call."""
        while self._unrecorded:
            seq, result = self._unrecorded[0]
            outbox.record_attempt(store, seq, result.outcome, result.error)
            self._unrecorded.popleft()

    def retry_failed(self, store: Store) -> None:
        """Gives one more try to the recent alerts that were given up."""
        outbox.retry_failed(store, self._name, since=time.time() - _WORTH_RETRYING)

    def _pace(self, result: "PostResult", n_tries: int) -> None:
        """Sets when the next posts may be made."""
        if result.error is None:
            self._n_failures = 0
            self.problem.clear()
            return
        self.problem.report(result.error)
        now = time.monotonic()
        self._retry_at = {n: due for n, due in self._retry_at.items() if due > now}
        self._retry_at[n_tries] = now + pause_after(n_tries, _FIRST_PAUSE, _LONGEST_RETRY)
        pause = result.retry_after
        # A refusal is about one alert, so it holds up no other. Any other failure is the receiver's.
        if result.outcome != "refused":
            self._n_failures += 1
            pause = max(pause, pause_after(self._n_failures, _FIRST_PAUSE, _LONGEST_PAUSE))
        self._paused_until = now + pause


def backlog_trouble(
    pending: DeliveryBacklog | None, failed: DeliveryBacklog | None, options: AlertOptions
) -> Message | None:
    """What is wrong with the delivery of one alert's backlogs, if anything is."""
    now = time.time()
    if pending is not None:
        if options.webhook is None:
            return Message("alerts are waiting to be sent, but there is no `webhook`")
        if pending.n_alerts >= _MOST_WAITING or now - pending.oldest > _LONGEST_WAIT:
            return Message("alerts are waiting to be sent")
    if failed is not None and now - failed.newest < _WORTH_RETRYING:
        reason = Message.verbatim(failed.error)  # it was stored from `PostResult.error`, and holds no data
        return Message("alerts were given up, as {reason}: mend that and reload", reason=reason)
    return None
