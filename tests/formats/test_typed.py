"""Typed columns and workbooks give what a clean CSV file of the same values does."""

import io
import zipfile
from datetime import datetime, time, timedelta
from decimal import Decimal
from uuid import UUID

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from farpam_storage.formats.batch import FileError
from reading_tools import at, bad_lines, batch_of, clean_events, parquet, readings_in, workbook

SECOND = 1_000_000
#: These differ only in where they have a byte that is a space.
UUIDS = [UUID(bytes=b" " + b"\x01" * 15), UUID(bytes=b"\x01" * 15 + b" ")]
BYTES = pa.array([each.bytes for each in UUIDS], pa.binary(16))
DECIMALS = [Decimal("12345678901.00"), Decimal("0.00")]
ENTITIES = {
    "floats": (pa.array([12345678901.0, 0.5, -1e15]), ["12345678901", "0.5", "-1000000000000000"]),
    "float32": (pa.array([2e10, 0.1], pa.float32()), ["20000000000", "0.1"]),
    "decimals": (pa.array(DECIMALS), ["12345678901", "0"]),
    "long decimals": (pa.array(DECIMALS, pa.decimal128(38, 18)), ["12345678901", "0"]),
    "uuids": (BYTES.cast(pa.uuid()), list(map(str, UUIDS))),
    "bytes of uuids": (BYTES, list(map(str, UUIDS))),
    "bytes of text": (pa.array(["Café".encode(), b"007"]), ["Café", "007"]),
    "periods": (pa.array(pd.period_range("2026-01", periods=2, freq="M")), ["2026-01", "2026-02"]),
}


def entities_of(data, name="a.parquet"):
    return batch_of(data, name, event="@none").events.entity.tolist()


@pytest.mark.parametrize("kind", ENTITIES)
def test_typed_entities_are_spelled_as_in_a_file(kind):
    values, spelled = ENTITIES[kind]
    table = pa.table({"entity": values, "time": range(len(values))})
    assert entities_of(table) == spelled
    assert entities_of(parquet(table)) == spelled
    assert entities_of(table.to_pandas()) == spelled


def test_polars_objects_are_read_by_value():
    frame = pl.DataFrame({"entity": UUIDS, "time": [1, 2]})
    assert entities_of(frame) == entities_of(frame.to_dict()) == list(map(str, UUIDS))


@pytest.mark.parametrize(("freq", "start"), [("D", "2026-05-14"), ("W", "2026-05-11"), ("Q", "2026-04-01")])
def test_a_period_happens_when_it_starts(freq, start):
    frame = pd.DataFrame(
        {"entity": "a", "event": "x", "time": pd.PeriodIndex(["2026-05-14", None], freq=freq)}
    )
    for data in (frame, frame.set_index("time").rename_axis(None), parquet(pa.table(frame))):
        batch = batch_of(data, "a.parquet")
        assert (batch.events.earliest.tolist(), bad_lines(batch)) == ([at(start)], [2])


def test_int96_times_are_in_utc_and_may_be_of_any_year():
    times = ["1500-01-01", "2026-07-01 12:00", "9999-12-31"]
    stamps = pa.StructArray.from_arrays([np.array(times, "M8[us]")], ["time"])
    table = pa.table({"entity": ["a"] * 3, "event": ["x"] * 3, "at": stamps})
    data = parquet(table, use_deprecated_int96_timestamps=True, store_schema=False)
    found = clean_events(data, "a.parquet", time="at.time", timezone="Europe/Berlin")
    assert found == [("a", "x", at(time)) for time in times]


def test_parquet_may_nest_uuids_and_json():
    uuids = BYTES.cast(pa.uuid())
    nested = pa.StructArray.from_arrays([uuids, pa.array(["7", "8"]).cast(pa.json_())], ["id", "code"])
    table = pa.table({"src": nested, "seen": pa.ListArray.from_arrays([0, 1, 2], uuids), "time": [1, 2]})
    found = clean_events(parquet(table), "a.parquet", entity="src.id", event="src.code")
    assert found == [(str(UUIDS[1]), "8", 2 * SECOND), (str(UUIDS[0]), "7", SECOND)]


def test_a_1904_workbook_has_its_own_serial_dates():
    book = openpyxl.Workbook()
    book.epoch = CALENDAR_MAC_1904
    book.active.append(["entity", "event", "start", "end"])
    book.active.append([44633, "x", 44633.25, datetime(2026, 3, 15)])
    book.active.append([44634, "x", 44633.25, 99999])
    book.save(file := io.BytesIO())
    assert clean_events(file.getvalue(), "a.xlsx", time_format="excel", missing="99999") == [
        ("44633", "x:end", at("2026-03-15")),
        ("44633", "x:start", at("2026-03-14 06:00")),
        ("44634", "x:start", at("2026-03-14 06:00")),
    ]


