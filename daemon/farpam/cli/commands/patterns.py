import time
from pathlib import Path

import click

from farpam.cli.answers import filter_options, show_patterns
from farpam.cli.messages import as_flags, note, note_verbatim
from farpam.cli.options import Given, config_option, format_option, job_option, state_option, subcommand
from farpam.questions.query import QueryOptions
from farpam.service.config import state_of
from farpam_core.times import TICKS, format_time, rough_span


@subcommand
@state_option
@config_option
@job_option
@click.option(
    "--snapshot", type=click.IntRange(min=0), metavar="ID", help="An earlier snapshot, not the latest."
)
@format_option("spmf")
@filter_options
def command(
    state: Path | None,
    config: Path | None,
    job: str | None,
    snapshot: int | None,
    format: str,
    filters: Given,
) -> None:
    """Show the daemon's latest patterns.

    It works whether the daemon is running or not.

    \b
    farpam patterns --state st --min-length 3 --ends-with 'trip*'
    """
    from farpam.questions.inputs import snapshots_of

    shown = QueryOptions.parse(filters)
    loaded = snapshots_of(state_of(state, config).folder, job).load(snapshot)
    info = loaded.info
    published = format_time(int(info.created) * TICKS, dated=True)
    show_patterns(
        loaded.result, shown, format, about={"snapshot": info.id, "job": info.job, "created": published}
    )
    age = rough_span(max(0, time.time() - info.created))
    note(f"Snapshot {info.id} of job {info.job!r}, published {published} ({age} ago).")
    if format == "table":
        flags = as_flags(loaded.result.options.non_default()) or "the defaults"
        note_verbatim(f"It was mined with {flags}. To try other options at once, use `farpam mine --state`.")
    if loaded.warning:
        note(f"Warning: {loaded.warning}.")
