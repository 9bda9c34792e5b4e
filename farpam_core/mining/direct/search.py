"""The choice between listing all frequent patterns and searching for the closed ones directly.

For each pattern, listing is ten or more times as fast. The direct search wins where it leaves most of them
out, and that takes long patterns: one of 20 different labels has a million parts. So listing is tried first,
and is given up if there is a long pattern and there are many. Neither depends on the threads or their timing.
"""

from contextlib import suppress
from dataclasses import dataclass, replace

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s
from farpam_core.data.tree import PatternTree
from farpam_core.errors import LimitError, TimeLimitError, TooLongError, TooManyPatternsError
from farpam_core.messages import Message
from farpam_core.mining.direct._search import DirectSearch
from farpam_core.mining.engines import RecordSearch
from farpam_core.options.analysis import CompareOptions
from farpam_core.options.mining import LONGEST_PATTERN, MiningOptions
from farpam_core.runtime.limits import Limits

#: All frequent patterns are listed if none is longer than this,
_LONGEST_LISTED = 16
#: or if there are no more than this.
_MOST_LISTED = 200_000


@dataclass(frozen=True, eq=False)
class Candidates:
    """What the direct search keeps: all closed patterns, all frequent singles and pairs, and some others."""

    tree: PatternTree
    longer_count: Int32s  #: per node, the highest count of a longer pattern known to contain it, or 0
    records_hash: Int32s  #: per node, of the records that contain it; only if `longer_count` is below its own


def list_or_search(
    source: RecordSearch, limits: Limits, min_count: int, max_length: int | None, tries_listing: bool = True
) -> PatternTree | Candidates:
    """The tree of all frequent patterns, or the candidates for the closed ones."""
    obstacle = obstacle_in(source.options)
    if obstacle is None and not source.has_exact_times:
        obstacle = Message("as some events are intervals,")
    if obstacle is not None:
        return _list_because(obstacle, source, limits, min_count, max_length)
    tree = _try_listing(source, limits, min_count, max_length) if tries_listing else None
    if tree is not None:
        return tree
    try:
        return _search(source, limits, min_count, min(max_length or LONGEST_PATTERN, LONGEST_PATTERN))
    except TooLongError:
        if max_length is None:
            raise
        obstacle = Message("under a `max_length` that some frequent pattern exceeds")
    except (TooManyPatternsError, TimeLimitError):
        raise
    except LimitError:  # under a wide window, its lanes can take more memory than the list
        obstacle = Message("within this `max_memory`")
    return _list_because(obstacle, source, limits, min_count, max_length)


def obstacle_in(options: MiningOptions) -> Message | None:
    """What in the options rules the direct search out, if anything does. The package gives the reasons."""
    if options.engine == "levelwise":
        return Message("under `engine=levelwise`")
    if options.counts_occurrences:
        return Message("under `count_by=occurrences`")
    if options.max_gap is not None:
        return Message("under `max_gap`")
    if options.max_inner_gap is not None:
        return Message("under `max_inner_gap`")
    if any(each.width.ticks for each in options.uncertainty):
        return Message("under `uncertainty`")
    if isinstance(options, CompareOptions):  # it sets each pattern against all its parts
        return Message("to compare groups,")
    return None


def _try_listing(
    source: RecordSearch, limits: Limits, min_count: int, max_length: int | None
) -> PatternTree | None:
    """All frequent patterns, or None if they are better not listed, or cannot be."""
    modest = replace(limits, max_patterns=min(limits.max_patterns, _MOST_LISTED))
    try:
        with suppress(TooLongError):
            return source.search(limits, min_count, max_length, longest=_LONGEST_LISTED)
        return source.search(modest, min_count, max_length)
    except TimeLimitError:
        raise
    except LimitError:
        return None


def _list_because(
    obstacle: Message, source: RecordSearch, limits: Limits, min_count: int, max_length: int | None
) -> PatternTree:
    try:
        return source.search(limits, min_count, max_length)
    except TooManyPatternsError as error:
        reason = Message("{obstacle} all frequent patterns must be listed first", obstacle=obstacle)
        raise error.because(reason) from None


def _search(source: RecordSearch, limits: Limits, min_count: int, longest: int) -> Candidates:
    wanted = source.label_counts >= min_count
    parent, symbol, count, longer_count, records_hash = limits.run(
        lambda control: DirectSearch(Layout(source.records, wanted, control)).find(min_count, longest)
    )
    tree = PatternTree(source.frequent_labels(min_count), parent, symbol, count)
    return Candidates(tree, longer_count, records_hash)
