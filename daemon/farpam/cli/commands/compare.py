from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import click

from farpam.cli.listings import note_inherited
from farpam.cli.options import Given, format_option, options, subcommand
from farpam.cli.paging import limit_for, note_under, part_shown
from farpam.cli.progress import progress
from farpam.cli.source import event_source, mining_options
from farpam.questions.query import QueryOptions, query
from farpam.table.lines import write_chunks
from farpam.table.tables import write_rows
from farpam_core.errors import InputError
from farpam_core.options.analysis import CompareOptions

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs

_SHOWN = {
    "group_support": ".1%",
    "other_support": ".1%",
    "difference": "+.1%",
    "odds_ratio": ",.2f",
    "adjusted_p": ".1g",
}
_LIST = click.Path(exists=True, dir_okay=False, path_type=Path)


@subcommand
@format_option()
@options(CompareOptions, "mining", "Options", only=("outcome", "entities", "against", "alpha"))
@click.option("--entities-file", type=_LIST, help="More names for --entities, one a line.")
@click.option("--against-file", type=_LIST, help="More names for --against, one a line.")
@options(QueryOptions, "filters", "Filters", without=("sort", "unfold"))
@event_source
@mining_options
@options(CompareOptions, "mining", "Patterns", only=("ties",))
def command(
    source: "Inputs",
    mining: Given,
    filters: Given,
    entities_file: Path | None,
    against_file: Path | None,
    format: str,
) -> None:
    """Find the patterns that tell two groups apart.

    The group is the records that reach an outcome, or those of some entities. --min-support is a share of the
    smaller side. Telling patterns come first: those that are significant after the correction for multiple
    tests, and more so than any of their parts.

    \b
    farpam compare visits.csv --outcome 'Return ER'
    farpam compare --state st --entities 'north-*' --against 'south-*'
    """
    from farpam.questions.compare import about, notes, options_for
    from farpam.questions.explain import about_filters
    from farpam.table.patterns import pattern_chunks
    from farpam_core.analysis.compare.comparison import Comparison, compare

    for name, file in (("entities", entities_file), ("against", against_file)):
        if file is not None:
            mining[name] = [*mining.get(name, ()), *_names_in(file)]
    wanted = options_for(source, mining)
    shown = QueryOptions.parse(filters)
    events = source.events_for(wanted)
    with progress() as report:
        comparison = compare(events, wanted, report)
    answer = query(comparison, replace(shown, limit=limit_for(format, shown.limit)))
    assert isinstance(answer.page, Comparison)
    answer = replace(answer, columns=answer.page.columns)
    if format == "table":
        write_rows(answer.rows(), format, [*_SHOWN, "telling", "pattern"], _SHOWN)
    else:
        write_chunks(pattern_chunks(answer, format, about(comparison)), format)
    part = part_shown(len(answer.page), answer.n_matching, format, shown.offset)
    note_under(len(answer.page), format, *notes(comparison), *about_filters(answer), part)
    note_inherited(source, wanted, mining)


def _names_in(file: Path) -> list[str]:
    try:
        names = [name for line in file.read_text("utf-8-sig").splitlines() if (name := line.strip())]
    except UnicodeDecodeError:
        raise InputError(f"{str(file)!r} is not UTF-8 text") from None
    if not names:
        raise InputError(f"{str(file)!r} names no entity")
    return names
