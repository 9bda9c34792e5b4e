"""Folds what a monitor finds into episodes: one alert for each, which fires, repeats and is resolved.

What belongs to an episode is decided by the events' own times, so a backlog gives the same alerts as a live
feed. Only the moment at which an alert is resolved also depends on the clock.
"""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from farpam.service.alerts.settings import AlertSettings
from farpam_core.times import TICK_LIMIT
from farpam_storage.store.alerts import outbox, raised
from farpam_storage.store.alerts.raised import Episode, RaisedAlert
from farpam_storage.store.writer import Store


@dataclass(slots=True)
class Happening:
    """Something to alert on. It raises an alert, unless one is firing for its entity: then it is a repeat."""

    entity: str | None
    began: int  #: when it came about, or became due
    last: int  #: the time of the latest evidence of it
    until: int | None  #: when it is over; None if that is not known yet
    alert: RaisedAlert | None = None  #: None if it only tells how an earlier one goes on
    n_times: int = 0  #: how often it happened
    is_over: bool = True  #: otherwise `until` is yet to come

    @classmethod
    def end(cls, entity: str | None, time: int) -> "Happening":
        """The end of a condition that has lasted until this time."""
        return cls(entity, time, time, until=time)

    def move_back(self, ticks: int) -> None:
        """For one with a date in the future, which would keep its alert firing and hide all others."""
        self.last -= ticks
        self.began = min(self.began, self.last)
        if self.until is not None:
            self.until -= ticks


class Episodes:
    """Those of one `[alerts.NAME]`. Call its methods inside a transaction."""

    def __init__(self, alert: AlertSettings, on_delivery: Callable[[str], None]) -> None:
        """`on_delivery` gets the alert's name whenever there is something new to send."""
        self.n_raised = 0  #: since the daemon started, as are the repeats
        self.n_repeats = 0
        self._alert = alert
        self._on_delivery = on_delivery

    def note(self, store: Store, happenings: Iterable[Happening], clock: int | None) -> None:
        """Each entity's happenings must be in order. `clock` is the time now, if the feed follows a clock."""
        cooldown = self._alert.cooldown(store.is_dated())
        firing: dict[str | None, Episode | None] = {}
        for each in happenings:
            if each.entity not in firing:
                firing[each.entity] = raised.firing_episode(store, self._alert.name, each.entity)
            if clock is not None and each.last > clock:
                each.move_back(each.last - clock)
            episode = firing[each.entity]
            if episode is not None and not _belongs(each, episode, cooldown, clock):
                self._resolve(store, episode)
                episode = None
            episode = self._join_or_raise(store, episode, each)
            if episode is not None:
                _extend(episode, each, cooldown, clock)
                if each.is_over and not cooldown:
                    self._resolve(store, episode, is_news=not self._alert.is_momentary)
                    episode = None
            firing[each.entity] = episode
        raised.save(store, [episode for episode in firing.values() if episode is not None])

    def resolve_due(self, store: Store, now: int) -> None:
        """Resolves those that have gone without a repeat for long enough."""
        for episode in raised.firing_episodes(store, self._alert.name, due_by=now):
            self._resolve(store, episode)

    def resolve_all(self, store: Store, now: int | None) -> None:
        """For when they will be followed no longer."""
        for episode in raised.firing_episodes(store, self._alert.name):
            episode.ends = episode.began if now is None else max(now, episode.began)
            self._resolve(store, episode)

    def _join_or_raise(self, store: Store, episode: Episode | None, happening: Happening) -> Episode | None:
        """The happening's episode: the one that is firing, or else a new one if it has an alert."""
        if episode is not None:
            self._repeat(episode, happening.n_times)
            return episode
        if happening.alert is None:
            return None
        episode = raised.add(store, self._alert.name, happening.alert, happening.began, time.time())
        if episode is not None:
            self.n_raised += 1
            self._repeat(episode, happening.n_times - 1)
            self._tell(store, episode)
        return episode

    def _repeat(self, episode: Episode, n_times: int) -> None:
        episode.repeats += n_times
        self.n_repeats += n_times

    def _resolve(self, store: Store, episode: Episode, is_news: bool = True) -> None:
        episode.is_firing = False
        raised.save(store, [episode])
        if is_news:
            self._tell(store, episode)

    def _tell(self, store: Store, episode: Episode) -> None:
        receivers = self._alert.options.receivers
        names = [each.name for each in receivers if episode.is_firing or each.takes_resolutions]
        if names:
            outbox.add(store, self._alert.name, names, episode, time.time())
            self._on_delivery(self._alert.name)


def _belongs(happening: Happening, episode: Episode, cooldown: int, clock: int | None) -> bool:
    """With no clock, an episode that began long after the happening may have come of a stray time."""
    if episode.ends is None or happening.alert is None:
        return True
    if clock is None and happening.last + cooldown < episode.began:
        return False
    return happening.began <= episode.ends


def _extend(episode: Episode, happening: Happening, cooldown: int, clock: int | None) -> None:
    """Puts the episode's end off. A feed that is late is given as long again to bring a repeat."""
    if happening.until is None:
        episode.ends = None
        return
    ends = min(max(happening.until, episode.began) + cooldown, TICK_LIMIT)
    if episode.ends is None or ends > episode.ends:
        episode.ends = ends
        episode.lag = 0 if clock is None else max(clock - happening.last, 0)
