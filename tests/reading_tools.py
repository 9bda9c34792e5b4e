"""Ways to read inputs as plain Python values, for the tests of reading."""

import io
from datetime import UTC, datetime

import openpyxl
import pyarrow.parquet as pq

from farpam_core.times import ticks_of
from farpam_storage.formats.batch import Batch
from farpam_storage.formats.inputs.files import read_file
from farpam_storage.formats.inputs.whole import read_batch
from farpam_storage.formats.options import ReadOptions


def batch_of(data, name="a.csv", changes=(), **options):
    """Reads the content of a file, given as text or bytes, or else a table. Bad rows are rejects."""
    options = ReadOptions.parse({"skip_bad_rows": True, **options})
    if not isinstance(data, str | bytes):
        return read_batch(data, options, changes)
    file = io.BytesIO(data.encode() if isinstance(data, str) else data)
    return Batch.concat(list(read_file(file, name, options, changes)))


def events_in(batch):
    """(entity, label, ticks) for each event, with the latest ticks too if they differ."""
    events = batch.events
    times = zip(events.earliest.tolist(), events.latest.tolist(), strict=True)
    rows = zip(events.entity.tolist(), events.label.tolist(), times, strict=True)
    return sorted((entity, label, *dict.fromkeys(time)) for entity, label, time in rows)


def readings_in(batch):
    """(entity, signal, ticks, number or state) for each reading."""
    if (readings := batch.readings) is None:
        return []
    values = readings.value.tolist()
    if readings.state:
        values = [
            state if value != value else value
            for value, state in zip(values, readings.state.tolist(), strict=True)
        ]
    return sorted(
        zip(readings.entity.tolist(), readings.signal.tolist(), readings.time.tolist(), values, strict=True)
    )


def clean_events(data, name="a.csv", **options):
    batch = batch_of(data, name, **options)
    assert not batch.rejects
    return events_in(batch)


def bad_lines(batch):
    return [reject.line for reject in batch.rejects]


def parquet(table, **options):
    pq.write_table(table, file := io.BytesIO(), **options)
    return file.getvalue()


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def at(text):
    """The ticks of an ISO time in UTC."""
    return ticks_of(datetime.fromisoformat(text).replace(tzinfo=UTC))
