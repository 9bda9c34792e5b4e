from dataclasses import replace
from typing import TYPE_CHECKING

from farpam.cli.listings import page_options, show_listing
from farpam.cli.messages import note
from farpam.cli.options import Given, format_option, options, subcommand
from farpam.cli.source import event_source, mining_options
from farpam.questions.query import QueryOptions
from farpam.table.lines import write_chunks
from farpam.table.tables import Row
from farpam_core.errors import OptionError
from farpam_core.options.analysis import DiffOptions, PageOptions, SinceOptions

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs

_COLUMNS = ("change", "before", "after", "by", "pattern")


@subcommand
@format_option()
@page_options
@options(SinceOptions, "which", "Options")
@options(DiffOptions, "changes", "Filters")
@options(QueryOptions, "filters", "Filters", without=("sort", "unfold", "limit", "offset"))
@event_source
@mining_options
def command(
    source: "Inputs", mining: Given, which: Given, changes: Given, filters: Given, page: Given, format: str
) -> None:
    """Show what appeared, vanished, rose and fell.

    Compares two snapshots, by default the last two; or mines two files, the earlier first. The greatest
    change of support comes first. A pattern under a threshold is "below" it: its count need not be 0.

    \b
    farpam diff --state st --since 1d --min-change 5%
    farpam diff january.csv february.csv --period 1d --window 10m
    """
    from farpam.cli.reports import note_doubts
    from farpam.questions.diff import between, between_snapshots, mine_each
    from farpam.questions.inputs import snapshots_of
    from farpam.table.changes import change_chunks

    wanted = DiffOptions.parse(changes), QueryOptions.parse(filters)
    if source.store is not None:
        if mining:
            raise OptionError(f"`{min(mining)}` says how files are mined, but snapshots are mined already")
        snapshots = snapshots_of(source.store.folder, source.job)
        found = between_snapshots(snapshots, SinceOptions.parse(which), *wanted)
    elif which or len(source.data) != 2:
        raise OptionError("give two files, the earlier first; or `state`, with `since` to choose a snapshot")
    else:
        sides = [replace(source, data=[file]) for file in source.data]
        found = between(*mine_each(sides, mining), *wanted)
        note_doubts([each for side in sides for each in side.imports_so_far])
    if format == "table":
        show_listing(found, page, format, _COLUMNS, {}, _for_reading)
        return
    shown = PageOptions.parse(page)
    rows = slice(shown.offset, None if shown.limit is None else shown.offset + shown.limit)
    write_chunks(change_chunks(found, format, rows), format)
    note(*found.notes())


def _for_reading(row: Row) -> Row:
    counts = {
        side: f"below {row['below']:,}" if count is None else f"{count:,} ({row[f'support_{side}']:.1%})"
        for side in ("before", "after")
        for count in [row[f"count_{side}"]]
    }
    by = f"{row['least_change']:+.1%}" + ("" if row["below"] is None else " or more")
    return {**row, **counts, "by": by if row["least_change"] else ""}
