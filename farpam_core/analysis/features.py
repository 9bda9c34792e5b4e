"""Many patterns in many records: their counts, or the whole matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from farpam_core.analysis._features import count_pieces, set_bits
from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.errors import LimitError
from farpam_core.matching.patterns import presence_blocks, translate
from farpam_core.runtime.limits import Limits

#: For a cell that is not 0: its place and its value, by columns and then again by rows.
_BYTES_PER_CELL = 20


@dataclass(frozen=True, eq=False)
class Columns:
    """A sparse matrix: pattern i is in `records[offsets[i]:offsets[i + 1]]`, with those `values`."""

    offsets: Int64s
    records: Int32s
    values: Int32s


def tabulate(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s, occurrences: bool
) -> Columns:
    limits = Limits.of(records.options)
    sizes, members, n_cells = [np.zeros(1, np.int64)], [np.empty(0, np.int32)], 0
    for bits, counts in presence_blocks(records, labels, offsets, symbols):
        n_cells += int(counts.sum())
        check_size(n_cells, limits)
        sizes.append(counts)
        members.append(set_bits(bits, counts.sum()))
    starts, found = np.concatenate(sizes).cumsum(), np.concatenate(members)
    if not occurrences or not n_cells:
        return Columns(starts, found, np.ones(n_cells, np.int32))
    wanted, symbols, _ = translate(records, labels, symbols)
    values = limits.run(
        lambda control: count_pieces(Layout(records, wanted, control), offsets, symbols, starts, found)
    )
    return Columns(starts, found, values)


def check_size(n_cells: int, limits: Limits) -> None:
    if n_cells * _BYTES_PER_CELL > limits.max_bytes:
        raise LimitError(
            f"the matrix needs more than {limits.max_bytes / 2**20:,.0f} MB of memory: take fewer patterns, "
            "with `limit`, max_length or a higher min_support; or raise max_memory"
        )
