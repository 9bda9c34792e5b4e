"""What commands tell a person about the data that was read."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from farpam.cli.messages import as_typed_here, note
from farpam.table.tables import Row, Shown, table_lines, write_rows, write_table
from farpam_core.data.events import Events
from farpam_core.messages import counted
from farpam_core.times import format_time

if TYPE_CHECKING:
    from farpam_core.signals.summary import SignalSummary
    from farpam_storage.formats.whole import Import
    from farpam_storage.store.rejects import StoredReject

_MOST_LABELS = 20
_MOST_SIGNALS = 50
_MOST_REJECTS = 10
_ROW_WIDTH = 80


def write_rejects(rejects: Sequence["StoredReject"], format: str) -> None:
    columns = ["file", "line", "text", "reason", "time"]
    if format == "table":
        columns = ["time", "file", "line", "reason", "text"]
    write_rows([reject.row() for reject in rejects], format, columns, {"line": "d", "text": _shortened})


def summarise_events(events: Events, imports: Sequence["Import"]) -> None:
    """Writes to standard error the labels, signals and bad rows, and then the totals."""
    labels = _label_rows(events)
    _section(labels[:_MOST_LABELS], len(labels), "rarer label", {"share": ".1%"})
    signals = _signals(imports)
    _section([summary.row() for summary in signals[:_MOST_SIGNALS]], len(signals), "more signal")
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
    _section(rows, len(rejects), "more bad row", {"line": "d", "text": _shortened})
    note("", _totals(events, len(labels)))
    if imports:
        n_rows = sum(each.n_rows for each in imports)
        n_in_several = max(0, sum(len(each.events) for each in imports) - len(events))
        n_duplicates = sum(each.n_duplicates for each in imports) + n_in_several
        note(
            f"Read {counted(n_rows, 'row')}: {counted(n_duplicates, 'duplicate')}, {len(rejects):,} rejected."
        )
        if n_duplicates and all(each.readings is None for each in imports):
            note("A duplicate repeats an entity, label and time. To keep it, name a column with `id`.")


def note_doubts(imports: Sequence["Import"]) -> None:
    """What may have spoilt an answer, for a command that is about something else."""
    _note_signals([summary for summary in _signals(imports) if summary.marker is not None])
    if rejects := [reject for each in imports for reject in each.rejects]:
        note(
            f"Left out {counted(len(rejects), 'bad row')}, which `farpam events` lists. "
            f"The first is line {rejects[0].line} of {rejects[0].file!r}: {rejects[0].reason}"
        )


def _label_rows(events: Events) -> list[Row]:
    counts = np.bincount(events.label.codes, minlength=len(events.label.names)).tolist()
    ranked = sorted((-count, name) for count, name in zip(counts, events.label.names, strict=True) if count)
    return [{"label": name, "events": -count, "share": -count / len(events)} for count, name in ranked]


def _signals(imports: Sequence["Import"]) -> list["SignalSummary"]:
    with_readings = [(each.readings, each.derived) for each in imports if each.readings and each.derived]
    if not with_readings:
        return []
    from farpam_core.signals.summary import summarise

    return [summary for pair in with_readings for summary in summarise(*pair)]


def _note_signals(summaries: Sequence["SignalSummary"]) -> None:
    """Notes that differ only in their signal and their figures are said once."""
    alike: dict[tuple[str, float | None], list[tuple[str, str]]] = {}
    for summary in summaries:
        for sentence in summary.notes:
            wording = re.sub(r"[0-9][0-9,.]*", "", sentence.removeprefix(repr(summary.signal)))
            alike.setdefault((wording, summary.marker), []).append((summary.signal, sentence))
    for (_, sentence), *others in alike.values():
        names = _shortened(", ".join(repr(signal) for signal, _ in others))
        note(f"{sentence}." + f" Likewise {counted(len(others), 'other signal')}: {names}" * bool(others))


def _section(rows: Sequence[Row], n_rows: int, noun: str, shown: Shown | None = None) -> None:
    if rows:
        note("")
        write_table(table_lines(rows, list(rows[0]), shown), err=True)
    if n_rows > len(rows):
        note(f"... and {counted(n_rows - len(rows), noun)}")


def _totals(events: Events, n_labels: int) -> str:
    if len(events) == 0:
        return "No events."
    n_entities = int(np.count_nonzero(np.bincount(events.entity.codes)))
    first, last = (
        format_time(int(each), events.dated) for each in (events.earliest.min(), events.latest.max())
    )
    return (
        f"{counted(len(events), 'event')} of {counted(n_entities, 'entity', 'entities')}, "
        f"with {counted(n_labels, 'label')}, from {first} to {last}."
    )


def _shortened(text: str) -> str:
    return text if len(text) <= _ROW_WIDTH else text[: _ROW_WIDTH - 3] + "..."
