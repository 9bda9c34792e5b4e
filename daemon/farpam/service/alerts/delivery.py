"""Makes the deliveries to one receiver in turn, paces the tries, and tells when a backlog is a problem."""

import math
import time
from collections import Counter, deque
from collections.abc import Collection

from farpam.service.alerts.receivers import send
from farpam.service.alerts.receivers.receiver import Attempt, Receiver
from farpam.service.backoff import pause_after
from farpam.service.problems import Problem
from farpam_core.messages import Message
from farpam_storage.store.alerts import outbox, raised
from farpam_storage.store.alerts.outbox import DeliveryBacklog
from farpam_storage.store.reader import Reader
from farpam_storage.store.writer import Store

#: Seconds to wait after a first failure. Each further one doubles that.
_FIRST_PAUSE = 1.0
#: Most seconds between two tries of one delivery.
_LONGEST_RETRY = 300.0
#: Most seconds between two tries at a receiver that keeps failing.
_LONGEST_PAUSE = 30.0
#: Alertmanager is told of the firing alerts again after so many seconds, and of so many in one post.
REFRESH_EVERY = 30.0
_REFRESHED_AT_ONCE = 500
#: Deliveries that wait are a problem once they are so many...
_MOST_WAITING = 1000
#: ...or one has waited for so many seconds.
_LONGEST_WAIT = 60.0
#: Those that were given up are a problem, and worth another try, until they are this many seconds old.
WORTH_RETRYING = 86_400.0


class Courier:
    """Serves one receiver, for all the `[alerts.NAME]` tables that name it. These are its *senders*.

    `send_next` runs on a thread of its own, and `record_attempts` on the writer's after each call of it.
    """

    def __init__(self, receiver: Receiver) -> None:
        self.receiver = receiver
        self.problems: dict[str, Problem] = {}  #: by sender; it is replaced, and never changed
        self.n_attempts: Counter[tuple[str, str]] = Counter()  #: by sender and outcome
        self._unrecorded: deque[tuple[int, Attempt]] = deque()  # each with its delivery's id
        self._n_failures = 0  # of the receiver, in a row
        self._paused_until = -math.inf  # no try is made before then, by the monotonic clock
        # By number of tries, when a delivery that has had so many is due again. Deliveries share these times,
        # so that a long backlog takes no memory.
        self._retry_at: dict[int, float] = {}
        self._refresh_at = -math.inf if receiver.kind == "alertmanager" else math.inf

    def serve(self, senders: Collection[str]) -> None:
        self.problems = {
            name: self.problems.get(name) or Problem(f"[alerts.{name}] {self.receiver.name}", "webhook")
            for name in senders
        }

    @property
    def is_failing(self) -> bool:
        return any(problem.text for problem in self.problems.values())

    @property
    def has_unrecorded_attempts(self) -> bool:
        return bool(self._unrecorded)

    def send_next(self, reader: Reader) -> float | None:
        """Makes a try if one is due, and returns 0. Else returns the seconds until one is, or None."""
        receiver = self.receiver
        now = time.monotonic()
        refresh_due = max(self._paused_until, self._refresh_at)
        delivery = outbox.next_pending(
            reader, receiver.name, self.problems, keeps_order=receiver.takes_resolutions
        )
        delivery_due = math.inf
        if delivery is not None:
            delivery_due = max(self._paused_until, self._retry_at.get(delivery.attempts, -math.inf))

        if delivery is not None and delivery_due <= now:
            attempt = send(receiver, delivery.alert)
            self._unrecorded.append((delivery.id, attempt))
            self.n_attempts[delivery.sender, attempt.outcome] += 1
            self._pace(delivery.sender, attempt)
            if attempt.error is not None:
                self._put_off(n_tries=delivery.attempts + 1)
        elif refresh_due > now:
            due = min(delivery_due, refresh_due)
            return None if due == math.inf else due - now
        if max(self._paused_until, self._refresh_at) <= now:
            self._refresh(reader)
        return 0

    def record_attempts(self, store: Store) -> None:
        """Stores how the tries ended. If the store fails, the rest are kept for the next call."""
        while self._unrecorded:
            id, attempt = self._unrecorded[0]
            outbox.record_attempt(store, id, attempt.outcome, attempt.error)
            self._unrecorded.popleft()

    def _refresh(self, reader: Reader) -> None:
        """One that is resolved meanwhile is sent once too often, and its resolution follows."""
        from farpam.service.alerts.receivers.alertmanager import send_all

        self._refresh_at = time.monotonic() + REFRESH_EVERY
        for sender in self.problems:
            firing = raised.list_firing(reader, sender)
            for start in range(0, len(firing), _REFRESHED_AT_ONCE):
                attempt = send_all(self.receiver, firing[start : start + _REFRESHED_AT_ONCE])
                self._pace(sender, attempt)
                if attempt.outcome == "not taken":
                    self._refresh_at = -math.inf  # so it is tried again after the pause
                    return

    def _pace(self, sender: str, attempt: Attempt) -> None:
        """Sets when the receiver may be tried next."""
        problems = self.problems
        if attempt.error is None:
            self._n_failures = 0
            for problem in problems.values():
                problem.clear()
            return
        if sender in problems:  # a reload may have removed it meanwhile
            problems[sender].report(attempt.error)
        pause = attempt.retry_after
        # A refusal is about one alert, so it holds up no other. Any other failure is the receiver's.
        if attempt.outcome != "refused":
            self._n_failures += 1
            pause = max(pause, pause_after(self._n_failures, _FIRST_PAUSE, _LONGEST_PAUSE))
        self._paused_until = time.monotonic() + pause

    def _put_off(self, n_tries: int) -> None:
        now = time.monotonic()
        self._retry_at = {n: due for n, due in self._retry_at.items() if due > now}
        self._retry_at[n_tries] = now + pause_after(n_tries, _FIRST_PAUSE, _LONGEST_RETRY)


def backlog_trouble(pending: DeliveryBacklog | None, failed: DeliveryBacklog | None) -> Message | None:
    """What is wrong with one alert's backlogs, if anything is."""
    now = time.time()
    if pending is not None and (
        pending.n_deliveries >= _MOST_WAITING or now - pending.oldest > _LONGEST_WAIT
    ):
        return Message("alerts are waiting to be sent")
    if failed is not None and now - failed.newest < WORTH_RETRYING:
        reason = Message.verbatim(failed.error)  # it was stored from `Attempt.error`, and holds no data
        return Message("alerts were given up, as {reason}: mend that and reload", reason=reason)
    return None
