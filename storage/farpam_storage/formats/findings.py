"""What the rows of a file have shown about how it is written."""

import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from farpam_core.times import DAY


def name_key(name: str) -> str:
    """What stands for a name from the rows. Findings are stored, and must not keep what is forgotten."""
    return f"{zlib.crc32(name.encode()):x}"


class Trend(NamedTuple):
    """How the local times of one role have gone from row to row, outside any repeated hour."""

    last: int
    is_last_repeated: bool = False
    n_forward: int = 0
    n_back: int = 0
    shortest: int = 0  #: the least step other than 0, if there has been one


class Run(NamedTuple):
    """The rows that one series has in one repeated hour. Their places count from 0."""

    last: int  #: the local time of the last of them
    n_rows: int = 0
    drift: int = 0  #: how many more steps went forward than back
    jumps_back: tuple[int, ...] = ()  #: the places of the first two rows that are well before the previous
    jumps_forward: tuple[int, ...] = ()
    is_broken: bool = False  #: rows from outside the hour lie between them


@dataclass(kw_only=True)
class Findings:
    """What the rows so far have shown about how the file is written. No value is changed in place."""

    dated: bool | None = None  #: whether times are being read as dates or as plain numbers
    #: For each role of time, how many of its first cells were dates, and numbers.
    votes: dict[str, tuple[int, int]] = field(default_factory=dict)
    n_heard: int = 0  #: votes that an earlier pass had counted when it had to start over
    orders: tuple[str, ...] = ("dmy", "mdy", "ymd")  #: the orders that all dates like 03/04/26 fit
    decimals: tuple[str, ...] = ("point", "comma")  #: the decimal marks that all numbers fit
    keys: tuple[str, ...] = ()  #: the columns in use, where each row has its own
    timed: tuple[str, ...] = ()  #: the roles of time that have had a time of day other than midnight
    numeric: tuple[str, ...] = ()  #: the keys of objects that a glob found and that have held a number
    units: dict[str, str] = field(default_factory=dict)  #: by signal, the unit that its cells have
    #: Whether each activity has had a start. None if rows were read without regard to their lifecycle.
    started: dict[str, bool] | None = field(default_factory=dict)
    trends: dict[str, Trend] = field(default_factory=dict)  #: by role
    runs: dict[str, Run] = field(default_factory=dict)  #: as far as any rows were looked at
    places: dict[str, int] = field(default_factory=dict)  #: for each run, how many of its rows are read

    @property
    def n_votes(self) -> int:
        return sum(map(sum, self.votes.values()))

    @property
    def verdict(self) -> bool:
        """Whether the votes are for dates."""
        return sum(n_dates - n_numbers for n_dates, n_numbers in self.votes.values()) >= 0

    @property
    def is_overturned(self) -> bool:
        return self.n_votes > self.n_heard and self.verdict != self.dated

    def go_back(self, before: "Findings", ahead: "Findings") -> None:
        """Prepares to read some rows again: as it was `before` them, but with what the rows `ahead` show."""
        vars(self).update(vars(ahead))
        self.dated = before.dated
        self.votes = before.votes
        self.started = before.started
        self.trends = before.trends
        self.places = before.places
        if ahead.orders != before.orders:  # some of the rows were looked at with the wrong dates
            self.runs = before.runs

    def stored(self) -> dict[str, Any]:
        """These keys are on disk. One that is added later must be optional in `from_stored`."""
        now = [trend.last for trend in self.trends.values()]
        runs = {key: run for key, run in self.runs.items() if any(abs(at - run.last) < DAY for at in now)}
        return {
            "dated": self.dated,
            "votes": self.votes,
            "n_heard": self.n_heard,
            "orders": self.orders,
            "decimals": self.decimals,
            "keys": self.keys,
            "timed": self.timed,
            "numeric": self.numeric,
            "units": self.units,
            "started": self.started,
            "trends": self.trends,
            "runs": runs,
            "places": {key: place for key, place in self.places.items() if key in runs},
        }

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Findings":
        return cls(
            dated=stored["dated"],
            votes=stored["votes"],
            n_heard=stored["n_heard"],
            orders=stored["orders"],
            decimals=stored["decimals"],
            keys=stored["keys"],
            timed=stored.get("timed", ()),
            numeric=stored.get("numeric", ()),
            units=stored.get("units", {}),
            started=stored.get("started", {} if stored["dated"] is None else None),
            trends={role: Trend(*trend) for role, trend in stored.get("trends", {}).items()},
            runs={key: Run(*run) for key, run in stored.get("runs", {}).items()},
            places=stored.get("places", {}),
        )
