"""Lifecycles, units, text among readings, posts with a bad row, and options that do nothing."""

import json
import warnings

import msgpack
import pandas as pd
import pytest

import farpam
from farpam_core.times import TICKS
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.inputs.files import read_bytes
from farpam_storage.formats.options import ReadOptions
from formats.test_resumed import Follower
from formats.test_values import numbers
from reading_tools import at, bad_lines, batch_of, events_in, readings_in

LOG = "case:concept:name,concept:name,lifecycle:transition,time:timestamp\n"


def log(*rows):
    return LOG + "".join(f"o,{row.replace(' ', ',')},{time}\n" for time, row in enumerate(rows))


def labels(batch):
    return [event[1] for event in sorted(events_in(batch), key=lambda event: event[2])]


def test_an_activity_with_a_start_has_an_end():
    text = log("order complete", "cut SCHEDULE", "cut START", "cut COMPLETE", "ship ")
    assert labels(batch_of(text)) == ["order", "cut:schedule", "cut:start", "cut:end", "ship"]
    assert labels(batch_of(text, lifecycle="lifecycle:transition"))[0] == "order:end"
    assert labels(batch_of(text, event=["concept:name", "lifecycle:transition"]))[2] == "cut START"
    assert labels(batch_of(text, where="lifecycle:transition=COMPLETE")) == ["cut"]
    assert labels(batch_of(log("cut complete", "pack complete"))) == ["cut", "pack"]
    assert labels(batch_of("entity,event,lifecycle,time\na,x,retired,1\n")) == ["x"]


def test_a_start_in_a_later_file_counts_too(tmp_path):
    (tmp_path / "1.csv").write_text(log("cut complete"))
    (tmp_path / "2.csv").write_text(log("cut start"))
    assert sorted(farpam.read(sorted(tmp_path.iterdir())).label.tolist()) == ["cut:end", "cut:start"]


def test_a_growing_log_gives_what_the_whole_does_or_is_held():
    rows = ["order complete", "cut start", "cut complete", "order complete", "cut complete"]
    follower = Follower()
    for n_rows in range(1, 6):
        text = log(*rows[:n_rows])
        assert labels(follower.read(text.encode())) == labels(batch_of(text))
    late = log(*rows, "order start").encode()
    with pytest.raises(FileError, match=r"`lifecycle` 'lifecycle:transition'.*reimport"):
        follower.read(late)
    assert labels(Follower(lifecycle="lifecycle:transition").read(late, 30)) == labels(batch_of(late))


def test_a_log_that_was_begun_without_its_lifecycle_is_not_continued_with_it():
    follower = Follower()
    follower.read(log("cut start").encode())
    stored = msgpack.unpackb(follower.packed)
    del stored["findings"]["started"]
    follower.packed, follower.firm = msgpack.packb(stored), []
    assert labels(follower.read(log("cut start", "cut complete").encode())) == ["cut"]
    with pytest.raises(FileError, match="reimport"):
        follower.read(log("cut start", "cut complete", "cut start").encode())


@pytest.mark.parametrize("unit", [" °C", "°F", "%", " kWh", "\u202fm³/h", " µg/m3", " mbar", "rpm"])
def test_a_reading_may_have_a_unit(unit):
    assert numbers(f"10,5{unit}", f"\u22122{unit}", "0", f"1 200{unit}", f"1e3{unit}") == [
        10.5,
        -2,
        0,
        1200,
        1000,
    ]


def test_a_signal_has_one_unit():
    data = b"time,tag,v\n1,a,900 W\n2,b,3 V\n3,a,1.2 kW\n4,a,1.2k\n5,a,2 M\n6,a,5 apples\n7,a,W\n8,a,800W\n"
    options = {"entity": "@none", "event": "tag", "value": "v"}
    for batch in (batch_of(data, **options), Follower(**options).read(data, 12)):
        assert [reading[3] for reading in readings_in(batch)] == [900, 800, 3]
        assert bad_lines(batch) == [4, 5, 6, 7, 8]
        assert "other readings are in W" in batch.rejects[0].reason


