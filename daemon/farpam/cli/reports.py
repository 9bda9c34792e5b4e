"""What commands tell a person about the data that was read."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from farpam.cli.messages import as_typed_here, note
from farpam.cli.output import write_rows
from farpam.table.columns import Shown
from farpam.table.plain import Row
from farpam.table.text import shortened
from farpam_core.data.events import Events
from farpam_core.messages import Message, counted
from farpam_core.times import format_time

if TYPE_CHECKING:
    from farpam_core.signals.summary import SignalSummary
    from farpam_storage.formats.inputs.whole import LoadedInput

_MOST_LABELS = 20
_MOST_SIGNALS = 50
_MOST_REJECTS = 10


def summarise_events(events: Events, imports: Sequence["LoadedInput"]) -> None:
    """Writes to standard error the labels, signals and bad rows, and then the totals."""
    labels = _label_rows(events)
    _write_first(labels[:_MOST_LABELS], len(labels), "rarer label", {"share": ".1%"})
    signals = _signals(imports)
    _write_first([summary.row() for summary in signals[:_MOST_SIGNALS]], len(signals), "more signal", {})
    _note_signals(signals)
    rejects = [reject for each in imports for reject in each.rejects]
    rows = [
        {
            "file": each.file,
            "line": each.line,
            "rejected because": as_typed_here(each.reason),
            "text": each.text,
        }
        for each in rejects[:_MOST_REJECTS]
    ]
    _write_first(rows, len(rejects), "more bad row", {"line": "d", "text": shortened})
    note("", _totals(events, len(labels)))
    if not imports:
        return
    n_rows = sum(each.n_rows for each in imports)
    n_in_several = max(0, sum(len(each.events) for each in imports) - len(events))
    n_duplicates = sum(each.n_duplicates for each in imports) + n_in_several
    note(f"Read {counted(n_rows, 'row')}: {counted(n_duplicates, 'duplicate')}, {len(rejects):,} rejected.")
    if n_duplicates and all(each.readings is None for each in imports):
        note(Message("A duplicate repeats an entity, label and time. To keep it, name a column with `id`."))


def note_spoilt_input(imports: Sequence["LoadedInput"]) -> None:
    """What in the files may have spoilt an answer, for a command that is about something else."""
    _note_signals([summary for summary in _signals(imports) if summary.marker is not None])
    rejects = [reject for each in imports for reject in each.rejects]
    if rejects:
        sentence = Message(
            "Left out {rows}, which `farpam events` lists. "
            "The first is line {first.line} of {first.file!r}: {first.reason}",
            rows=counted(len(rejects), "bad row"),
            first=rejects[0],
        )
        note(sentence)


def _label_rows(events: Events) -> list[Row]:
    """The most frequent first."""
    counts = np.bincount(events.label.codes, minlength=len(events.label.names)).tolist()
    rows = [
        {"label": name, "events": count, "share": count / len(events)}
        for name, count in zip(events.label.names, counts, strict=True)
        if count
    ]
    return sorted(rows, key=lambda row: (-row["events"], row["label"]))


def _signals(imports: Sequence["LoadedInput"]) -> list["SignalSummary"]:
    summaries = []
    for each in imports:
        if each.readings and each.derived:
            from farpam_core.signals.summary import summarise

            summaries += summarise(each.readings, each.derived, is_renamed="rename" in each.used_options)
    return summaries


def _note_signals(summaries: Sequence["SignalSummary"]) -> None:
    for summary in summaries:
        note(*(Message("{sentence}.", sentence=sentence) for sentence in summary.notes))


def _write_first(rows: Sequence[Row], n_rows: int, noun: str, shown: Mapping[str, Shown]) -> None:
    """A table of the first of `n_rows`, and a line on the rest."""
    if rows:
        note("")
        write_rows(rows, "table", shown=shown, stream=sys.stderr)
    if n_rows > len(rows):
        note(f"... and {counted(n_rows - len(rows), noun)}")


def _totals(events: Events, n_labels: int) -> str:
    if len(events) == 0:
        return "No events."
    n_entities = int(np.count_nonzero(np.bincount(events.entity.codes)))
    first = format_time(int(events.earliest.min()), events.dated)
    last = format_time(int(events.latest.max()), events.dated)
    return (
        f"{counted(len(events), 'event')} of {counted(n_entities, 'entity', 'entities')}, "
        f"with {counted(n_labels, 'label')}, from {first} to {last}."
    )
