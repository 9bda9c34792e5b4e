"""Readings become events in one batch."""

import random
from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from farpam_core.errors import OptionError
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_core.signals.derive import derive
from farpam_core.signals.options import SignalOptions
from farpam_core.signals.summary import summarise
from farpam_core.times import DAY, TICKS
from signal_twin import as_set, month_of, readings_of, series_of, share_under, slopes, twin_events


def derived(rows, dated=False, timezone="UTC", **options):
    return derive(readings_of(rows, dated, timezone), SignalOptions.parse(options))


def evenly(values, signal="x", step=TICKS, entity="e"):
    return [(entity, signal, number * step, value) for number, value in enumerate(values)]


def timeline(values, **options):
    """The time and name of each event of one signal that is read at 0, 1, 2 and so on."""
    events = as_set(derived(evenly(values), **options).events)
    return sorted((earliest / TICKS, label.removeprefix("x:")) for _, label, earliest, _ in events)


def random_rows(rng, n_rows):
    """Several series in no order, with repeats and several values at a time. Quarters are exact in binary."""
    rows = []
    for _ in range(n_rows):
        signal = rng.choice(["a", "b", "mode"])
        value = rng.choice(["on", "off", "idle"]) if signal == "mode" else rng.randint(-8, 8) / 4
        rows.append((rng.choice("pq"), signal, rng.randrange(-60, 60) * TICKS, value))
    return rows + rows[:10]


def uneven_rows(rng, unit):
    """Series of any length, with intervals on both sides of what makes a hole."""
    rows = []
    for entity in map(str, range(12)):
        time, lengths = 0, rng.sample([1, 1, 2, 5, 6, 30, 31, 800], 3)
        for _ in range(rng.choice([1, 2, 3, 4, 8, 30])):
            time += rng.choice(lengths) * unit
            rows += [(entity, "a", time, rng.randint(-8, 8) / 4), (entity, "mode", time, rng.choice("xy"))]
    return rows


def assert_same_within(found, expected, n_ticks):
    found, expected = sorted(found), sorted(expected)
    assert [event[:2] for event in found] == [event[:2] for event in expected] != []
    assert (
        np.abs(np.subtract([event[2:] for event in found], [event[2:] for event in expected])).max()
        <= n_ticks
    )


@pytest.mark.parametrize("seed", range(60))
def test_straight_crossings_and_changes_agree_with_the_twin(seed):
    rng = random.Random(seed)
    options = {
        "levels": [-1, 0, 0.5],
        "derivative": rng.random() < 0.4,
        "bands": rng.random() < 0.4,
        "hysteresis": rng.choice([0, 0, 0.25, 0.75]),
        "interpolate": rng.choice(["linear", "bracket", "hold"]),
    }
    rows = random_rows(rng, 300) + uneven_rows(rng, TICKS)
    for max_hole, ticks in (("auto", "auto"), ("none", "none"), (3, 3 * TICKS)):
        events = derived(rows, max_hole=max_hole, **options).events
        expected = twin_events(rows, max_hole=ticks, **options)
        assert len(events.distinct()) == len(events) == len(expected)
        # Half a tick may round either way.
        assert_same_within(as_set(events), expected, int(options["interpolate"] == "linear"))


@pytest.mark.parametrize("seed", range(20))
def test_holes_among_dates_agree_with_the_twin(seed):
    rows = uneven_rows(random.Random(seed), 3600 * TICKS)
    events = derived(rows, dated=True, levels=0, interpolate="bracket").events
    assert as_set(events) == twin_events(rows, [0], interpolate="bracket", dated=True)


def spline_crossings(stretches, level, derivative):
    """Times and directions, by SciPy's spline through each stretch."""
    crossings, was_above = [], None
    for points in stretches:
        time, value = np.array(points, float).T
        if len(points) > 1:
            curve = CubicSpline(time / TICKS, value, bc_type="natural").derivative(int(derivative))
            roots = curve.solve(level, extrapolate=False)
            crossings += zip(roots * TICKS, curve(roots, 1) > 0, strict=True)
            value = curve(time / TICKS)
        elif derivative:
            continue
        if was_above not in (None, value[0] > level):
            crossings.append((time[0], not was_above))
        was_above = value[-1] > level
    return crossings


