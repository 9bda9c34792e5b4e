"""Every occurrence of a pattern: each event from which it can be completed, or each that completes it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.records import Records
from farpam_core.matching._occurrences import one_per_start
from farpam_core.matching.between import Between, witnesses_without
from farpam_core.matching.patterns import PatternSteps, spell_out, translate
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits


def starts(records: Records, pattern: PatternSteps, limits: Limits, between: Between = ()) -> Int32s:
    """A matrix of rows of `Records`: one witness for each event from which the pattern can be completed."""
    if any(between):
        return witnesses_without(records, pattern, between, limits)
    labels, offsets, symbols = spell_out([pattern], records.options.ties)
    _, rows = witnesses(records, labels, offsets, symbols, limits)
    return rows.reshape(-1, len(symbols))


def completions(records: Records, pattern: PatternSteps, limits: Limits, between: Between = ()) -> Int32s:
    """A matrix of rows of `Records`: one witness for each event that completes the pattern."""
    other_gaps = [()] * (len(pattern) - 1 - len(between))
    backwards = starts(mirrored(records), pattern[::-1], limits, [*between, *other_gaps][::-1])
    return backwards[:, ::-1]


def completing_rows(records: Records, patterns: Sequence[PatternSteps], limits: Limits) -> list[Int32s]:
    """For each pattern, the rows of `Records` that complete it."""
    if not patterns or not len(records.events):
        return [np.empty(0, np.int32) for _ in patterns]
    labels, offsets, symbols = spell_out([pattern[::-1] for pattern in patterns], records.options.ties)
    bounds, rows = witnesses(mirrored(records), labels, offsets, symbols, limits)
    lengths = np.diff(offsets)
    return [rows[start:stop:length] for start, stop, length in zip(bounds, bounds[1:], lengths, strict=False)]


def mirrored(records: Records) -> Records:
    """The same rows with time running backwards. Only the matcher may use them, as they are out of order."""
    earliest = -records.latest
    latest = earliest if records.latest is records.earliest else -records.earliest
    return replace(records, earliest=earliest, latest=latest)


def witnesses(
    records: Records, labels: Sequence[str], offsets: Int64s, symbols: Int32s, limits: Limits
) -> tuple[Int64s, Int32s]:
    """`starts` for many spelled patterns: where each one's rows begin, and the rows of all, end to end."""
    translation = translate(records, labels, symbols)

    def kernel(control: Control) -> tuple[Int64s, Int32s]:
        layout = Layout(records, translation.wanted, control, keep_rows=True)
        return one_per_start(layout, offsets, translation.symbols)

    return limits.run(kernel)


def record_of(records: Records, rows: Int32s | Int64s) -> Int64s:
    """The record that each row is in."""
    return records.offsets.searchsorted(rows, side="right") - 1
