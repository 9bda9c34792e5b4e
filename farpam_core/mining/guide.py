"""Filters as a guide to the search, which then leaves out the branches in which no pattern can pass them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from farpam_core.data.chains import Chain

_MOST_STATES = 64


class Guide(NamedTuple):
    """The automata of several chains side by side in one word, with a bit for each state."""

    enters: NDArray[np.uint64]  #: per label, as in `Automaton`
    start: int  #: the states of the empty pattern
    stays: int
    forbidden: int  #: the final states of the chains that a pattern must not match
    required: NDArray[np.uint64]  #: for each chain that it must match, all of its states


def guide_for(chains: Sequence[Chain], labels: Sequence[str]) -> Guide:
    """Chains for which the word has no room are left out, so the search finds more than they keep."""
    enters = np.zeros(len(labels), np.uint64)
    start = stays = forbidden = 0
    required = []
    n_states = 0
    for chain in chains:
        automaton = chain.automaton(labels)
        width = automaton.final.bit_length()
        if n_states + width > _MOST_STATES:
            continue
        enters |= automaton.enters.astype(np.uint64) << np.uint64(n_states)
        start |= 1 << n_states
        stays |= automaton.stays << n_states
        if chain.is_wanted:
            required.append((2**width - 1) << n_states)
        else:
            forbidden |= automaton.final << n_states
        n_states += width
    return Guide(enters, start, stays, forbidden, np.array(required, np.uint64))
