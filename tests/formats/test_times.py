"""Times that are spread over columns, written in digits or local are read right, or refused."""

import random
import re
import shlex
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pytest

from farpam_core.errors import OptionError
from farpam_core.times import TICKS, ticks_of
from farpam_storage.formats.batch import FileError
from farpam_storage.formats.inputs.files import read_bytes
from farpam_storage.formats.options import ReadOptions
from formats.test_resumed import Follower
from formats.test_values import ticks, times_file
from reading_tools import at, bad_lines, batch_of, clean_events, events_in, readings_in

PARIS = "Europe/Paris"


def advised(message):
    """The columns that a message says to join, as options."""
    options = {}
    for option, name in re.findall(r"`(time|start|end)` ('[^']*')", message.partition("For days alone")[0]):
        options.setdefault(option, []).extend(shlex.split(name))
    return options


def refusal(data, **options):
    with pytest.raises(FileError) as raised:
        batch_of(data, **options)
    return str(raised.value)


@pytest.mark.parametrize("name", ["Time (UTC)", "UTC time"])
def test_a_usual_name_for_the_time_of_day_goes_with_the_date(name):
    assert clean_events(f"entity,event,Date,{name}\na,x,2026-05-02,17:30\n") == [
        ("a", "x", at("2026-05-02 17:30"))
    ]


@pytest.mark.parametrize(
    "date", ["2026-05-22", "22.05.2026", "20260522", "2026-05-22T00:00:00.000", "5/22/2026 12:00:00 AM"]
)
@pytest.mark.parametrize("clock", ["17:30", "17.30.00", "5:30 PM", "1899-12-30 17:30:00"])
def test_a_column_with_the_time_of_day_is_not_dropped_whatever_its_name(date, clock):
    text = f"entity,event,date,shift,Uhr\na,x,{date},3,{clock}\n"
    assert clean_events(text, **advised(refusal(text))) == [("a", "x", at("2026-05-22 17:30"))]


def test_the_time_of_day_is_found_in_tables_and_objects_too():
    row = {"entity": "a", "event": "x", "date": "2026-05-02", "at": "17:30:00"}
    for data in ([row], pd.DataFrame([row]).astype({"date": "datetime64[s]"})):
        assert clean_events(data, **advised(refusal(data))) == [("a", "x", at("2026-05-02 17:30"))]


def test_an_hour_in_a_column_of_its_own_needs_a_format():
    text = "entity,event,date,Hour\na,x,2026-05-02,7\n"
    message = refusal(text)
    assert "'%Y-%m-%d %H'" in message
    assert advised(refusal(text, signal="*")) == advised(message)
    assert clean_events(text, **advised(message), time_format="%Y-%m-%d %H") == [
        ("a", "x", at("2026-05-02 07:00"))
    ]


def test_days_that_are_asked_for_are_read_with_a_warning():
    text = "entity,event,Start Date,Start Time,End Date,End Time\na,x,2026-05-02,06:00,2026-05-03,07:00\n"
    batch = batch_of(text, start="Start Date", end="End Date")
    assert events_in(batch) == [("a", "x:end", at("2026-05-03")), ("a", "x:start", at("2026-05-02"))]
    batch = batch_of(text, **advised(" ".join(batch.warnings)))
    assert events_in(batch) == [
        ("a", "x:end", at("2026-05-03 07:00")),
        ("a", "x:start", at("2026-05-02 06:00")),
    ]
    assert not batch.warnings
    assert "'start' holds whole days" in refusal("entity,event,start,from,end\na,x,2026-05-02,06:00,\n")


def test_a_duration_beside_whole_times_is_no_time_of_day():
    follower, data = Follower(), b"entity,event,time,took\na,x,2026-05-01 23:00,00:15\n"
    follower.read(data)
    assert len(follower.read(data + b"a,x,2026-05-02 00:00,00:15\n").events) == 2
    assert len(clean_events("entity,event,date,count,HR,time of day\na,x,2026-05-02,7,72,noon\n")) == 1


def test_a_time_of_day_alone_asks_for_its_date():
    text = "entity,event,End Date,Begin Date,Begin Time\na,x,2026/05/04,2026/05/02,23:59:00\n"
    (reject,) = batch_of(text, time="Begin Time").rejects
    assert "time_format" not in reject.reason
    assert clean_events(text, **advised(reject.reason)) == [("a", "x", at("2026-05-02 23:59"))]