def test_a_bad_cell_costs_no_other_reading_of_its_row():
    batch = batch_of("time,a,b\n1,5,6\n2,oops,7\nsoon,8,9\n", entity="@none", signal="*")
    assert [reading[1::2] for reading in readings_in(batch)] == [("a", 5), ("b", 6), ("b", 7)]
    assert (bad_lines(batch), batch.n_rows) == ([3, 4], 3)


def test_a_glob_leaves_out_the_keys_that_only_hold_text():
    data = b'{"time": 1, "a": 5, "note": "fine"}\n'
    batch = batch_of(data, "a.jsonl", entity="@none", signal="*")
    assert (len(batch.readings), batch.rejects) == (1, [])
    assert "'note' holds text" in batch.warnings[0]
    assert not batch_of(data, "a.jsonl", entity="@none", signal=["*", "!note"]).warnings
    assert bad_lines(batch_of(data, "a.jsonl", entity="@none", signal=["a", "note"])) == [1]
    follower = Follower("a.jsonl", entity="@none", signal="*")
    follower.read(data)
    assert bad_lines(follower.read(data + b'{"time": 2, "a": "fault"}\n')) == [2]


def posted(rows, dated=None, **options):
    body = "\n".join(map(json.dumps, rows)).encode()
    return read_bytes(body, "jsonl", ReadOptions.parse(options), dated=dated)


def test_telegrafs_text_fields_and_other_metrics_cost_nothing():
    metrics = [
        {
            "name": "opcua",
            "tags": {"machine": "kiln"},
            "fields": {"heat": 7, "Quality": "OK (0x0)"},
            "timestamp": 1,
        },
        {
            "name": "system",
            "tags": {"host": "pc"},
            "fields": {"uptime_format": "3 days, 2:01"},
            "timestamp": 1,
        },
    ]
    for entity, signal in (("tags.machine", "fields.heat"), ("@none", "fields.*")):
        batch = posted(metrics, entity=entity, signal=signal, time_unit="s")
        assert [reading[1:] for reading in readings_in(batch)] == [("fields.heat", TICKS, 7)]
        assert (batch.n_rejected, batch.n_rows) == (0, 2)
    (reject,) = posted(metrics[1:], entity="@none", signal="fields.heat").rejects
    assert "no column matches 'fields.heat'" in reject.reason


@pytest.mark.parametrize("place", [0, 150])
@pytest.mark.parametrize(
    ("good", "bad", "cause"),
    [
        ({"v": 20.5}, {"v": "12,5"}, "not written like the others"),
        ({"v": "20,5"}, {"v": "12.5"}, "not written like the others"),
        ({"v": 20}, {"v": "1,234"}, "two ways"),
        ({"v": "20 °C"}, {"v": "68 °F"}, "one unit"),
        ({}, {"time": "03/04/2026"}, "two ways"),
        ({"time": "13/04/2026 10:00"}, {"time": "04/14/2026"}, "not written like the others"),
        ({}, {"time": "2026-10-25 02:30"}, "occurs twice"),
        ({}, {"time": 17}, "not a date"),
        ({}, {"time": None}, "empty"),
        ({}, {"entity": None}, "empty"),
    ],
)
def test_a_post_loses_only_its_bad_row(good, bad, cause, place):
    rows = [{"entity": f"m{number}", "time": "2026-04-13 10:00", "v": 20} | good for number in range(200)]
    rows[place] = {key: value for key, value in (rows[place] | bad).items() if value is not None}
    batch = posted(rows, signal="v", timezone="Europe/Paris")
    assert bad_lines(batch) == [place + 1]
    assert cause in batch.rejects[0].reason
    assert [(reading[2], int(reading[3])) for reading in readings_in(batch)] == [
        (at("2026-04-13 08:00"), 20)
    ] * 199


