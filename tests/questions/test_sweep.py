"""Pattern counts over ranges of options."""

from datetime import timedelta
from random import Random

import pytest

import farpam
from farpam_core.errors import OptionError
from samples import events_of, random_rows

EVENTS = events_of(random_rows(Random(1), 40, 8, "abcd", 20))


@pytest.mark.parametrize("more", [{}, {"closed": True}, {"maximal": True}, {"maximal": True, "max_gap": 3}])
def test_each_row_is_what_mine_gives(more):
    rows = list(
        farpam.sweep(EVENTS, min_support="10%:0.9:0.4", uncertainty=range(2), window=[3, None], **more)
    )
    settings = [(row["window"], row["uncertainty"], row["min_support"]) for row in rows]
    assert settings == [
        (window, width, share) for window in ("3", None) for width in "01" for share in (0.9, 0.5, 0.1)
    ]
    for row in rows:
        result = farpam.mine(
            EVENTS, **{name: row[name] for name in ("window", "uncertainty", "min_support")}, **more
        )
        assert (row["patterns"], row["min_count"]) == (len(result), result.min_count)
        assert row["longest"] == result.lengths.max(initial=0)


def test_a_setting_past_the_limit_does_not_stop_the_rest():
    high, low = farpam.sweep(EVENTS, min_count=[1, 10], max_patterns=100)
    assert (low["patterns"], low["limit"]) == (None, "more than 100")
    assert (high["patterns"], high["limit"]) == (len(farpam.mine(EVENTS, min_count=10)), None)


def test_ranges_of_durations():
    events = events_of([("x", "a", 0, 0)], dated=True)
    found = farpam.sweep(events, min_count=1, window=["0:1h:25m,none", timedelta(days=1)])
    assert [row["window"] for row in found] == ["0", "25m", "50m", None, "1d"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"window": "1:5"}, "FROM:TO:STEP"),
        ({"window": "5:1:1"}, "upwards"),
        ({"window": "1:5:0"}, "upwards"),
        ({"window": "0:1000:1"}, "more than 200"),
        ({"window": "1,1h"}, "plain number"),
        ({"min_support": "0.1,"}, "share"),
        ({"min_support": 0.1, "min_count": 2}, "not both"),
        ({"top": 5}, "top"),
    ],
)
def test_bad_ranges(options, message):
    with pytest.raises(OptionError, match=message):
        farpam.sweep(EVENTS, **options)


def test_the_plot_has_a_panel_for_each_window_and_a_curve_for_each_uncertainty():
    found = farpam.sweep(EVENTS, min_support=[0.1, 0.3], uncertainty="0,1,2", window=[3, 9])
    panels = found.plot().axes
    assert [each.get_title() for each in panels] == ["window 3", "window 9"]
    curve = panels[1].lines[2]
    assert (curve.get_label(), list(curve.get_xdata())) == ("2", [0.1, 0.3])
    assert list(curve.get_ydata()) == [found[-1]["patterns"], found[-2]["patterns"]]
    (panel,) = farpam.sweep(EVENTS, min_support=0.1, window=[None, 3]).plot().axes
    assert [each.get_text() for each in panel.get_xticklabels()] == ["3", "none"]


def test_the_command(cli, tmp_path):
    data, picture = tmp_path / "events.csv", tmp_path / "sweep.png"
    data.write_text("entity,event,time\nx,a,1\nx,b,2\ny,a,1\ny,b,5\n")
    table = cli(
        "sweep", data, "--min-count", "2,3", "--window", 1, "--window", "none", "--plot", picture
    ).stdout
    assert [line.split()[4] for line in table.splitlines()] == ["patterns", "0", "2", "0", "3"]
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert len(cli("sweep", data, "--format", "json").json()["settings"]) == 6
    assert ".svg" in cli("sweep", data, "--plot", tmp_path / "sweep.txt", status=2).stderr


def test_sweep_features_and_diff_look_before_a_jobs_onsets(tmp_path):
    config = tmp_path / "farpam.toml"
    config.write_text('before = "d"\nlookback = 12\nmin_support = 0.05\n')
    mined = farpam.mine(EVENTS, config=config)
    counts = {each.events: each.count for each in mined}
    assert 3 < len(mined) != len(farpam.mine(EVENTS, min_support=0.05))

    assert farpam.sweep(EVENTS, config=config, min_support="0.05")[:1][0]["patterns"] == len(mined)
    found = farpam.features(EVENTS, config=config)
    assert found.matrix.shape == (mined.n_records, len(mined))
    assert farpam.features(EVENTS, list(counts), config=config).matrix.sum(axis=0).tolist() == list(
        counts.values()
    )
    earlier = EVENTS.take(slice(100))
    changes = farpam.diff(earlier, EVENTS, config=config)
    expected = farpam.diff(farpam.mine(earlier, config=config), mined)
    assert changes and sorted(changes, key=str) == sorted(expected, key=str)
    with pytest.warns(UserWarning, match="whole records are compared"):
        farpam.compare(EVENTS, config=config, outcome="d")