def test_a_time_of_day_is_not_put_on_a_day_that_stands_in_for_none():
    expected = [("a", "x", at("2026-03-14 18:00"))]
    row = {"entity": "a", "event": "x", "date": "2026-03-14", "time": datetime(1900, 1, 1, 18)}
    (reject,) = batch_of(pd.DataFrame([row])).rejects
    assert clean_events(pd.DataFrame([row]), **advised(reject.reason)) == expected
    for clock in ("0.75", "18:00"):
        assert clean_events(f"entity,event,date,time\na,x,46095,{clock}\n", time_format="excel") == expected
    text = "entity,event,date,time\na,x,2026-03-14,18h00\n"
    (warning,) = batch_of(text, time_format="%Hh%M").warnings
    assert clean_events(text, **advised(warning), time_format="%F %Hh%M") == expected


def test_an_end_that_shares_its_date_with_the_start_may_be_open():
    text = "entity,event,day,from,to\na,x,2026-05-02,06:00,\n"
    assert clean_events(text, start=["day", "from"], end=["day", "to"]) == [
        ("a", "x:start", at("2026-05-02 06:00"))
    ]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("20260430", "2026-04-30"),
        ("20260430.0", "2026-04-30"),
        ("2026043018", "2026-04-30 18:00"),
        ("202604301805", "2026-04-30 18:05"),
        ("20260430180507", "2026-04-30 18:05:07"),
        ("20260430180507250", "2026-04-30 18:05:07.25"),
        ("20260430180507.25", "2026-04-30 18:05:07.25"),
        ("20260430_180507", "2026-04-30 18:05:07"),
        ("20260430 18:05", "2026-04-30 18:05"),
    ],
)
def test_dates_in_digits_are_dates(text, time):
    assert ticks(*[text] * 150, timezone="UTC+01:00") == [at(time) - 3600 * TICKS] * 150


def test_plain_numbers_and_times_since_1970_stay_numbers():
    for numbers in (range(20260101, 20260400), [1773511500, 1773511501], [1773511500000], [5, 7, 20260430]):
        assert ticks(*numbers) == [number * TICKS for number in numbers]
    assert ticks("2026043018", time_unit="s") == [2026043018 * TICKS]
    assert "leave out time_unit" in batch_of(times_file(["20260430180507"]), time_unit="ms").warnings[0]


@pytest.mark.parametrize("format", ["%d%m%Y", "%m%d%Y", "%y%m%d", "%y%m%d%H%M%S", "%d%m%Y%H%M%S"])
def test_other_dates_in_digits_need_their_format(format):
    days = [datetime(2026, 1, 31) + timedelta(days=step) for step in range(3)]
    text = "entity,event,date\n" + "".join(f"a,x,{day:{format}}\n" for day in days)
    assert repr(format) in refusal(text)
    assert [event[2] for event in clean_events(text, time_format=format)] == [at(str(day)) for day in days]


def test_serial_numbers_are_plain_numbers_with_a_warning():
    assert "time_format=excel" in batch_of(times_file(["46095.25", "46096"])).warnings[0]
    assert not batch_of(times_file(["46095", "46096"])).warnings


def test_digits_that_nothing_parts_are_not_guessed():
    assert bad_lines(batch_of(times_file(["2026-05-02 130", "2026111"]), time_format="%Y-%m-%d %H%M")) == [
        2,
        3,
    ]


def test_each_meaning_of_an_unclear_date_is_shown_with_its_option():
    meanings = re.findall(r"(\w+_first) for ([-\d]+)", refusal(times_file(["26/07/03 06:00"])))
    assert meanings == [("day_first", "2003-07-26"), ("year_first", "2026-07-03")]
    for option, day in meanings:
        assert ticks("26/07/03 06:00", **{option: True}) == [at(f"{day} 06:00")]


def test_names_are_listed_whole_and_as_they_are_typed():
    name = r"\\plant-7\Process(historian and its long-named helpers)\% Processor Time"
    assert f"'{name}'" in refusal(f"entity,event,{name}\na,x,y\n")


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("Date Time, GMT-05:00", "11:00"),
        ("Time (UTC+5:30)", "00:30"),
        ("stamp [+0100]", "05:00"),
        ("time_utc", "06:00"),
        ("When (Asia/Dubai)", "02:00"),
    ],
)
@pytest.mark.parametrize("timezone", [None, "America/New_York"])
def test_a_zone_in_the_name_of_the_column_holds(name, time, timezone):
    text = f'entity,event,"{name}"\na,x,2026-07-23 06:00\nb,x,2026-07-23 06:00Z\n'
    assert [event[2] for event in clean_events(text, time=name, timezone=timezone)] == [
        at(f"2026-07-23 {time}"),
        at("2026-07-23 06:00"),
    ]


