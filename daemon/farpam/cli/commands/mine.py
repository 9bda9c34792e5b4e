from typing import TYPE_CHECKING

from farpam.cli.answers import filter_options, show_patterns
from farpam.cli.listings import onset_options
from farpam.cli.messages import note
from farpam.cli.options import Given, format_option, subcommand
from farpam.cli.progress import progress
from farpam.cli.source import event_source, mining_options
from farpam.questions.query import QueryOptions

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs


@subcommand
@format_option("spmf")
@event_source
@mining_options
@onset_options
@filter_options
def command(source: "Inputs", mining: Given, filters: Given, format: str) -> None:
    """Mine files, or the store, once.

    With no threshold, --top or --max-length, it uses 10% support and the greatest length that keeps the
    answer readable. FILE can be - for standard input. With --state, add --job to start from its options.

    \b
    farpam mine alarms.csv --entity turbine --event code --period 1d --window 10m
    farpam mine alarms.csv --before 'trip*' --lookback 2h --lead 5m --quiet 1h
    farpam mine sequences.spmf.gz --min-support 1% --format spmf
    """
    from farpam.api import mine_inputs

    shown = QueryOptions.parse(filters)
    with progress() as report:
        result = mine_inputs(source, mining, report)
    show_patterns(result, shown, format)
    if source.config and not source.config_file and not source.job:
        for name, job in source.config.jobs.items():
            if unused := [f"`{option}`" for option in job.mining.non_default() if option not in mining]:
                note(f"The daemon also sets {', '.join(unused)}: add --job {name} to start from its options.")
