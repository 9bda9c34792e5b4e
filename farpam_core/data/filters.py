"""Choosing and ordering the patterns of a result, without spelling any of them out.

A *chain* is a glob for one step of a pattern, or several joined by arrows: `pump* -> trip`.
"""

from collections.abc import Sequence

import numpy as np

from farpam_core.data._tree import accepted
from farpam_core.data.arrays import Bools
from farpam_core.data.labels import matching
from farpam_core.data.result import Result
from farpam_core.errors import OptionError
from farpam_core.pattern_text import WrittenPattern

#: The automaton that matches a chain has a bit for each step and one for its start, 32 in all.
LONGEST_CHAIN = 31


def globs_of(chain: str, labels: Sequence[str]) -> list[str]:
    """The steps of a chain. A label that holds an arrow itself is one step."""
    is_written_as_pattern = "->" in chain or "→" in chain or chain.startswith('"')
    if chain in labels or not is_written_as_pattern:
        return [chain]
    written = WrittenPattern.parse(chain)
    if written.has_sets or written.absent is not None:
        raise OptionError(
            "a filter has one label or glob a step", "put one that holds & or ! in double quotes"
        )
    globs = written.labels
    if len(globs) > LONGEST_CHAIN:
        raise OptionError(
            "a filter can have at most {most} steps, not {n_steps:,}", most=LONGEST_CHAIN, n_steps=len(globs)
        )
    return globs


def containing(result: Result, chain: str) -> Result:
    """The patterns that have the chain's steps in order, with or without others between."""
    return result[_matches_chain(result, chain, anything_before=True, anything_after=True)]


def without(result: Result, chain: str) -> Result:
    """The patterns that `containing` leaves out."""
    return result[~_matches_chain(result, chain, anything_before=True, anything_after=True)]


def starting_with(result: Result, chain: str) -> Result:
    """The patterns whose first steps are those of the chain, with no others between."""
    return result[_matches_chain(result, chain, anything_before=False, anything_after=True)]


def ending_with(result: Result, chain: str) -> Result:
    """The patterns whose last steps are those of the chain, with no others between."""
    return result[_matches_chain(result, chain, anything_before=True, anything_after=False)]


def no_shorter_than(result: Result, length: int) -> Result:
    return result[result.nodes >= result.tree.first_longer_than(length - 1)]


def longest_first(result: Result) -> Result:
    """Patterns of one length keep their order."""
    level_sizes = np.diff(result.tree.level_starts)
    # NumPy sorts 16-bit keys by radix, in linear time.
    keys = np.repeat(np.arange(len(level_sizes), 0, -1, dtype=np.uint16), level_sizes)
    return result[keys.take(result.nodes).argsort(kind="stable")]


def _matches_chain(result: Result, chain: str, *, anything_before: bool, anything_after: bool) -> Bools:
    """For each pattern, whether it matches. State i of the automaton means that i steps have matched."""
    tree = result.tree
    globs = globs_of(chain, tree.labels)
    enters = np.zeros(len(tree.labels), np.uint32)
    for n_matched, glob in enumerate(globs, start=1):
        enters[matching(tree.labels, [glob])] |= 1 << n_matched

    start = 1
    final = 1 << len(globs)
    stays = 0
    if anything_before:
        stays |= start
    if anything_after:
        stays |= final
    if anything_before and anything_after:
        stays |= final - 1  # all the states between, too
    return accepted(tree.parent, tree.symbol, np.ascontiguousarray(result.nodes), enters, stays, final)
