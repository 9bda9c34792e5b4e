"""`rename` gives signals other names, and `events --plot` draws them."""

from pathlib import Path

import pytest

import farpam
from farpam.query.signal_plot import draw
from farpam_core.signals.derive import derive
from farpam_core.signals.histories import busiest
from farpam_core.signals.options import SignalOptions
from farpam_core.times import TICKS
from signal_twin import readings_of


def labels(data, **options):
    return sorted(farpam.read(data, entity="@none", **options).to_pandas().event.astype(str))


@pytest.mark.parametrize(
    ("rename", "expected"),
    [
        ("temp [°C] (SN *)=heat", ["Flow (SN 7):up1", "heat:up1"]),
        ("* (SN *)=*", ["Flow:up1", "Temp [°C]:up1"]),
        (["Flow*=flow", "* (SN *)=*/*"], ["Temp [°C]/12:up1", "flow:up1"]),
        ({"Flow (SN 7)": r"a\1b"}, ["Temp [°C] (SN 12):up1", r"a\1b:up1"]),
    ],
)
def test_signals_are_renamed_in_wide_and_long_tables(rename, expected):
    wide = {"time": [1, 2], "Temp [°C] (SN 12)": [0, 9], "Flow (SN 7)": [0, 9]}
    long = {"time": [1, 2] * 2, "event": [name for name in list(wide)[1:] for _ in "12"], "v": [0, 9] * 2}
    assert labels(wide, signal="*", levels=5, rename=rename) == expected
    assert labels(long, value="v", levels=5, rename=rename) == expected


def test_a_sensor_that_takes_over_goes_on_with_the_series_under_its_new_name():
    table = {"time": [1, 2], "T 1": [0, None], "T 2": [None, 9], "Mode 4": ["a", "b"]}
    options = {"signal": "T*", "changes": "Mode 4", "levels": "heat=5", "rename": ["T *=heat", "Mode*=mode"]}
    assert labels(table, **options) == ["heat:up1", "mode:b"]
    with pytest.warns(UserWarning, match="one signal 'heat' of several"):
        labels(table | {"T 1": [0, 1]}, **options)


def test_a_renaming_that_does_nothing_or_cannot_be_made_is_pointed_out():
    table = {"time": [1, 2], "heat": [0, 9]}
    with pytest.warns(UserWarning, match="rename.* is not used"):
        labels(table, signal="heat", levels=5, rename="hot=x")
    for rename in ("heat", "heat=", "heat=*"):
        with pytest.raises(farpam.OptionError, match="rename"):
            labels(table, signal="heat", rename=rename)


def test_a_plot_has_the_busiest_series_with_their_bands_or_levels():
    hot = [20 + second % 3 + 30 * (300 <= second < 320) for second in range(400)]
    series = {"calm": [20] * 400, "hot $1$": hot, "limited": hot, "count": range(400)}
    rows = [
        ("pump", name, at * TICKS, value)
        for name, values in series.items()
        for at, value in enumerate(values)
    ]
    derived = derive(readings_of(rows, dated=True), SignalOptions.parse({"levels": "limited=40"}))
    conditions, crossings = draw(list(busiest(derived, 2))).axes
    assert conditions.get_title("left") == r"pump hot \$1\$"
    assert {"normal band", "high", "extreme"} <= set(conditions.get_legend_handles_labels()[1])
    assert crossings.get_legend_handles_labels()[1] == ["readings", "levels", "crossing"]
    [count] = [history for history in busiest(derived, 9) if history.signal == "count"]
    assert (count.is_rate, count.value[-1]) == (True, 1)


def test_events_saves_a_plot_or_says_why_not(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("time,event,heat\n1,a,5\n2,a,6\n")
    cli("events", "a.csv", "--entity", "@none", "--signal", "heat", "--plot", "a.svg")
    assert "<svg" in Path("a.svg").read_text()
    assert "there are none" in cli("events", "a.csv", "--entity", "@none", "--plot", "b.png", status=2).stderr
    assert "must end in" in cli("events", "a.csv", "--plot", "a.txt", status=2).stderr
    assert "in files" in cli("events", "--state", "st", "--plot", "b.png", status=2).stderr
