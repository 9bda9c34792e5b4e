"""Turns rows into readings: those with a signal to a column, and those with one reading to a row."""

from collections.abc import Callable

import numpy as np

from farpam_core.data.arrays import Bools, Int64s
from farpam_core.data.events import Texts
from farpam_core.signals.readings import Readings
from farpam_storage.formats.cells import Column
from farpam_storage.formats.rows.columns import quoted
from farpam_storage.formats.rows.conversion import Conversion
from farpam_storage.formats.rows.measures import Measures, read_measures


def keep_rows_with_signals(conversion: Conversion) -> None:
    """Leaves out the objects that have none of the signals, such as the other metrics of a feed."""
    rows = conversion.rows
    has_signal = np.zeros(rows.n_rows, np.bool_)
    for signal in conversion.plan.signals:
        has_signal |= ~rows.cells(signal.column).is_empty()
        if has_signal.all():
            return
    rows.keep(has_signal)


def wide_readings(conversion: Conversion, entity: Texts, owner: Texts | None, time: Int64s) -> Readings:
    """`owner` goes before the name of each signal. A bad cell makes a reject, but costs no other reading.

    Objects have whatever keys their sender likes, so there a glob leaves out those that only ever hold text.
    """
    rows, findings = conversion.rows, conversion.findings
    is_sound = rows.is_good.copy()
    present, numeric = set(rows.table.names), set(findings.numeric)
    _check_own_times(conversion)
    parts = []
    for name, column, is_state, is_named in conversion.plan.signals:
        if present.isdisjoint(column):
            continue
        signal = Texts.repeat(name, rows.n_rows)
        if owner:
            signal = Texts(owner.codes, [f"{prefix} {name}" for prefix in owner.names])
        part, measures = _readings(
            conversion, entity, signal, time, column, np.full(rows.n_rows, is_state), is_sound
        )
        parts.append(part)
        may_be_text = rows.table.is_sparse and not is_named and name not in numeric
        if may_be_text and measures.is_text:
            advice = (
                f"name it with `changes` if it holds states, or give `signal` {quoted('!' + name)} as well"
            )
            conversion.warnings.append(f"{quoted(name)} holds text, so it is left out: {advice}.")
        else:
            rows.refuse(measures.is_bad, measures.reason)
        if may_be_text and len(part):
            findings.numeric = (*findings.numeric, name)
    return Readings.concat(parts)


def _check_own_times(conversion: Conversion) -> None:
    """Trend exports repeat the column of times before each signal, and the times in a row need not agree."""
    time = conversion.plan.time[-1][0]
    stem, _, number = time.rpartition("#")
    if not number.isdigit() or time not in conversion.sample:
        return
    signals = {signal.column[0] for signal in conversion.plan.signals}
    own_time = time
    for name in conversion.sample:
        if name.rpartition("#")[0] == stem:
            own_time = name
        elif name in signals and conversion.sample[own_time] != conversion.sample[time]:
            conversion.warnings.append(
                f"{quoted(name)} is read at the times in {quoted(time)}, but follows {quoted(own_time)}: "
                "if those are its times, read it by itself, with that `time`."
            )
            return


def long_readings(
    conversion: Conversion, entity: Texts, signal: Texts, time: Int64s, holds_states: Callable[[str], bool]
) -> Readings:
    rows = conversion.rows
    is_state = np.array([holds_states(name) for name in signal.names], np.bool_)[signal.codes]
    readings, measures = _readings(
        conversion, entity, signal, time, conversion.plan.value, is_state, rows.is_good
    )
    rows.refuse(measures.is_bad, measures.reason)
    return readings


def _readings(
    conversion: Conversion,
    entity: Texts,
    signal: Texts,
    time: Int64s,
    column: Column,
    is_state: Bools,
    is_sound: Bools,
) -> tuple[Readings, Measures]:
    """The readings that one column has in the sound rows, and what is wrong with its other cells."""
    if is_state.all():
        measures = Measures(np.full(len(time), np.nan), np.zeros(len(time), np.bool_), lambda _: "")
    else:
        measures = read_measures(conversion, column, signal, ~is_state)
    is_there, state = ~np.isnan(measures.values), None
    if is_state.any():
        state = conversion.rows.cells(column).without(~is_state).texts()
        markers = {"", *conversion.options.missing}
        is_there |= np.array([name not in markers for name in state.names], np.bool_)[state.codes]
    dated, zone = bool(conversion.findings.dated), conversion.options.timezone or "UTC"
    readings = Readings(entity, signal, time, measures.values, dated, state, zone)
    return readings.take(is_there & is_sound), measures