FORMULAS = [
    [],
    [None, "time", "heat", "remark"],
    [None, 1, 20, "=1+1"],
    [None, 2, "=C3+1"],
    [None, "=B4+1", "=C3+2"],
]


def rewritten(book, old, new):
    """The workbook with some bytes of its XML replaced."""
    with zipfile.ZipFile(io.BytesIO(book)) as source, zipfile.ZipFile(file := io.BytesIO(), "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(b"<v></v>", b"<v />").replace(old, new))
    return file.getvalue()


def test_a_formula_with_no_stored_value_is_a_bad_row_if_its_column_is_in_use():
    batch = batch_of(workbook(data=FORMULAS), "a.xlsx", entity="@none", signal="heat")
    assert (readings_in(batch), bad_lines(batch), batch.n_rows) == ([("all", "heat", SECOND, 20)], [4, 5], 3)
    assert "'heat' holds a formula with no stored value" in batch.rejects[0].reason


@pytest.mark.parametrize(
    ("cell", "values"),
    [(b'<c r="C4"><f>C3+1</f><v>21</v>', [20, 21]), (b'<c r="C4" t="str"><f>""</f><v></v>', [20])],
)
def test_a_formula_gives_its_stored_value_even_if_that_is_empty(cell, values):
    book = rewritten(workbook(data=FORMULAS), b'<c r="C4"><f>C3+1</f><v />', cell)
    batch = batch_of(book, "a.xlsx", entity="@none", signal="heat")
    assert ([reading[3] for reading in readings_in(batch)], bad_lines(batch)) == (values, [5])


def test_lines_of_a_workbook_can_be_skipped():
    book = workbook(data=[["time", "heat"], ["s", "=C1"], [1, 20]])
    batch = batch_of(book, "a.xlsx", entity="@none", signal="heat", skip_lines="2-2")
    assert (readings_in(batch), bad_lines(batch)) == ([("all", "heat", SECOND, 20)], [])


def test_a_column_that_is_not_in_use_can_show_the_time_of_day():
    columns = {"entity": ["a"], "event": ["x"], "date": [datetime(2026, 3, 14)], "clock": [time(17, 30)]}
    inputs = {
        "a.parquet": parquet(pa.table(columns)),
        "a.xlsx": workbook(data=[list(columns), *zip(*columns.values(), strict=True)]),
        "frame": pd.DataFrame(columns),
    }
    for name, data in inputs.items():
        with pytest.raises(FileError, match="'clock' may hold their time of day"):
            batch_of(data, name)
        assert clean_events(data, name, time=["date", "clock"]) == [("a", "x", at("2026-03-14 17:30"))]


def test_a_sheet_may_repeat_its_header_and_have_rows_of_units():
    head = [["time", "temp"], ["[s]", "°C"]]
    data = workbook(log=[*head, [1, 10], [], *head, [2, 30], ["s", 40], ["time", "2026-03-14"]])
    batch = batch_of(data, "a.xlsx", entity="@none", signal="temp")
    assert readings_in(batch) == [("all", "temp", SECOND, 10), ("all", "temp", 2 * SECOND, 30)]
    assert bad_lines(batch) == [8, 9]


def test_rows_under_another_header_in_a_sheet_are_not_read_by_the_first():
    data = workbook(log=[["time", "a", "b"], [1, 10, 30], ["time", "b", "a"], [2, 30, 10]])
    with pytest.raises(FileError, match="line 3 is a new header"):
        batch_of(data, "a.xlsx", entity="@none", signal="a")
    batch = batch_of(data, "a.xlsx", entity="@none", signal="a", skip_lines=2)
    assert readings_in(batch) == [("all", "a", 2 * SECOND, 10)]


def test_a_time_of_day_may_be_typed_as_a_duration():
    clocks = [timedelta(hours=6, minutes=30, seconds=0.25), timedelta(hours=24)]
    table = pa.table(
        {"entity": ["a"] * 2, "event": ["x"] * 2, "date": [datetime(2026, 3, 14)] * 2, "time": clocks}
    )
    assert clean_events(parquet(table), "a.parquet") == [
        ("a", "x", at("2026-03-14T06:30:00.25")),
        ("a", "x", at("2026-03-15")),
    ]


def test_the_row_numbers_that_pandas_writes_are_no_signal():
    frame = pd.DataFrame({"time": [1, 2, 3], "temp": [10, 20, 30]}, index=[5, 70, 71])
    batch = batch_of(frame.to_parquet(), "a.parquet", entity="@none", signal="*")
    assert {signal for _, signal, _, _ in readings_in(batch)} == {"temp"}
