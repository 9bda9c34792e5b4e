"""The one rule for when a kept model is learned again. Imports nothing heavy.

Learning reads every stored event, so whoever predicts again and again keeps its model. A model is learned
again once the store has changed, as long as learning takes only a small share of the time.
"""

import time
from dataclasses import dataclass, field

#: Learning that takes less than this many seconds is quick enough to do for every question.
_QUICK_LEARNING = 1.0
#: Other learning takes at most this share of the time.
_TIME_SHARE = 0.05
#: A model is outgrown when the store has more than this many times the events that it was learned on.
_OUTGROWN = 2.0
#: Learning that nobody asked for waits until the events have grown by this factor...
_BACKGROUND_GROWTH = 1.1
#: ...or the model is this many seconds old.
_BACKGROUND_AGE = 600.0


@dataclass(frozen=True)
class ModelAge:
    """What a model was learned on, and at what cost. Make it as soon as the learning has ended.

    Its methods take the store's position and number of events as they are now.
    """

    position: int  #: of the store, before its events were read
    n_events: int  #: in the store, at that position
    learning_seconds: float
    learned_at: float = field(default_factory=time.monotonic)

    def is_due_for_question(self, position: int, n_events: int) -> bool:
        """Whether to learn again before answering. Where learning is quick, any change is reason enough."""
        if position == self.position:
            return False
        return self.learning_seconds < _QUICK_LEARNING or self.is_outgrown(n_events) or self._has_rested()

    def is_due_in_background(self, position: int, n_events: int) -> bool:
        """Whether to learn again for one who watches every change, and so must pass over the small ones."""
        if position == self.position:
            return False
        if self.is_outgrown(n_events):
            return True
        has_grown = n_events > _BACKGROUND_GROWTH * self.n_events
        is_old = self._seconds_old() >= _BACKGROUND_AGE
        return (has_grown or is_old) and self._has_rested()

    def is_outgrown(self, n_events: int) -> bool:
        """Whether the model knows too few of the events to be used, whatever a new one costs."""
        return n_events > _OUTGROWN * self.n_events

    def _has_rested(self) -> bool:
        return self._seconds_old() >= rest_after(self.learning_seconds)

    def _seconds_old(self) -> float:
        return time.monotonic() - self.learned_at


def rest_after(learning_seconds: float) -> float:
    """The seconds to wait after learning for this long, to keep learning within its share of the time."""
    return learning_seconds / _TIME_SHARE


def learning_sizes(n_events: int) -> list[int]:
    """At how many events one who watches a store grow to this size learns again, if that is quick."""
    sizes = []
    size = 1
    while size < n_events:
        sizes.append(size)
        size = int(_BACKGROUND_GROWTH * size) + 1
    return sizes
