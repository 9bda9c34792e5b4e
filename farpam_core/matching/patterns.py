"""Which records contain a pattern, and where. The pattern need not be frequent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.data.tree import JOINED
from farpam_core.errors import OptionError
from farpam_core.matching import _matching
from farpam_core.matching._presence import presence
from farpam_core.runtime.limits import Limits

#: A pattern as its steps: each a label, or under `ties=together` the labels at one time.
PatternSteps = Sequence[str | Sequence[str]]

_BITS_AT_ONCE = 1 << 30


@dataclass(frozen=True, eq=False)
class Matches:
    """The paper's ID list of a pattern, with a witness in each record."""

    records: Int64s  #: the records that contain it, rising
    rows: Int32s  #: for each of them, the rows of `Records.events` that make one occurrence, in its order


def find(records: Records, pattern: PatternSteps) -> Matches:
    labels, _, symbols = spell_out([pattern], records.options.ties)
    wanted, symbols, is_known = translate(records, labels, symbols)
    if not is_known.all():
        return Matches(np.empty(0, np.int64), np.empty((0, len(symbols)), np.int32))
    rows = Limits.of(records.options).run(
        lambda control: _matching.find(Layout(records, wanted, control, keep_rows=True), symbols)
    )
    found = np.flatnonzero(rows[:, 0] >= 0)
    return Matches(found, rows[found])


def count_records(records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s) -> Int64s:
    """How many records contain each pattern, spelled as by `PatternTree.spell` or `spell_out`."""
    blocks = presence_blocks(records, labels, offsets, symbols)
    return np.concatenate([np.empty(0, np.int64), *(counts for _, counts in blocks)])


def presence_blocks(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s
) -> Iterator[tuple[NDArray[np.uint64], Int64s]]:
    """A row of bits for each pattern, saying which records contain it, and the rows' counts.

    They come for so many patterns at a time as to keep memory small.
    """
    step = max(1, _BITS_AT_ONCE // max(len(records), 1))
    for start in range(0, len(offsets) - 1, step):
        part = offsets[start : start + step + 1]
        bits = _presence(records, labels, part - part[0], symbols[part[0] : part[-1]])
        yield bits, np.bitwise_count(bits).sum(axis=1, dtype=np.int64)


def _presence(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s
) -> NDArray[np.uint64]:
    wanted, symbols, is_known = translate(records, labels, symbols)
    if not wanted.any() or not len(records):
        return np.zeros((len(offsets) - 1, 1), np.uint64)
    bits = Limits.of(records.options).run(
        lambda control: presence(Layout(records, wanted, control), offsets, symbols)
    )
    bits[~np.logical_and.reduceat(is_known, offsets[:-1])] = 0
    return bits


def spell_out(patterns: Sequence[PatternSteps], ties: str) -> tuple[list[str], Int64s, Int32s]:
    """Labels, offsets and symbols for patterns given as text."""
    numbers: dict[str, int] = {}
    offsets, symbols = [0], []
    for pattern in patterns:
        steps = [[step] if isinstance(step, str) else sorted(set(step)) for step in pattern]
        if not steps or not all(steps):
            raise OptionError("a pattern and each of its steps need at least one label")
        if ties != "together" and any(len(step) > 1 for step in steps):
            raise OptionError("a step with several labels needs ties=together")
        for step in steps:
            symbols += [
                numbers.setdefault(label, len(numbers)) + JOINED * (i > 0) for i, label in enumerate(step)
            ]
        offsets.append(len(symbols))
    return list(numbers), np.array(offsets, np.int64), np.array(symbols, np.int32)


def translate(records: Records, labels: Sequence[str], symbols: Int32s) -> tuple[Bools, Int32s, Bools]:
    """Which labels of the records are needed, the symbols numbered over those, and which symbols exist."""
    numbers = {label: number for number, label in enumerate(records.labels)}
    own = np.array([numbers.get(label, -1) for label in labels], np.int32)[symbols & ~JOINED]
    wanted = np.zeros(len(records.labels) + 1, np.bool_)
    wanted[own] = True
    dense = np.where(own >= 0, np.cumsum(wanted, dtype=np.int32)[own] - 1, 0)
    return wanted[:-1], dense | (symbols & JOINED), own >= 0
