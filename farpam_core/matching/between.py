"""The occurrences of a pattern in which some labels must not come between the steps: `a -> !b -> c`.

The steps are given times as usual. An event is *between* two of them if it is not one of their own, and can
follow the first and be followed by the second, as `ties` has it.

The same sweep finds the occurrences in *proven* order: those in which every event of a step ends before any
event of the next step begins.
"""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from farpam_core.data._layout import Layout
from farpam_core.data.arrays import Bools, Int32s
from farpam_core.data.records import Records
from farpam_core.errors import OptionError
from farpam_core.matching._between import sweep_records
from farpam_core.matching.patterns import PatternSteps, checked_steps, spell_out, translate
from farpam_core.runtime._control import Control
from farpam_core.runtime.limits import Limits

#: For each gap between steps, the labels that must not come there. Gaps beyond its end have none.
Between = Sequence[Sequence[str]]


def witnesses_without(
    records: Records,
    pattern: PatternSteps,
    between: Between,
    limits: Limits,
    is_disjoint: bool = False,
    may_start: Bools | None = None,
) -> Int32s:
    """A matrix of rows of `Records`: one witness for each event from which the pattern can be completed.

    With `is_disjoint`, only for the occurrences that `count_by=occurrences` counts. `may_start` says of each
    row whether it can be a witness's first.
    """
    steps = checked_steps(pattern, records.options.ties)
    _check_inner_gap(records)
    _check_nesting(records, steps, between, is_disjoint)
    return _sweep(records, steps, between, limits, is_disjoint, may_start, is_proven=False)


def proven_witnesses(
    records: Records,
    pattern: PatternSteps,
    between: Between,
    limits: Limits,
    is_disjoint: bool = False,
    may_start: Bools | None = None,
) -> Int32s:
    """A matrix of rows of `Records`: a witness in proven order for each record that has one.

    With `is_disjoint`, one for each of the most segments that have one. `may_start` is as above.
    """
    steps = checked_steps(pattern, records.options.ties)
    if any(between):
        _check_nesting(records, steps, between, is_disjoint)
    return _sweep(records, steps, between, limits, is_disjoint, may_start, is_proven=True)


def _sweep(
    records: Records,
    steps: list[list[str]],
    between: Between,
    limits: Limits,
    is_disjoint: bool,
    may_start: Bools | None,
    is_proven: bool,
) -> Int32s:
    assert len(between) < len(steps)
    absent = [label for labels in between for label in labels]
    absent_after = np.array([step for step, labels in enumerate(between) for _ in labels], np.int32)
    each_absent = [[label] for label in absent]
    labels, offsets, symbols = spell_out([steps, *each_absent], records.options.ties)
    translation = translate(records, labels, symbols)
    present, absent_labels = np.split(translation.symbols, [offsets[1]])
    mask = None if may_start is None else may_start.view(np.uint8)

    def kernel(control: Control) -> Int32s:
        layout = Layout(records, translation.wanted, control, keep_rows=True)
        return sweep_records(layout, present, absent_labels, absent_after, mask, is_disjoint, is_proven)

    return limits.run(kernel).reshape(-1, len(present))


def _check_inner_gap(records: Records) -> None:
    if records.constraints.max_inner_gap is not None and records.constraints.ties == "any":
        raise OptionError(
            "a '!' between steps cannot be matched under both `max_inner_gap` and `ties=any`",
            "give `ties=strict`",
        )


def _check_nesting(records: Records, steps: list[list[str]], between: Between, is_disjoint: bool) -> None:
    """Refuses the cases in which it may help to take a label's events out of their order."""
    counts = Counter(label for step in steps for label in step)
    for gap, absent in enumerate(between):
        counts.update(label for label in absent if label in steps[gap] + steps[gap + 1])
    nested = _first_nested(records, [label for label, count in counts.items() if count > 1])
    if nested is not None:
        raise OptionError(
            "a pattern with '!' between steps cannot have {label!r} twice, "
            "since the interval of one such event lies inside that of another",
            label=nested,
        )
    nested = _first_nested(records, counts) if is_disjoint else None
    if nested is not None:
        raise OptionError(
            "the occurrences of a pattern with '!' between steps cannot be counted, "
            "since the interval of one {label!r} lies inside that of another",
            "give `count_by=records`",
            label=nested,
        )


def _first_nested(records: Records, labels: Iterable[str]) -> str | None:
    """The first of the labels of which some record has one event strictly inside another."""
    if records.earliest is records.latest:
        return None
    for label in labels:
        if label not in records.labels:
            continue
        rows = np.flatnonzero(records.label == records.labels.index(label))
        is_nested = np.sign(np.diff(records.earliest[rows])) * np.sign(np.diff(records.latest[rows])) < 0
        is_same_record = np.diff(records.offsets.searchsorted(rows, side="right")) == 0
        if (is_nested & is_same_record).any():
            return label
    return None
