"""How text is cut into rows and cells: quotes over lines, NULs, units, several tables, and skipped lines."""

import gzip
import io
import json

import pytest

from farpam_core.errors import OptionError
from farpam_storage.formats.batch import Batch, FileError
from farpam_storage.formats.inputs.files import read_pieces
from farpam_storage.formats.options import ReadOptions
from feeds import feed_in, rows_of, source
from formats.test_resumed import Follower, content
from reading_tools import at, bad_lines, batch_of, clean_events, events_in, readings_in

SECOND = 1_000_000
HEADER = "entity,event,time\n"
NOTES = "resident,event,time,note\n"
WIDE = {"entity": "@none", "signal": "flow"}
T1, T2, T3 = "2026-05-01 08:00:00", "2026-05-01 08:10:00", "2026-05-01 08:20:00"
FLOWS = [("all", "flow", at(T1), 3), ("all", "flow", at(T2), 14), ("all", "flow", at(T3), 5)]


def read_every_way(text, name="a.csv", **options):
    """The batch of the whole text. It must be that of gzip, and of a file that grows by a byte or a line."""
    data = text if isinstance(text, bytes) else text.encode()
    whole = batch_of(data, name, **options)
    zipped = read_pieces(io.BytesIO(gzip.compress(data)), name, ReadOptions.parse(options), piece_bytes=40)
    assert content(Batch.concat([piece.batch for piece in zipped])) == content(whole)
    line_ends = [place + 1 for place, byte in enumerate(data) if byte == ord("\n")]
    for sizes in (range(len(data)), line_ends, []):
        follower = Follower(name, **options)
        for size in sizes:
            try:
                follower.read(data[:size])
            except FileError:
                continue  # held, until more of it has arrived
        assert content(follower.read(data)) == content(whole)
    return whole


def flows(text, **options):
    batch = read_every_way(text, **WIDE | options)
    assert not batch.rejects
    return readings_in(batch)


