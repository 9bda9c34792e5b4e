"""Choosing and ordering the patterns of a result, without spelling any of them out.

A *chain* is a glob for one step of a pattern, or several joined by arrows: `pump* -> trip`.
"""

from collections.abc import Sequence

import numpy as np

from farpam_core.data._filters import accepted
from farpam_core.data.arrays import Bools
from farpam_core.data.labels import matching
from farpam_core.data.result import Result
from farpam_core.errors import OptionError
from farpam_core.pattern_text import WrittenPattern

#: The automaton has 32 bits, and one is for the empty pattern.
LONGEST_CHAIN = 31


def globs_of(chain: str, labels: Sequence[str]) -> list[str]:
    """The steps of a chain. A label that holds an arrow itself is one step."""
    if chain in labels or not ("->" in chain or "→" in chain or chain.startswith('"')):
        return [chain]
    written = WrittenPattern.parse(chain)
    if written.has_sets or written.absent is not None:
        raise OptionError("a filter has one label or glob a step: put one that holds & or ! in double quotes")
    globs = written.labels
    if len(globs) > LONGEST_CHAIN:
        raise OptionError(f"a filter can have at most {LONGEST_CHAIN} steps, not {len(globs):,}")
    return globs


def containing(result: Result, chain: str) -> Result:
    """The patterns that have the chain's steps in order, with or without others between."""
    return result[_follows(result, chain, anything_before=True, anything_after=True)]


def without(result: Result, chain: str) -> Result:
    return result[~_follows(result, chain, anything_before=True, anything_after=True)]


def starting_with(result: Result, chain: str) -> Result:
    return result[_follows(result, chain, anything_before=False, anything_after=True)]


def ending_with(result: Result, chain: str) -> Result:
    return result[_follows(result, chain, anything_before=True, anything_after=False)]


def no_shorter_than(result: Result, length: int) -> Result:
    starts = result.tree.level_starts
    return result[result.nodes >= int(starts[min(length, len(starts)) - 1])]


def longest_first(result: Result) -> Result:
    """Patterns of one length keep their order."""
    level_sizes = np.diff(result.tree.level_starts)
    # NumPy sorts 16-bit keys by radix, in linear time.
    keys = np.repeat(np.arange(len(level_sizes), 0, -1, dtype=np.uint16), level_sizes)
    return result[keys.take(result.nodes).argsort(kind="stable")]


def _follows(result: Result, chain: str, *, anything_before: bool, anything_after: bool) -> Bools:
    tree = result.tree
    globs = globs_of(chain, tree.labels)
    enters = np.zeros(len(tree.labels), np.uint32)
    for step, glob in enumerate(globs):
        enters[matching(tree.labels, [glob])] |= 2 << step
    final = 1 << len(globs)
    between = final - 2 if anything_before and anything_after else 0
    stays = anything_before | between | final * anything_after
    return accepted(tree.parent, tree.symbol, np.ascontiguousarray(result.nodes), enters, stays, final)
