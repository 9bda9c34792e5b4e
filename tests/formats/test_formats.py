"""Every format and kind of table gives the events that a clean CSV file does."""

import gzip
import json
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone

import msgpack
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import farpam
from farpam_core.errors import InputError
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.inputs.files import read_bytes
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.text import json_documents
from reading_tools import at, bad_lines, batch_of, clean_events, events_in, parquet, readings_in, workbook

SECOND = 1_000_000
TIMES = [datetime(2026, 3, 14), datetime(2026, 3, 4, 18, 30, 0, 250_000)]
COLUMNS = {"entity": ["007", "NA"], "event": [7, 12], "time": TIMES}
ROWS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]
EVENTS = [("007", "7", at("2026-03-14")), ("NA", "12", at("2026-03-04 18:30:00.25"))]


def json_lines(rows):
    return "".join(json.dumps(row, default=str) + "\n" for row in rows)


STAMPED = [row | {"time": row["time"].replace(tzinfo=UTC)} for row in ROWS]
SHEET = [["Alarms"], [], list(COLUMNS), *(list(row.values()) for row in ROWS)]
FILES = {
    "a.jsonl": json_lines(ROWS),
    "lines.json": json_lines(ROWS),
    "array.json": json.dumps(ROWS, default=str),
    "array.jsonl": json.dumps(ROWS, default=str, indent=2),
    "no extension": json_lines(ROWS),
    "indented.json": "\ufeff" + json.dumps(ROWS, default=str, indent=2),
    "wrapped.json": json.dumps({"events": ROWS}, default=str, indent=2),
    "objects.json": "\n".join(json.dumps(row, default=str, indent=2) for row in ROWS),
    "array.json.gz": gzip.compress(json.dumps(ROWS, default=str).encode()),
    "stream.msgpack": b"".join(msgpack.packb(row, datetime=True) for row in STAMPED),
    "array.msgpack": msgpack.packb(ROWS, default=str),
    "a.parquet": parquet(pa.table(COLUMNS)),
    "a.xlsx": workbook(notes=[["Exported today"]], data=SHEET),
}
TABLES = {
    "lists": COLUMNS,
    "rows": ROWS,
    "numpy": {
        "entity": np.array(["007", "NA"]),
        "event": np.array([7.0, 12.0]),
        "time": np.array(TIMES, "M8[ms]"),
    },
    "pandas": pd.DataFrame(COLUMNS),
    "objects": pd.DataFrame(COLUMNS, dtype=object),
    "categories": pd.DataFrame(COLUMNS).astype({"entity": "category", "event": "category", "time": "M8[ns]"}),
    "index": pd.DataFrame(COLUMNS)
    .set_index("time")
    .rename_axis(None)
    .tz_localize("UTC")
    .tz_convert("Asia/Tokyo"),
    "polars": pl.DataFrame(COLUMNS),
    "polars categories": pl.DataFrame(COLUMNS).cast({"entity": pl.Categorical}),
    "polars columns": pl.DataFrame(COLUMNS).to_dict(),
    "arrow chunks": pa.concat_tables([pa.table(COLUMNS).slice(1), pa.table(COLUMNS).slice(0, 1)]),
    "date and time": {**COLUMNS, "date": pd.Series(TIMES).dt.normalize(), "time": [time(), TIMES[1].time()]},
}


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_same_events(name):
    assert clean_events(FILES[name], name) == EVENTS


@pytest.mark.parametrize("name", TABLES)
def test_every_table_gives_the_same_events(name):
    assert clean_events(TABLES[name]) == EVENTS


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_file_gives_rejects_or_a_clear_error(name):
    data, rng = FILES[name], random.Random(name)
    data = data.encode() if isinstance(data, str) else data
    n_noticed = 0
    for _ in range(100):
        place = rng.randrange(len(data))
        damaged = data[:place] + rng.choice([b"", rng.randbytes(2) + data[place + 2 :]])
        try:
            n_noticed += bool(batch_of(damaged, name).rejects)
        except FileError:
            n_noticed += 1
    assert n_noticed > 40


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame])
def test_floats_are_the_times_that_they_print_as_and_missing_ones_are_bad_rows(make):
    times = [0.1, 0.1 + 0.2, 1767225600.123456, float("nan"), float("inf"), None, 1.0]
    batch = batch_of(make({"entity": ["a"] * 6 + [None], "event": [True] * 7, "time": times}))
    assert events_in(batch) == [("a", "true", ticks) for ticks in (100_000, 300_000, 1767225600123456)]
    assert bad_lines(batch) == [4, 5, 6, 7]