@pytest.mark.parametrize(
    "note",
    [
        "Found at 6.\nTired, thirsty, warm, alert\nSon told",
        "Found.\nTired, thirsty, warm, alert",
        "Pulse, BP, temp, site\n80, 120, 37, ear\n82, 118, 38, ear\n79, 119, 37, ear",
        f"Copied:\nR9,walk,{T3},none\nfrom the old log",
        '\n\nShe said ""no""\n' + NOTES + "# thanks\n",
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_quoted_cell_over_several_lines_is_one_row(note, newline):
    text = f'{NOTES}R1,fall,{T1},"{note}"\nR2,walk,{T2},none\n'.replace("\n", newline)
    batch = read_every_way(text, entity="resident")
    assert (events_in(batch), batch.n_rows) == ([("R1", "fall", at(T1)), ("R2", "walk", at(T2))], 2)


def test_a_note_may_quote_many_rows():
    rows = f"R9,walk,{T3},none\n" * 5
    assert clean_events(f'{NOTES}R1,fall,{T1},"Copied:\n{rows}end"\n', entity="resident") == [
        ("R1", "fall", at(T1))
    ]


def test_a_bad_row_over_several_lines_is_one_reject():
    batch = read_every_way(f'{NOTES}R1,fall,{T1},"one\ntwo",extra\nR2,walk,{T2},\n', entity="resident")
    assert [(reject.line, reject.text) for reject in batch.rejects] == [(2, f'R1,fall,{T1},"one\ntwo",extra')]
    assert len(batch.events) == 1


@pytest.mark.parametrize("last_note", ["none", 'a 5" cut', 'cut of 5"', '"quoted"', '"two\nlines"'])
def test_a_stray_quote_costs_only_its_row(last_note):
    text = f'{NOTES}R1,fall,{T1},"open\nR2,walk,{T2},none\nR3,walk,{T3},{last_note}\n'
    batch = read_every_way(text, entity="resident")
    assert (batch.events.entity.tolist(), bad_lines(batch)) == (["R2", "R3"], [2])


@pytest.mark.parametrize(("stray", "n_rows"), [(f'R1,"fall,{T1},x', 1), (f'R1,fall,{T1},"open', 2)])
def test_rows_after_a_stray_quote_do_not_stay_provisional(stray, n_rows):
    follower = Follower(entity="resident")
    follower.read(f"{NOTES}{stray}\n".encode() + f"R2,walk,{T2},none\n".encode() * n_rows)
    assert (len(Batch.concat(follower.firm).events), follower.tail) == (n_rows, [])


@pytest.mark.parametrize(
    "header", ['"Time\n(UTC)";"flow";"a\nb"', 'Time (UTC);flow;"Remarks,\nif any;\nby whom"']
)
def test_a_name_may_hold_a_line_break(header):
    text = f"Pumps\n{header}\n{T1};3;\n{T2};14;\n{header}\n{T3};5;\n"
    assert flows(text, time="Time (UTC)") == FLOWS


@pytest.mark.parametrize(
    "spoilt",
    [
        "\0\0\0\0p2,x,1",
        "pump2,x,1\0\0\0",
        "pu\0\0\0\0p2,x,1",
        'pump2,"x\n\0\0\0y",1',
    ],
)
def test_a_line_that_touches_nul_bytes_gives_no_event(spoilt):
    batch = read_every_way(f"{HEADER}a,x,1\n{spoilt}\nb,y,2\n")
    assert (batch.events.entity.tolist(), bad_lines(batch)) == (["a", "b"], [3])


def test_a_whole_object_or_header_after_nul_bytes_is_read():
    row = json.dumps({"entity": "a", "event": "x", "time": 1})
    batch = read_every_way(f"{row}\n\0\0{row}\n\0\0{row[5:]}\n", "a.jsonl")
    assert (len(batch.events), bad_lines(batch)) == (2, [3])
    assert len(clean_events(f"{HEADER}a,x,1\n\0\0\n\0\0{HEADER}a,x,2\n")) == 2


@pytest.mark.parametrize(
    "units",
    [
        '"TS","l/s","Volts"\n"","Avg","Min"',
        ",m3/h,V",
        ",-,-",
        "[UTC],[l/s],[1]",
        "yyyy-mm-dd hh:mm:ss,l/s,",
        "-----,----,---\n\nunits,l/s,V",
        "# by the minute, or so",
    ],
)
def test_rows_of_units_are_passed_in_joined_exports_too(units):
    heading = f'"Logger","north","7"\ntime,flow,battery\n{units}\n'
    assert flows(f"{heading}{T1},3,12\n{T2},14,12\n{heading}{T3},5,12\n") == FLOWS


def test_units_are_not_taken_for_a_header_nor_a_header_for_units():
    heading = "time,flow\nTS,l/s\n"
    assert flows(f"{heading}{T1},3\n{T2},14\n{heading}{T3},5\n", signal="*") == FLOWS
    assert flows(f"time,level\ntime,flow\n{T1},3\n", signal="*") == FLOWS[:1]


@pytest.mark.parametrize("row", ["a,x,", "a,x,soon", "a,,", "#7,x,soon", "entity,event"])
def test_a_first_row_without_a_time_is_not_taken_for_units(row):
    batch = read_every_way(f"{HEADER}{row}\nb,y,2\n")
    assert (len(batch.events), bad_lines(batch)) == (1, [2])


def test_skip_lines_is_advised_for_other_lines_under_the_header():
    text = f"Pumps\ntime,flow\nclock,probe 7\nset by hand,calibrated\n{T1},3\n{T2},14\n{T3},5\nsoon,1\n"
    reasons = [reject.reason for reject in batch_of(text, **WIDE).rejects]
    assert [reason.endswith("give skip_lines=3-4") for reason in reasons] == [True, True, False]
    assert flows(text, skip_lines=["3-4", "8-8"]) == FLOWS


def test_skipped_lines_may_hold_anything_and_keep_their_numbers():
    data = b'time,flow\n\xff"\n' + f"flow,time\n3,{T1}\n14,{T2}\nbad\n5,{T3}\n".encode()
    batch = read_every_way(data, skip_lines=2, **WIDE)
    assert (readings_in(batch), bad_lines(batch)) == (FLOWS, [6])


def test_skip_lines_reaches_a_header_that_is_far_down():
    text = "a setting\n" * 300 + HEADER + "a,x,1\n"
    with pytest.raises(FileError, match=r"line 301: .* give skip_lines=300"):
        batch_of(text)
    assert clean_events(text, skip_lines=300) == [("a", "x", SECOND)]


@pytest.mark.parametrize("form", ["{}\n", "[\n{}\n]"])
def test_json_may_have_lines_to_skip(form):
    row = json.dumps({"entity": "a", "event": "x", "time": 1})
    assert clean_events("[export]\n" + form.format(row), "a.json", skip_lines=1) == [("a", "x", SECOND)]


def test_skip_lines_survives_being_stored_and_refuses_nonsense():
    options = ReadOptions.parse({"skip_lines": [2, "4-4"], "delimiter": "tabs"})
    assert ReadOptions.from_stored(options.stored()) == options
    assert [line for line in range(1, 6) if options.skips(line)] == [1, 2, 4]
    for wrong in ("-1", "4-3", "0-2", "3,4", True):
        with pytest.raises(OptionError, match="skip_lines"):
            ReadOptions.parse({"skip_lines": wrong})


def test_rows_above_the_header_are_not_lost_as_titles():
    text = f"{T1},3\n{T2},14\ntime,flow\n{T3},5\n"
    with pytest.raises(FileError, match=r"look like rows.*`header`.*skip_lines=2"):
        batch_of(text, **WIDE)
    assert flows(text, header="time,flow") == FLOWS
    assert flows(text, skip_lines=2) == FLOWS[2:]


def test_each_table_is_read_by_its_own_header():
    def table(names, *rows):
        notes = (
            "#group,false,false,true,true\n#datatype,string,dateTime:RFC3339,double,string\n#default,r,,,\n"
        )
        return notes + "".join(f",{row}\n" for row in (names, *rows)) + "\n"

    text = (
        table("result,_time,_value,site", f",{T1},1,a")
        + table("result,site,_time,floor,_value", f",b,{T1},7,2")
        + table("result,_time,_value,host", f",{T1},3,h", f",{T2},3,h")
        + table("result,_time,_value,site", f",{T1},4,c")
    )
    batch = read_every_way(text, entity="site", event="@file", value="_value")
    assert [(reading[0], reading[3]) for reading in readings_in(batch)] == [("a", 1), ("b", 2), ("c", 4)]
    assert bad_lines(batch) == [17, 18]
    assert "under a new header, in which no column is named 'site'" in batch.rejects[0].reason


def test_a_new_header_after_a_stray_quote_is_heeded():
    batch = read_every_way(f'{HEADER}"open\nevent,time,entity\nx,1,a\n')
    assert (events_in(batch), bad_lines(batch)) == ([("a", "x", SECOND)], [2])


def test_a_new_header_may_have_names_that_start_with_digits():
    batch = read_every_way(f"time,flow,2m\n{T1},3,1\ntime,10m,flow\n{T2},1,14\n", **WIDE)
    assert (readings_in(batch), batch.n_rows) == (FLOWS[:2], 2)


def test_a_header_that_is_glued_to_a_row_costs_that_row():
    batch = read_every_way(f"{HEADER}a,x,1{HEADER}b,y,2\n")
    assert (events_in(batch), bad_lines(batch)) == ([("b", "y", 2 * SECOND)], [2])


SHORT_HEADERS = {
    "row numbers": ('"time","flow","note"', '"{n}","{time}",{flow},"ok"'),
    "row numbers and an empty end": ('"time","flow","note"', '"{n}","{time}",{flow},'),
    "row numbers in the middle of which is the time": ("flow,time", "{n},{flow},{time}"),
    "row names": ("time;flow", "r{n};{time};{flow}"),
    "a last column of text": ("time,flow", "{time},{flow},ok"),
    "a last column of numbers": ("time\tflow", "{time}\t{flow}\t{n}"),
    "runs of tabs in the rows": ("time    \tflow\n--------\t----", "{time}\t\t{flow}\t"),
    "runs of tabs in the header": ("time\t\t\tflow", "{time}\t{flow}"),
}


@pytest.mark.parametrize("kind", SHORT_HEADERS)
def test_cells_are_lined_up_with_their_names(kind):
    header, row = SHORT_HEADERS[kind]
    rows = [row.format(n=n, time=time, flow=flow) for n, time, flow in [(1, T1, 3), (2, T2, 14), (3, T3, 5)]]
    assert flows("\n".join([header, *rows, ""])) == FLOWS
    assert flows("\n".join([header, *rows[:2], ""])) == FLOWS[:2]


@pytest.mark.parametrize(
    ("header", "row", "options"),
    [
        ("time,flow", "{time},2{n},5", WIDE),
        ("time,flow", "{n},10,20.5", WIDE),
        ("time,entity,event", "{time},a,door, open", {}),
        ("time,entity,event", "{time},12{n},a,x", {}),
        ("entity,event,time", "Smith,Ann {n},fall,{time}", {}),
    ],
)
def test_an_extra_cell_that_may_be_anywhere_is_not_guessed_at(header, row, options):
    rows = [row.format(n=n, time=T1) for n in (1, 2, 3)]
    batch = read_every_way("\n".join([header, *rows, ""]), **options)
    assert bad_lines(batch) == [2, 3, 4]
    assert "`header`" in batch.rejects[0].reason


@pytest.mark.parametrize(
    ("header", "row"), [("n,time,flow", "1,{},{}"), ("time,flow,n", "{},{},1"), ("when,flow", "{},{}")]
)
def test_header_replaces_the_files_own(header, row):
    rows = "".join(row.format(*cells) + "\n" for cells in [(T1, 3), (T2, 14), (T3, 5)])
    assert flows("time,flow\n" + rows, header=header, time="when" if "when" in header else "time") == FLOWS


def test_a_header_that_disagrees_with_the_option_is_refused():
    text = "event,entity,time\na,x,1\n"
    with pytest.raises(FileError, match=r"disagrees with `header`.*skip_lines=1"):
        batch_of(text, header=HEADER.strip())
    assert clean_events(text, header=HEADER.strip(), skip_lines=1) == [("a", "x", SECOND)]


def test_empty_cells_between_tabs_stay_cells():
    text = f"time\tlevel\tflow\n{T1}\t\t3\n{T2}\t1\t14\n{T2}\t\t1\t14\n{T3}\t\t5\n"
    batch = read_every_way(text, **WIDE)
    assert (readings_in(batch), bad_lines(batch)) == (FLOWS, [4])
    assert "delimiter=tabs" in batch.rejects[0].reason
    assert bad_lines(batch_of(text, delimiter="tabs", **WIDE)) == [2, 5]


@pytest.fixture
def feed(tmp_path):
    yield from feed_in(tmp_path)


def test_the_daemon_stores_nothing_from_the_rest_of_a_line_after_nul_bytes(feed):
    text = HEADER + "pump1,x,1\npump2,x,2\n"
    feed.write("a.csv", text.replace("pump2", "\0\0\0\0" + "2"))
    assert feed.counts() == (1, 0, 1)
    feed.write("a.csv", text, "r+b")
    assert feed.counts() == (2, 0, 0)
    assert [row[0] for row in rows_of(feed.store.events())] == ["pump1", "pump2"]


def test_the_daemon_leaves_nothing_of_a_note_that_it_met_half_written(feed):
    feed.write("a.csv", 'entity,event,time,note\na,x,1,"Pale,\nb,y,2,z\n')
    feed.read()
    with feed.stopped():
        feed.append("a.csv", 'and cold"\n')
    assert (feed.read(), feed.announced, feed.rejects()) == ([1], [1], [])


def test_a_log_that_goes_on_without_its_heading_loses_no_line_to_skip_lines(feed):
    feed.configure(source(skip_lines="2-2"))
    feed.write("a.csv", HEADER + "who,what,when\na,x,1\n")
    feed.read()
    feed.move("a.csv", "a.csv.1")
    feed.write("a.csv", "a,x,2\na,x,3\n")
    assert (feed.read(), feed.rejects()) == ([1, 2, 3], [])


def test_a_signal_that_follows_its_own_column_of_times_is_warned_of():
    text = "Time,a,Time,b\n1,10,7,30\n"
    (warning,) = batch_of(text, entity="@none", time="Time#1", signal=["a", "b"]).warnings
    assert warning.startswith("'b' is read at the times in 'Time#1', but follows 'Time#2'")
    batch = batch_of(text, entity="@none", time="Time#2", signal="b")
    assert readings_in(batch) == [("all", "b", 7_000_000, 30)]
    assert not batch.warnings
    assert not batch_of(text.replace("7", "1"), entity="@none", time="Time#1", signal=["a", "b"]).warnings
