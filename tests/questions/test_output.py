"""Every format, read back by the standard library's parsers."""

import csv
import io
import json
import random

import numpy as np
import pytest
from rich.cells import cell_len

import farpam
from farpam.cli.output import write_fields, write_rows
from farpam.query.pattern_table import PatternTable
from farpam.query.selection import SelectOptions, select_patterns
from farpam.questions.events import event_table
from farpam.table.columns import Column, DurationColumn, NameColumn, TimeColumn
from farpam.table.table import RowTable, Table
from farpam.table.text import csv_cell, visible
from farpam.table.writer import LINES_AT_ONCE, chunks_of
from farpam_core.data.events import Events, Texts
from farpam_core.pattern_text import pattern_text
from farpam_core.times import DAY, TICK_LIMIT, format_time
from samples import events_of, random_rows

AWKWARD = ['say "hi"', "a,b", "two\nlines", "back\\slash", "%s {0}", "é日本", "\x1b[31m", "long" * 30]


def text_of(chunks):
    return b"".join(chunks).decode()


def pattern_chunks(answer, format, more=()):
    table = PatternTable(answer, more, {}, [])
    return chunks_of(table, format, table.head())


def event_chunks(events, format):
    return chunks_of(event_table(events), format)


def rows_of(answer):
    return [{"pattern": each.events, "count": each.count, "support": each.support} for each in answer.page]


def laid_out(columns, to_the_right=()):
    """The slow twin of a table for reading. `columns` has the texts of each."""
    aligned = []
    for name, texts in columns.items():
        cells = [name, *map(visible, texts)]
        width = max(map(cell_len, cells))
        pads = [" " * (width - cell_len(cell)) for cell in cells]
        pairs = zip(pads, cells, strict=True)
        aligned.append([pad + cell if name in to_the_right else cell + pad for pad, cell in pairs])
    return ["  ".join(cells).rstrip() for cells in zip(*aligned, strict=True)]


def csv_rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def answer_for(data, **options):
    return select_patterns(farpam.mine(data, **options), SelectOptions())


@pytest.fixture(scope="module", params=["any", "together"])
def answer(request):
    rows = random_rows(random.Random(1), 7, 9, AWKWARD, 3)
    return answer_for(events_of(rows), min_count=1, max_length=3, ties=request.param)


def test_jsonl_is_what_json_dumps_writes(answer):
    assert text_of(pattern_chunks(answer, "jsonl")).splitlines() == list(map(json.dumps, rows_of(answer)))


def test_json_states_what_it_is_complete_for(answer):
    document = json.loads(text_of(pattern_chunks(answer, "json")))
    assert (document["records"], document["min_count"], document["max_length"]) == (7, 1, 3)
    assert document["patterns"] == json.loads(json.dumps(rows_of(answer)))


def test_csv_has_a_row_for_each_pattern(answer):
    expected = [[pattern_text(each.events), str(each.count), str(each.support)] for each in answer.page]
    assert csv_rows(text_of(pattern_chunks(answer, "csv"))) == [["pattern", "count", "support"], *expected]


def test_a_table_of_patterns_is_laid_out_like_any_other(answer):
    columns = {
        "count": [str(each.count) for each in answer.page],
        "support": [f"{each.support:.1%}" for each in answer.page],
        "pattern": [pattern_text(each.events) for each in answer.page],
    }
    expected = laid_out(columns, to_the_right=["count", "support"])
    assert text_of(pattern_chunks(answer, "table")).splitlines() == expected


def test_spmf_has_its_marks():
    answer = answer_for(
        events_of([("e", "1", 0, 0), ("e", "2", 0, 0), ("e", "x y", 1, 1)]), min_count=1, ties="together"
    )
    lines = text_of(pattern_chunks(answer, "spmf")).splitlines()
    assert (lines[0], lines[-1]) == ("1 -1 #SUP: 1", '1 2 -1 "x y" -1 #SUP: 1')


