"""Filters on patterns, which are applied without spelling any pattern out.

A *chain* is a glob for one step of a pattern, or several joined by arrows: `pump* -> trip`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from farpam_core.data._tree import accepted
from farpam_core.data.arrays import Bools, Int32s
from farpam_core.data.labels import matching
from farpam_core.data.tree import PatternTree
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
    if written.has_sets or written.absent_labels:
        raise OptionError(
            "a filter has one label or glob a step", "put one that holds & or ! in double quotes"
        )
    globs = written.labels
    if len(globs) > LONGEST_CHAIN:
        raise OptionError(
            "a filter can have at most {most} steps, not {n_steps:,}", most=LONGEST_CHAIN, n_steps=len(globs)
        )
    return globs


class Automaton(NamedTuple):
    """Matches a chain. State i is bit i, and means that i steps have matched; see `accepted`."""

    enters: NDArray[np.uint32]  #: per label, the states that it leads into
    stays: int  #: the states that outlast a step
    final: int

    @classmethod
    def of(cls, steps: Sequence[Bools], anything_before: bool, anything_after: bool) -> "Automaton":
        """Each of the steps says which labels match it."""
        enters = np.zeros(len(steps[0]), np.uint32)
        for n_matched, is_match in enumerate(steps, start=1):
            enters[is_match] |= 1 << n_matched

        start = 1
        final = 1 << len(steps)
        stays = 0
        if anything_before:
            stays |= start
        if anything_after:
            stays |= final
        if anything_before and anything_after:
            stays |= final - 1  # all the states between, too
        return cls(enters, stays, final)

    def accepts(self, parent: Int32s, symbol: Int32s, nodes: Int32s) -> Bools:
        """For each of the nodes of a tree, whether its pattern matches."""
        return accepted(parent, symbol, np.ascontiguousarray(nodes), *self)


@dataclass(frozen=True)
class Chain:
    """One filter. With anything before and after, other steps may also lie between the chain's."""

    text: str
    anything_before: bool = True
    anything_after: bool = True
    is_wanted: bool = True  #: whether the patterns that match pass, or the others

    def automaton(self, labels: Sequence[str]) -> Automaton:
        steps = [matching(labels, [glob]) for glob in globs_of(self.text, labels)]
        return Automaton.of(steps, self.anything_before, self.anything_after)

    def lets_pass(self, tree: PatternTree, nodes: Int32s) -> Bools:
        """For each node, whether its pattern passes this filter."""
        is_match = self.automaton(tree.labels).accepts(tree.parent, tree.symbol, nodes)
        return is_match if self.is_wanted else ~is_match
