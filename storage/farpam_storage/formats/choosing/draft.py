"""The choice for one table while it is being made."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from farpam_core.messages import Message, listed
from farpam_core.options.choice import Choice, Decision
from farpam_storage.formats.choosing.profiles import ENOUGH_ROWS, MOST, Profile
from farpam_storage.formats.choosing.samples import Sample
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.column_names import quoted_name
from farpam_storage.formats.rows.columns import ColumnFinder, usual_rank
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.selection import RowSelection
from farpam_storage.formats.rows.values import NO_TIME
from farpam_storage.formats.typed.frames import column_parts

#: A sentence names so many columns, and counts the others.
_MOST_NAMED = 8
_COLUMN_OPTIONS = ("entity", "event", "time", "start", "end", "id", "value", "lifecycle")


class Draft:
    """Raises MissingColumnError if an option names a column that the sample lacks."""

    def __init__(self, sample: Sample, given: ReadOptions, changes: Sequence[str], *, freely: bool) -> None:
        self.sample = sample
        self.given = given
        self.changes = changes
        self.freely = freely
        self.decisions: list[Decision] = []
        self.left_out: list[Message] = []
        self.guesses: list[Message] = []
        #: By option, the columns between which it is open. There are none if no column suits it.
        self.doubts: dict[str, list[str]] = {}
        self.missing: list[str] = []  #: the markers for no value that have been seen

        finder = ColumnFinder(list(sample.columns), is_sparse=False, is_fragment=False)
        columns = _kept_by_where(sample, given, finder)
        self.profiles = {name: Profile(name, cells, given) for name, cells in columns.items()}
        #: The time of each row, once it is chosen.
        self.ticks = np.full(len(next(iter(columns.values()))), NO_TIME)
        #: By option, the columns that it names or that were chosen for it.
        self.roles: dict[str, list[Profile]] = {}
        for option in _COLUMN_OPTIONS:
            wanted = getattr(given, option) or ()
            if option == "lifecycle" and wanted:
                wanted, _ = finder.split_lifecycle(wanted)
            names = [
                finder.named(each, option)[0] for each in ([wanted] if isinstance(wanted, str) else wanted)
            ]
            self.roles[option] = [self.profiles[name] for name in names if name in self.profiles]

    @property
    def free(self) -> list[Profile]:
        """The columns that have no role yet, and are not empty."""
        taken = {profile.name for profiles in self.roles.values() for profile in profiles}
        return [each for each in self.profiles.values() if each.name not in taken and each.n_filled]

    @property
    def values(self) -> dict[str, Any]:
        return Choice(tuple(self.decisions)).values

    def decide(self, reason: Message, **values: Any) -> None:
        """Adds a decision, without what is given. If that is all of it, there is none."""
        given = self.given.non_default() | ({"changes": self.changes} if self.changes else {})
        new = {name: value for name, value in values.items() if name not in given}
        if new:
            self.decisions.append(Decision(new, reason))

    def assign(self, option: str, profiles: Sequence[Profile], template: str) -> None:
        """Gives columns a role. The reason's `template` has the field `columns`."""
        self.roles[option] = list(profiles)
        names = [profile.name for profile in profiles]
        value = names if ReadOptions.specs()[option].repeats else names[0]
        self.decide(Message(template, columns=listed_names(names)), **{option: value})

    def leave_out(self, profiles: Sequence[Profile], template: str) -> None:
        """Says why columns are not read, if there are any. The `template` has the field `columns`."""
        if profiles:
            self.left_out.append(
                Message(template, columns=listed_names([profile.name for profile in profiles]))
            )

    def seldom_repeats(self, profile: Profile, role: str) -> bool:
        """Whether nearly every row has its own value, as with the ids of rows and with free text."""
        if profile.n_filled < ENOUGH_ROWS:
            return False
        if role == "event":
            return profile.n_distinct > max(profile.n_filled / 2, ENOUGH_ROWS - 1)
        if self.sample.is_complete:
            return profile.n_distinct > MOST * profile.n_filled
        # Among millions of entities, a sample seldom meets one twice.
        return profile.n_distinct == profile.n_filled and usual_rank(role, profile.name) is None


def _kept_by_where(sample: Sample, given: ReadOptions, finder: ColumnFinder) -> dict[str, list[str]]:
    """All the rows, if `where` keeps none of the sample."""
    if not given.where:
        return sample.columns
    table = next(column_parts(sample.columns, range(sample.n_rows), dict)).table
    assert table is not None
    selection = RowSelection(table, ReadContext(given, ()), finder.conditions(given.where))
    rows = selection.chosen(np.arange(table.n_rows)).tolist()
    return {name: [cells[row] for row in rows] or cells for name, cells in sample.columns.items()}


def listed_names(names: Sequence[str], last_word: str = "and") -> Message:
    """`'a', 'b' and 'c'`."""
    return listed([quoted_name(name) for name in names], _MOST_NAMED, last_word)
