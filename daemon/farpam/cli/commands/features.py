import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from farpam.cli.answers import filter_options
from farpam.cli.listings import note_inherited, show_listing
from farpam.cli.messages import note
from farpam.cli.options import Given, format_option, options, subcommand
from farpam.cli.source import event_source, mining_options
from farpam.table.lines import write_chunks
from farpam.table.tables import Row
from farpam_core.errors import InputError, OptionError
from farpam_core.options.analysis import FeatureOptions
from farpam_core.pattern_text import WrittenPattern

if TYPE_CHECKING:
    from farpam.questions.inputs import Inputs

_NAMES_SHOWN = 3


@subcommand
@format_option()
@options(FeatureOptions, "cells", "Options")
@click.option("--pattern", multiple=True, metavar="PATTERN", help="A column, such as 'a -> b'. Repeatable.")
@click.option(
    "--patterns",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The columns, as mine or patterns wrote them with --format jsonl.",
)
@click.option(
    "--output",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Write a sparse matrix to this .npz file, for scipy.sparse.load_npz.",
)
@event_source
@mining_options
@filter_options
def command(
    source: "Inputs",
    mining: Given,
    filters: Given,
    cells: Given,
    pattern: tuple[str, ...],
    patterns: Path | None,
    output: Path | None,
    format: str,
) -> None:
    """Make a matrix of records by patterns.

    The patterns are mined from the data, or given, so that new data gets the same columns; then give the same
    window and other rules too. The filters and --limit choose columns. CSV has every cell, and JSON those
    above 0.

    \b
    farpam features visits.csv --min-support 5% --closed --output train.npz
    farpam features new.csv --patterns chosen.jsonl --values occurrences --format csv
    """
    from farpam.questions.features import features_of

    if output is not None and (output.suffix != ".npz" or format != "table"):
        raise OptionError("`output` must end in .npz; for text, give only `format` and redirect the output")
    given = [*(_patterns_in(patterns) if patterns else ()), *map(WrittenPattern.parse, pattern)]
    found = features_of(
        source, given if patterns or pattern else None, mining, filters, FeatureOptions.parse(cells)
    )
    if output is not None:
        found.save(output)
        note(*found.notes())
    elif format == "csv":
        write_chunks(found.csv_chunks(), format)
        note(*found.notes())
    else:
        show_listing(found, {}, format, ("entity", "record", "patterns", "first"), {}, _for_reading)
    note_inherited(source, found.records.options, mining)


def _patterns_in(file: Path) -> list[WrittenPattern]:
    patterns = []
    for number, line in enumerate(file.read_bytes().splitlines(), 1):
        try:
            patterns += [WrittenPattern.parse(json.loads(line)["pattern"])] if line.strip() else []
        except (ValueError, KeyError, TypeError, RecursionError):
            raise InputError(
                f"{str(file)!r}, line {number}: not a pattern as --format jsonl writes it"
            ) from None
    return patterns


def _for_reading(row: Row) -> Row:
    cells = list(row["features"].items())
    first = ", ".join(name if value == 1 else f"{name} (x{value})" for name, value in cells[:_NAMES_SHOWN])
    return {**row, "patterns": len(cells), "first": first + ", ..." * (len(cells) > _NAMES_SHOWN)}