@pytest.mark.parametrize("derivative", [False, True])
@pytest.mark.parametrize(("n_rows", "max_hole"), [(4, "none"), (400, "none"), (400, 2.5), (9000, "auto")])
def test_cubic_crossings_are_those_of_the_natural_spline(n_rows, max_hole, derivative):
    rng = np.random.default_rng(n_rows)
    times = np.cumsum(rng.integers(TICKS // 5, 3 * TICKS, n_rows)).tolist()
    rows = [(entity, "x", time, rng.normal()) for entity in "pq" for time in times]
    expected = []
    for entity, _, stretches in series_of(rows, max_hole if isinstance(max_hole, str) else max_hole * TICKS):
        for number, level in enumerate([-0.5, 0.25], 1):
            for time, is_up in spline_crossings(stretches, level, derivative):
                expected.append((entity, f"x:{'up' if is_up else 'down'}{number}", time, time))
    found = derived(rows, levels="0.25,-0.5", interpolate="cubic", derivative=derivative, max_hole=max_hole)
    assert_same_within(as_set(found.events), expected, 1)


def test_labels_count_from_the_lowest_level():
    expected = [(0.25, "up1"), (0.75, "up2"), (1.25, "down2"), (1.75, "down1")]
    assert timeline([0, 8, 0], levels=[6, 2]) == expected


def test_bands_start_and_end_only_where_that_was_seen():
    expected = [(0.5, "band0:end"), (0.5, "band1:start"), (1.5, "band0:start"), (1.5, "band1:end")]
    assert timeline([0, 8, 0], levels=4, bands=True) == expected


@pytest.mark.parametrize("interpolate", ["linear", "cubic", "bracket"])
def test_touching_a_level_is_no_crossing(interpolate):
    assert timeline([0, 5, 0], levels=5, interpolate=interpolate) == []
    assert timeline([9, 5, 9], levels=5, interpolate=interpolate) == []
    assert [name for _, name in timeline([1, 5, 9], levels=5, interpolate=interpolate)] == ["up1"]


def test_hysteresis_ignores_chatter():
    values = [0, 5.5, 4.5, 5.5, 7.5, 4.5, 5.5, 3.5]
    assert len(timeline(values, levels=5)) == 6
    assert timeline(values, levels=5, hysteresis=1) == [(3.25, "up1"), (6.75, "down1")]


@pytest.mark.parametrize("interpolate", ["linear", "cubic"])
def test_a_steady_rise_does_not_chatter_about_its_own_slope(interpolate):
    values = [float(f"{number / 10:.1f}") for number in range(300)]
    assert timeline(values, levels=0.1, derivative=True, interpolate=interpolate) == []


def test_a_rate_may_be_given_per_hour():
    rows = evenly([0, 1, 4], step=3600 * TICKS)
    events = derived(rows, dated=True, derivative=True, levels="x=2/h").events
    assert as_set(events) == {("e", "x:up1", 3600 * TICKS, 3600 * TICKS)}


def test_a_bracket_is_one_tick_inside_each_reading():
    rows = [("e", "x", 0, 0), ("e", "x", 100, 9), ("e", "x", 101, 0)]
    expected = {("e", "x:up1", 1, 99), ("e", "x:down1", 100, 101)}
    assert as_set(derived(rows, levels=1, interpolate="bracket", max_hole="none").events) == expected


@pytest.mark.parametrize("interpolate", ["linear", "cubic", "bracket"])
def test_a_signal_comes_before_its_copy_delayed_by_one_reading(interpolate):
    rng, rows = np.random.default_rng(0), []
    for entity in map(str, range(200)):
        values = (np.arange(41) - 20 + rng.random()).tolist() + rng.normal(0, 0.1, 41)
        rows += evenly(values[1:], "lead", entity=entity) + evenly(values[:-1], "copy", entity=entity)
    events = derived(rows, levels=0, interpolate=interpolate).events
    counts = {tuple(each.events): each.count for each in mine(events, MiningOptions(min_count=1))}
    assert counts["lead:up1", "copy:up1"] == 200
    assert ("copy:up1", "lead:up1") not in counts


def test_states_are_the_same_however_a_whole_number_is_written():
    assert timeline(["0", "0.0", "1.0", "1", "open", "0"]) == [(2, "1"), (4, "open"), (5, "0")]


def test_huge_values_spoil_no_other_series():
    rows = evenly([0, 1.7e308, -1.7e308, 0], "wild") + evenly([0, 1, 2, 4])
    options = {"interpolate": "cubic", "derivative": True, "quantiles": 3}
    alone = as_set(derived(rows[4:], **options).events)
    assert (
        {event for event in as_set(derived(rows, **options).events) if event[1][0] == "x"} == alone != set()
    )


@pytest.mark.parametrize("seed", range(20))
def test_quantiles_split_the_time_and_not_the_readings(seed):
    rng = random.Random(seed)
    n_levels, derivative = rng.choice([1, 3, 10]), seed % 2 == 0
    rows = [("e", "x", rng.randrange(200) ** 2 * TICKS, rng.gauss(0, 1)) for _ in range(100)]
    learned = derived(rows, quantiles=n_levels, derivative=derivative, max_hole=900, learn_span=30_000)
    opening = [row for row in rows if row[2] - min(row[2] for row in rows) <= 30_000 * TICKS]
    [(_, _, stretches)] = series_of(opening, 900 * TICKS)
    curves = [slopes(points) if derivative else points for points in stretches]
    pieces = [piece for curve in curves for piece in pairwise(curve)]
    shares = [share_under(pieces, level) for level in learned.levels.rows()[0]["levels"]]
    assert shares == pytest.approx([number / (n_levels + 1) for number in range(1, n_levels + 1)], abs=1e-9)


@pytest.mark.parametrize("n_rows", [300, 150_000])
def test_quantiles_of_a_spline_split_its_time(n_rows):
    values = np.random.default_rng(1).normal(size=n_rows)
    levels = derived(evenly(values), quantiles=3, interpolate="cubic", derivative=True).levels.rows()[0][
        "levels"
    ]
    heights = CubicSpline(np.arange(n_rows), values, bc_type="natural")(np.linspace(0, n_rows - 1, 10**6), 1)
    assert [(heights <= level).mean() for level in levels] == pytest.approx([0.25, 0.5, 0.75], abs=0.004)


@pytest.mark.parametrize(("usual", "rare"), [(0, 1), (1, 0)])
def test_a_signal_that_mostly_rests_at_one_end_has_one_level_and_its_events(usual, rare):
    found = timeline([usual] * 20 + [rare] * 2 + [usual] * 20, quantiles=3)
    assert found == list(zip([19, 22], ["up1", "down1"][:: rare - usual], strict=True))


def test_each_entity_and_signal_has_its_own_levels_and_fixed_ones_come_first():
    rows = evenly([0, 4]) + evenly([0, 8], entity="f") + evenly([0, 8], "Flow") + evenly([3], "lone")
    rows = derived(rows, quantiles=1, levels={"fl*": [7, 1]}).levels.rows()
    found = {(row["entity"], row["signal"]): row["levels"] for row in rows}
    assert found == {("e", "x"): [2], ("f", "x"): [4], ("e", "Flow"): [1, 7], ("e", "lone"): []}


def test_seasonal_levels_follow_the_local_month_and_their_steps_are_not_crossings():
    zone, step = "Pacific/Auckland", DAY // 4
    rows = [("e", "x", n * step, 100 * month_of(n * step, zone) + n % 2 * 10) for n in range(4 * 365 * 2)]
    found = derived(rows, dated=True, timezone=zone, quantiles=1, seasonal=True)
    expected = [pytest.approx([100 * month + 5], abs=0.1) for month in range(1, 13)]
    assert [row["levels"] for row in found.levels.rows()] == expected
    crossed = Counter(time // step for time in found.events.earliest.tolist())
    inside = [n for n in range(len(rows) - 1) if month_of(n * step, zone) == month_of((n + 1) * step, zone)]
    assert all(crossed[n] == 1 for n in inside)
    assert all(time % step for time in found.events.earliest.tolist())


def test_a_month_that_was_not_seen_takes_the_levels_of_all():
    rows = derived(evenly(range(60), step=DAY), dated=True, quantiles=1, seasonal=True).levels.rows()
    assert [row["levels"] for row in rows] == [[15.5], [45], *[[29.5]] * 10]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"levels": "x=warm"}, "not a number"),
        ({"levels": "nan"}, "not a number"),
        ({"levels": "2/year"}, "not a number"),
        ({"levels": "y=1"}, "names 'y', but the signals are 'x'"),
        ({"levels": list(range(300))}, "the most is 250"),
        ({"hysteresis": -1}, "not negative"),
        ({"levels": 1, "learn_span": 5}, "give `quantiles`"),
        ({"seasonal": True}, "needs dates"),
        ({"max_hole": "5m"}, "plain number"),
        ({"max_hole": "never"}, "auto or none"),
        ({"learn_span": "5m"}, "plain number"),
    ],
)
def test_options_that_cannot_work_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        derived(evenly([0, 1]), **options)


