"""Delimited text as people save it, its columns, and its bad rows."""

import csv
import gzip
import io
import random

import pytest

import farpam
from farpam_core.errors import InputError, OptionError
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.names import FileName
from farpam_storage.formats.options import ReadOptions
from farpam_storage.formats.raw.limits import LONGEST_LINE
from reading_tools import at, bad_lines, batch_of, clean_events, events_in, readings_in

HEADER = "entity,event,time\n"
CLEAN = HEADER + "007,Café,2026-03-14 06:00:00\nNA,stop,2026-03-04 18:30:00\n"
EVENTS = [("007", "Café", at("2026-03-14 06:00")), ("NA", "stop", at("2026-03-04 18:30"))]
SECOND = 1_000_000

SAVED = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", " | "),
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "titles": 'sep=,\nAlarms "A\nTime,12:00\n\n' + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n , ,\n  \n"),
    "header case": CLEAN.replace(HEADER, " Entity , EVENT,Time \n"),
    "synonyms": CLEAN.replace(HEADER, "Case ID,Activity,timestamp\n"),
    "quoted": '"' + CLEAN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "trailing delimiter": HEADER + CLEAN.removeprefix(HEADER).replace("\n", ",\n"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "two exports": CLEAN.replace("NA,", "# second export\n\ufeff" + HEADER + "NA,"),
    "two time columns": "entity;event;Date;Time\n007;Café;14/03/2026;06.00.00\nNA;stop;04/03/2026;18.30.00\n",
    "gzip": gzip.compress(CLEAN.encode()),
    "nul padding": "\0\0" + CLEAN + "\0" * 100,
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_as_people_save_it_gives_the_events_of_a_clean_one(way):
    assert clean_events(SAVED[way]) == EVENTS


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be"])
def test_another_encoding_is_named_and_not_guessed(encoding):
    assert clean_events(CLEAN.encode(encoding), encoding=encoding) == EVENTS
    with pytest.raises(FileError, match="`encoding`"):
        batch_of(CLEAN.encode(encoding))


def test_with_the_encoding_given_stray_bytes_cost_their_line():
    batch = batch_of(CLEAN.encode() + b"x,\xff,2026-01-01\n", encoding="utf-8")
    assert (events_in(batch), bad_lines(batch)) == (EVENTS, [4])


@pytest.mark.parametrize("seed", range(20))
def test_what_the_csv_module_writes_is_read_back(seed):
    rng = random.Random(seed)

    def word():
        inner = rng.choices(["a", "é", '"', ",", ";", " ", "\t", "longer text", '""'], k=rng.randrange(6))
        return "x" + "".join(inner) + rng.choice(["y", '"', "\nz"])

    rows = [(word(), word(), rng.randrange(100), word()) for _ in range(200)]
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_ALL, csv.QUOTE_MINIMAL])
    csv.writer(text, delimiter=rng.choice(",;\t"), quoting=quoting).writerows(
        [("entity", "event", "time", "note"), *rows]
    )
    assert clean_events(text.getvalue()) == sorted((row[0], row[1], row[2] * SECOND) for row in rows)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ('a,"x,5', "quote that is never closed"),
        ('a,"x"y,5', "text after a closing quote"),
        ("a,x", "fewer cells"),
        ("a,x,5,6", "more cells"),
        ("a,,5", "event is empty"),
        (",x,5", "entity is empty"),
        ("a,x,", "time is empty"),
        ("a,x,noon", "'noon' is not a date or a number"),
        ("a,x,inf", "'inf' is not a date or a number"),
        ("a,x,1e30", "too large"),
        ("a,x,2026-01-01", "is a date, and the others are plain numbers"),
        ("a,x\0y,5", "not text"),
        pytest.param("a," + "x" * LONGEST_LINE + ",5", "longer than 1 MiB", id="long"),
    ],
)
def test_a_bad_row_costs_one_row_and_is_named_by_its_line(row, reason):
    batch = batch_of(f'Title\n{HEADER}a,"two\nlines",1\n\n{row}\nb,y,2\nb,"say ""5""",3\nb,pipe 5",4\n')
    labels = [event[1] for event in events_in(batch)]
    assert labels == ["two\nlines", 'pipe 5"', 'say "5"', "y"]
    (reject,) = batch.rejects
    assert (reject.line, reject.file, batch.n_rows) == (6, "a.csv", 5)
    assert reason in reject.reason
    assert reject.text == row.replace("\0", "")[:1000]


def test_a_later_inch_mark_does_not_close_a_stray_quote():
    batch = batch_of(HEADER + 'a,"x,1\nb,y,2\nc,pipe 5",3\n')
    assert (len(batch.events), bad_lines(batch)) == (2, [2])