def test_typed_times_follow_the_zone_only_if_they_have_none():
    times = [
        datetime(2026, 7, 1),
        date(2026, 7, 1),
        datetime(2026, 7, 1, 2, tzinfo=timezone(timedelta(hours=3))),
        pd.NaT,
    ]
    batch = batch_of({"entity": list("abcd"), "event": list("xxxx"), "time": times}, timezone="Europe/Dublin")
    assert (batch.events.earliest.tolist(), bad_lines(batch)) == ([at("2026-06-30 23:00")] * 3, [4])
    frame = pd.DataFrame({"entity": "a", "event": "x", "time": pd.to_datetime(["2026-07-01", None])})
    batch = batch_of(frame, timezone="Europe/Dublin")
    assert (batch.events.earliest.tolist(), bad_lines(batch)) == ([at("2026-06-30 23:00")], [2])


def test_typed_readings_skip_what_is_missing():
    frame = pd.DataFrame({"time": [1, 2, 3], "t": [1.5, np.nan, np.inf], "n": pd.array([-200, 2, None])})
    batch = batch_of(frame, entity="@none", signal="*", missing="-200")
    assert (readings_in(batch), bad_lines(batch)) == (
        [("all", "n", 2 * SECOND, 2), ("all", "t", SECOND, 1.5)],
        [3],
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"entity": ["a"], "event": ["x"], "time": [1, 2]}, "differ in length"),
        ({"entity": "a", "event": ["x"], "time": [1]}, "must be a list"),
        ([["a"], "ab"], "row 2: the row is not a list"),
        ([["a", None]], "row 1: a label is empty"),
        (7, "cannot read int"),
    ],
)
def test_what_is_no_table_is_refused(data, message):
    with pytest.raises(InputError, match=message):
        farpam.read(data)


def test_a_bad_json_line_costs_one_row():
    good = '{"entity": "a", "event": 1.50, "time": 1767225600.000001}'
    bad = [
        '{"entity": "a"',
        "[1]",
        "7",
        good + good,
        '{"entity": "a", "event": ["x"], "time": 1}',
        "[" * 100_000,
    ]
    batch = batch_of("\n".join([good, *bad, "", good.replace("time", "Timestamp")]), "a.jsonl")
    assert events_in(batch) == [("a", "1.50", 1767225600000001)] * 2
    assert bad_lines(batch) == [2, 3, 4, 5, 6, 7]


def test_telegraf_metrics_are_read_by_dotted_name_in_batches_too():
    metrics = [
        {"fields": {"temp": 20.5, "on": True}, "name": "oven", "tags": {"host": "h"}, "timestamp": 60},
        {"fields": {"rpm": 900}, "name": "fan", "tags": {"host": "h"}, "timestamp": 61},
    ]
    options = {"event": "name", "signal": "fields.*", "time_unit": "s"}
    expected = [
        ("h", "fan fields.rpm", 61 * SECOND, 900),
        ("h", "oven fields.on", 60 * SECOND, 1),
        ("h", "oven fields.temp", 60 * SECOND, 20.5),
    ]
    batch = json.dumps({"metrics": metrics}).encode()
    for body in (json_lines(metrics).encode(), batch, gzip.compress(batch)):
        assert readings_in(read_bytes(body, "json", ReadOptions.parse(options))) == expected
    assert (
        readings_in(batch_of(parquet(pa.Table.from_pylist(metrics[:1])), "a.parquet", **options))
        == expected[1:]
    )
    assert batch_of(batch, "a.json", where="name=door", signal="fields.open").n_rows == 2
    with pytest.raises(FileError, match=r"no column is named 'fields\.open'"):
        batch_of(batch, "a.json", signal="fields.open")


