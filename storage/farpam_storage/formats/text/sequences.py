"""Inputs that are sequences: SPMF, lines of labels, and lists of labels.

Each sequence is an entity. The time of a step is its position, from 1, unless SPMF gives it one.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, overload

import numpy as np

from farpam_core.data.arrays import Int32s
from farpam_core.data.events import Events, Texts
from farpam_core.messages import Message
from farpam_core.times import TICK_LIMIT, TICKS
from farpam_storage.formats.batch import REJECT_TEXT, Batch, Reject, quoting
from farpam_storage.formats.cells import Cells, renamed
from farpam_storage.formats.names import record_prefix
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.text._spmf import split_items
from farpam_storage.formats.text.header_names import separator, split_row
from farpam_storage.formats.text.lines import rest_of_line, with_newlines, without_lines

_ITEM_NAME = re.compile(rb"@ITEM=([0-9]+)=(.*\S)")
_FIRST_SEQUENCE = re.compile(rb"^[ \t]*([<0-9])", re.MULTILINE)
_LATEST_TIME = (TICK_LIMIT - 1) // TICKS
#: Unless a file is read whole, so many of its bad lines are listed, and the others are counted.
_MOST_REJECTS = 1000
#: A reject quotes so many characters of a word that is out of place.
_SHOWN_WORD = 40
#: A step of one of these types has several labels.
_ITEMSET_TYPES = (list, tuple, set, frozenset, np.ndarray)
#: These have a length, but are not steps in an order.
_NOT_SEQUENCE_TYPES = (str, bytes, set, frozenset, dict)
_NOT_A_LIST = Message("the row is not a list of labels")
_BAD_LABEL = Message("a label is empty or is not one value")


class _NumberedNames(Sequence[str]):
    """The names PREFIX1, PREFIX2 and so on. They are made only when they are asked for, which is seldom."""

    def __init__(self, prefix: str, numbers: Int32s) -> None:
        self._prefix = prefix
        self._numbers = numbers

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
            return _NumberedNames(self._prefix, self._numbers[index])
        return f"{self._prefix}{self._numbers[index]}"


def read_spmf(data: bytes, context: ReadContext) -> Batch:
    """Each line of the UTF-8 `data` is the entity FILE:LINE. If the first has times, all must have them."""
    data = _whole_lines(data, context.options)
    first = _FIRST_SEQUENCE.search(data)
    has_times = first is not None and first[1] == b"<"
    items = split_items(data, step=TICKS, has_times=has_times, latest=_LATEST_TIME)
    label = Cells(data, items.starts, items.ends).texts()
    if b"@" in data:
        names = {item.decode(): name.decode(errors="replace") for item, name in _ITEM_NAME.findall(data)}
        label = renamed(label, lambda item: names.get(item, item))
    # The copy lets go of the starts and ends, which share one array with the records.
    entity = Texts(items.records.copy(), _NumberedNames(record_prefix(context.path), items.record_lines))
    listed = items.faults if context.is_whole else items.faults[:_MOST_REJECTS]
    return Batch(
        Events(entity, label, items.times, items.times, dated=False),
        rejects=_spmf_rejects(data, listed, has_times=has_times),
        n_rows=len(items.record_lines) + len(items.faults),
        n_unlisted=len(items.faults) - len(listed),
    )


def _whole_lines(data: bytes, options: ReadOptions) -> bytes:
    """The text with a newline after each line. Lines that are skipped are empty."""
    return without_lines(with_newlines(data), options.skip_lines)


def _spmf_rejects(data: bytes, faults: list[tuple[int, int]], *, has_times: bool) -> list[Reject]:
    """`faults` has the number of each bad line, and the offset at which it goes wrong."""
    if has_times:
        example = Message(
            "a line of SPMF with times, up to {latest:,}, is like '<0> 1 2 -1 <5> 3 -1 -2'",
            latest=_LATEST_TIME,
        )
    else:
        example = Message("a line of SPMF is like '1 2 -1 3 -1 -2'")
    unfinished = Message("the sequence does not end with -2: {example}", example=example)
    before_word = Message("")
    after_word = Message(" is out of place: {example}", example=example)
    rejects = []
    for line, offset in faults:
        word = rest_of_line(data, offset).partition(" ")[0][:_SHOWN_WORD]
        reason = quoting(before_word, word, after_word) if word else unfinished
        line_start = data.rfind(b"\n", 0, offset) + 1
        rejects.append(Reject(line, rest_of_line(data, line_start), reason))
    return rejects


def read_sequence_lines(data: bytes, context: ReadContext) -> Batch:
    """Each line of the UTF-8 `data` is the entity FILE:LINE. Spaces or `delimiter` separate its labels."""
    sequences = []
    for line in _whole_lines(data, context.options).decode().split("\n"):
        sequences.append([label for label in _labels(line, context.options.delimiter) if label.strip()])
    batch = read_sequences(sequences, record_prefix(context.path))
    n_blank_lines = sequences.count([])
    return replace(batch, n_rows=len(sequences) - n_blank_lines)


def _labels(line: str, delimiter: str | None) -> list[str]:
    """Labels may be in quotes, as in a CSV file. Quotes that do not pair up are ordinary characters."""
    has_quoted_labels = '"' in line and line.count('"') % 2 == 0
    if delimiter is None:
        return split_row(line.replace("\t", " "), " ") if has_quoted_labels else line.split()
    return split_row(line, delimiter) if has_quoted_labels else line.split(separator(delimiter))


def read_sequences(sequences: Iterable[Any], prefix: str = "") -> Batch:
    """Each sequence is the entity of its number, from 1. A step is a label, or a collection of labels."""
    steps: list[Any] = []
    lengths = []
    rejects = []
    for number, sequence in enumerate(sequences, 1):
        if isinstance(sequence, _NOT_SEQUENCE_TYPES) or not hasattr(sequence, "__len__"):
            rejects.append(Reject(number, repr(sequence)[:REJECT_TEXT], _NOT_A_LIST))
            lengths.append(0)
        else:
            steps.extend(sequence)
            lengths.append(len(sequence))
    records = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
    first_steps = np.cumsum(lengths, dtype=np.int64) - lengths
    positions = np.arange(1, len(steps) + 1) - first_steps[records]
    times = positions.astype(np.int64) * TICKS
    labels = steps
    if any(issubclass(kind, _ITEMSET_TYPES) for kind in set(map(type, steps))):
        itemsets = [step if isinstance(step, _ITEMSET_TYPES) else (step,) for step in steps]
        sizes = list(map(len, itemsets))
        labels = [label for itemset in itemsets for label in itemset]
        records = np.repeat(records, sizes)
        times = np.repeat(times, sizes)
    cells = Cells.of(labels)
    entity = Texts(records, _NumberedNames(prefix, np.arange(1, len(lengths) + 1, dtype=np.int32)))
    events = Events(entity, cells.texts(), times, times, dated=False)
    bad_records = np.unique(records[cells.is_empty()])
    if len(bad_records):
        rejects += [Reject(record + 1, "", _BAD_LABEL) for record in bad_records.tolist()]
        events = events.take(~np.isin(records, bad_records))
    return Batch(events, rejects=sorted(rejects), n_rows=len(lengths))
