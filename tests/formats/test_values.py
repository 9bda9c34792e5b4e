"""Times and numbers are read exactly, and what is ambiguous is not guessed."""

import random
from datetime import UTC, datetime, timedelta
from decimal import ROUND_HALF_UP, Decimal
from zoneinfo import ZoneInfo

import pytest

from farpam_core.times import TICK_LIMIT, ticks_of
from farpam_storage.formats.batch import FileError
from reading_tools import at, bad_lines, batch_of, readings_in


def times_file(times):
    return "entity;event;time\n" + "".join(f"a;x;{time}\n" for time in times)


def ticks(*times, **options):
    batch = batch_of(times_file(times), **options)
    assert not batch.rejects
    return batch.events.earliest.tolist()


def numbers(*values, **options):
    text = "time;v\n" + "".join(f"{time};{value}\n" for time, value in enumerate(values))
    batch = batch_of(text, entity="@none", signal="v", **options)
    assert not batch.rejects
    return [reading[3] for reading in readings_in(batch)]


@pytest.mark.parametrize(
    "text",
    [
        "2026-03-14T18:05:00Z",
        "2026-03-14 18:05",
        "2026-03-14t18:05:00z",
        "2026-03-14 18:05:00 UTC",
        "2026-03-14T19:35:00+01:30",
        "2026-03-14 13:05:00,000 -0500",
        "2026-03-14T18:04:59.9999996",
        "2026-03-14 06:05:00 PM",
        "2026/3/14 18:05:00.000",
        "20260314T180500Z",
        "14.03.2026 18.05.00",
        "3/14/2026 6:05 PM",
        "3/14/26 18:05",
        "3/14/2026 6:05:00\u202fPM",
        "Mar\u00a014, 2026\u00a06:05\u00a0p.m.",
        "2026-03-14 19:05:00 +0100 CET",
        "2026-03-14T19:05+01:00[Europe/Paris]",
        "Sat Mar 14 2026 19:05:00 GMT+0100 (Central European Standard Time)",
        "14-mar-2026 18:05",
        "14-Mar-26 18:05",
        "14 March 2026, 18:05",
        "Mar 14, 2026 6:05pm",
        "Sat, 14 Mar 2026 18:05:00 GMT",
        "Sat Mar 14 18:05:00 2026",
        "14/Mar/2026:20:05:00 +0200",
    ],
)
def test_the_usual_ways_to_write_a_time_need_no_option(text):
    assert ticks(text) == [at("2026-03-14 18:05")]


@pytest.mark.parametrize(
    "text",
    [
        "2026-02-29",
        "2026-13-01",
        "2026-01-01T25:00:00",
        "2026-01-01T10:60:00",
        "2026-01-01T1x:00:00",
        "0000-01-01",
        "0001-01-01T00:00:00+01:00",
        "9999-12-31T23:59:59-01:00",
        "2026-01-01 10:00 CET",
        "2026-01-01 13:00 PM",
        "2026-01-01 10",
        "10:00",
        "17",
        "NaN",
    ],
)
def test_what_is_no_date_is_a_bad_row(text):
    batch = batch_of(times_file(["2026-01-01", text]))
    assert (len(batch.events), bad_lines(batch)) == (1, [3])


@pytest.mark.parametrize(
    "format", [None, "%d|%m|%Y %I:%M:%S.%f %p", "%Y%m%d%H%M%S%f", "%A %j %Y %T.%f", "%B %d %Y %T,%f%z"]
)
def test_dates_agree_with_the_datetime_module(format):
    rng = random.Random(1)
    first, last = datetime(1000 if format else 1, 1, 1, tzinfo=UTC), datetime.max.replace(tzinfo=UTC)
    moments = [first, last, *(first + rng.random() * (last - first) for _ in range(2000))]
    texts = [moment.strftime(format) if format else moment.isoformat() for moment in moments]
    assert ticks(*texts, time_format=format) == list(map(ticks_of, moments))


@pytest.mark.parametrize(("unit", "shift"), [(None, 6), ("s", 6), ("ms", 3), ("us", 0), ("ns", -3)])
def test_numbers_become_ticks_as_decimal_arithmetic_has_it(unit, shift):
    rng = random.Random(shift)
    written = [
        Decimal(rng.randrange(-(10**17), 10**17)).scaleb(-shift - rng.randrange(22)) for _ in range(2000)
    ]
    written = [number for number in written if number.scaleb(shift) > -6e16]
    texts = [rng.choice(["{:f}", "{:e}", "{:+f}"]).format(number) for number in written]
    assert ticks(*texts, time_unit=unit) == [
        int(each.scaleb(shift).quantize(1, ROUND_HALF_UP)) for each in written
    ]


def test_no_digit_is_lost_to_a_float_and_overflow_is_refused():
    assert ticks("1767225600123456789", time_unit="ns") == [1767225600123457]
    assert ticks("2305843009213.693951", "0.1", "0e99") == [TICK_LIMIT - 1, 100_000, 0]
    assert bad_lines(batch_of(times_file(["2305843009213.693952", "-1e13", "9" * 40, "1e99999"]))) == [
        2,
        3,
        4,
        5,
    ]
    assert "check time_unit" in batch_of(times_file(["1767225600000"]), time_unit="s").rejects[0].reason