def test_a_workbook_names_its_rows_and_asks_which_sheet():
    book = workbook(first=[*SHEET, [], ["a", "x", "soon"]], second=SHEET)
    with pytest.raises(FileError, match=r"'first' and 'second' all have the columns.*`sheet`"):
        batch_of(book, "a.xlsx")
    batch = batch_of(book, "a.xlsx", sheet="first")
    assert (events_in(batch), bad_lines(batch)) == (EVENTS, [7])


def test_tables_in_a_list_are_joined_and_never_taken_for_labels():
    frame = pd.DataFrame({"entity": ["a", "b"], "event": ["x", "y"], "time": [1, 2]})
    both = events_in(batch_of(frame))
    assert events_in(batch_of([frame[:1], frame[1:]])) == both
    assert events_in(batch_of([batch_of(frame[:1]).events, frame[1:]])) == both
    assert bad_lines(batch_of(frame.groupby("entity"))) == [1, 2]
    assert bad_lines(batch_of(frame.groupby("entity")["event"])) == [1, 2]


def test_a_path_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "a.csv").write_text("entity,event,time\na,x,1\n")
    assert events_in(batch_of(["~/a.csv"])) == [("a", "x", 1_000_000)]


def test_a_list_of_sequences_has_positions_for_times():
    found = clean_events([["a", {"b", 7}, ("c",)], [], np.array([1, 2])])
    expected = [("1", "7", 2), ("1", "a", 1), ("1", "b", 2), ("1", "c", 3), ("3", "1", 1), ("3", "2", 2)]
    assert found == [(entity, label, position * SECOND) for entity, label, position in expected]


def test_spmf_has_itemsets_comments_and_names():
    text = "@CONVERTED_FROM_TEXT\n@ITEM=1=red apple\n# note\n\n1 2 -1 3 -1 -2\r\n2 -1 -2"
    expected = [
        ("a.spmf:5", "2", 1),
        ("a.spmf:5", "3", 2),
        ("a.spmf:5", "red apple", 1),
        ("a.spmf:6", "2", 1),
    ]
    assert clean_events(gzip.compress(text.encode()), "a.spmf.gz") == [
        (*row[:2], row[2] * SECOND) for row in expected
    ]


def test_records_of_different_spmf_files_stay_apart(tmp_path):
    paths = [tmp_path / folder / "a.spmf" for folder in "xy"]
    for path in paths:
        path.parent.mkdir()
        path.write_text("1 -1 -2\n")
    assert len(set(farpam.read(paths).entity.tolist())) == 2


def spmf_twin(line):
    """The (item, position) pairs of a line, or None if it is bad."""
    words = line.replace("\t", " ").split(" ")
    words = [word for word in words if word]
    if not words or words[0][0] in "#%@":
        return []
    is_known = all(word in ("-1", "-2") or (word.isascii() and word.isdigit()) for word in words)
    if not is_known or "-2" in words[:-1] or words[-1][0] != "-":
        return None
    itemsets = filter(None, (part.split() for part in " ".join(words).replace("-2", "-1").split("-1")))
    return [(item, position) for position, itemset in enumerate(itemsets, 1) for item in itemset]


@pytest.mark.parametrize("seed", range(5))
def test_fuzzed_spmf_is_read_as_a_slow_twin_reads_it(seed):
    rng = random.Random(seed)
    words = ["1 ", "23 ", "-1 "] * 8 + [
        "-2 ",
        "-",
        "-3 ",
        "x",
        "\0",
        "\t",
        "#",
        "é",
        "9" * 30,
        "-1",
        "<2> ",
        "1.5 ",
    ]
    lines = ["".join(rng.choices(words, k=rng.randrange(8))) + rng.choice(["-2", ""]) for _ in range(2000)]
    parsed = list(enumerate(map(spmf_twin, lines), 1))
    batch = batch_of("\n".join(lines), "a.spmf")
    expected = [
        (f"a.spmf:{line}", item, place * SECOND) for line, items in parsed for item, place in items or ()
    ]
    assert events_in(batch) == sorted(expected)
    assert bad_lines(batch) == [line for line, items in parsed if items is None]
    assert all("a line of SPMF is like" in reject.reason for reject in batch.rejects)