def test_a_name_that_only_hints_at_a_zone_gives_way_to_timezone():
    def read(name, **options):
        return clean_events(f"entity,event,{name}\na,x,2026-07-23 06:00\n", time=name, **options)[0][2]

    with pytest.raises(FileError, match="`timezone`"):
        read("Time (CET)")
    assert read("Time (CET)", timezone=PARIS) == at("2026-07-23 04:00")
    assert read("(PDH-CSV 4.0) (Pacific Daylight Time)(420)") == at("2026-07-23 13:00")
    assert read("mgmt_est_outcome") == at("2026-07-23 06:00")


@pytest.mark.parametrize(
    ("zone", "usual"), [("UTC-05:00", "UTC-05:00"), ("+0530", "UTC+05:30"), ("GMT+1", "UTC+01:00")]
)
def test_an_offset_is_a_timezone(zone, usual):
    assert ReadOptions.parse({"timezone": zone}).timezone == usual
    assert ticks("2026-07-23 06:00", timezone=zone) == ticks(f"2026-07-23 06:00{usual[3:]}")
    with pytest.raises(OptionError, match="not a time zone"):
        ReadOptions.parse({"timezone": "UTC+25"})


def test_an_abbreviation_is_read_if_the_zone_uses_it_then():
    written = ["2026-10-25 02:30 CET", "25.10.2026 02:30 CEST", "Sat Mar 14 18:05:00 CET 2026"]
    assert ticks(*written, timezone=PARIS) == list(
        map(at, ["2026-10-25 01:30", "2026-10-25 00:30", "2026-03-14 17:05"])
    )
    assert ticks("1|7|2026 6 EDT", time_format="%d|%m|%Y %H %Z", timezone="America/New_York") == [
        at("2026-07-01 10:00")
    ]
    for zone in (None, PARIS):
        rejects = batch_of(
            times_file(["2026-07-01 06:00 CET", "2026-01-01 06:00 EST"]), timezone=zone
        ).rejects
        assert ["`timezone`" in reject.reason for reject in rejects] == [True, True]


def local_rows(rng, minutes, entities):
    """(entity, moment) through the night on which the clocks go back, in the order of time."""
    start = datetime(2026, 10, 24, 22, tzinfo=UTC) + timedelta(minutes=rng.randrange(minutes))
    return [
        (entity, start + timedelta(minutes=step)) for step in range(0, 330, minutes) for entity in entities
    ]


def local_file(rows):
    lines = (f"{entity},{moment.astimezone(ZoneInfo(PARIS)):%F %T},1\n" for entity, moment in rows)
    return ("entity,time,v\n" + "".join(lines)).encode()


@pytest.mark.parametrize("minutes", [4, 15, 30, 60])
@pytest.mark.parametrize("is_grouped", [False, True])
@pytest.mark.parametrize("is_newest_first", [False, True])
def test_the_order_of_the_rows_tells_the_repeated_hour_under_any_split(minutes, is_grouped, is_newest_first):
    rng = random.Random(minutes)
    rows = local_rows(rng, minutes, "ab")
    rows = sorted(rows) if is_grouped else rows
    data = local_file(rows[::-1] if is_newest_first else rows)
    expected = sorted((entity, "v", ticks_of(moment), 1) for entity, moment in rows)
    options = {"signal": "v", "timezone": PARIS}
    for choice in (None, "first", "second", "reject"):
        assert readings_in(batch_of(data, repeated_hour=choice, **options)) == expected
    assert readings_in(Follower(**options).read(data, 60)) == expected
    follower = Follower(**options)
    for size in sorted(rng.sample(range(len(data)), 40)):
        try:
            assert set(readings_in(follower.read(data[: data.rfind(b"\n", 0, size) + 1], 200))) <= set(
                expected
            )
        except FileError as error:
            assert "repeated_hour" in str(error)
    assert readings_in(follower.read(data)) == expected


