"""`snapshots`: the snapshots that are kept."""

from typing import TYPE_CHECKING

from farpam.query.question import Question
from farpam.query.request import NewestOptions, Request
from farpam.table.plain import Row
from farpam.table.table import RowTable, Table
from farpam_core.options.mining import CountOptions
from farpam_core.times import format_clock_time

if TYPE_CHECKING:
    from farpam_storage.snapshots import SnapshotInfo

_READABLE = ("id", "created", "events", "records", "patterns", "min_count", "max_length", "seconds")


def snapshots(request: Request) -> Table:
    """List the snapshots of a job that are kept."""
    infos = request.inputs.snapshots().history()
    if request.options(NewestOptions).newest:
        infos = infos[::-1]
    return RowTable(
        "snapshots",
        len(infos),
        lambda rows: [snapshot_row(info) for info in infos[rows]],
        for_csv=[*_READABLE, "job", "cutback"],
        for_reading=_READABLE,
        shown={"id": "d"},
        notes=[] if infos else [f"There is no snapshot in {request.inputs.state.folder}."],
    )


def snapshot_row(info: "SnapshotInfo") -> Row:
    return {
        "id": info.id,
        "job": info.job,
        "events": info.n_events,
        "records": info.n_records,
        "patterns": info.n_patterns,
        "min_count": info.min_count,
        **CountOptions.among(info.options),  # unless records are counted
        "max_length": info.max_length,
        "cutback": info.cutback,
        "created": format_clock_time(info.created),
        "seconds": info.extra.get("seconds"),
    }


QUESTION = Question(
    run=snapshots,
    of="snapshots",
    options=(NewestOptions,),
    examples=("farpam snapshots --state st --newest",),
    call_name="list_snapshots",
    returns="list[dict[str, Any]]",
    to_python=list,
)