def test_options_survive_being_written_down():
    options = SignalOptions.parse(
        {"levels": {"a=b": ["1/h", 3]}, "hysteresis": ["a=1", 2], "changes": "mode"}
    )
    assert SignalOptions.parse(options.non_default()) == options


def test_no_readings_give_no_events():
    assert len(derived([], interpolate="cubic", seasonal=True, max_hole="1h", learn_span="1d").events) == 0


def summaries(rows, **options):
    return summarise(readings_of(rows), derived(rows, **options))


def test_the_summary_counts_each_signal():
    rows = evenly([0, 8, 0]) * 2 + evenly([1, 9], entity="f") + evenly(["on", "off"], "mode")
    assert [each.row() for each in summaries(rows, levels=5)] == [
        {"signal": "x", "entities": 2, "readings": 5, "events": 3, "range": "0 to 9", "levels": "5"},
        {"signal": "mode", "entities": 1, "readings": 2, "events": 1, "range": "", "levels": "states"},
    ]


@pytest.mark.parametrize(
    ("odd_values", "marker"),
    [
        ([-200] * 30, -200),
        ([-200] * 5000, -200),
        ([9999], 9999),
        ([0] * 30, None),
        ([2600], None),
        ([], None),
    ],
)
def test_the_summary_points_out_a_likely_missing_value_marker(odd_values, marker):
    values = [*np.random.default_rng(0).integers(500, 2000, 900).tolist(), *odd_values]
    [summary] = summaries(evenly(values), quantiles=3)
    assert summary.marker == marker
    assert ["`missing`" in note for note in summary.notes] == [True] * (marker is not None)