def test_a_growing_file_goes_on_as_soon_as_the_clocks_go_back():
    lines = [
        b"entity,time,v\n",
        *(b"a,2026-10-25 %b,1\n" % time for time in (b"1:40", b"2:10", b"2:40", b"2:10")),
    ]
    follower = Follower(signal="v", timezone=PARIS)
    follower.read(b"".join(lines[:2]))
    with pytest.raises(FileError, match="occurs twice"):
        follower.read(b"".join(lines[:4]))
    assert readings_in(follower.read(b"".join(lines)))[-1][2] == at("2026-10-25 01:10")


@pytest.mark.parametrize(
    ("now", "is_read"), [("00:09", True), ("00:35", True), ("01:09", False), ("03:00", False)]
)
def test_a_live_row_is_in_the_first_hour_while_the_second_is_far_off(monkeypatch, now, is_read):
    monkeypatch.setattr("time.time_ns", lambda: 1000 * at(f"2026-10-25 {now}"))
    batch = read_bytes(
        b"entity,event,time\na,x,2026-10-25 02:10\n", "csv", ReadOptions.parse({"timezone": PARIS})
    )
    assert batch.events.earliest.tolist() == [at("2026-10-25 00:10")] * is_read
    assert batch.n_rejected == (not is_read)


def test_a_rare_entity_goes_by_the_order_of_a_sorted_file():
    rows = local_rows(random.Random(0), 10, "a")
    rows.insert(21, ("rare", rows[20][1]))
    assert ("rare", "v", ticks_of(rows[20][1]), 1) in readings_in(
        batch_of(local_file(rows), signal="v", timezone=PARIS)
    )


@pytest.mark.parametrize(
    "rows",
    [
        "a 01:30, a 02:10, a 02:40, a 03:30",
        "a 01:30, a 02:40, b 01:30, b 02:10",
        "a 02:10, a 02:40, b 02:10, b 02:40",
        "a 01:30, a 02:10:05, a 02:10:04, a 03:30",
        "a 01:30, a 02:40, a 02:10, a 02:50, a 02:20, a 03:30",
        "a 00:30, a 01:30, a 02:40, a 04:00, a 05:00, a 02:10, a 03:30",
    ],
)
def test_an_order_that_does_not_tell_is_not_guessed(rows):
    text = "entity,time\n" + "".join(row.replace(" ", ",2026-10-25 ") + "\n" for row in rows.split(", "))
    assert "repeated_hour" in refusal(text, event="@none", timezone=PARIS)


def test_an_end_in_the_repeated_hour_is_not_before_its_start():
    text = "entity,event,start,end\na,x,2026-10-25 02:40+02:00,2026-10-25 02:10\n"
    assert clean_events(text, timezone=PARIS)[0] == ("a", "x:end", at("2026-10-25 01:10"))


@pytest.mark.parametrize(
    "marker", ["9999-12-31", "31/12/9999", "9999-12-31 23:59:59", "99991231", "9999-12-31T00:00:00Z"]
)
@pytest.mark.parametrize("timezone", [None, "America/Lima"])
def test_a_marker_for_still_open_holds_however_it_is_spelt(marker, timezone):
    start, never = datetime(2026, 5, 2), [datetime(9999, 12, 31), datetime(9999, 12, 31, 23, 59, 59, 997000)]
    columns = {"entity": ["a", "b"], "event": ["x", "x"], "start": [start] * 2, "end": never}
    zoned = pa.table(columns | {"end": pa.array(never, pa.timestamp("us", "UTC"))})
    text = "entity,event,start,end\na,x,2026-05-02,9999-12-31T00:00:00+01:00\nb,x,2026-05-02,12/31/9999\n"
    for data in (columns, pa.table(columns), zoned, text):
        assert [event[1] for event in clean_events(data, missing=marker, timezone=timezone)] == [
            "x:start"
        ] * 2


def test_a_marker_leaves_other_ends_alone():
    text = "entity,event,start,end\na,x,2026-05-01,2026-05-02 00:00\nb,x,2026-05-01,2026-05-02 08:00\n"
    assert [event[:2] for event in clean_events(text, missing="2026-05-02")] == [
        ("a", "x:start"),
        ("b", "x:end"),
        ("b", "x:start"),
    ]
    assert clean_events("entity,event,start,end\na,x,0,0.0\n", missing="0") == [("a", "x:start", 0)]


