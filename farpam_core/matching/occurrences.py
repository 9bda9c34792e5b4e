"""Every occurrence of a pattern: each event from which it can be completed, or each that completes it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.data.tree import JOINED
from farpam_core.matching import _occurrences
from farpam_core.matching.patterns import PatternSteps, spell_out
from farpam_core.runtime.limits import Limits


def starts(records: Records, pattern: PatternSteps, limits: Limits) -> Int32s:
    """The rows of one witness for each event from which the pattern can be completed."""
    labels, offsets, symbols = spell_out([pattern], records.options.ties)
    return witnesses(records, labels, offsets, symbols, limits)[1].reshape(-1, len(symbols))


def completions(records: Records, pattern: PatternSteps, limits: Limits) -> Int32s:
    """The rows of one witness for each event that completes the pattern."""
    return starts(mirrored(records), pattern[::-1], limits)[:, ::-1]


def mirrored(records: Records) -> Records:
    """The same rows with time running backwards. Only the matcher may use them, as they are out of order."""
    earliest = -records.latest
    latest = earliest if records.latest is records.earliest else -records.earliest
    return replace(records, earliest=earliest, latest=latest)


def witnesses(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s, limits: Limits
) -> tuple[Int64s, Int32s]:
    """For many spelled patterns: where the witnesses of each begin, and the rows of all, end to end."""
    numbers = {label: number for number, label in enumerate(records.labels)}
    unknown = len(records.labels)  # a label that no event has
    own = np.array([numbers.get(label, unknown) for label in labels], np.int32)[symbols & ~JOINED]
    wanted = np.zeros(unknown + 1, np.bool_)
    wanted[own] = True
    dense = (np.cumsum(wanted, dtype=np.int32)[own] - 1) | (symbols & JOINED)
    return limits.run(
        lambda control: _occurrences.find(Layout(records, wanted, control, keep_rows=True), offsets, dense)
    )


def record_of(records: Records, rows: Int32s | Int64s) -> Int64s:
    return records.offsets.searchsorted(rows, side="right") - 1
