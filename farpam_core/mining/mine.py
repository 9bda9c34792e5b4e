"""From events to a result: the threshold, `top`, and what to do when there are too many patterns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

from farpam_core.data._tree import by_falling_count
from farpam_core.data.events import Events
from farpam_core.data.records import Records, cut
from farpam_core.data.result import Result
from farpam_core.data.tree import PatternTree
from farpam_core.errors import LimitError, TimeLimitError, TooManyPatternsError
from farpam_core.mining.condense import condense
from farpam_core.mining.engines import Census
from farpam_core.options.mining import DEFAULT_MAX_PATTERNS, MiningOptions
from farpam_core.runtime.limits import Limits, Progress

EXPLORING_MAX_PATTERNS = 100_000
UNATTENDED_MAX_PATTERNS = 1_000_000


class Counts(Protocol):
    """Where patterns come from: a `Census` of the records, or a `Ledger` that is kept up to date."""

    @property
    def n_records(self) -> int: ...
    @property
    def n_events(self) -> int: ...
    @property
    def dated(self) -> bool: ...
    def search(
        self, limits: Limits, min_count: int, max_length: int | None, top: int | None = None
    ) -> PatternTree: ...
    def single_labels(self, min_count: int, most: int) -> PatternTree: ...


def mine(
    events: Events, options: MiningOptions, progress: Callable[[Progress], None] | None = None
) -> Result:
    """The frequent patterns, with exact counts.

    Given a threshold, `top` or `max_length`, it answers exactly that or raises a `LimitError`. Given none, it
    stops at the greatest length at which there are at most 100,000 patterns, and `Result.cutback` says so.
    """
    return mine_records(cut(events, options), options, replace(limits_of(options), progress=progress))


def mine_records(
    records: Records, options: MiningOptions, limits: Limits, unattended: bool = False
) -> Result:
    return answer(Census(records, options.engine), options, limits, unattended)


def mine_within(events: Events, options: MiningOptions, seconds: float | None) -> Result:
    """Like `mine`, for when there is nobody to ask: past a limit it cuts the length, then the threshold."""
    census = Census(cut(events, options), options.engine)
    return answer(census, options, limits_of(options, unattended=True), True, seconds)


def limits_of(options: MiningOptions, unattended: bool = False) -> Limits:
    most = options.max_patterns or (UNATTENDED_MAX_PATTERNS if unattended else DEFAULT_MAX_PATTERNS)
    if options.is_exploring:
        most = min(most, EXPLORING_MAX_PATTERNS)
    return replace(Limits.of(options), max_patterns=most)


def answer(
    counts: Counts,
    options: MiningOptions,
    limits: Limits,
    unattended: bool = False,
    seconds: float | None = None,
) -> Result:
    """With `seconds`, the full search gets that long, and the search for a shorter answer as long again."""
    question = _Question(counts, options, options.threshold(counts.n_records))
    try:
        return question.in_full(limits.within(seconds), options.max_length)
    except LimitError as error:
        if not (unattended or options.is_exploring):
            raise
        return question.cut_back(limits.within(seconds), error)


def select(result: Result) -> Result:
    """Applies `closed` and `maximal` to a result that has all frequent patterns."""
    return condense(result) if result.options.closed or result.options.maximal else result


@dataclass(frozen=True)
class _Question:
    counts: Counts
    options: MiningOptions
    min_count: int

    def in_full(self, limits: Limits, max_length: int | None) -> Result:
        top = self.options.top
        if top is None or self.options.maximal:
            return self._all_from(self.min_count, limits, max_length)[:top]
        if top > limits.max_patterns:
            raise limits.too_many_patterns()
        # How many of the best patterns are closed is not known in advance, so look ever further.
        depth = top
        while True:
            tree = self.counts.search(limits, self.min_count, max_length, depth)
            best = self._result(tree, self.min_count, max_length)[:depth]
            floor = int(best.counts[-1]) if len(best) == depth else self.min_count
            if self.options.closed:
                best = self._all_from(floor, limits, max_length)
            if len(best) >= top:
                return replace(best[:top], min_count=int(best.counts[top - 1]))
            if floor == self.min_count:
                return best
            depth *= 4

    def cut_back(self, limits: Limits, error: LimitError) -> Result:
        """The complete result at the greatest length that fits; if none does, only the commonest labels."""
        best, fits, fails = None, 0, self.options.max_length
        while fails is None or fails - fits > 1:
            # Lengths are tried one by one at first, as each costs far more than the one before.
            length = fits + 1 + fits // 8
            length = length if fails is None else min(length, (fits + fails) // 2)
            try:
                best = self.in_full(limits if fits else replace(limits, deadline=None), length)
            except LimitError as failure:
                fails, error = length, failure
                continue
            if len(best.tree.level_starts) <= length:  # nothing is that long: the first try was just unlucky
                return replace(best, max_length=self.options.max_length)
            fits = length
        cause = _cause(error, limits)
        if best is not None:
            exist = "exist" if isinstance(error, TooManyPatternsError) else "may exist"
            return replace(best, cutback=f"Longer patterns {exist}: beyond length {fits} {cause}.")

        tree = self.counts.single_labels(self.min_count, limits.max_patterns)
        min_count = max(self.min_count, int(tree.count.min(initial=self.counts.n_records + 1)))
        cutback = f"Only single labels, with a count of {min_count:,} or more: beyond that {cause}."
        return replace(self._result(tree, min_count, 1)[: self.options.top], cutback=cutback)

    def _all_from(self, min_count: int, limits: Limits, max_length: int | None) -> Result:
        result = self._result(self.counts.search(limits, min_count, max_length), min_count, max_length)
        return select(result)

    def _result(self, tree: PatternTree, min_count: int, max_length: int | None) -> Result:
        counts, nodes = self.counts, by_falling_count(tree.count)
        return Result(
            tree, nodes, counts.n_records, counts.n_events, min_count, max_length, self.options, counts.dated
        )


def _cause(error: LimitError, limits: Limits) -> str:
    if isinstance(error, TooManyPatternsError):
        return f"there are more than {limits.max_patterns:,} patterns"
    return "mining takes too long" if isinstance(error, TimeLimitError) else str(error).partition(":")[0]
