"""What the rows of a file have shown about how it is written. A cursor carries this from piece to piece.

A *role of time* is what a column of times is for, such as the time, the start or the end of an event.
"""

import zlib
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from farpam_core.times import DAY

#: A file holds dates or plain numbers, whichever most of its first so many times are, in each column.
MOST_VOTES = 100


def name_key(name: str) -> str:
    """What stands for a name from the rows. Inferences are stored, and must not keep a forgotten name."""
    return f"{zlib.crc32(name.encode()):x}"


# The next three are stored as lists, so their fields must keep their order.


class Votes(NamedTuple):
    """How many of the first times of one role were of each kind."""

    n_dates: int = 0
    n_numbers: int = 0


class RowOrder(NamedTuple):
    """How the local times of one role have gone from row to row, outside any repeated hour."""

    last: int  #: the local time of the last row
    is_last_repeated: bool = False
    n_forward: int = 0
    n_back: int = 0
    shortest: int = 0  #: the least step other than 0, if there has been one


class RepeatedHourRun(NamedTuple):
    """The rows that one series has in one repeated hour. Their places count from 0."""

    last: int  #: the local time of the last of them
    n_rows: int = 0
    drift: int = 0  #: how many more steps went forward than back
    jumps_back: tuple[int, ...] = ()  #: the places of the first two rows that are well before the previous
    jumps_forward: tuple[int, ...] = ()
    is_broken: bool = False  #: rows from outside the hour lie between them


@dataclass(kw_only=True)
class Inferences:
    """What the rows so far have shown. A field is replaced and never changed in place, so that
    `dataclasses.replace` makes an independent copy.
    """

    dated: bool | None = None  #: whether times are read as dates or as plain numbers; None before the first
    votes: dict[str, Votes] = field(default_factory=dict)  #: by role of time
    date_orders: tuple[str, ...] = ("dmy", "mdy", "ymd")  #: the orders that all dates like 03/04/26 fit
    decimal_marks: tuple[str, ...] = ("point", "comma")  #: the marks that all numbers fit
    used_keys: tuple[str, ...] = ()  #: the columns in use, where each row has its own keys
    timed_roles: tuple[str, ...] = ()  #: the roles of time that have had a time of day other than midnight
    numeric_keys: tuple[str, ...] = ()  #: the keys of objects that a glob found and that have held a number
    units: dict[str, str] = field(default_factory=dict)  #: by signal, the unit that its cells have
    #: Whether each activity has had a start. None if rows were read without regard to their lifecycle.
    started: dict[str, bool] | None = field(default_factory=dict)
    row_orders: dict[str, RowOrder] = field(default_factory=dict)  #: by role of time
    #: For each series and repeated hour. These include the later rows that were looked at to settle a part.
    runs: dict[str, RepeatedHourRun] = field(default_factory=dict)
    run_places: dict[str, int] = field(default_factory=dict)  #: for each run, how many of its rows are read

    def n_votes_left(self, role: str) -> int:
        return MOST_VOTES - sum(self.votes.get(role, ()))

    @property
    def has_enough_votes(self) -> bool:
        """Whether some role has all its votes. Another, such as the end, may be empty in most rows."""
        return any(self.n_votes_left(role) == 0 for role in self.votes)

    def add_votes(self, role: str, n_dates: int, n_numbers: int) -> None:
        """Counts some times. The first that are counted set `dated`."""
        before = self.votes.get(role, Votes())
        self.votes = self.votes | {role: Votes(before.n_dates + n_dates, before.n_numbers + n_numbers)}
        if self.dated is None:
            self.dated = self._most_are_dates()

    @property
    def is_outvoted(self) -> bool:
        """Whether most of the times that were counted are not of the kind that is being read."""
        return bool(self.votes) and self._most_are_dates() != self.dated

    def _most_are_dates(self) -> bool:
        n_dates = sum(votes.n_dates for votes in self.votes.values())
        n_numbers = sum(votes.n_numbers for votes in self.votes.values())
        return n_dates >= n_numbers

    def go_back(self, before: "Inferences", ahead: "Inferences") -> None:
        """Prepares to convert some rows again, after looking at later ones.

        What says how cells are written is taken from `ahead`. What counts the rows is as it was `before`.
        """
        vars(self).update(vars(ahead))
        self.dated = before.dated
        self.votes = before.votes
        self.started = before.started
        self.row_orders = before.row_orders
        self.run_places = before.run_places
        if ahead.date_orders != before.date_orders:  # some of the rows were looked at with the wrong dates
            self.runs = before.runs

    def stored(self) -> dict[str, Any]:
        """These keys are on disk. One that is added later must be optional in `from_stored`."""
        runs = {key: run for key, run in self.runs.items() if self._may_go_on(run)}
        return {
            "dated": self.dated,
            "votes": self.votes,
            "n_heard": 0,  # not used, but earlier versions expect it
            "orders": self.date_orders,
            "decimals": self.decimal_marks,
            "keys": self.used_keys,
            "timed": self.timed_roles,
            "numeric": self.numeric_keys,
            "units": self.units,
            "started": self.started,
            "trends": self.row_orders,
            "runs": runs,
            "places": {key: place for key, place in self.run_places.items() if key in runs},
        }

    def _may_go_on(self, run: RepeatedHourRun) -> bool:
        """Only a run within a day of the last row is worth storing."""
        return any(abs(order.last - run.last) < DAY for order in self.row_orders.values())

    @classmethod
    def from_stored(cls, stored: dict[str, Any]) -> "Inferences":
        started = stored.get("started")
        if "started" not in stored and stored["dated"] is None:
            started = {}  # the cursor is from before lifecycles were read, but no event was stored yet
        return cls(
            dated=stored["dated"],
            votes={role: Votes(*votes) for role, votes in stored["votes"].items()},
            date_orders=stored["orders"],
            decimal_marks=stored["decimals"],
            used_keys=stored["keys"],
            timed_roles=stored.get("timed", ()),
            numeric_keys=stored.get("numeric", ()),
            units=stored.get("units", {}),
            started=started,
            row_orders={role: RowOrder(*order) for role, order in stored.get("trends", {}).items()},
            runs={key: RepeatedHourRun(*run) for key, run in stored.get("runs", {}).items()},
            run_places=stored.get("places", {}),
        )
