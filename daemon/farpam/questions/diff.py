"""`diff`: what changed between two snapshots, results or sets of data."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from farpam.query.question import Question
from farpam.query.request import HIGHEST_ID, Request
from farpam.query.selection import PASSES_TO_RANK, FilterOptions, filtered
from farpam.table.columns import (
    Column,
    NameColumn,
    PatternColumn,
    RateColumn,
    ShareColumn,
    in_order,
    null_column,
)
from farpam.table.plain import Row, duration_text
from farpam.table.table import Table
from farpam_core.errors import OptionError
from farpam_core.messages import Message, counted
from farpam_core.options.analysis import CHANGES, DiffOptions
from farpam_core.options.declare import Options, option
from farpam_core.options.mining import MiningOptions
from farpam_core.options.onsets import OnsetOptions
from farpam_core.options.values import whole
from farpam_core.times import TICKS, Duration, format_clock_time

if TYPE_CHECKING:
    from farpam_core.analysis.diff import Difference
    from farpam_core.data.result import Result
    from farpam_storage.snapshots import Snapshot, SnapshotInfo, Snapshots

#: Writes a support or a rate for reading.
_Show = Callable[[Any], str | None]


class SinceOptions(Options):
    """Which two snapshots to compare."""

    since: Duration | None = option(
        Duration.parse,
        "ID|DURATION",
        "The earlier snapshot: its id, or how much older at least, such as 1d. Default: the one before.",
    )
    snapshot: int | None = option(whole(0, HIGHEST_ID), "ID", "The later snapshot. Default: the latest.")


@dataclass(frozen=True)
class _Side:
    result: "Result"
    info: "SnapshotInfo | None" = None  #: if it is a snapshot's


def diff(request: Request) -> Table:
    """Show what appeared, vanished, rose and fell.

    Compares two snapshots, by default the last two; or mines two files, the earlier first. The greatest
    change of support or rate comes first. A pattern under a threshold is "below" it: its count need not be 0.
    """
    from farpam_core.analysis.diff import diff as differences

    options = request.options(DiffOptions)
    filters = request.options(FilterOptions)
    before, after = _sides(request)
    wanted = filtered(before.result, filters), filtered(after.result, filters)
    difference = differences(before.result, after.result, options, wanted)
    columns = _columns(difference)
    about = {
        "before": _about_side(before),
        "after": _about_side(after),
        **difference.totals(),
        "cutback": after.result.cutback or before.result.cutback,
        "too_long": difference.n_too_long,
        "changed_options": _changed_options(before.result, after.result),
    }
    table = Table(
        "changes",
        len(difference),
        columns,
        for_reading=_for_reading(columns, after.result.options.counts_occurrences),
        about=about,
        notes=list(_notes(difference, about)),
    )
    if before.info and after.info:
        table.pinned = {"since": before.info.id, "snapshot": after.info.id}
    return table


def _sides(request: Request) -> tuple[_Side, _Side]:
    from farpam_core.data.result import Result

    data = request.inputs.data
    if data is None:
        _refuse_mining_options(request, "snapshots")
        return _two_snapshots(request)
    if len(data) != 2 or any(each is None for each in data) or SinceOptions.among(request.given):
        raise OptionError(
            "give two files, tables or results, the earlier first; "
            "or `state`, with `since` to choose a snapshot"
        )
    before, after = data
    if isinstance(before, Result) and isinstance(after, Result):
        _refuse_mining_options(request, "results")
        request.inputs.refuse_read_options()
        if request.inputs.job_name is not None:
            request.inputs.warn(Message("`job` is not used: the two results are mined already."))
        if request.inputs.is_configuration_named:
            request.inputs.warn(Message("`config` is not used: the two results are mined already."))
        return _Side(before), _Side(after)
    if isinstance(before, Result) or isinstance(after, Result):
        raise OptionError("give two results or two sets of data, not one of each")
    return _mined(request, before), _mined(request, after)


def _refuse_mining_options(request: Request, sides: str) -> None:
    given = MiningOptions.among(request.given)
    if given:
        raise OptionError(
            "`{name}` says how files are mined, but {sides} are mined already",
            name=min(given),
            sides=Message.verbatim(sides),
        )


def _mined(request: Request, data: Any) -> _Side:
    from farpam_core.analysis.onsets.spans import records_of
    from farpam_core.mining.mine import limits_of, mine_records

    options = request.mining_options()
    events = request.events(options, request.inputs.with_data(data))
    limits = replace(limits_of(options), progress=request.progress)
    return _Side(mine_records(records_of(events, options), options, limits))


def _two_snapshots(request: Request) -> tuple[_Side, _Side]:
    which = request.options(SinceOptions)
    later = request.inputs.snapshot(which.snapshot)
    earlier = request.inputs.snapshot(_earlier_id(request.inputs.snapshots(), later, which.since))
    if later.warning:
        request.inputs.warn(Message("{warning}.", warning=later.warning))
    return _Side(earlier.result, earlier.info), _Side(later.result, later.info)


def _earlier_id(snapshots: "Snapshots", later: "Snapshot", since: Duration | None) -> int:
    """`since` is an id if it has no unit."""
    from farpam_storage.snapshots import NoSnapshotError

    if since is not None and not since.has_unit:
        id, fraction = divmod(since.ticks, TICKS)
        if fraction:
            raise OptionError("`since` must be an id, or a duration such as 1d, not {since}", since=since)
        return id
    earlier = [info for info in snapshots.history() if info.id < later.info.id]
    if since is not None and later.info.confirmed is not None:
        earlier.append(later.info)  # it may have held for all that time
    if not earlier:
        raise NoSnapshotError("there is no snapshot before {id} to compare it with", id=later.info.id)
    if since is None:
        return earlier[-1].id
    until = later.info.confirmed or later.info.created
    old_enough = [info.id for info in earlier if until - info.created >= since.ticks / TICKS]
    if not old_enough:
        raise NoSnapshotError(
            "no snapshot is {since} older than {id}: the oldest is {oldest}, of {created}",
            since=since,
            id=later.info.id,
            oldest=earlier[0].id,
            created=format_clock_time(int(earlier[0].created)),
        )
    return old_enough[-1]


def _columns(difference: "Difference") -> list[Column]:
    """A count that is only known to be under the threshold is None, and `below` is that threshold."""
    from farpam_core.analysis.counts import RARE, count_ceiling

    before = difference.before
    after = difference.after
    old = difference.count_before
    new = difference.count_after
    is_old_unknown = old == RARE
    is_new_unknown = new == RARE
    threshold_of_change = {"appeared": count_ceiling(before), "vanished": count_ceiling(after)}
    thresholds: Any = [threshold_of_change.get(change) for change in CHANGES]
    measures = _rate_columns if after.options.counts_occurrences else _support_columns
    *sides, least_change = measures(difference, is_old_unknown, is_new_unknown)
    return [
        PatternColumn(
            "pattern",
            difference.patterns,
            labels=difference.labels,
            spell=difference.spell,
            has_sets="together" in (before.options.ties, after.options.ties),
        ),
        NameColumn("change", difference.change, names=CHANGES),
        Column("count_before", old, is_missing=is_old_unknown),
        Column("count_after", new, is_missing=is_new_unknown),
        *sides,
        NameColumn("below", difference.change, names=thresholds),
        least_change,
    ]


def _support_columns(difference: "Difference", is_old_unknown: Any, is_new_unknown: Any) -> list[Column]:
    old = partial(_supports, difference.count_before, difference.before)
    new = partial(_supports, difference.count_after, difference.after)
    return [
        ShareColumn("support_before", old, is_missing=is_old_unknown),
        ShareColumn("support_after", new, is_missing=is_new_unknown),
        ShareColumn("least_change", difference.least_change),
    ]


def _rate_columns(difference: "Difference", is_old_unknown: Any, is_new_unknown: Any) -> list[Column]:
    from farpam_core.data.rates import rates_of

    before = difference.before
    after = difference.after
    old = rates_of(difference.count_before, before.observed, before.dated)
    new = rates_of(difference.count_after, after.observed, after.dated)
    rate_column = partial(RateColumn, dated=after.dated, observed=min(before.observed, after.observed))
    return [
        null_column("support_before", len(difference)),
        null_column("support_after", len(difference)),
        rate_column("rate_before", old, is_missing=is_old_unknown),
        rate_column("rate_after", new, is_missing=is_new_unknown),
        rate_column("least_change", difference.least_change),
    ]


def _supports(counts: Any, result: "Result", rows: slice) -> Any:
    return counts[rows] / max(result.n_records, 1)


def _for_reading(columns: list[Column], has_rates: bool) -> list[Column]:
    change, least_change, pattern = in_order(columns, "change", "least_change", "pattern")
    measure = "rate" if has_rates else "support"

    def combined(name: str, text: Callable[..., str], *parts: str) -> Column:
        return Column(name, partial(_texts, partial(text, least_change.show), in_order(columns, *parts)))

    return [
        change,
        combined("before", _count_text, "count_before", f"{measure}_before", "below"),
        combined("after", _count_text, "count_after", f"{measure}_after", "below"),
        combined("by", _change_text, "least_change", "below"),
        pattern,
    ]


def _texts(text: Callable[..., str], parts: list[Column], rows: slice) -> list[str]:
    """For each row, the `text` of its values in these columns."""
    return list(map(text, *(part.values(rows) for part in parts)))


def _count_text(show: _Show, count: int | None, measure: float | None, threshold: int | None) -> str:
    return f"below {threshold:,}" if count is None else f"{count:,} ({show(measure)})"


def _change_text(show: _Show, least_change: float, threshold: int | None) -> str:
    if not least_change:
        return ""
    sign = "+" if least_change > 0 else ""
    return f"{sign}{show(least_change)}" if threshold is None else f"{sign}{show(least_change)} or more"


def _about_side(side: _Side) -> Row:
    result = side.result
    about: Row = {"records": result.n_records, "min_count": result.min_count, "max_length": result.max_length}
    if result.options.counts_occurrences:
        about["observed"] = result.observed / TICKS
    if side.info is None:
        return about
    return {"snapshot": side.info.id, "created": format_clock_time(int(side.info.created)), **about}


def _changed_options(before: "Result", after: "Result") -> list[str]:
    """Those that say what a count means."""
    old = before.options.meaning() | OnsetOptions.among(before.options.stored())
    new = after.options.meaning() | OnsetOptions.among(after.options.stored())
    return [name for name in old | new if old.get(name) != new.get(name)]


def _notes(difference: "Difference", about: Row) -> Iterator[str]:
    totals = ", ".join(f"{about[change]:,} {change}" for change in CHANGES)
    yield f"Patterns: {totals}." if len(difference) else "No changes to show."
    for name, result in (("before", difference.before), ("after", difference.after)):
        side = about[name]
        source = f"snapshot {side['snapshot']} of {side['created']}, " if "snapshot" in side else ""
        records: str = counted(result.n_records, "record")
        if result.options.counts_occurrences:
            records += f" observed for {duration_text(side['observed'], result.dated)} in all"
        yield f"{name.title()}: {source}{records}, count at least {result.min_count:,}."
        if result.cutback:
            yield result.cutback
    if difference.n_too_long:
        yield f"Left out: {counted(difference.n_too_long, 'pattern')} longer than the other side goes."
    if difference.n_unstated:
        yield f"Left out: {counted(difference.n_unstated, 'pattern')} of which the other side says nothing."
    if about["changed_options"]:
        yield f"They differ in {', '.join(about['changed_options'])}, so the counts may not mean the same."


def _n_passes(given: Mapping[str, Any]) -> int:
    return 2 * FilterOptions(**FilterOptions.among(given)).n_passes + PASSES_TO_RANK


QUESTION = Question(
    run=diff,
    of="snapshots",
    options=(SinceOptions, DiffOptions, FilterOptions),
    file_options=(MiningOptions,),
    inherits=(MiningOptions, OnsetOptions),
    examples=(
        "farpam diff --state st --since 1d --min-change 5%",
        "farpam diff january.csv february.csv --period 1d --window 10m",
    ),
    call_arguments=("before", "after"),
    call_help="`before` and `after` may each be anything that `read` takes, or both be results.",
    n_passes=_n_passes,
)