def test_a_new_header_with_other_columns_is_not_read_as_the_old():
    text = HEADER + "a,x,1\nevent,entity,time\ny,a,2\n" + HEADER + "a,z,3\n"
    expected = [("a", "x", SECOND), ("a", "y", 2 * SECOND), ("a", "z", 3 * SECOND)]
    assert clean_events(text) == expected
    assert clean_events(text, where="entity=a") == expected


def test_read_names_the_first_bad_row_unless_told_to_skip(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text(HEADER + "a,x,1\na,x,1\na,x,soon\n")
    with pytest.raises(InputError, match=r"log.csv, line 4: the time 'soon'.*skip_bad_rows"):
        farpam.read(path)
    assert len(farpam.read(path, skip_bad_rows=True)) == 1


@pytest.mark.parametrize(
    ("header", "options", "message"),
    [
        ("turbine,event,time", {}, "no column is named entity.*@none.*'turbine', 'event', 'time'"),
        ("entity,event,time", {"event": "code"}, "no column is named 'code': correct `event`"),
        ("entity,event,time", {"where": "kind=x"}, "'kind': correct `where`"),
        ("entity,a,time", {"signal": "temp*"}, "matches 'temp\\*': correct `signal`"),
        ("machine,device,event,time", {}, "both 'machine' and 'device' could be the entity"),
        ("entity,event,event,time", {}, "'event#1', 'event#2'"),
    ],
)
def test_a_column_that_is_missing_or_unclear_is_named(header, options, message):
    with pytest.raises(FileError, match=message):
        batch_of(f"Report\n{header}\na,b,1\n", **options)


@pytest.mark.parametrize("text", ["", "\n \n", HEADER, HEADER.strip()])
def test_a_file_without_rows_has_no_events(text):
    assert clean_events(text) == []


def test_columns_are_joined_and_the_file_can_stand_for_one():
    text = "site,code,state,time\nnorth,7,on,1\n"
    assert clean_events(
        text, "in/line 1.csv.2.gz", entity=["@folder", "@file", "site"], event=["code", "state"]
    ) == [("in line 1 north", "7 on", SECOND)]
    assert clean_events(text, entity="@none", event="@file") == [("all", "a", SECOND)]


def test_where_leaves_rows_out_before_they_are_read():
    text = "entity,event,time,kind\na,x,1,fault\nb,x,2,warning\nc,x,junk,note\nd,test run,4,fault\n"
    batch = batch_of(text, where=["kind=fault", "KIND=warn*", "event!=test*"])
    assert ([event[0] for event in events_in(batch)], batch.rejects, batch.n_rows) == (["a", "b"], [], 4)


def test_id_tells_equal_events_apart():
    text = "entity,event,time,m,n\na,x,1,1,\na,x,1,,1\na,x,1,,1\n"
    assert len(batch_of(text).events.distinct()) == 1
    assert len(batch_of(text, id=["m", "n"]).events.distinct()) == 2


def test_something_that_lasts_is_two_events_and_may_still_be_open():
    batch = batch_of(
        "entity,event,on,off\na,x,1,3\na,y,2,\na,z,2,NULL\na,w,5,4\na,v,5,junk\n", start="on", end="off"
    )
    expected = [("x:end", 3), ("x:start", 1), ("y:start", 2), ("z:start", 2)]
    assert events_in(batch) == [("a", label, time * SECOND) for label, time in expected]
    assert bad_lines(batch) == [5, 6]


def test_each_row_may_have_its_own_interval():
    batch = batch_of("entity,event,time,earliest,latest\na,x,,1,2\na,y,3,,\na,z,,2,1\na,z,3,2,\n")
    assert (events_in(batch), bad_lines(batch)) == (
        [("a", "x", SECOND, 2 * SECOND), ("a", "y", 3 * SECOND)],
        [4, 5],
    )
    batch = batch_of("entity,event,time,uncertainty\na,x,1,0.5\na,y,1,\na,z,1,-1\na,z,2e12,2e12\n")
    assert (events_in(batch), bad_lines(batch)) == (
        [("a", "x", 500_000, 1_500_000), ("a", "y", SECOND)],
        [4, 5],
    )
    batch = batch_of("entity,event,time,uncertainty\na,x,2026-01-02,1d\na,y,2026-01-02,5\n")
    assert (events_in(batch), bad_lines(batch)) == ([("a", "x", at("2026-01-01"), at("2026-01-03"))], [3])


def test_a_wide_file_gives_a_reading_for_each_cell_that_has_one():
    text = "time;entity;Temp;load [kW];mode;\n1;a;2,5;-200,0;run;\n2;a;n/a;7;;\n3;a;1;broken;run;\n"
    batch = batch_of(text, signal="*", changes=["MODE"], missing=-200)
    assert readings_in(batch) == [
        ("a", "MODE", SECOND, "run"),
        ("a", "MODE", 3 * SECOND, "run"),
        ("a", "Temp", SECOND, 2.5),
        ("a", "Temp", 3 * SECOND, 1),
        ("a", "load [kW]", 2 * SECOND, 7),
    ]
    assert "'load [kW]' holds 'broken'" in batch.rejects[0].reason
    assert {reading[1] for reading in readings_in(batch_of(text, signal="temp"))} == {"temp"}


def test_a_long_file_holds_numbers_and_states():
    batch = batch_of(
        "entity,tag,time,v\na,t,1,1.5\na,valve,1,1,5\na,valve,2,open\na,t,2,\na,t,3,open\n",
        event="tag",
        value="v",
        changes=["valve"],
    )
    assert (readings_in(batch), bad_lines(batch)) == (
        [("a", "t", SECOND, 1.5), ("a", "valve", 2 * SECOND, "open")],
        [3, 6],
    )


@pytest.mark.parametrize(
    "name",
    ["a.csv", "a.CSV", "x/a.csv.1", "a.csv.1.gz", "a.csv-20260101", "a.log.2026-01-01.gz", "a.tsv.gz.2"],
)
def test_a_rotated_file_keeps_its_name_and_format(name):
    assert FileName.parse(name) == FileName("a", "csv")


@pytest.mark.parametrize("name", ["a.csv.tmp", "a.csv.part", ".a.csv.Xy12ab", "a.csv~", "README"])
def test_a_temporary_file_is_not_a_data_file(name):
    assert FileName.parse(name).format is None


@pytest.mark.parametrize("content", [b"\n", b"x", b"\0", b"x\n", b"a,x,1\n"])
def test_a_gzip_that_expands_without_end_is_refused(content):
    member = gzip.compress(content * (1 << 20))
    with pytest.raises(FileError, match="expands over 200 times"):
        batch_of(gzip.compress(HEADER.encode()) + member * 5000)


def test_a_gzip_that_is_cut_short_is_refused():
    with pytest.raises(FileError, match="cut short"):
        batch_of(gzip.compress(CLEAN.encode())[:-9])


def test_options_survive_being_stored_and_refuse_nonsense():
    options = ReadOptions.parse(
        {"where": {"a": [1, 2], "b!": "x"}, "delimiter": "tab", "encoding": "latin1", "missing": -200}
    )
    assert ReadOptions.parse(options.non_default()) == options
    for wrong in (
        {"where": "a"},
        {"encoding": "rot13"},
        {"time_format": "%Q"},
        {"time_format": "%d %b"},
        {"signal": "a", "value": "b"},
    ):
        with pytest.raises(OptionError):
            ReadOptions.parse(wrong)


def test_a_file_without_a_header_is_told_its_columns():
    text = "secret;x;1\nentity;event;time\nb;y;2\n"
    assert clean_events(text, header="entity,event,time") == [("b", "y", 2 * SECOND), ("secret", "x", SECOND)]
    with pytest.raises(FileError, match="give `header`") as error:
        batch_of("secret,x,1\n")
    assert "secret" not in str(error.value)
    with pytest.raises(FileError, match="no line has the 4 cells"):
        batch_of(text, header="entity,event,time,note")


def test_a_glob_can_leave_columns_out():
    text = "time,t,u,remarks\n0,1,#DIV/0!,checked\n"
    assert "give `signal` '!remarks'" in batch_of(text, entity="@none", signal="*").rejects[0].reason
    assert readings_in(batch_of(text, entity="@none", signal=["*", "!remarks"])) == [("all", "t", 0, 1)]


def test_a_marker_for_missing_values_leaves_times_alone_but_keeps_an_end_open():
    assert clean_events("entity,event,start,end\na,x,0,0\n", missing=0) == [("a", "x:start", 0)]


def test_a_column_may_have_two_roles():
    assert clean_events(HEADER + "a,x,1\n", event=["entity", "event"]) == [("a", "a x", SECOND)]


def test_a_small_gzip_may_expand_a_lot():
    assert batch_of(gzip.compress(HEADER.encode() + b"a,x,1\n" * 10**6)).n_rows == 10**6


def test_a_blank_line_may_follow_the_header_when_the_time_is_in_no_column():
    found = clean_events("entity,event\n\na,x\n", "2026-03-14.csv", time="@file")
    assert [row[:2] for row in found] == [("a", "x")]
