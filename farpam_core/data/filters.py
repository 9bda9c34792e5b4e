"""Choosing and ordering the patterns of a result, without spelling any of them out."""

from collections.abc import Iterable

import numpy as np

from farpam_core.data.chains import Chain
from farpam_core.data.result import Result


def passing(result: Result, chains: Iterable[Chain]) -> Result:
    for chain in chains:
        result = result[chain.lets_pass(result.tree, result.nodes)]
    return result


def no_shorter_than(result: Result, length: int) -> Result:
    return result[result.nodes >= result.tree.first_longer_than(length - 1)]


def longest_first(result: Result) -> Result:
    """Patterns of one length keep their order."""
    level_sizes = np.diff(result.tree.level_starts)
    # NumPy sorts 16-bit keys by radix, in linear time.
    keys = np.repeat(np.arange(len(level_sizes), 0, -1, dtype=np.uint16), level_sizes)
    return result[keys.take(result.nodes).argsort(kind="stable")]
