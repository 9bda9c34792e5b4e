"""Asking a result a question: the one query behind the command line, Python and HTTP."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from farpam_core.errors import OptionError
from farpam_core.options.declare import Options, option
from farpam_core.options.values import choice, text, whole

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from farpam_core.data.result import Result


@dataclass(frozen=True, kw_only=True)
class QueryOptions(Options):
    """Which patterns of a result to show, and in what order. Counts are not affected."""

    contains: tuple[str, ...] = option(
        text,
        "GLOB",
        "Only patterns with a label that matches; 'a -> b' asks for a and later b.",
        repeats=True,
    )
    without: tuple[str, ...] = option(text, "GLOB", "Only patterns with no label that matches.", repeats=True)
    starts_with: str | None = option(text, "GLOB", "Only patterns that start with this label, or 'a -> b'.")
    ends_with: str | None = option(text, "GLOB", "Only patterns that end with this label, or 'a -> b'.")
    min_length: int | None = option(whole(1), "N", "Only patterns of at least this many events.")
    sort: str = option(
        choice("count", "length", "surprise"),
        "count|length|surprise",
        "What comes first: the highest count (the default), the longest, or the furthest above chance, "
        "with near-copies folded into one row.",
        default="count",
    )
    unfold: int | None = option(whole(1), "ROW", "The patterns that this row of sort=surprise stands for.")
    limit: int | None = option(whole(0), "N", "At most this many patterns. Default: all, or 25 in a table.")
    offset: int = option(whole(0), "N", "Skip this many patterns first.", default=0)

    def __post_init__(self) -> None:
        if self.unfold is not None and self.sort != "surprise":
            raise OptionError("`unfold` opens a row of the ranking by surprise, so it needs sort=surprise")


@dataclass(frozen=True)
class Answer:
    whole: "Result"  #: what was asked
    options: QueryOptions
    n_matching: int  #: rows that pass the filters, before `offset` and `limit`
    page: "Result"  #: the patterns to show, in order
    #: Further numbers or truth values for each pattern of the page, by name.
    columns: Mapping[str, "NDArray[Any]"] = field(default_factory=dict)
    n_folded: int = 0  #: further patterns that pass the filters, and that those rows stand for

    def about(self) -> dict[str, Any]:
        """What the patterns are complete for, as plain data."""
        return {
            "records": self.whole.n_records,
            **({"controls": self.whole.n_controls} if hasattr(self.whole, "n_controls") else {}),
            "events": self.whole.n_events,
            "min_count": self.whole.min_count,
            "max_length": self.whole.max_length,
            "cutback": self.whole.cutback,
            "options": self.whole.options.non_default(),
            "total": len(self.whole),
            "matching": self.n_matching,
            "folded": self.n_folded,
            "offset": self.options.offset,
        }

    def rows(self) -> list[dict[str, Any]]:
        """The page as plain data. For more than a few thousand rows, `output.patterns` is much faster."""
        columns = {name: values.tolist() for name, values in self.columns.items()}
        return [
            {"pattern": pattern.events, "count": pattern.count, "support": pattern.support}
            | {name: values[row] for name, values in columns.items()}
            for row, pattern in enumerate(self.page)
        ]


def query(result: "Result", options: QueryOptions) -> Answer:
    from farpam_core.analysis.onsets.contrast import Contrast
    from farpam_core.data import filters

    rows = passing = _filtered(result, options)
    columns: Mapping[str, NDArray[Any]] = {}
    if options.sort == "length":
        rows = filters.longest_first(passing)
    elif options.sort == "surprise":
        from farpam_core.analysis.surprise.ranking import rank

        ranking = rank(passing)
        if options.unfold is None:
            rows, columns = ranking.rows, ranking.columns
        elif options.unfold <= len(ranking):
            rows = passing = ranking.folded(options.unfold - 1)
        else:
            raise OptionError(f"`unfold` asks for row {options.unfold:,}, but there are {len(ranking):,}")
    page = slice(options.offset, None if options.limit is None else options.offset + options.limit)
    columns = {name: values[page] for name, values in columns.items()}
    if isinstance(shown := rows[page], Contrast):
        # Both have a verdict called `significant`, and that against the controls is the one to go by.
        columns = {name: columns[name] for name in columns if name != "significant"} | shown.columns
    return Answer(result, options, len(rows), shown, columns, len(passing) - len(rows))


def _filtered(result: "Result", options: QueryOptions) -> "Result":
    from farpam_core.data import filters

    if options.starts_with is not None:
        result = filters.starting_with(result, options.starts_with)
    if options.ends_with is not None:
        result = filters.ending_with(result, options.ends_with)
    for chain in options.contains:
        result = filters.containing(result, chain)
    for chain in options.without:
        result = filters.without(result, chain)
    if options.min_length is not None:
        result = filters.no_shorter_than(result, options.min_length)
    return result
