"""Showing patterns, for every command that does."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from farpam.cli.options import options
from farpam.cli.paging import limit_for, note_under, part_shown
from farpam.questions.query import Answer, QueryOptions, query
from farpam.table.lines import write_chunks
from farpam.table.tables import Row
from farpam_core.messages import counted

if TYPE_CHECKING:
    from farpam_core.data.result import Result

#: Passes `filters: Given`, for `QueryOptions.parse`.
filter_options = options(QueryOptions, "filters", "Filters")


def show_patterns(result: "Result", filters: QueryOptions, format: str, about: Row | None = None) -> None:
    """Writes the patterns that pass the filters, and says on standard error what they are complete for.

    `about` has further fields for the head of a JSON document.
    """
    from farpam.questions.explain import advice, headline
    from farpam.table.patterns import pattern_chunks

    answer = query(result, replace(filters, limit=limit_for(format, filters.limit)))
    write_chunks(pattern_chunks(answer, format, about, bold=sys.stdout.isatty()), format)
    part = part_shown(len(answer.page), answer.n_matching, format, filters.offset)
    is_first_look = part and format == "table" and not filters.non_default()
    tip = "Try --sort surprise, or --min-length 3." if is_first_look else ""
    selection = " ".join(filter(None, [*_about_selection(answer), part, tip]))
    note_under(len(answer.page), format, headline(result), selection, *advice(answer))


def _about_selection(answer: Answer) -> Iterator[str]:
    if 0 < (n_passing := answer.n_matching + answer.n_folded) < len(answer.whole):
        yield f"The filters keep {n_passing:,}."
    if answer.n_folded:
        yield f"Near-copies are folded into {counted(answer.n_matching, 'row')}: --unfold N opens one."
