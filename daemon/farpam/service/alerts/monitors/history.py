"""What a replay gives the monitors in place of a store and a clock. No sources means all."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from farpam_core.data.events import Events
from farpam_core.signals.readings import Readings

T = TypeVar("T")


class History(ABC):
    dated: bool
    end: int  #: the time at which the replay stops

    def __init__(self) -> None:
        self._remembered: dict[Hashable, Any] = {}

    @abstractmethod
    def events(self, sources: tuple[str, ...]) -> Events:
        """Each once, those that are derived from readings too."""

    @abstractmethod
    def reported_events(self, sources: tuple[str, ...]) -> Events:
        """Those that are not derived."""

    @abstractmethod
    def readings(self, sources: tuple[str, ...], signal: str) -> Readings:
        """At least those of the signals that a name or glob stands for."""

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """What `compute` gives, which is kept for other alerts and other thresholds."""
        if key not in self._remembered:
            self._remembered[key] = compute()
        remembered: T = self._remembered[key]
        return remembered
