"""The matrix of records by patterns: whether each record contains each pattern, or how often."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farpam_core.analysis._features import count_disjoint, disjoint_witnesses, set_bits
from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s, offsets_of
from farpam_core.data.records import Records
from farpam_core.errors import LimitError
from farpam_core.matching.patterns import PatternSteps, presence_blocks, spell_out, translate
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits

#: For a cell that is not 0: its place and its value, by columns and then again by rows.
_BYTES_PER_CELL = 20


@dataclass(frozen=True, eq=False)
class SparseColumns:
    """A sparse matrix: pattern i is in `records[offsets[i]:offsets[i + 1]]`, with those `values`."""

    offsets: Int64s
    records: Int32s
    values: Int32s


def tabulate(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s, occurrences: bool
) -> SparseColumns:
    """The matrix for patterns that are spelled as by `PatternTree.spell`.

    A cell is 1 if the record contains the pattern. With `occurrences`, it is the most intervals into which
    the record can be cut so that each contains the pattern.
    """
    limits = Limits.of(records.options)
    sizes = [np.empty(0, np.int64)]
    members = [np.empty(0, np.int32)]
    n_cells = 0
    for bits, counts in presence_blocks(records, labels, offsets, symbols):
        n_set = int(counts.sum())
        n_cells += n_set
        check_size(n_cells, limits)
        sizes.append(counts)
        members.append(set_bits(bits, n_set))
    starts = offsets_of(np.concatenate(sizes))
    found = np.concatenate(members)
    if not occurrences or not n_cells:
        return SparseColumns(starts, found, np.ones(n_cells, np.int32))
    translation = translate(records, labels, symbols)

    def kernel(control: Control) -> Int32s:
        layout = Layout(records, translation.wanted, control)
        return count_disjoint(layout, offsets, translation.symbols, starts, found)

    return SparseColumns(starts, found, limits.run(kernel))


def counted_occurrences(records: Records, pattern: PatternSteps, found: Int64s, limits: Limits) -> Int32s:
    """A matrix of rows of `Records`: a witness for each occurrence that `tabulate` counts, by record.

    `found` are the records that contain the pattern.
    """
    labels, _, symbols = spell_out([pattern], records.options.ties)
    if not len(found):
        return np.empty((0, len(symbols)), np.int32)
    translation = translate(records, labels, symbols)

    def kernel(control: Control) -> Int32s:
        layout = Layout(records, translation.wanted, control, keep_rows=True)
        return disjoint_witnesses(layout, translation.symbols, found.astype(np.int32))

    return limits.run(kernel)


def check_size(n_cells: int, limits: Limits) -> None:
    """Refuses a matrix whose cells that are not 0 would not fit the memory budget."""
    if n_cells * _BYTES_PER_CELL > limits.max_bytes:
        raise LimitError(
            "the matrix needs more than {megabytes:,.0f} MB of memory",
            "take fewer patterns, with `limit`, `max_length` or a higher `min_support`; "
            "or raise `max_memory`",
            megabytes=limits.max_bytes / 2**20,
        )
