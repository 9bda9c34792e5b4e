"""The answer of `match`."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from farpam.table.listing import (
    Listing,
    Row,
    duration_text,
    limits_for,
    plain_durations,
    plain_times,
    rows_of,
)
from farpam_core.analysis.match import Proof, deadlines, next_with_label, prove
from farpam_core.analysis.onsets.spans import Onsets
from farpam_core.data.arrays import Int32s, Int64s
from farpam_core.data.events import Events
from farpam_core.data.records import Records, cut
from farpam_core.messages import counted, did_you_mean
from farpam_core.options.onsets import MatchOptions
from farpam_core.pattern_text import WrittenPattern


@dataclass(frozen=True, eq=False, repr=False)
class Matches(Listing):
    """The records that match, each with one witness."""

    key = "matches"

    proof: Proof
    options: MatchOptions
    in_controls: tuple[int, int] | None  #: with `before` or `after`: the controls that match, and all of them

    @property
    def records(self) -> Records:
        return self.proof.records

    @property
    def found(self) -> Int64s:
        return self.proof.found

    @property
    def strict_count(self) -> int:
        return self.proof.strict_count

    def __len__(self) -> int:
        return len(self.found)

    def about(self) -> Row:
        about = {
            "pattern": str(self.proof.pattern),
            "count": len(self),
            "records": len(self.records),
            "support": len(self) / max(len(self.records), 1),
            "strict_count": self.strict_count,
            "delays": plain_durations(self.proof.delays()),
            "unknown_labels": self._unknown_labels(),
            "options": self.options.non_default(),
        }
        return about | dict(zip(("control_count", "controls"), self.in_controls or (), strict=False))

    def columns(self, rows: slice) -> dict[str, list[Any]]:
        records, found, witnesses = self.records, self.found[rows], self.proof.rows[rows]
        times = records.events.midpoints
        columns = {
            "entity": records.entity.take(found).tolist(),
            "record": plain_times(records.start[found], records.events.dated),
            "witness": witness_rows(records, witnesses),
            "span": plain_durations(times[witnesses[:, -1]] - times[witnesses[:, 0]]),
        }
        absent = self.proof.pattern.absent
        return columns if absent is None else columns | absence_columns(records, witnesses, absent)

    def notes(self) -> list[str]:
        dated, unit = self.records.events.dated, "record"
        if self.options.target:
            unit = "stretches " + ("before" if self.options.before else "after") + " an onset"
        whole = counted(len(self.records), unit, unit if self.options.target else None)
        notes = [f"{self.proof.pattern} is in {len(self):,} of {whole} ({self.about()['support']:.1%})."]
        if self.in_controls:
            count, n_controls = self.in_controls
            notes.append(
                f"It is in {count:,} of {counted(n_controls, 'control')} ({count / max(n_controls, 1):.1%})."
            )
        if self.options.ties == "any" and (len(self.proof.pattern.steps) > 1 or self.proof.pattern.absent):
            notes.append(
                f"In strict order, where events at one time do not follow each other: {self.strict_count:,}."
            )
        if delays := plain_durations(self.proof.delays()):
            notes.append(
                f"Typical delays between steps: {', '.join(duration_text(each, dated) for each in delays)}."
            )
        for label in self._unknown_labels():
            if label in self.records.events.label.names:
                notes.append(
                    f"The label {label!r} is left out or renamed by `include`, `exclude` or `group`."
                )
            elif set(label) & set("*?"):
                notes.append(f"No event has the label {label!r}: to match a glob, name it with `group`.")
            else:
                notes.append(f"No event has the label {label!r}{did_you_mean(label, self.records.labels)}")
        return notes

    def _unknown_labels(self) -> list[str]:
        pattern = self.proof.pattern
        labels = dict.fromkeys([*pattern.labels, *filter(None, [pattern.absent])])
        return [label for label in labels if label not in self.records.labels]


def find_matches(
    events: Events, pattern: Any, options: MatchOptions, deadline: float | None = None
) -> Matches:
    written, limits = WrittenPattern.parse(pattern), limits_for(options, deadline)
    if written.has_sets:
        options = replace(options, ties="together")
    if not options.target:
        return Matches(prove(cut(events, options), written, limits), options, None)
    onsets = Onsets.of(events, options)
    proof, control = (prove(each, written, limits, False) for each in (onsets.stretches(), onsets.controls()))
    return Matches(proof, options, (len(control.found), len(control.records)))


def witness_rows(records: Records, witnesses: Int32s) -> list[list[Row]]:
    """For each witness its events, with their intervals widened by the uncertainty."""
    rows, events, length = witnesses.ravel(), records.events, witnesses.shape[1]
    time = earliest = latest = plain_times(events.midpoints[rows], events.dated)
    if records.options.clock == "time" and (records.earliest[rows] != records.latest[rows]).any():
        earliest, latest = (
            plain_times(ends[rows], events.dated) for ends in (records.earliest, records.latest)
        )
    labels = list(map(records.labels.__getitem__, records.label_of_code[records.codes[rows]].tolist()))
    steps = rows_of({"event": labels, "time": time, "earliest": earliest, "latest": latest})
    return [steps[start : start + length] for start in range(0, len(steps), length)]


def absence_columns(records: Records, witnesses: Int32s, label: str) -> dict[str, list[Any]]:
    """When the label was due, whether the data ends before that, and when it came after all."""
    events, due = records.events, deadlines(records, witnesses)
    late = next_with_label(records, witnesses[:, -1], label)
    came = plain_times(events.midpoints[late], events.dated)
    end = events.midpoints.max(initial=np.iinfo(np.int64).min)
    return {
        "deadline": [None] * len(late) if due is None else plain_times(due, events.dated),
        "pending": [False] * len(late) if due is None else (due > end).tolist(),
        "came": [time if row >= 0 else None for time, row in zip(came, late.tolist(), strict=True)],
    }
