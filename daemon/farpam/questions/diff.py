"""`diff`: what changed between two snapshots, results or sets of data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from farpam.api import AnyPath, inputs_of
from farpam.questions.inputs import Inputs, snapshots_of
from farpam.questions.jobs import job_options
from farpam.questions.option_warnings import warn
from farpam.questions.query import QueryOptions, query
from farpam.table.listing import Listing, Row
from farpam_core.analysis import diff as core
from farpam_core.analysis.onsets.spans import records_of
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.result import Result
from farpam_core.errors import OptionError
from farpam_core.messages import counted
from farpam_core.mining.mine import limits_of, mine_records
from farpam_core.options.analysis import CHANGES, DiffOptions, SinceOptions
from farpam_core.options.declare import split_options
from farpam_core.options.mining import MiningOptions, RecordOptions
from farpam_core.options.onsets import OnsetOptions
from farpam_core.times import TICKS, format_time
from farpam_storage.snapshots import NoSnapshotError, Snapshot, Snapshots

#: The filters of `QueryOptions` that choose patterns, and do not order them.
FILTERS = ("contains", "without", "starts_with", "ends_with", "min_length")


@dataclass(frozen=True, eq=False, repr=False)
class Changes(Listing):
    """A count that is only known to be under the threshold is None, and `below` is that threshold."""

    key = "changes"
    difference: core.Difference
    heads: tuple[Row, Row] = field(default_factory=lambda: ({}, {}))  #: where the two results came from
    warning: str | None = None

    def __len__(self) -> int:
        return len(self.difference)

    def about(self) -> Row:
        results = self.difference.before, self.difference.after
        sides = {
            side: head
            | {"records": each.n_records, "min_count": each.min_count, "max_length": each.max_length}
            for side, head, each in zip(("before", "after"), self.heads, results, strict=True)
        }
        doubts = {"too_long": self.difference.n_too_long, "changed_options": self._changed_options()}
        return sides | self.difference.totals() | doubts

    def columns(self, rows: slice) -> Mapping[str, Sequence[Any]]:
        return {"pattern": self.difference.patterns(rows), **self.numbers(rows)}

    def numbers(self, rows: slice | Int64s) -> Mapping[str, Sequence[Any]]:
        """Every column but the pattern."""
        each = self.difference
        old, new, change = each.count_before[rows], each.count_after[rows], each.change[rows]
        return {
            "change": np.array(CHANGES)[change].tolist(),
            "count_before": _known(old, old),
            "count_after": _known(new, new),
            "support_before": _known(old, old / max(each.before.n_records, 1)),
            "support_after": _known(new, new / max(each.after.n_records, 1)),
            "below": np.array([core.below(each.before), core.below(each.after), None, None])[change].tolist(),
            "least_change": each.least_change[rows].tolist(),
        }

    def notes(self) -> list[str]:
        difference = self.difference
        totals = ", ".join(f"{number:,} {change}" for change, number in difference.totals().items())
        notes = [f"Patterns: {totals}." if len(self) else "No changes to show."]
        for side, head, each in zip(
            ("Before", "After"), self.heads, (difference.before, difference.after), strict=True
        ):
            source = f"snapshot {head['snapshot']} of {head['created']}, " if head else ""
            notes.append(
                f"{side}: {source}{counted(each.n_records, 'record')}, count at least {each.min_count:,}."
            )
            notes += filter(None, [each.cutback])
        if difference.n_too_long:
            notes.append(
                f"Left out: {counted(difference.n_too_long, 'pattern')} longer than the other side goes."
            )
        if changed := self._changed_options():
            notes.append(f"They differ in {', '.join(changed)}, so the counts may not mean the same.")
        return notes + [f"Warning: {self.warning}."] * bool(self.warning)

    def _changed_options(self) -> list[str]:
        before, after = self.difference.before.options, self.difference.after.options
        names = [name for name in RecordOptions.specs() if name not in ("threads", "max_memory")]
        names += OnsetOptions.specs()
        return [name for name in names if getattr(before, name, None) != getattr(after, name, None)]


def diff(
    before: Any = None,
    after: Any = None,
    *,
    state: AnyPath | None = None,
    job: str | None = None,
    **options: Any,
) -> Changes:
    """What appeared, vanished, rose and fell, the greatest change of support first.

    Give `state` for two snapshots, chosen by `since` and `snapshot`; or two results; or two sets of data with
    the options to read and mine them. `change`, `min_change` and filters such as `contains` narrow it.
    """
    own = [*DiffOptions.specs(), *FILTERS]
    chosen, filters = split_options(
        {name: options.pop(name, None) for name in own}, DiffOptions, QueryOptions
    )
    wanted = DiffOptions.parse(chosen), QueryOptions.parse(filters)
    if state is not None and before is None and after is None:
        return between_snapshots(snapshots_of(Path(state), job), SinceOptions.parse(options), *wanted)
    if before is None or after is None or state is not None:
        raise OptionError("give either `state`, or both the earlier and the later data or result")
    if isinstance(before, Result) and isinstance(after, Result):
        split_options(options)
        if job is not None:
            warn("`job` is not used: the two results are mined already.")
        return between(before, after, *wanted)
    if isinstance(before, Result) or isinstance(after, Result):
        raise OptionError("give two results or two sets of data, not one of each")
    inputs, (given,) = inputs_of(before, options | {"job": job}, MiningOptions)
    return between(*mine_each([inputs, replace(inputs, data=after)], given), *wanted)


def mine_each(sides: Sequence[Inputs], given: Mapping[str, Any]) -> tuple[Result, Result]:
    options = job_options(sides[0], given)
    before, after = (
        mine_records(records_of(side.events_for(options), options), options, limits_of(options))
        for side in sides
    )
    return before, after


def between(before: Result, after: Result, options: DiffOptions, filters: QueryOptions) -> Changes:
    wanted = query(before, filters).page, query(after, filters).page
    return Changes(core.diff(before, after, options, wanted))


def between_snapshots(
    snapshots: Snapshots, which: SinceOptions, options: DiffOptions, filters: QueryOptions
) -> Changes:
    later = snapshots.load(which.snapshot)
    earlier = snapshots.load(_earlier_id(snapshots, later, which))
    changes = between(earlier.result, later.result, options, filters)
    return replace(changes, heads=(_head(earlier), _head(later)), warning=later.warning)


def _earlier_id(snapshots: Snapshots, later: Snapshot, which: SinceOptions) -> int:
    if which.since is not None and not which.since.has_unit:
        id, fraction = divmod(which.since.ticks, TICKS)
        if fraction:
            raise OptionError(f"`since` must be an id, or a duration such as 1d, not {which.since}")
        return id
    earlier = [info for info in snapshots.history() if info.id < later.info.id]
    if not earlier:
        raise NoSnapshotError(f"there is no snapshot before {later.info.id} to compare it with")
    if which.since is None:
        return earlier[-1].id
    old_enough = [
        info.id for info in earlier if later.info.created - info.created >= which.since.ticks / TICKS
    ]
    if not old_enough:
        raise NoSnapshotError(
            f"no snapshot is {which.since} older than {later.info.id}: "
            f"the oldest is {earlier[0].id}, of {_published(earlier[0].created)}"
        )
    return old_enough[-1]


def _head(snapshot: Snapshot) -> Row:
    return {"snapshot": snapshot.info.id, "created": _published(snapshot.info.created)}


def _published(seconds: float) -> str:
    return format_time(int(seconds) * TICKS, dated=True)


def _known(counts: Int32s, values: Any) -> list[Any]:
    return list(np.where(counts == core.UNKNOWN, np.array(None), values).tolist())
