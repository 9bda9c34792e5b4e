"""Which records contain a pattern, and where. The pattern need not be frequent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from farpam_core.data._layout import JOINED, Layout
from farpam_core.data.arrays import Bools, Int32s, Int64s
from farpam_core.data.labels import renumber
from farpam_core.data.records import Records
from farpam_core.errors import OptionError
from farpam_core.matching._occurrences import one_per_record
from farpam_core.matching._presence import presence
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits

#: A pattern as its steps: each a label, or under `ties=together` the labels at one time.
PatternSteps = Sequence[str | Sequence[str]]

#: The most pairs of a pattern and a record in one block of `presence_blocks`: 128 MB.
_BITS_AT_ONCE = 1 << 30


@dataclass(frozen=True, eq=False)
class RecordMatches:
    """The FARPAM paper's ID list of a pattern, with a witness in each record."""

    records: Int64s  #: the records that contain it, rising
    rows: Int32s  #: for each of them, the rows of `Records.events` that make one occurrence, in its order


class Translation(NamedTuple):
    """Some symbols, renumbered for a `Layout` that has only the labels that they use."""

    wanted: Bools  #: per label of the records, and one more that stands for every label that they lack
    symbols: Int32s
    is_known: Bools  #: per symbol, whether the records have its label


def find(records: Records, pattern: PatternSteps) -> RecordMatches:
    """The records that contain one pattern."""
    labels, _, symbols = spell_out([pattern], records.options.ties)
    translation = translate(records, labels, symbols)
    if not translation.is_known.all():
        return RecordMatches(np.empty(0, np.int64), np.empty((0, len(symbols)), np.int32))

    def kernel(control: Control) -> tuple[Bools, Int32s]:
        layout = Layout(records, translation.wanted, control, keep_rows=True)
        return one_per_record(layout, translation.symbols)

    is_contained, rows = Limits.of(records.options).run(kernel)
    found = np.flatnonzero(is_contained)
    return RecordMatches(found, rows[found])


def count_records(records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s) -> Int64s:
    """How many records contain each pattern, spelled as by `PatternTree.spell` or `spell_out`."""
    counts = [np.empty(0, np.int64)]
    for _, block_counts in presence_blocks(records, labels, offsets, symbols):
        counts.append(block_counts)
    return np.concatenate(counts)


def presence_blocks(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s
) -> Iterator[tuple[NDArray[np.uint64], Int64s]]:
    """A row of bits for each pattern, saying which records contain it, and the rows' counts.

    They come in blocks of patterns, which keeps memory small.
    """
    n_patterns = len(offsets) - 1
    block_size = max(1, _BITS_AT_ONCE // max(len(records), 1))
    for start in range(0, n_patterns, block_size):
        block_offsets = offsets[start : start + block_size + 1]
        block_symbols = symbols[block_offsets[0] : block_offsets[-1]]
        bits = _presence(records, labels, block_offsets - block_offsets[0], block_symbols)
        yield bits, np.bitwise_count(bits).sum(axis=1, dtype=np.int64)


def _presence(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s
) -> NDArray[np.uint64]:
    translation = translate(records, labels, symbols)
    if not translation.is_known.any() or not len(records):
        return np.zeros((len(offsets) - 1, 1), np.uint64)

    def kernel(control: Control) -> NDArray[np.uint64]:
        layout = Layout(records, translation.wanted, control)
        return presence(layout, offsets, translation.symbols)

    return Limits.of(records.options).run(kernel)


def spell_out(patterns: Sequence[PatternSteps], ties: str) -> tuple[list[str], Int64s, Int32s]:
    """Spells patterns that are given by their labels. The symbols refer to the list of labels returned."""
    numbers: dict[str, int] = {}
    offsets = [0]
    symbols = []
    for pattern in patterns:
        for step in checked_steps(pattern, ties):
            for place, label in enumerate(step):
                symbol = numbers.setdefault(label, len(numbers))
                if place > 0:
                    symbol |= JOINED
                symbols.append(symbol)
        offsets.append(len(symbols))
    return list(numbers), np.array(offsets, np.int64), np.array(symbols, np.int32)


def checked_steps(pattern: PatternSteps, ties: str) -> list[list[str]]:
    """The distinct labels of each step, sorted."""
    steps = [[step] if isinstance(step, str) else sorted(set(step)) for step in pattern]
    if not steps or not all(steps):
        raise OptionError("a pattern and each of its steps need at least one label")
    if ties != "together" and any(len(step) > 1 for step in steps):
        raise OptionError("a step with several labels needs `ties=together`")
    return steps


def translate(records: Records, labels: Sequence[str], symbols: Int32s) -> Translation:
    """Renumbers symbols, which refer to `labels`, for a search of the records."""
    unknown = len(records.labels)  # a label that no event has
    number_of_label = renumber(labels, records.labels, missing=unknown)
    number_of_symbol = number_of_label[symbols & ~JOINED]

    wanted = np.zeros(unknown + 1, np.bool_)
    wanted[number_of_symbol] = True
    number_in_layout = np.cumsum(wanted, dtype=np.int32) - 1
    renumbered = number_in_layout[number_of_symbol] | (symbols & JOINED)
    return Translation(wanted, renumbered, is_known=number_of_symbol != unknown)