def test_the_columns_of_a_post_help_each_other_but_do_not_outvote():
    def values(*rows):
        batch = posted([{"entity": "m", "time": 1} | row for row in rows], signal=["a", "b"])
        return [reading[3] for reading in readings_in(batch)]

    assert values({"a": "1,234", "b": "2,5"}) == [1.234, 2.5]
    assert values({"a": "12,5", "b": 2.5}, {"b": 3.5}) == [12.5, 2.5, 3.5]


def test_a_post_at_midnight_is_not_taken_for_whole_days():
    row = {"entity": "a", "event": "x", "uptime": "1:23"}
    assert not posted([row | {"time": "2026-05-02T00:00:00"}]).rejects
    assert not posted([row | {"time": 86400}], time_unit="s").rejects
    assert "whole days" in posted([row | {"time": "2026-05-02"}]).rejects[0].reason


def test_objects_without_any_reading_give_nothing():
    batch = posted([{"entity": "a", "time": "2026-05-02 06:00", "v": None}], signal="v")
    assert (batch.readings, batch.n_rejected, batch.n_rows) == (None, 0, 1)


def test_a_post_keeps_the_rows_with_the_kind_of_time_that_is_stored():
    rows = [{"entity": "a", "event": "x", "time": time} for time in (20260430, 7, 8, "2026-05-02")]
    assert bad_lines(posted(rows, dated=True)) == [2, 3]
    assert bad_lines(posted(rows, dated=False)) == [4]


def warned(data, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        farpam.read(data, **options)
    return [str(warning.message).split("`")[1] for warning in caught]


@pytest.fixture
def files(tmp_path):
    frame = pd.DataFrame({"entity": ["a"], "event": ["x"], "time": pd.to_datetime(["2026-05-02 06:00"])})
    frame.to_csv(tmp_path / "a.csv", index=False)
    frame.to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.spmf").write_text("1 -1 -2\n")
    return {path.suffix[1:]: path for path in tmp_path.iterdir()} | {"frame": frame}


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("csv", {"sheet": "one", "time_unit": "s", "day_first": True, "decimal": "comma", "missing": "-1"}),
        ("csv", {"repeated_hour": "first"}),
        ("parquet", {"delimiter": ";", "encoding": "cp1252", "header": "a,b,c", "time_format": "%Y"}),
        ("spmf", {"entity": "who", "where": "a=b", "timezone": "Asia/Tokyo"}),
        ("frame", {"input_format": "csv", "skip_lines": 1}),
    ],
)
def test_an_option_that_does_nothing_is_warned_of(files, kind, options):
    assert sorted(warned(files[kind], **options)) == sorted(options)


def test_an_option_that_some_file_uses_is_not_warned_of(files):
    options = {"delimiter": ",", "encoding": "cp1252", "time_format": "%F %T", "timezone": "Europe/Paris"}
    assert warned([files["parquet"], files["csv"]], repeated_hour="first", **options) == []


def test_other_words_in_a_lifecycle_column_are_warned_of():
    text = "case,activity,lifecycle,time\nA,cut,begin,1\nA,cut,end,2\n"
    (warning,) = batch_of(text).warnings
    assert "give `lifecycle` 'lifecycle'" in warning
    batch = batch_of(text, lifecycle="lifecycle")
    assert [label for _, label, _ in events_in(batch)] == ["cut:begin", "cut:end"]
    assert not batch.warnings
    assert not batch_of(text.replace("begin", "START")).warnings


def test_a_lifecycle_is_not_used_where_rows_have_a_start_and_an_end():
    text = "case,activity,step,start,end\nA,cut,complete,1,2\n"
    assert "lifecycle" not in batch_of(text, lifecycle="step").used_options
    assert "lifecycle" in batch_of(text, lifecycle="step", time="end").used_options