def test_text_files_are_read_without_pyarrow(tmp_path):
    (tmp_path / "a.spmf").write_text("1 -1 -2\n")
    (tmp_path / "a.csv").write_text("entity,event,time\na,x,1\n")
    code = "import sys, farpam; print(len(farpam.read(['a.spmf', 'a.csv'])), 'pyarrow' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True) == "2 False\n"


@pytest.mark.parametrize("seed", range(20))
def test_an_array_reads_alike_in_runs_and_element_by_element(seed, monkeypatch):
    def outcome(text):
        try:
            batch = batch_of(text, "a.json")
        except FileError as error:
            return str(error)
        return events_in(batch), sorted(batch.rejects)

    rng = random.Random(seed)
    rows = [{"entity": 'é"', "event": {"b": 1} if n == 9 else n % 3, "time": n / 8} for n in range(20)]
    rows.insert(rng.randrange(1, 40), rng.choice([7, None, {"batch": [rows[0] | {"time": 99}]}]))
    text = json.dumps(rows, indent=rng.choice([None, 1]), ensure_ascii=seed % 2).replace("\n", "\r\n")
    texts = [text, text[: rng.randrange(100, len(text))], text.replace("1.25", "1.2.5")]
    monkeypatch.setattr(json_documents, "_RUN_LENGTH", 100)
    monkeypatch.setattr(json_documents, "OBJECT_ROWS", 7)
    in_runs = list(map(outcome, texts))
    monkeypatch.setattr(json_documents, "_LONGEST_RUN", 0)
    assert in_runs == list(map(outcome, texts))
    assert ('é"', "2", 250_000) in in_runs[0][0]
    assert "is not JSON" in in_runs[2]


def test_python_values_are_spelled_as_in_a_file():
    values = [7, -(2**63), 2**70, 1.0, 0.1, 1e22, -2.5e-7, True, " a\x1f", "\u2003é ", float("nan"), None]
    batch = batch_of({"entity": ["m"] * len(values), "event": values, "time": range(len(values))})
    spelled = ["7", str(-(2**63)), str(2**70), "1", "0.1", "1e+22", "-2.5e-07", "true", "a", "é"]
    assert (batch.events.label.tolist(), bad_lines(batch)) == (spelled, [11, 12])


@pytest.mark.parametrize("seed", range(10))
def test_json_lines_read_alike_with_and_without_broken_ones(seed):
    rng = random.Random(seed)

    def line():
        text = "".join(rng.choices(["a", "é", '"', "\\", "\n", " ", "/", "😀", "{", ","], k=rng.randrange(5)))
        label = rng.choice([text, text, 7, -1.5e-7, True, None, [1, {"a": []}], {}, float("nan")])
        row = {"é": {"who": text, "n": 1}, "event": label, "time": rng.randrange(99), "x": [[], {"time": 1}]}
        written = json.dumps(row, ensure_ascii=rng.random() < 0.5, separators=rng.choice([None, (",", ":")]))
        place = rng.randrange(3 * len(written))
        return (
            written[:place]
            + rng.choice(["", *'"\\,:{}[]0e-. ']) * (place < len(written))
            + written[place + 1 :]
        )

    lines = [line() + "\n" for _ in range(500)]
    mixed = batch_of("".join(lines), "a.jsonl", entity="é.who")
    broken = {reject.line for reject in mixed.rejects if "not JSON" in reject.reason}
    sound = [text for number, text in enumerate(lines, 1) if number not in broken]
    alone = batch_of("".join(sound), "a.jsonl", entity="é.who")
    assert len(mixed.events) > 100
    assert events_in(alone) == events_in(mixed)
    others = [reject for reject in mixed.rejects if reject.line not in broken]
    assert [reject[1:] for reject in alone.rejects] == [reject[1:] for reject in others]
    assert [sound[reject.line - 1] for reject in alone.rejects] == [lines[each.line - 1] for each in others]