@pytest.mark.parametrize(
    ("zone", "format", "first"),
    [
        (PARIS, "%d.%m.%Y %H:%M", "2025-10-25T23:30"),
        ("America/New_York", "%m/%d/%Y %H:%M", "2025-11-02T04:30"),
    ],
)
def test_the_first_part_may_end_in_the_repeated_hour_whatever_the_order_of_the_date(zone, format, first):
    start = datetime.fromisoformat(first).replace(tzinfo=UTC)
    moments = [start + timedelta(minutes=10 * step) for step in range(20)] + [start + timedelta(days=20)]
    rows = [f"a,x,{moment.astimezone(ZoneInfo(zone)):{format}}\n" for moment in moments]
    data = "".join(["entity,event,time\n", *rows]).encode()
    batch = Follower(timezone=zone).read(data, piece_bytes=150)
    assert events_in(batch) == [("a", "x", ticks_of(moment)) for moment in moments]


HALF_DAYS = "entity,event,Date,Time,AM/PM\na,x,03/14/2026,11:00,AM\na,y,03/14/2026,06:00,PM\n"


def test_a_column_of_am_and_pm_is_not_left_out_in_silence():
    with pytest.raises(FileError, match="which half of the day") as error:
        batch_of(HALF_DAYS)
    joined, _, alone = str(error.value).partition("If it does not")
    assert clean_events(HALF_DAYS, **advised(joined))[1] == ("a", "y", at("2026-03-14T18:00"))
    batch = batch_of(HALF_DAYS, **advised(alone))
    assert events_in(batch)[1] == ("a", "y", at("2026-03-14T06:00"))
    assert "'AM/PM'" in batch.warnings[0]


@pytest.mark.parametrize("time", ["18:00", "6:00 PM"])
def test_a_column_of_am_and_pm_that_agrees_with_the_times_changes_nothing(time):
    assert clean_events(HALF_DAYS.replace("06:00", time))[1] == ("a", "y", at("2026-03-14T18:00"))


def test_a_column_with_the_zone_holds_up_a_file_but_no_post():
    text = "entity,event,time,utc_offset\na,x,2026-03-14 06:00,+02:00\n"
    posted = read_bytes(text.encode(), "csv", ReadOptions())
    assert (len(posted.events), len(posted.warnings)) == (1, 1)
    batch = batch_of(text, **advised(refusal(text)))
    assert events_in(batch) == [("a", "x", at("2026-03-14T04:00"))]
    assert not batch.warnings
    assert not batch_of(text, timezone="UTC").warnings
    assert not batch_of(text.replace("time,", "time_utc,")).warnings
    assert not batch_of(text.replace("+02:00", "+00:00")).warnings


def test_the_advice_for_a_column_of_hours_takes_in_the_minutes_and_seconds():
    text = "entity,event,date,hour,minute,second\na,x,2026-03-14,6,30,5\n"
    with pytest.raises(FileError, match="such as '%Y-%m-%d %H %M %S'") as error:
        batch_of(text)
    options = advised(str(error.value))
    assert clean_events(text, time_format="%Y-%m-%d %H %M %S", **options) == [
        ("a", "x", at("2026-03-14T06:30:05"))
    ]


def test_the_advice_names_every_column_that_may_hold_the_time_of_day():
    with pytest.raises(FileError, match=r"(?=.*'planned')(?=.*'given')"):
        batch_of("entity,event,date,planned,given\na,x,2026-03-14,06:00,06:30\n")


@pytest.mark.parametrize(
    ("unit", "timezone", "hour"),
    [("UTC", PARIS, "06"), ("(GMT-05:00)", None, "11"), ("[CET]", PARIS, "05"), ("[hh:mm]", PARIS, "05")],
)
def test_a_zone_in_the_row_of_units_counts_as_one_in_the_name(unit, timezone, hour):
    data = f"time,temp\n{unit},degC\n2026-03-14 06:00,10\n".encode()
    follower = Follower(entity="@none", signal="temp", timezone=timezone)
    follower.read(data[: data.index(b"2026")])
    batch = follower.read(data)
    assert readings_in(batch) == [("all", "temp", at(f"2026-03-14T{hour}:00"), 10)]
    assert not batch.rejects


def test_an_abbreviation_in_the_row_of_units_needs_a_timezone():
    with pytest.raises(FileError, match="give `timezone`"):
        batch_of("time,temp\n[CET],[degC]\n2026-03-14 06:00,10\n", entity="@none", signal="temp")
