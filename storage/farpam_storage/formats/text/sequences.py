"""Inputs that are sequences: SPMF, text and lists. The position, from 1, is the time, unless SPMF has one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from farpam_core.data.arrays import Int32s
from farpam_core.data.events import Events, Texts
from farpam_core.times import TICK_LIMIT, TICKS
from farpam_storage.formats.batch import REJECT_TEXT, Batch, Reject
from farpam_storage.formats.cells import Cells, renamed
from farpam_storage.formats.names import record_prefix
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.convert import Job
from farpam_storage.formats.text._spmf import split_items
from farpam_storage.formats.text.header_names import separator, split_row
from farpam_storage.formats.text.lines import rest_of_line, with_newlines, without_lines

_ITEM_NAME = re.compile(rb"@ITEM=([0-9]+)=(.*\S)")
_FIRST_SEQUENCE = re.compile(rb"^[ \t]*([<0-9])", re.MULTILINE)
_LATEST = (TICK_LIMIT - 1) // TICKS
#: The daemon gets this many bad lines of a file, and the count of the rest.
_MOST_REJECTS = 1000
_MANY = (list, tuple, set, frozenset, np.ndarray)


class _Numbered(Sequence[str]):
    """The names PREFIX1, PREFIX2 and so on, made only when they are asked for: mining seldom does."""

    def __init__(self, prefix: str, numbers: Int32s) -> None:
        self._prefix, self._numbers = prefix, numbers

    def __len__(self) -> int:
        return len(self._numbers)

    def __iter__(self) -> Iterator[str]:
        return (f"{self._prefix}{number}" for number in self._numbers.tolist())

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[str]: ...
    def __getitem__(self, index: int | slice) -> str | Sequence[str]:
        if isinstance(index, slice):
            return _Numbered(self._prefix, self._numbers[index])
        return f"{self._prefix}{self._numbers[index]}"


def read_spmf(data: bytes, job: Job) -> Batch:
    """Each line is the entity NAME:LINE. If the first sequence has times, all must have them."""
    data = _whole_lines(data, job.options)
    first = _FIRST_SEQUENCE.search(data)
    has_times = first is not None and first[1] == b"<"
    starts, ends, records, times, lines, faults = split_items(data, TICKS, has_times, _LATEST)
    label = Cells(data, starts, ends).texts()
    if b"@" in data:
        names = {item.decode(): text.decode(errors="replace") for item, text in _ITEM_NAME.findall(data)}
        label = renamed(label, lambda item: names.get(item, item))
    events = Events(
        Texts(records.copy(), _Numbered(record_prefix(job.path), lines)), label, times, times, dated=False
    )
    listed = faults[:_MOST_REJECTS] if job.numberings is None else faults
    rejects = [
        Reject(line, rest_of_line(data, data.rfind(b"\n", 0, at) + 1), _fault(data, at, has_times))
        for line, at in listed
    ]
    return Batch(
        events, rejects=rejects, n_rows=len(lines) + len(faults), n_unlisted=len(faults) - len(listed)
    )


def _whole_lines(data: bytes, options: ReadOptions) -> bytes:
    """The text with a newline after each line. Lines that are skipped are empty."""
    data = with_newlines(data)
    data = without_lines(data, options.skip_lines)
    return data if data.endswith(b"\n") else data + b"\n"


def _fault(data: bytes, at: int, has_times: bool) -> str:
    word = rest_of_line(data, at).split(" ")[0][:40]
    problem = f"{word!r} is out of place" if word else "the sequence does not end with -2"
    if has_times:
        return f"{problem}: a line of SPMF with times, up to {_LATEST:,}, is like '<0> 1 2 -1 <5> 3 -1 -2'"
    return f"{problem}: a line of SPMF is like '1 2 -1 3 -1 -2'"


def read_sequence_lines(data: bytes, job: Job) -> Batch:
    """Each line is the entity NAME:LINE. Spaces part its labels, unless there is a `delimiter`."""
    lines = _whole_lines(data, job.options).decode().split("\n")
    sequences = [list(filter(str.strip, _labels(line, job.options.delimiter))) for line in lines]
    batch = read_sequences(sequences, record_prefix(job.path))
    return replace(batch, n_rows=sum(map(bool, sequences)))


def _labels(line: str, delimiter: str | None) -> list[str]:
    """Labels may be in quotes, as in a CSV file. A line whose quotes do not pair up has none."""
    if '"' not in line or line.count('"') % 2:
        return line.split(delimiter and separator(delimiter))
    return split_row(line if delimiter else line.replace("\t", " "), delimiter or " ")


def read_sequences(sequences: Iterable[Any], prefix: str = "") -> Batch:
    """Each sequence is the entity of its number, from 1. A step is a label, or a collection of labels."""
    steps: list[Any] = []
    lengths, rejects = [], []
    for number, sequence in enumerate(sequences, 1):
        if isinstance(sequence, str | bytes | set | frozenset | dict) or not hasattr(sequence, "__len__"):
            rejects.append(Reject(number, repr(sequence)[:REJECT_TEXT], "the row is not a list of labels"))
            sequence = ()
        steps.extend(sequence)
        lengths.append(len(sequence))
    records = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    times = (np.arange(len(steps)) - (np.cumsum(lengths, dtype=np.int64) - lengths)[records] + 1).astype(
        np.int64
    ) * TICKS
    if any(issubclass(kind, _MANY) for kind in set(map(type, steps))):
        itemsets = [step if isinstance(step, _MANY) else (step,) for step in steps]
        sizes = list(map(len, itemsets))
        steps = [label for itemset in itemsets for label in itemset]
        records, times = np.repeat(records, sizes), np.repeat(times, sizes)
    cells = Cells.of(steps)
    entity = Texts(records, _Numbered(prefix, np.arange(1, len(lengths) + 1, dtype=np.int32)))
    events = Events(entity, cells.texts(), times, times, dated=False)
    if len(bad := np.unique(records[cells.is_empty()])):
        rejects += [Reject(record + 1, "", "a label is empty or is not one value") for record in bad.tolist()]
        events = events.take(~np.isin(records, bad))
    return Batch(events, rejects=sorted(rejects), n_rows=len(lengths))
