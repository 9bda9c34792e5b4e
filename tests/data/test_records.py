"""What the records are, and what the options that shape them mean."""

from contextlib import suppress
from datetime import datetime, timedelta
from random import Random

import pytest

from farpam_core.data.records import cut
from farpam_core.errors import OptionError
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_core.options.rules import RuleOptions
from farpam_core.times import Duration, format_time
from samples import events_of, listed, mined


def starts(times, **options):
    """When each record begins, for one entity with an event at each of the times."""
    seconds = [int(datetime.fromisoformat(time).timestamp()) for time in times]
    records = cut(events_of([("e", "a", s, s) for s in seconds], dated=True), MiningOptions.parse(options))
    return [format_time(start, True) for start in records.start.tolist()]


def test_days_follow_the_local_calendar_through_a_change_of_clocks():
    times = ["2026-03-28T22:59Z", "2026-03-28T23:00Z", "2026-03-29T21:59Z", "2026-03-29T22:00Z"]
    assert starts(times, period="1d", timezone="Europe/Berlin") == [
        "2026-03-27T23:00:00Z",
        "2026-03-28T23:00:00Z",
        "2026-03-29T22:00:00Z",
    ]


def test_weeks_start_on_monday_unless_there_is_an_origin():
    times = ["2026-01-04T23:59Z", "2026-01-05T00:00Z"]
    assert starts(times, period="1w") == ["2025-12-29T00:00:00Z", "2026-01-05T00:00:00Z"]
    assert starts(times, period="1w", origin="2026-01-03 06:00") == ["2026-01-03T06:00:00Z"]


def test_a_row_from_the_future_does_not_move_the_horizon():
    times = ["2020-01-01T00:00Z", "2020-01-09T00:00Z", "2020-01-10T00:00Z", "2099-01-01T00:00Z"]
    assert starts(times, period="1d", horizon="1d") == ["2020-01-09T00:00:00Z", "2020-01-10T00:00:00Z"]


@pytest.mark.parametrize(("support", "n_records", "count"), [(0.07, 100, 7), ("7%", 101, 8), (0.01, 10, 2)])
def test_the_threshold_is_exact(support, n_records, count):
    assert MiningOptions.parse({"min_support": support}).threshold(n_records) == count


@pytest.mark.parametrize("zero", [0, 0.0, "0.00", "0%", "0.0%"])
def test_a_share_that_may_be_zero_is_zero_however_it_is_written(zero):
    assert RuleOptions.parse({"min_confidence": zero}).min_confidence == 0


def test_a_record_counts_even_if_all_its_labels_are_left_out():
    rows = [("x", "a", 1, 1), ("x", "b", 2, 2), ("y", "noise", 1, 1)]
    result = mine(events_of(rows), MiningOptions.parse({"exclude": "n*", "min_count": 1}))
    assert (result.n_records, result[0].support) == (2, 0.5)


def test_grouped_events_stay_different_events():
    rows = [("x", "lab[1]", 1, 1), ("x", "lab2", 1, 1), ("x", "other", 2, 2)]
    found = mined(rows, group={"lab": ["lab[1]", "lab?"]}, include="lab", min_count=1)
    assert found == [(("lab",), 1), (("lab", "lab"), 1)]


def test_uncertainty_by_label_wins_over_the_general_one():
    rows = [("x", "a", 0, 0), ("x", "b", 10, 10)]
    assert (("b", "a"), 1) in mined(rows, uncertainty=["b=9", "1"], min_count=1)
    assert (("b", "a"), 1) not in mined(rows, uncertainty=["b=0", "9"], min_count=1)


def test_labels_are_ordered_by_code_point():
    labels = ["\U0001f600", "\uff5e", "a", "Z", "10", "9"]
    assert [p for (p,), _ in mined([(label, label, 0, 0) for label in labels], min_count=1)] == sorted(labels)


def test_no_events_give_an_empty_result():
    assert listed(mine(events_of([]), MiningOptions.parse({"window": "1h", "period": "1d"}))) == []


@pytest.mark.parametrize(
    ("options", "dated", "message"),
    [
        ({"window": 5}, True, "needs a unit"),
        ({"window": "5m"}, False, "plain number"),
        ({"window": "5m", "clock": "position"}, True, "number of positions"),
        ({"uncertainty": 1, "clock": "position"}, False, "no meaning"),
        ({"max_inner_gap": 1}, False, "clock=position"),
        ({"min_support": 5}, False, "share"),
        ({"min_support": 0.1, "min_count": 2}, False, "not both"),
        ({"window": -1}, False, "negative"),
        ({"window": 1e20}, False, "too long"),
        ({"windw": 1}, False, "did you mean window"),
        ({"period": "1d", "origin": "soon"}, True, "date like"),
    ],
)
def test_a_wrong_option_says_what_is_wrong(options, dated, message):
    with pytest.raises(OptionError, match=message):
        mine(events_of([("e", "a", 0, 0)], dated), MiningOptions.parse(options))


@pytest.mark.parametrize(
    ("value", "ticks"),
    [("1h30m", 5400 * 10**6), (0.3, 300_000), (timedelta(days=1), 86_400 * 10**6), ("250ms", 250_000)],
)
def test_durations(value, ticks):
    assert Duration.parse(value).ticks == ticks


def test_any_text_is_a_duration_that_reads_back_or_a_clear_error():
    rng = Random(1)
    n_read = 0
    for _ in range(20_000):
        text = "".join(
            rng.choices([*"0011259.e- smhdwu\x00", "\u0663", "inf", "9" * 25], k=rng.randint(0, 6))
        )
        with suppress(OptionError):
            duration = Duration.parse(text)
            assert Duration.parse(str(duration)).ticks == duration.ticks
            n_read += 1
    assert n_read > 1000
