"""The Python interface."""

import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import farpam
from farpam_core.times import Duration
from farpam_storage.snapshots import Snapshots
from farpam_storage.state import State
from samples import listed

COLUMNS = {"unit": ["p", "p", "q", "q", "r"], "code": ["a", "b", "a", "b", "b"], "time": [1, 2, 1, 9, 3]}
NAMES = {"entity": "unit", "event": "code"}
EXPECTED = [(("b",), 3), (("a",), 2), (("a", "b"), 2)]


@pytest.fixture
def file(tmp_path):
    pd.DataFrame(COLUMNS).to_csv(tmp_path / "alarms.csv", index=False)
    return tmp_path / "alarms.csv"


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_mine_takes_any_table(make):
    assert listed(farpam.mine(make(COLUMNS), min_count=2, **NAMES)) == EXPECTED


def test_events_are_read_once_and_mined_many_times(file):
    events = farpam.read(file, **NAMES)
    assert (
        listed(farpam.mine(events, min_count=2))
        == listed(farpam.mine([str(file)], min_count=2, **NAMES))
        == EXPECTED
    )
    assert listed(farpam.mine(events, min_count=2, window=5)) == EXPECTED[:2]


def test_filters_leave_counts_and_records_alone():
    result = farpam.mine(COLUMNS, min_count=2, min_length=2, **NAMES)
    assert (listed(result), result.n_records) == (EXPECTED[2:], 3)


def test_none_means_not_given():
    assert (
        listed(farpam.mine(farpam.read(COLUMNS, **NAMES), min_count=2, window=None, entity=None)) == EXPECTED
    )


def test_a_misspelt_option_is_refused_before_anything_is_read():
    with pytest.raises(farpam.OptionError, match="did you mean min_support"):
        farpam.mine("no-such-file.csv", min_suport=0.5)


def test_a_bad_row_is_an_error_unless_skipped(file):
    file.write_text(file.read_text() + "r,a,never\n")
    with pytest.raises(farpam.InputError, match="never"):
        farpam.read(file, **NAMES)
    assert len(farpam.read(file, skip_bad_rows=True, **NAMES)) == 5


def test_a_configuration_supplies_defaults_by_source_and_job(file, tmp_path):
    other = tmp_path / "other.csv"
    other.write_text("who,what,time\nr,a,1\n")
    config = tmp_path / "farpam.toml"
    config.write_text("""
        min_support = 1.0
        sources.alarms = {files = "alarms*", entity = "unit", event = "code"}
        sources.other = {files = "other*", entity = "who", event = "what"}
        jobs = {quick.window = 2, slow.window = 100}
    """)
    assert listed(farpam.mine([file, other], config=config, job="slow"))[-1] == (("a", "b"), 3)
    assert listed(farpam.mine([file, other], config=config, job="quick", min_count=2))[-1] == (("a", "b"), 2)
    with pytest.raises(farpam.OptionError, match="several jobs"):
        farpam.mine(file, config=config)


def test_latest_gives_the_newest_sound_snapshot_of_the_only_job(tmp_path):
    snapshots = Snapshots(State(tmp_path), "daily")
    for min_count in (2, 3):
        snapshots.publish(farpam.mine(COLUMNS, min_count=min_count, **NAMES), position=1)
    assert listed(farpam.latest(tmp_path)) == EXPECTED[:1]
    assert listed(farpam.latest(str(tmp_path), snapshot=1, starts_with="a")) == EXPECTED[1:]
    snapshots.path(2).write_bytes(b"torn")
    with pytest.warns(UserWarning, match="damaged"):
        assert listed(farpam.latest(tmp_path)) == EXPECTED


def test_a_miner_follows_updates_and_removals():
    miner = farpam.Miner(min_count=2, **NAMES)
    miner.update({name: column[:3] for name, column in COLUMNS.items()})
    assert listed(miner.result()) == [(("a",), 2)]
    miner.update(farpam.read(COLUMNS, **NAMES))
    assert listed(miner.result()) == EXPECTED
    assert listed(miner.result(min_length=2)) == EXPECTED[2:]
    miner.remove({"unit": ["q"], "code": ["a"], "time": [1]})
    miner.remove_entity("r")
    assert listed(miner.result()) == [(("b",), 2)]


def test_a_miner_refuses_what_it_could_not_add_up_exactly():
    with pytest.raises(farpam.OptionError, match="depend on the readings before them"):
        farpam.Miner(entity="@none", signal="heat").update({"time": [1, 2], "heat": [0.0, 5.0]})
    with pytest.raises(farpam.InputError, match="not sequences"):
        farpam.Miner().update([["a", "b"]])


def test_every_export_exists_and_none_is_imported_early():
    assert all(getattr(farpam, name).__name__ == name for name in farpam.__all__)
    assert not hasattr(farpam, "no_such_name")
    subprocess.run(
        [sys.executable, "-c", "import farpam, sys; assert 'numpy' not in sys.modules"], check=True
    )


@pytest.mark.parametrize(
    "make", [np.array, pd.Series, pl.Series, iter, lambda each: dict.fromkeys(each).keys()]
)
def test_a_repeated_option_takes_any_collection(make):
    assert listed(farpam.mine(COLUMNS, min_count=2, include=make(["a", "b"]), **NAMES)) == EXPECTED


def test_an_object_is_not_taken_for_a_label():
    with pytest.raises(farpam.OptionError, match="needs one text"):
        farpam.mine(COLUMNS, include=object(), **NAMES)


def test_a_mined_pattern_can_be_matched_as_it_is():
    events = farpam.read(COLUMNS, **NAMES)
    for pattern in farpam.mine(events, min_count=1):
        for written in (pattern, np.array(pattern.events)):
            assert len(farpam.match(written, events)) == pattern.count


def test_a_filter_takes_either_arrow():
    assert listed(farpam.mine(COLUMNS, min_count=2, contains="a → b", **NAMES)) == EXPECTED[2:]


def test_events_that_are_read_refuse_options_of_reading():
    with pytest.raises(farpam.OptionError, match="read already"):
        farpam.mine(farpam.read(COLUMNS, **NAMES), entity="code")


@pytest.mark.parametrize("option", ["exclude", "ends_with"])
def test_a_misspelt_label_warns_at_the_callers_line(option):
    with pytest.warns(UserWarning, match="did you mean 'a'") as caught:
        farpam.mine(COLUMNS, min_count=2, **{option: "A"}, **NAMES)
    assert [each.filename for each in caught] == [__file__]


@pytest.mark.parametrize(
    ("spelled", "short"),
    [("2 hours", "2h"), ("1 day 30 mins", "1d30m"), ("1week", "7d"), ("10 sec", "10s"), ("5 ms", "0.005s")],
)
def test_a_unit_of_time_may_be_spelled_out(spelled, short):
    assert Duration.parse(spelled) == Duration.parse(short)