def test_patterns_in_several_chunks_and_in_none():
    answer = answer_for([list("abcdefghijklmno")], min_count=1)
    assert len(answer.page) == 2**15 - 1 > LINES_AT_ONCE
    document = json.loads(text_of(pattern_chunks(answer, "json")))
    assert [tuple(row["pattern"]) for row in document["patterns"]] == [each.events for each in answer.page]
    assert json.loads(text_of(pattern_chunks(answer_for([["a"]], min_count=2), "json")))["patterns"] == []


def test_further_columns_reach_every_format():
    columns = {"expected": np.array([0.25, np.nan, 3e20]), "rare": np.array([True, False, True])}
    more = [Column(name, values) for name, values in columns.items()]
    answer = answer_for([["a", "b"]], min_count=1)
    rows = map(json.loads, text_of(pattern_chunks(answer, "jsonl", more)).splitlines())
    assert [(row["expected"], row["rare"]) for row in rows] == [(0.25, True), (None, False), (3e20, True)]
    table = csv_rows(text_of(pattern_chunks(answer, "csv", more)))
    assert [row[3:] for row in table] == [
        ["expected", "rare"],
        ["0.25", "true"],
        ["", "false"],
        ["3e+20", "true"],
    ]


@pytest.mark.parametrize("label", ["=1+1", "+x", "-2+3", "@SUM(A1)"])
def test_a_spreadsheet_gets_no_formula(label):
    assert csv_rows(text_of(pattern_chunks(answer_for([[label]], min_count=1), "csv")))[1][0] == "'" + label
    assert (
        csv_rows(text_of(event_chunks(events_of([(label, label, 0, 0)]), "csv")))[1][:2] == ["'" + label] * 2
    )


def test_a_negative_number_is_a_formula_only_with_more_after_it():
    assert [csv_cell(each) for each in ("-200", " =x", "\tx")] == ["-200", "' =x", '"\'\tx"']
    assert (
        csv_rows(text_of(pattern_chunks(answer_for([["-1", "x"]], min_count=1), "csv")))[-1][0] == "'-1 -> x"
    )


@pytest.mark.parametrize("format", ["table", "json", "jsonl", "csv", "spmf"])
def test_a_terminal_gets_no_control_characters(answer, format):
    assert "\x1b" not in text_of(pattern_chunks(answer, format))


def test_visible_spells_out_what_a_terminal_would_obey():
    assert visible("é\x1b]0;x\x07\r\n\x9b\u202e") == r"é\x1b]0;x\x07\r\n\x9b\u202e"


@pytest.mark.parametrize("dated", [True, False])
def test_times_are_written_as_format_time_writes_them(dated):
    rng = np.random.default_rng(1)
    low, high = (-719_162 * DAY, 2_932_897 * DAY - 1) if dated else (1 - TICK_LIMIT, TICK_LIMIT - 1)
    near = np.arange(10_900, 11_400) * DAY  # around the leap day of 2000
    ticks = np.concatenate([[low, high, 0, -1, 10**6], rng.integers(low, high, 20_000), near, near - 1000])
    names = Texts.repeat("x", len(ticks))
    rows = csv_rows(text_of(event_chunks(Events(names, names, ticks, ticks, dated), "csv")))
    assert [row[2] for row in rows[1:]] == [format_time(each, dated) for each in ticks.tolist()]


@pytest.mark.parametrize("dated", [True, False])
def test_events_read_back_from_every_format(dated):
    rows = [(name, name[::-1], time, time + 2, name) for time, name in enumerate(AWKWARD)]
    events = events_of(rows, dated)
    time = (lambda second: f"1970-01-01T00:00:{second:02}Z") if dated else int
    expected = [
        {"entity": entity, "event": label, "earliest": time(earliest), "latest": time(latest), "id": id}
        for entity, label, earliest, latest, id in rows
    ]
    assert json.loads(text_of(event_chunks(events, "json"))) == expected
    assert list(map(json.loads, text_of(event_chunks(events, "jsonl")).splitlines())) == expected
    assert csv_rows(text_of(event_chunks(events, "csv")))[1:] == [
        list(map(str, row.values())) for row in expected
    ]


