"""`patterns`: what the daemon has published."""

import time
from collections.abc import Mapping
from typing import Any

from farpam.query.pattern_table import PATTERN_FORMATS, PatternTable, pattern_table
from farpam.query.question import Question
from farpam.query.request import HIGHEST_ID, Request
from farpam.query.selection import PASSES_TO_RANK, SortOptions
from farpam.table.table import Table
from farpam.table.text import as_flags
from farpam_core.messages import Message
from farpam_core.options.declare import Options, option
from farpam_core.options.values import whole
from farpam_core.times import format_clock_time, rough_duration


class SnapshotOptions(Options):
    snapshot: int | None = option(whole(0, HIGHEST_ID), "ID", "An earlier snapshot, not the latest.")


def patterns(request: Request) -> Table:
    """Show the daemon's latest patterns.

    It works whether the daemon is running or not.
    """
    request.options(SortOptions)  # so that a mistake in them is reported even if there is no snapshot
    snapshot = request.inputs.snapshot(request.options(SnapshotOptions).snapshot)
    info = snapshot.info
    published = format_clock_time(int(info.created))
    about = {"snapshot": info.id, "job": info.job, "created": published, "warning": snapshot.warning}
    table = pattern_table(request, snapshot.result, about)
    table.pinned = {"snapshot": info.id}
    age = rough_duration(max(0, time.time() - info.created))
    table.tips.append(f"Snapshot {info.id} of job {info.job!r}, published {published} ({age} ago).")
    if request.format == "table":
        flags = as_flags(snapshot.result.options.non_default()) or "the defaults"
        table.tips.append(
            f"It was mined with {flags}. To try other options at once, use `farpam mine --state`."
        )
    if snapshot.warning:
        request.inputs.warn(Message("{warning}.", warning=snapshot.warning))
    return table


def _n_passes(given: Mapping[str, Any]) -> int:
    options = SortOptions(**SortOptions.among(given))
    return options.n_passes + (PASSES_TO_RANK if options.sort == "surprise" else 0)


QUESTION = Question(
    run=patterns,
    of="snapshots",
    options=(SnapshotOptions, SortOptions),
    formats=PATTERN_FORMATS,
    examples=("farpam patterns --state st --min-length 3 --ends-with 'trip*'",),
    call_name="latest",
    returns="farpam_core.data.result.Result",
    to_python=PatternTable.result,
    n_passes=_n_passes,
)
