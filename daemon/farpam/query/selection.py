"""Choosing and ordering the patterns of a result."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from farpam_core.errors import OptionError
from farpam_core.options.declare import option
from farpam_core.options.search import SearchOptions, most_terms_in
from farpam_core.options.values import choice, text, whole

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from farpam_core.analysis.surprise.ranking import Ranking
    from farpam_core.data.chains import Chain
    from farpam_core.data.result import Result

#: Ranking or comparing a result costs about as much as this many passes of a filter over it.
PASSES_TO_RANK = 256


class FilterOptions(SearchOptions):
    """Which patterns of a result to show. Counts are not affected."""

    heading = "Filters"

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

    @property
    def chains(self) -> list[str]:
        """Every glob, or chain of globs such as 'a -> b', that a filter has."""
        chains = (*self.contains, *self.without, self.starts_with, self.ends_with)
        return [chain for chain in chains if chain is not None]

    @property
    def n_passes(self) -> int:
        """Over a result: one for each step of each filter."""
        n_for_search = 0 if self.search is None else most_terms_in(self.search)
        return n_for_search + sum(chain.count("->") + 1 for chain in self.chains)


class SortOptions(FilterOptions):
    """Which patterns to show, and in what order."""

    heading = "Filters"

    sort: str = option(
        choice("count", "length", "surprise"),
        "count|length|surprise",
        "What comes first: the highest count (the default), the longest, or the furthest above chance, "
        "with near-copies folded into one row.",
        default="count",
    )
    unfold: int | None = option(whole(1), "ROW", "The patterns that this row of sort=surprise stands for.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.unfold is not None and self.sort != "surprise":
            raise OptionError("`unfold` opens a row of the ranking by surprise, so it needs `sort=surprise`")


class SelectOptions(SortOptions):
    """The same, and how many of them."""

    heading = "Filters"

    limit: int | None = option(whole(0), "N", "At most this many patterns. Default: all.")
    offset: int = option(whole(0), "N", "Skip this many patterns first.", default=0)


@dataclass(frozen=True)
class Selection:
    """Some of the patterns of a result, in order."""

    whole: "Result"  #: what they were chosen from
    options: SelectOptions
    n_matching: int  #: rows that pass the filters, before `offset` and `limit`
    page: "Result"  #: the chosen patterns
    #: Further numbers or truth values for each of them, by name.
    columns: Mapping[str, "NDArray[Any]"] = field(default_factory=dict)
    n_folded: int = 0  #: further patterns that pass the filters, and that those rows stand for


def select_patterns(result: "Result", options: SelectOptions) -> Selection:
    from farpam_core.data.filters import longest_first

    passing = filtered(result, options)
    rows = passing
    columns: Mapping[str, NDArray[Any]] = {}
    if options.sort == "length":
        rows = longest_first(passing)
    elif options.sort == "surprise":
        ranking = ranked(passing, options)
        if options.unfold is None:
            rows = ranking.rows
            columns = ranking.columns
        elif options.unfold <= len(ranking):
            passing = ranking.folded(options.unfold - 1)
            rows = passing
        else:
            raise OptionError(
                "`unfold` asks for row {row:,}, but there are {n:,}", row=options.unfold, n=len(ranking)
            )
    stop = None if options.limit is None else options.offset + options.limit
    page = slice(options.offset, stop)
    columns = {name: values[page] for name, values in columns.items()}
    return Selection(result, options, len(rows), rows[page], columns, n_folded=len(passing) - len(rows))


def ranked(passing: "Result", options: FilterOptions) -> "Ranking":
    """Ranks patterns that passed the filters. One that a filter spells out, as 'a -> b' does, has a row."""
    from farpam_core.analysis.surprise.ranking import rank
    from farpam_core.data.chains import globs_of
    from farpam_core.data.search import Search

    # A pattern that passed a filter, and is no longer than the filter's chain, is that chain.
    labels = passing.tree.labels
    chains = (*options.contains, options.starts_with, options.ends_with)
    n_steps = max((len(globs_of(chain, labels)) for chain in chains if chain is not None), default=0)
    if options.search is not None:
        n_steps = max(n_steps, Search(options.search, labels).n_terms)
    if n_steps < 2:
        return rank(passing)
    return rank(passing, searched=passing.nodes[passing.nodes < passing.tree.first_longer_than(n_steps)])


def chains_of(options: FilterOptions) -> list["Chain"]:
    from farpam_core.data.chains import Chain

    chains = []
    if options.starts_with is not None:
        chains.append(Chain(options.starts_with, anything_before=False))
    if options.ends_with is not None:
        chains.append(Chain(options.ends_with, anything_after=False))
    chains += [Chain(text) for text in options.contains]
    chains += [Chain(text, is_wanted=False) for text in options.without]
    return chains


def chains_to_search_for(options: SortOptions) -> list["Chain"]:
    """The filters that may narrow the search. A ranking needs the last events of each pattern counted too."""
    chains = chains_of(options)
    if options.sort == "surprise":
        return [chain for chain in chains if not (chain.is_wanted and chain.anything_after)]
    return chains


def filtered(result: "Result", options: FilterOptions) -> "Result":
    from farpam_core.data import filters
    from farpam_core.data.search import Search

    result = filters.passing(result, chains_of(options))
    if options.search is not None:
        result = result[Search(options.search, result.tree.labels).in_tree(result.tree, result.nodes)]
    if options.min_length is not None:
        result = filters.no_shorter_than(result, options.min_length)
    return result