def test_a_table_aligns_numbers_right_and_wide_characters_by_their_width():
    rows = [{"name": "日本", "n": 1234, "share": 0.5}, {"name": "[red]\n", "n": 5, "share": None}]
    assert text_of(chunks_of(RowTable.of(rows, shown={"share": ".0%"}), "table")).splitlines() == [
        "name         n  share",
        "日本     1,234    50%",
        "[red]\\n      5",
    ]


def test_small_tables_keep_data_as_it_is(capsys):
    rows = [{"pattern": ["a", ["b", "c"]], "text": "\x1b[1m,", "lift": float("inf"), "new": True}]
    write_rows(rows, "csv")
    assert csv_rows(capsys.readouterr().out)[1] == ["a -> b & c", "\x1b[1m,", "inf", "true"]
    write_rows(rows, "json")
    assert json.loads(capsys.readouterr().out) == [rows[0] | {"lift": None}]
    write_fields({"running": False, "snapshot": {"id": 1200}}, "csv")
    assert capsys.readouterr().out == "running,snapshot.id\nfalse,1200\n"


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize("width", [0, 2])
def test_a_table_of_events_is_laid_out_like_any_other(dated, width):
    names = [*AWKWARD, "日本"] * (LINES_AT_ONCE // len(AWKWARD))
    events = events_of(
        [(name, name[::-1], time, time + width, name) for time, name in enumerate(names)], dated
    )
    times = {"earliest": events.earliest, "latest": events.latest} if width else {"time": events.earliest}
    columns = {"entity": events.entity.tolist(), "event": events.label.tolist()}
    columns |= {name: [format_time(each, dated) for each in ticks.tolist()] for name, ticks in times.items()}
    expected = laid_out(columns | {"id": events.id.tolist()}, to_the_right=() if dated else times)
    assert text_of(event_chunks(events, "table")).splitlines() == expected


def test_rows_with_equal_counts_keep_their_own_further_columns():
    answer = answer_for([list("abcdefghijklmno")], min_count=1)
    values = np.random.default_rng(1).choice([0.5, 2.0, np.nan], len(answer.page), p=[0.8, 0.1, 0.1])
    rows = csv_rows(text_of(pattern_chunks(answer, "csv", [Column("lift", values)])))
    np.testing.assert_array_equal([float(row[3] or "nan") for row in rows[1:]], values)


@pytest.mark.parametrize("dated", [True, False])
@pytest.mark.parametrize(("offset", "limit"), [(0, None), (5, 3), (LINES_AT_ONCE - 1, LINES_AT_ONCE + 2)])
def test_every_kind_of_column_is_written_as_its_plain_values(dated, offset, limit):
    rng = np.random.default_rng(2)
    n_rows = 2 * LINES_AT_ONCE + 9
    numbers = rng.integers(-50, 50, n_rows)
    columns = [
        NameColumn("name", numbers % len(AWKWARD), names=AWKWARD),
        Column("gappy", numbers, is_missing=numbers % 3 == 0),
        Column("flag", numbers > 0),
        TimeColumn("time", numbers * 250_000, dated=dated),
        TimeColumn("maybe", numbers * 250_000, dated=dated, is_missing=numbers < 0),
        DurationColumn("lead", numbers * 250_000, dated=dated),
    ]
    page = Table("rows", n_rows, columns).page(offset, limit)
    expected = list(Table("rows", n_rows, columns))[offset:][:limit]
    assert list(page) == expected
    assert (page[-1], page[::-2]) == (expected[-1], expected[::-2])
    assert json.loads(text_of(chunks_of(page, "json", page.head())))["rows"] == expected
    gappy = [row[1] for row in csv_rows(text_of(chunks_of(page, "csv")))[1:]]
    assert gappy == ["" if row["gappy"] is None else str(row["gappy"]) for row in expected]


def test_what_stands_in_for_a_missing_value_does_not_widen_its_column():
    came = TimeColumn("came", np.array([DAY]), dated=True, is_missing=np.array([True]))
    table = Table("rows", 1, [came, Column("pending", [False])])
    assert text_of(chunks_of(table, "table")) == "came  pending\n      no\n"