def test_floats_are_those_that_python_reads():
    rng = random.Random(2)
    texts = [repr(rng.uniform(-1, 1) * 10.0 ** rng.randrange(-300, 300)) for _ in range(1000)]
    texts += [f"{rng.uniform(-999, 999):.{rng.randrange(16)}f}" for _ in range(2000)]
    assert numbers(*texts) == list(map(float, texts))


def test_a_date_that_can_be_read_two_ways_needs_evidence_or_an_option():
    with pytest.raises(FileError, match=r"'03/04/2026' can be read in two ways.*day_first"):
        ticks("01/01/2026", "03/04/2026")
    with pytest.raises(FileError, match="two ways"):
        ticks("25/03/26")
    with pytest.raises(FileError, match=r"'04/14/2026' is not written like those before it.*day_first"):
        ticks("13/04/2026", "04/14/2026")
    assert ticks("03/04/2026", day_first=True) == ticks("03/04/2026", "13/04/2026")[:1] == [at("2026-04-03")]
    assert (
        ticks("03/04/2026", month_first=True) == ticks("03/04/2026", "04/13/2026")[:1] == [at("2026-03-04")]
    )


def test_evidence_far_down_a_file_settles_its_first_rows():
    found = ticks(*["03/04/2026 10:00"] * 200_000, "13/04/2026", "05/04/2026")
    assert found == [at("2026-04-03 10:00")] * 200_000 + [at("2026-04-13"), at("2026-04-05")]


def test_a_decimal_comma_needs_evidence_or_an_option():
    assert numbers("1,234", "2,5", "1.234,5", "1\u00a0234,5", "\u22121,5") == [
        1.234,
        2.5,
        1234.5,
        1234.5,
        -1.5,
    ]
    assert numbers("1,234", "2.5", "1,234,567.5", "TRUE") == [1234, 2.5, 1234567.5, 1]
    assert numbers("0,125", "1,234") == [0.125, 1.234]
    assert numbers("1.234") == [1.234]
    assert numbers("3,25-", "1.200,5-") == [-3.25, -1200.5]
    assert numbers("1.234", "2,5", decimal="comma") == [1234, 2.5]
    assert numbers("1,234", decimal="point") == [1234]
    for values in (["1,234"], ["1.234", "2,5"]):
        with pytest.raises(FileError, match="decimal=comma"):
            numbers(*values)


def test_a_date_and_a_time_of_day_must_both_be_there():
    text = "entity,event,date,time\na,x,2026-01-02,6:00\na,x,2026-01-02,\na,x,,6:00\na,x,2026-01-02,600\n"
    for options in ({}, {"time": ["date", "time"]}):
        batch = batch_of(text, **options)
        assert (batch.events.earliest.tolist(), bad_lines(batch)) == ([at("2026-01-02 06:00")], [3, 4, 5])


@pytest.mark.parametrize(
    "zone", ["Europe/Dublin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia"]
)
@pytest.mark.parametrize("choice", ["first", "second"])
def test_local_times_agree_with_zoneinfo(zone, choice):
    local = [
        datetime(year, 1, 1) + timedelta(minutes=29 * step) for year in (2011, 2090) for step in range(18_200)
    ]
    aware = [each.replace(tzinfo=ZoneInfo(zone), fold=choice == "second") for each in local]
    exists = [
        each.astimezone(UTC).astimezone(each.tzinfo).replace(tzinfo=None) == each.replace(tzinfo=None)
        for each in aware
    ]
    batch = batch_of(times_file(local), timezone=zone, repeated_hour=choice)
    assert batch.events.earliest.tolist() == [
        ticks_of(each) for each, ok in zip(aware, exists, strict=True) if ok
    ]
    assert bad_lines(batch) == [line for line, ok in enumerate(exists, 2) if not ok]
    assert batch.rejects


def test_an_hour_that_occurs_twice_is_not_guessed():
    with pytest.raises(FileError, match=r"2026-10-25T01:30:00 occurs twice.*repeated_hour"):
        ticks("2026-10-25 01:30", timezone="Europe/Dublin")
    assert ticks("2026-10-25 01:30+01:00", timezone="Europe/Dublin") == [at("2026-10-25 00:30")]
    assert bad_lines(
        batch_of(times_file(["2026-10-25 01:30"]), timezone="Europe/Dublin", repeated_hour="reject")
    ) == [2]
    assert ticks("86400", time_unit="s", timezone="Asia/Tokyo") == [at("1970-01-02")]


def test_a_stray_number_in_the_first_row_does_not_turn_the_dates_away():
    batch = batch_of(times_file(["17", "2026-01-01", "2026-01-02"]))
    assert (batch.events.dated, bad_lines(batch)) == (True, [2])


def test_the_serial_numbers_of_spreadsheets_are_dates_on_request():
    assert ticks("46095,7534722222", "46095", time_format="excel") == [
        at("2026-03-14 18:05"),
        at("2026-03-14"),
    ]
