"""Reads the messages of a broker, many at a time, and each as if it had come alone.

Which messages share a batch is chance, so it must not decide what they give. Messages with the same keys are
converted together, which is quick. Where they may have had a say in how the others are read, they are halved
and converted again.
"""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from farpam_core.errors import InputError
from farpam_core.messages import Message
from farpam_storage.formats.batch import REJECT_TEXT, Batch, Reject
from farpam_storage.formats.cells import canonical
from farpam_storage.formats.envelope import ARRIVAL, is_topic_column, named_columns, topic_cell
from farpam_storage.formats.inferences import Inferences
from farpam_storage.formats.objects import NOT_AN_OBJECT, LocatedValue, located_table
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.rows.context import ReadContext
from farpam_storage.formats.rows.convert import convert
from farpam_storage.formats.rows.lifecycle import with_ends
from farpam_storage.formats.text.payloads import payload_rows, payload_text

#: As in 1,234, the only kind of number that another number could settle.
_UNCLEAR_COMMA = re.compile(r",\d{3}")
_OTHER_KIND = {
    True: Message("the time is a plain number, and the store holds dates: give `time_unit`"),
    False: Message("the time is a date, and the store holds plain numbers"),
}


class Delivery(NamedTuple):
    """A message as it came."""

    number: int  #: stands for the line in a reject. No two messages of a batch share it.
    topic: str
    payload: bytes
    arrival: int  #: in ticks


class _Parsed(NamedTuple):
    delivery: Delivery
    rows: list[dict[str, Any]]


def read_messages(
    deliveries: Sequence[Delivery],
    options: ReadOptions,
    *,
    changes: Sequence[str] = (),
    dated: bool | None = None,
) -> Batch:
    """All the rows in the messages. Whatever cannot be read is a reject.

    `dated` is the store's kind of time. If it has none yet, the kind that most rows have counts.
    """
    context = ReadContext(options, changes, is_fragment=True, is_message=True, dated=dated)
    batches = list(_MessageReader(context).batches(deliveries))
    n_rows_by_kind = {True: 0, False: 0}
    for batch in batches:
        rows = batch.events or batch.readings
        if rows:
            n_rows_by_kind[rows.dated] += batch.n_rows
    if all(n_rows_by_kind.values()):
        most_are_dated = n_rows_by_kind[True] >= n_rows_by_kind[False]
        return read_messages(deliveries, options, changes=changes, dated=most_are_dated)
    together = Batch.concat(batches)
    together = with_ends(together, lambda label: label in together.events.label.names)
    return replace(together, rejects=sorted(together.rejects, key=lambda reject: reject.line))


class _MessageReader:
    """A row gets only those columns of the envelope that an option names.

    A named column has its role before any is looked for, so no glob or usual name finds one of these.
    """

    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._options = context.options
        named = named_columns(context.options)
        self._topic_columns = [name for name in named if is_topic_column(name)]
        self._needs_arrival = ARRIVAL in named
        self._cells_by_topic: dict[str, dict[str, str]] = {}

    def batches(self, deliveries: Sequence[Delivery]) -> Iterator[Batch]:
        by_shape: defaultdict[Hashable, list[_Parsed]] = defaultdict(list)
        rejects = []
        for delivery in deliveries:
            try:
                text = payload_text(delivery.payload, self._options.encoding)
                values = payload_rows(text)
            except InputError as error:
                rejects.append(self._reject(delivery, error.message))
                continue
            rows = [value for value in values if isinstance(value, dict)]
            if len(rows) < len(values):
                rejects.append(self._reject(delivery, NOT_AN_OBJECT))
            if not rows:
                continue
            is_unclear = not self._options.decimal and _UNCLEAR_COMMA.search(text)
            shape = delivery.number if is_unclear else _keys_of(rows)
            by_shape[shape].append(_Parsed(delivery, rows))
        yield Batch(rejects=rejects, n_rows=len(rejects))
        for alike in by_shape.values():
            self._add_envelopes(alike)
            yield from self._independent_batches(alike)

    def _add_envelopes(self, messages: list[_Parsed]) -> None:
        if self._topic_columns:
            for delivery, rows in messages:
                cells = self._topic_cells(delivery.topic)
                for row in rows:
                    row.update(cells)
        if self._needs_arrival:
            ticks = np.array([message.delivery.arrival for message in messages], "datetime64[us]")
            times = np.datetime_as_string(ticks, timezone="UTC").tolist()
            for message, time in zip(messages, times, strict=True):
                for row in message.rows:
                    row[ARRIVAL] = time

    def _topic_cells(self, topic: str) -> dict[str, str]:
        if topic not in self._cells_by_topic:
            self._cells_by_topic[topic] = {name: topic_cell(topic, name) for name in self._topic_columns}
        return self._cells_by_topic[topic]

    def _independent_batches(self, messages: list[_Parsed]) -> Iterator[Batch]:
        """A row may be bad only beside others, as one in °F is. A date may be clear only beside others."""
        inferences = Inferences()
        batch = self._converted(messages, inferences)
        has_inferred_order = inferences.date_orders != Inferences.date_orders
        if len(messages) == 1 or not (batch.n_rejected or has_inferred_order):
            yield batch
            return
        middle = len(messages) // 2
        yield from self._independent_batches(messages[:middle])
        yield from self._independent_batches(messages[middle:])

    def _converted(self, messages: list[_Parsed], inferences: Inferences) -> Batch:
        rows = [row for message in messages for row in message.rows]
        origins = [message.delivery for message in messages for _ in message.rows]

        def locate_row(index: int) -> LocatedValue:
            return LocatedValue(origins[index].number, None, _shown(origins[index]))

        try:
            batch = convert(located_table(rows, locate_row), self._context, inferences)
            self._check_kind_of_time(batch)
        except InputError as error:
            rejects = [self._reject(message.delivery, error.message) for message in messages]
            return Batch(rejects=rejects, n_rows=len(rejects))
        if len(messages) == 1:  # or else the rejects are not used
            entity = self._entity_in(messages[0].delivery.topic)
            rejects = [reject._replace(entity=reject.entity or entity) for reject in batch.rejects]
            return replace(batch, rejects=rejects)
        return batch

    def _check_kind_of_time(self, batch: Batch) -> None:
        """`time_unit` and `time_format` give dates, whatever the store holds."""
        dated = self._context.dated
        rows = batch.events or batch.readings
        if rows and dated is not None and rows.dated != dated:
            raise InputError(_OTHER_KIND[dated])

    def _reject(self, delivery: Delivery, reason: Message) -> Reject:
        return Reject(delivery.number, _shown(delivery), reason, entity=self._entity_in(delivery.topic))

    def _entity_in(self, topic: str) -> str | None:
        """The entity, if the topic alone names it. That lets `forget` find a reject with any payload."""
        columns = self._options.entity
        if not all(map(is_topic_column, columns)):
            return None
        return canonical(" ".join(topic_cell(topic, column).strip() for column in columns)) or None


def _keys_of(rows: list[dict[str, Any]]) -> Hashable:
    """The same for two lists of rows only if they have the same keys, at every depth."""
    keys: list[Hashable] = []
    waiting = list(rows)
    while waiting:
        row = waiting.pop()
        keys.append(tuple(row))
        for key, value in row.items():
            if type(value) is dict:
                keys.append(key)
                waiting.append(value)
    return tuple(keys)


def _shown(delivery: Delivery) -> str:
    """The text of a reject: the topic and the payload."""
    payload = delivery.payload[:REJECT_TEXT].decode(errors="backslashreplace").replace("\0", "\\x00")
    return f"{delivery.topic} {payload}"[:REJECT_TEXT]
