"""Showing the answers of `match`, `rules` and `predict`."""

import json
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from farpam.cli.messages import as_flags, note_verbatim
from farpam.cli.options import Decorator, Function, Given, options
from farpam.cli.paging import limit_for, note_under, part_shown
from farpam.cli.source import record_options
from farpam.table.lines import write_chunks
from farpam.table.tables import Row, Shown, write_rows
from farpam_core.options.analysis import PageOptions
from farpam_core.options.mining import RecordOptions
from farpam_core.options.onsets import MatchOptions, OnsetOptions

if TYPE_CHECKING:
    from farpam.questions.forecast import Listing
    from farpam.questions.inputs import Inputs

#: Passes `page: Given`, for `PageOptions`.
page_options = options(PageOptions, "page", "Options")
#: Adds --before, --after and their like to `mining: Given`.
onset_options = options(OnsetOptions, "mining", "Before and after")


def question_options(declared: type[RecordOptions], section: str, without: Sequence[str] = ()) -> Decorator:
    """Passes `mining: Given`, with the class's own options under a heading and the rest under theirs."""
    shared = {*RecordOptions.specs(), *OnsetOptions.specs(), *without} - {"ties"}

    def decorate(function: Function) -> Function:
        return record_options(options(declared, "mining", section, without=shared)(function))

    return decorate


def show_listing(
    listing: "Listing",
    page: Given,
    format: str,
    columns: Sequence[str],
    shown: Shown,
    flatten: Callable[[Row], Row] = dict,
) -> None:
    """`columns` are those of a table. A table and CSV show the rows as `flatten` gives them."""
    wanted = PageOptions.parse(page)
    limit = limit_for(format, wanted.limit)
    if format == "json":
        write_chunks([_json_line(listing.document(wanted.offset, limit))], format)
    elif format == "jsonl":
        pages = listing.pages(wanted.offset, limit)
        write_chunks((b"".join(map(_json_line, rows)) for rows in pages), format)
    else:
        rows = map(flatten, listing.rows(wanted.offset, limit))
        write_rows(rows, format, columns if format == "table" else None, shown)
    n_shown = len(range(len(listing))[wanted.offset :][:limit])
    note_under(n_shown, format, *listing.notes(), part_shown(n_shown, len(listing), format, wanted.offset))


def _json_line(value: Row) -> bytes:
    """A listing's numbers are all finite, so this needs none of the slow care of `json_text`."""
    return json.dumps(value).encode() + b"\n"


def note_inherited(source: "Inputs", used: RecordOptions, given: Given) -> None:
    """Says which options came from the daemon, as nothing on the command line shows them."""
    from farpam.questions.option_warnings import unused_options

    if source.config and not source.config_file:
        inherited = set(source.inherited(MatchOptions))
        inherited -= {*given, *unused_options(used)}
        if values := {name: value for name, value in used.stored().items() if name in inherited}:
            note_verbatim(f"From the daemon's options: {as_flags(values)}.")