def test_the_summary_points_out_holes_and_signals_that_are_too_short():
    rows = [*evenly([1, 2, 3, 4]), ("e", "x", 50 * TICKS, 5), *evenly([1, 2], "y")]
    assert [each.notes for each in summaries(rows, levels="x=2")] == [
        [
            "'x': holes of up to 47, whose crossings are put at the reading after them; "
            "max_hole sets what is a hole, and `interpolate` hold suits a signal logged only on change"
        ],
        ["'y': too few readings to learn what is normal"],
    ]
    assert summaries(rows, levels=2, max_hole=10)[0].notes == []


def test_a_name_that_is_no_signal_is_pointed_out_where_every_signal_has_levels():
    [summary] = summaries(evenly([1, 3]), levels=["x=2", "y=2"], hysteresis="z=1")
    assert summary.n_events == 1
    assert [note.split(",")[0] for note in summary.notes] == ["`levels` names 'y'", "`hysteresis` names 'z'"]


def test_the_summary_says_once_what_holds_for_several_signals():
    rows = [row for signal in "abcdef" for row in evenly([1, 2, 3, -999], signal)]
    [note] = [note for each in summaries(rows, quantiles=3) for note in each.notes]
    assert note.startswith("'a', 'b', 'c', 'd' and 2 more: -999 is far")


def test_the_summary_gives_the_middle_of_levels_that_differ():
    rows = [row for top in (2, 4, 40) for row in evenly([0, top], entity=str(top))]
    assert summaries(rows, quantiles=1)[0].row()["levels"] == "vary about 2"
