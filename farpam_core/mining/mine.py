"""From events to a result: the threshold, `top`, and what to do when there are too many patterns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from farpam_core.data._tree import by_falling_count
from farpam_core.data.chains import Chain
from farpam_core.data.events import Events
from farpam_core.data.exposure import Exposure
from farpam_core.data.filters import passing
from farpam_core.data.records import Records, cut
from farpam_core.data.result import Coverage, Result
from farpam_core.data.tree import PatternTree
from farpam_core.errors import LimitError, TimeLimitError, TooManyPatternsError
from farpam_core.messages import Message
from farpam_core.mining.condense import condense
from farpam_core.mining.direct.search import Candidates, list_or_search, obstacle_in
from farpam_core.mining.engines import RecordSearch, StaleError
from farpam_core.mining.ties import blame_ties, explain_cutback, explain_error
from farpam_core.options.mining import DEFAULT_MAX_PATTERNS, LONGEST_PATTERN, MiningOptions
from farpam_core.runtime.limits import Limits, SearchProgress

#: The most patterns in a result when no threshold, `top` or `max_length` is given.
EXPLORING_MAX_PATTERNS = 100_000
#: The default of `max_patterns` for a job, or any other run that `answer` calls unattended.
UNATTENDED_MAX_PATTERNS = 1_000_000

#: When too few of the best patterns are closed, the next search looks at this many times more.
_TOP_GROWTH = 4
#: Where the direct search can be used, the threshold falls instead, by one part in so many.
_THRESHOLD_PARTS = 4
#: In the search for the greatest length that fits, the stride starts at 1 and grows by 1 every so many.
_LENGTHS_PER_STRIDE = 8


class PatternSource(Protocol):
    """Where patterns come from: a `RecordSearch`, which explains the methods, or `BorderCounts`."""

    @property
    def n_records(self) -> int: ...
    @property
    def n_events(self) -> int: ...
    @property
    def dated(self) -> bool: ...
    @property
    def exposure(self) -> Exposure | None: ...
    def search(
        self, limits: Limits, min_count: int, max_length: int | None, top: int | None = None
    ) -> PatternTree: ...
    def single_labels(self, min_count: int, most: int) -> PatternTree: ...


def mine(
    events: Events,
    options: MiningOptions,
    progress: Callable[[SearchProgress], None] | None = None,
    chains: Sequence[Chain] = (),
) -> Result:
    """The frequent patterns, with exact counts.

    Given a threshold, `top` or `max_length`, it answers exactly that or raises a `LimitError`. Given none, it
    stops at the greatest length at which there are at most 100,000 patterns, and `Result.cutback` says so.

    With `chains`, it searches only for the patterns that pass those filters, unless `top`, `closed` or
    `maximal` need the others. `Result.coverage` is then FILTERED.
    """
    records = cut(events, options)
    limits = replace(limits_of(options), progress=progress)
    needs_others = options.top is not None or options.closed or options.maximal
    if not chains or needs_others:
        return mine_records(records, options, limits)
    result = search_and_explain(RecordSearch(records, options, chains), limits)
    return replace(passing(result, chains), coverage=Coverage.FILTERED, chains=tuple(chains))


def mine_records(
    records: Records, options: MiningOptions, limits: Limits, unattended: bool = False
) -> Result:
    """Like `mine`, for events that are already cut into records. `answer` says what `unattended` does."""
    return search_and_explain(RecordSearch(records, options), limits, unattended=unattended)


def search_and_explain(
    source: RecordSearch, limits: Limits, unattended: bool = False, seconds: float | None = None
) -> Result:
    """As `answer`, with a cutback that names ties if they are its cause."""
    result = answer(source, source.options, limits, unattended=unattended, seconds=seconds)
    if result.cutback is None:
        return result
    return explain_cutback(result, blame_ties(source, limits.within(seconds), result))


def limits_of(options: MiningOptions, unattended: bool = False) -> Limits:
    """The limits that the options give, or the defaults, which allow an unattended run fewer patterns."""
    default = UNATTENDED_MAX_PATTERNS if unattended else DEFAULT_MAX_PATTERNS
    most = options.max_patterns or default
    if options.is_exploring:
        most = min(most, EXPLORING_MAX_PATTERNS)
    return replace(Limits.of(options), max_patterns=most, how_to_narrow=_how_to_narrow(options))


def _how_to_narrow(options: MiningOptions) -> Message:
    if options.top is not None and options.min_count is None and options.min_support is None:
        threshold = Message("give `min_count`, which is 1 under `top`")
    else:
        threshold = Message("raise `{name}`", name=options.threshold_option)
    return Message(
        "{threshold}, or give {length}, {window} or fewer labels",
        threshold=threshold,
        length=Message("`max_length`" if options.max_length is None else "a lower `max_length`"),
        window=Message("a `window`" if options.window is None else "a shorter `window`"),
    )


def answer(
    source: PatternSource,
    options: MiningOptions,
    limits: Limits,
    unattended: bool = False,
    seconds: float | None = None,
) -> Result:
    """The result that the options ask for.

    An `unattended` run has nobody to change its options, so past a limit it does not fail. It cuts back the
    length, and then the threshold. With `seconds`, the full search gets that long, and the search for a
    shorter answer as long again.
    """
    task = _MiningTask(source, options, options.threshold(source.n_records))
    may_cut_back = unattended or options.is_exploring
    if may_cut_back and task.is_likely_too_large():
        return task.cut_back(limits.within(seconds), limits.too_many_patterns())
    try:
        return task.in_full(limits.within(seconds), options.max_length)
    except LimitError as error:
        if may_cut_back:
            return task.cut_back(limits.within(seconds), error)
        if isinstance(source, RecordSearch):
            raise explain_error(error, source, limits.within(seconds)) from None
        raise


@dataclass(frozen=True)
class _MiningTask:
    """The searches that one answer takes."""

    source: PatternSource
    options: MiningOptions
    min_count: int

    def is_likely_too_large(self) -> bool:
        """Whether to go length by length at once, since the full search would be slow to fail.

        With no bound on time, nearly any order of the labels is frequent. The full search would spend its
        `max_patterns` on very long ones, and each of those takes a pass over all events.
        """
        options = self.options
        if not options.counts_unbounded_occurrences or options.top or options.max_length:
            return False
        return isinstance(self.source, RecordSearch) and len(self.source.frequent_labels(self.min_count)) > 1

    def in_full(self, limits: Limits, max_length: int | None) -> Result:
        """The complete result up to this length, or a `LimitError`."""
        top = self.options.top
        if top is None or self.options.maximal:
            return self._all_from(self.min_count, limits, max_length)[:top]
        if top > limits.max_patterns:
            raise limits.too_many_patterns()

        # How many of the best patterns are closed is not known in advance, so look ever further.
        n_wanted = top
        while True:
            tree = self.source.search(limits, self.min_count, max_length, n_wanted)
            # Which other patterns were found before the threshold rose depends on the threads' timing.
            tree = tree.with_only(np.sort(by_falling_count(tree.count)[:n_wanted]))
            best = self._result(tree, self.min_count, max_length)
            lowest_count = int(best.counts[-1]) if len(best) == n_wanted else self.min_count
            if self.options.closed:
                best = self._all_from(lowest_count, limits, max_length)
                if isinstance(self.source, RecordSearch) and obstacle_in(self.options) is None:
                    best = self._with_enough_closed(best, top, limits)
                    lowest_count = best.min_count
            if len(best) >= top:
                return replace(best[:top], min_count=int(best.counts[top - 1]))
            if lowest_count == self.min_count:  # there are no more
                return best
            n_wanted *= _TOP_GROWTH

    def cut_back(self, limits: Limits, error: LimitError) -> Result:
        """The complete result at the greatest length that fits; if none does, only the commonest labels."""
        best = None
        fits = 0  # the greatest length that is known to fit
        fails = self.options.max_length  # the least that is known not to
        while fails is None or fails - fits > 1:
            length = _next_length(best, fits, fails)
            try:
                if best is None:  # single labels are quick to count, and are better than no answer
                    best = self.in_full(replace(limits, deadline=None), length)
                else:
                    best = self.in_full(limits, length)
            except LimitError as failure:
                fails = length
                error = failure
                continue
            longest_found = len(best.tree.level_starts) - 1
            if longest_found < length:  # nothing was cut off after all
                return replace(best, max_length=self.options.max_length)
            fits = length

        if best is None:
            return self._single_labels(limits, error)
        if isinstance(error, TooManyPatternsError):
            template = "Longer patterns exist: beyond length {length} {cause}."
        else:
            template = "Longer patterns may exist: beyond length {length} {cause}."
        return replace(best, cutback=Message(template, length=fits, cause=_cause(error, limits)))

    def _with_enough_closed(self, best: Result, top: int, limits: Limits) -> Result:
        """Lowers the threshold until it gives `top` closed patterns, or can go no lower."""
        fails = None  # the highest threshold that is known to give too many
        while len(best) < top and best.min_count > self.min_count:
            if fails is None:
                min_count = max(self.min_count, best.min_count - 1 - best.min_count // _THRESHOLD_PARTS)
            else:
                min_count = (fails + best.min_count) // 2
            tries_listing = best.coverage is Coverage.FREQUENT  # the list only gets longer
            try:
                best = self._all_from(min_count, limits, best.max_length, tries_listing)
            except TooManyPatternsError:
                if min_count + 1 == best.min_count:
                    raise
                fails = min_count
        return best

    def _single_labels(self, limits: Limits, error: LimitError) -> Result:
        tree = self.source.single_labels(self.min_count, limits.max_patterns)
        highest = self.source.n_events if self.options.counts_occurrences else self.source.n_records
        lowest_count = int(tree.count.min(initial=highest + 1))
        min_count = max(self.min_count, lowest_count)
        cutback = Message(
            "Only single labels, with a count of {min_count:,} or more: beyond that {cause}.",
            min_count=min_count,
            cause=_cause(error, limits),
        )
        result = self._result(tree, min_count, max_length=1)
        return replace(result[: self.options.top], cutback=cutback)

    def _all_from(
        self, min_count: int, limits: Limits, max_length: int | None, tries_listing: bool = True
    ) -> Result:
        """Every pattern with at least this count, or the closed or maximal ones."""
        source = self.source
        if not (self.options.closed or self.options.maximal):
            return self._result(source.search(limits, min_count, max_length), min_count, max_length)

        found: PatternTree | Candidates
        if isinstance(source, RecordSearch):
            found = list_or_search(source, limits, min_count, max_length, tries_listing)
        else:
            found = self._list_from_counts(min_count, limits, max_length)
        limits = replace(limits, progress=None)  # the last figures of the search stay on show
        if isinstance(found, PatternTree):
            return condense(self._result(found, min_count, max_length), limits)
        result = replace(self._result(found.tree, min_count, max_length), coverage=Coverage.CLOSED)
        may_be_wanted = found.longer_count < (min_count if self.options.maximal else found.tree.count)
        return condense(result[may_be_wanted[result.nodes]], limits, found.records_hash)

    def _list_from_counts(self, min_count: int, limits: Limits, max_length: int | None) -> PatternTree:
        """All frequent patterns. If they are too many, the direct search may do, but it needs the records."""
        try:
            return self.source.search(limits, min_count, max_length)
        except TooManyPatternsError:
            if obstacle_in(self.options) is None:
                raise StaleError from None
            raise

    def _result(self, tree: PatternTree, min_count: int, max_length: int | None) -> Result:
        source = self.source
        return Result(
            tree=tree,
            nodes=by_falling_count(tree.count),
            n_records=source.n_records,
            n_events=source.n_events,
            min_count=min_count,
            max_length=max_length,
            options=self.options,
            dated=source.dated,
            exposure=source.exposure,
        )


def _next_length(best: Result | None, fits: int, fails: int | None) -> int:
    """One by one at first, as each length costs far more than the last; never past halfway to `fails`."""
    if fits == LONGEST_PATTERN:
        return fits + 1  # to tell whether any pattern is too long
    stride = 1 + fits // _LENGTHS_PER_STRIDE
    if best is not None and stride > 1:
        *_, n_shorter, n_longest = np.diff(best.tree.level_starts)
        if n_longest <= n_shorter:  # lengths have stopped costing more, as with a heartbeat
            stride = fits
    length = min(fits + stride, LONGEST_PATTERN)
    if fails is None:
        return length
    return min(length, (fits + fails) // 2)


def _cause(error: LimitError, limits: Limits) -> Message:
    """Why a result was cut back, as the end of a sentence."""
    if isinstance(error, TooManyPatternsError):
        return Message("there are more than {most:,} patterns", most=limits.max_patterns)
    if isinstance(error, TimeLimitError):
        return Message("mining takes too long")
    return error.cause
