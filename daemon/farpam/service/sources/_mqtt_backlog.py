"""Guesses when a broker has sent all that it queued. MQTT has no mark for that."""

import time

#: The backlog is over once fewer than this many messages have come during this many seconds of waiting.
#: Time that goes into storing does not count, since the broker then waits for acknowledgements.
_FEW_MESSAGES = 10
_WAITING_SECONDS = 1.0
#: A stream that is never that thin counts as current this many seconds after subscribing.
_LONGEST_BACKLOG = 60.0


class Backlog:
    """That of one connection, from the moment of subscribing."""

    def __init__(self) -> None:
        self._deadline = time.monotonic() + _LONGEST_BACKLOG
        self._n_messages = 0
        self._waited = 0.0

    @property
    def is_over(self) -> bool:
        """Any thread may ask."""
        return self._waited >= _WAITING_SECONDS or time.monotonic() >= self._deadline

    def note_messages(self, n_messages: int) -> None:
        if self.is_over:
            return
        self._n_messages += n_messages
        if self._n_messages >= _FEW_MESSAGES:
            self._n_messages = 0
            self._waited = 0.0

    def note_idle(self, seconds: float) -> None:
        """For a wait in which all that had come was stored and acknowledged."""
        self._waited += seconds