def test_json_rows_keep_their_order_and_lines_among_wrappers_and_blank_lines():
    def row(time):
        return {"entity": "a", "event": "x", "time": time}

    text = json_lines([row(1), [row(2), row("soon")], row(3), {"batch": [row(4)]}, "}", row("later")])
    batch = batch_of(text.replace("\n", " \n\n"), "a.jsonl")
    assert (batch.events.earliest // SECOND).tolist() == [1, 2, 3, 4]
    assert [(reject.line, reject.text) for reject in batch.rejects] == [
        (3, json.dumps(row("soon"))),
        (9, '"}"'),
        (11, json.dumps(row("later"))),
    ]


def test_json_values_that_span_lines_or_share_one_are_bad_rows():
    good = '{"entity": "a", "event": "x", "time": 1}'
    lines = [good, good[:-1] + ', "list": [{}', "{}]}", f"{good},{good},{good}", good]
    batch = batch_of("\n".join(lines), "a.jsonl")
    assert (len(batch.events), bad_lines(batch)) == (2, [2, 3, 4])


@pytest.mark.parametrize(
    ("written", "label"),
    [
        ("1.50", "1.50"),
        ("-0", "-0"),
        ("1e999", "1e999"),
        pytest.param("9" * 5000, "9" * 5000, id="long"),
        ("NaN", "NaN"),
        ("-Infinity", "-Infinity"),
        ('"\\ud800"', "\\ud800"),
        ('"a\tb"', "a\tb"),
        ('"first", "event": "last"', "last"),
    ],
)
def test_json_values_keep_their_spelling(written, label):
    row = f'{{"entity": "a", "time": 1767225600.000001, "event": {written}}}'
    expected = [("a", label, 1767225600000001)]
    for text in (row, f"{row}\noops", f"[{row}]", f"[{row}, 7]"):
        assert events_in(batch_of(text, "a.json")) == expected
        assert events_in(read_bytes(text.encode(), "json", ReadOptions())) == expected


def test_a_posted_string_may_not_go_on_over_lines():
    body = b'[{"entity": "a", "event": "x", "time": 1}, {"entity": "b\n", "event": "x", "time": 2}]'
    batch = read_bytes(body, "json", ReadOptions())
    assert (events_in(batch), batch.n_rejected) == ([("a", "x", SECOND)], 1)


def test_a_posted_row_may_start_like_a_wrapper_and_be_long():
    row = {"parts": [{"a": 1, "b": 2}], "entity": "a", "event": "x" * 5000, "time": 1}
    for body in (json.dumps(row), json.dumps([row, 7]), json.dumps(row | {"more": []}, indent=1)):
        assert events_in(read_bytes(body.encode(), "json", ReadOptions())) == [("a", row["event"], SECOND)]


def test_a_post_with_deeply_nested_damage_is_not_parsed_over_and_over():
    body = b'[{"entity": "a", "event": "x", "time": 1},' + b'{"a":[1,' * 200_000
    batch = read_bytes(body, "json", ReadOptions())
    assert len(batch.events) == 1
    assert 0 < batch.n_rejected < 10_000


@pytest.mark.parametrize("name", ["a.jsonl", "array.json", "no extension"])
def test_json_may_start_with_a_byte_order_mark(name):
    assert clean_events("\ufeff" + FILES[name], name) == EVENTS


def test_a_request_need_not_have_every_key_that_the_options_name():
    def posted(changes=(), **options):
        body = b'{"entity": "a", "event": "x", "time": 1, "temp": 20}'
        return read_bytes(body, "json", ReadOptions.parse(options), changes=changes)

    assert readings_in(posted(["state"], signal=["TEMP", "rpm"])) == [("a", "TEMP", SECOND, 20)]
    assert events_in(posted(end="ended", id="seq", where="kind!=test")) == [("a", "x:start", SECOND)]
    assert events_in(posted(where="kind=fault")) == []
    for typo in ({"signal": "tmep"}, {"time": "when"}):
        assert "no column" in posted(**typo).rejects[0].reason


@pytest.mark.parametrize("name", ["mast.dat", "mast.DAT", "mast.dat.1"])
def test_a_dat_file_is_delimited_text_and_is_named_without_its_extension(name):
    assert clean_events("event,time\ngust,1\n", name, entity="@file") == [("mast", "gust", SECOND)]


def test_spmf_may_give_each_itemset_a_time():
    lines = [
        "# times",
        "<0> 7 -1 <5> 8 9 -1 -2",
        "<1773468000000> 7 -1 -2",
        "7 -1 -2",
        "<0> 7 -1 8 -1 -2",
        "<0> 7 <1> 8 -1 -2",
        f"<{'9' * 30}> 7 -1 -2",
        "<> 7 -1 -2",
    ]
    batch = batch_of("\n".join(lines), "a.spmf")
    expected = [(2, "7", 0), (2, "8", 5), (2, "9", 5), (3, "7", 1773468000000)]
    assert events_in(batch) == [(f"a.spmf:{line}", item, time * SECOND) for line, item, time in expected]
    assert bad_lines(batch) == [4, 5, 6, 7, 8]


@pytest.mark.parametrize(("text", "options"), [("a  b\r\n\nb", {}), ("a, b,\n\nb\n", {"delimiter": ","})])
def test_text_may_have_one_sequence_a_line(text, options):
    with pytest.raises(FileError, match="give input_format=sequences"):
        batch_of(text, "a.txt")
    found = clean_events(text, "a.txt", input_format="sequences", **options)
    assert found == [("a.txt:1", "a", SECOND), ("a.txt:1", "b", 2 * SECOND), ("a.txt:3", "b", SECOND)]


@pytest.mark.parametrize(
    ("format", "data"),
    [
        ("spmf", "@CONVERTED_FROM_TEXT\n1 2 -1 -2\n"),
        ("spmf", "<0> 1 -1 <5> 2 -1 -2\r\n"),
        ("json", FILES["a.jsonl"]),
        ("json", FILES["indented.json"]),
        ("parquet", FILES["a.parquet"]),
        ("xlsx", FILES["a.xlsx"]),
    ],
    ids=range(6),
)
def test_a_misnamed_file_gets_advice_that_works(format, data):
    with pytest.raises(FileError, match=f"give input_format={format}$"):
        batch_of(data, "a.txt")
    assert len(clean_events(data, "a.txt", input_format=format)) == 2


def test_a_table_with_spaces_is_not_taken_for_sequences():
    with pytest.raises(FileError) as raised:
        batch_of("who what when\na x 1\nb y 2\n", "a.txt")
    assert "sequences" not in str(raised.value)


def test_gzipped_parquet_is_to_be_unpacked():
    with pytest.raises(FileError, match="unpack the file"):
        batch_of(gzip.compress(FILES["a.parquet"]), "a.parquet.gz")


@pytest.mark.parametrize("name", ["a.lp", "a.txt"])
def test_line_protocol_is_named(name):
    with pytest.raises(FileError, match="InfluxDB's line protocol"):
        batch_of('oven,site=north\\ hall temp=200i,door="shut" 1773468000000000000\n' * 2, name)


@pytest.mark.parametrize(
    ("text", "delimiter"),
    [('"open","heat, high"\n', ","), ('open  "heat, high"\n', None), ("open\t\theat, high\n", "tabs")],
)
def test_the_labels_of_a_sequence_may_be_in_quotes_or_lined_up(text, delimiter):
    events = clean_events(text, "a.txt", input_format="sequences", delimiter=delimiter)
    assert [label for _, label, _ in events] == ["heat, high", "open"]
