"""Extreme inputs give the answer or a clear stop, and never part of an answer."""

import os
import signal
import subprocess
import sys
from dataclasses import replace
from time import sleep

import numpy as np
import pytest

import farpam
from farpam_core.data.events import Events, Texts
from farpam_core.errors import LimitError, TooManyPatternsError
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_core.runtime._control import IS_CHECKED
from farpam_core.times import TICKS
from mining.unattended import mine_unattended
from samples import events_of, listed, mined

CAP = {"max_memory": "1GB"}


def columns(entity, label, time):
    def texts(codes):
        return Texts(np.asarray(codes, np.int32), [f"n{i}" for i in range(max(codes) + 1)])

    times = np.asarray(time, np.int64) * TICKS
    return Events(texts(entity), texts(label), times, times, False)


def twins(n_labels):
    """Two equal records, in which every one of the 2^n - 1 subsequences is frequent."""
    return events_of([(entity, f"l{i:03}", i, i) for entity in "xy" for i in range(n_labels)])


def run(events, **options):
    return mine(events, MiningOptions.parse(CAP | options))


@pytest.mark.parametrize("engine", ["depthfirst", "levelwise"])
def test_one_record_of_a_million_events_under_a_window(engine):
    time = np.arange(1_000_000)
    result = run(columns(time * 0, time % 10, time), min_count=1, window=3, engine=engine)
    assert len(result) == 10 * 2**3


def test_a_hundred_thousand_labels():
    time = np.arange(200_000)
    events = columns(time // 100_000, time % 100_000, time)
    assert len(run(events, min_count=2, window=1)) == 100_000 + 99_999
    with pytest.raises(TooManyPatternsError):
        run(events, min_count=2, max_patterns=1_000_000)


@pytest.mark.parametrize(
    "constraints", [{}, {"max_gap": 1}, {"ties": "together"}, {"uncertainty": 1, "ties": "strict"}]
)
def test_five_hundred_events_at_one_instant(constraints):
    events = columns(np.arange(1000) // 500, np.arange(1000) % 500, np.zeros(1000))
    assert len(run(events, **constraints)) == 500
    with pytest.raises(TooManyPatternsError, match="max_length"):
        run(events, min_count=2, max_patterns=50_000, **constraints)


@pytest.mark.parametrize("constraints", [{}, {"window": 5}, {"ties": "strict"}, {"engine": "levelwise"}])
def test_two_hundred_nested_intervals(constraints):
    found = mined([("r", "a", i, 1000 - i) for i in range(200)], min_count=1, **constraints)
    assert found == [(("a",) * length, 1) for length in range(1, 201)]


def test_nested_intervals_under_gaps_stop_clearly():
    with pytest.raises(LimitError, match="overlapping intervals"):
        mined([("r", "a", i, 1000 - i) for i in range(200)], min_count=1, max_gap=2)


def test_millions_of_patterns_take_under_forty_bytes_each():
    result = run(twins(22), min_count=2)
    arrays = [result.tree.parent, result.tree.symbol, result.tree.count, result.nodes, result.counts]
    assert len(result) == 2**22 - 1
    assert sum(array.nbytes for array in arrays) < 40 * len(result)


@pytest.mark.parametrize("engine", ["depthfirst", "levelwise"])
def test_the_limit_on_patterns_is_exact(engine):
    assert len(run(twins(12), min_count=2, max_patterns=4095, engine=engine)) == 4095
    with pytest.raises(TooManyPatternsError):
        run(twins(12), min_count=2, max_patterns=4094, engine=engine)


@pytest.mark.parametrize("engine", ["depthfirst", "levelwise"])
def test_the_limit_on_memory(engine):
    with pytest.raises(LimitError, match="max_memory"):
        run(twins(22), min_count=2, max_memory="8MB", engine=engine)


def test_an_endless_pattern_is_refused():
    events = columns(np.zeros(3000, int), np.zeros(3000, int), np.arange(3000))
    with pytest.raises(LimitError, match="more than 2,000 events"):
        run(events, min_count=1)
    assert len(run(events, min_count=1, max_length=2000)) == 2000


def test_exploring_takes_the_greatest_length_that_fits():
    result = run(twins(40))
    assert (len(result), result.max_length) == (40 + 780 + 9880, 3)  # 91,390 more would be too many
    assert result.cutback.startswith("Longer patterns exist")
    assert run(twins(10)).cutback is None


@pytest.mark.parametrize(("n_labels", "n_events"), [(1, 200), (2, 40), (3, 60), (3, 900), (50, 5000)])
def test_exploring_occurrences_with_no_window_takes_the_greatest_length_that_fits(n_labels, n_events):
    labels = np.random.default_rng(1).integers(n_labels, size=n_events)
    events = columns(np.zeros(n_events, int), labels, np.arange(n_events))
    options = {"count_by": "occurrences", "max_patterns": 3000}
    result = run(events, **options)
    assert listed(result) == listed(run(events, **options, min_count=10, max_length=result.max_length))
    assert (result.cutback is None) == (result.max_length is None) == (n_events < 900)
    if result.cutback:
        with pytest.raises(TooManyPatternsError):
            run(events, **options, max_length=result.max_length + 1)


@pytest.mark.parametrize(("max_patterns", "length"), [(100, 100), (777, 777), (5000, 2000)])
def test_an_endless_pattern_is_cut_back_as_far_as_it_must_be(max_patterns, length):
    events = columns(np.arange(6000) % 2, np.zeros(6000, int), np.arange(6000))
    result = run(events, max_patterns=max_patterns)
    assert (len(result), result.max_length) == (length, length)


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ({"min_support": "50%"}, "raise min_support, or give max_length, a `window` or"),
        ({"min_count": 2, "max_length": 9}, "raise min_count, or give a lower max_length, a `window` or"),
        ({"count_by": "occurrences", "min_count": 2, "window": 30}, "raise min_count, .* a shorter `window`"),
        ({"top": 5, "maximal": True, "max_gap": 30}, "give min_count, which is 1 under `top`"),
    ],
)
def test_the_advice_fits_the_options_that_were_given(options, advice):
    with pytest.raises(TooManyPatternsError, match=advice):
        run(twins(20), **options, max_patterns=1000)


def test_unattended_it_cuts_the_length_before_it_raises_the_threshold():
    options = MiningOptions.parse({"min_count": 2, "max_patterns": 1000})
    result = mine_unattended(twins(40), options)
    assert (result.max_length, result.min_count) == (2, 2)
    assert listed(result) == listed(mine(twins(40), replace(options, max_length=2)))

    rows = [(f"e{entity}", f"l{label}", 0, 0) for label in range(10) for entity in range(label + 1)]
    result = mine_unattended(events_of(rows), replace(options, max_patterns=3))
    assert (listed(result), result.min_count) == ([(("l9",), 10), (("l8",), 9), (("l7",), 8)], 8)
    assert "8 or more" in result.cutback


def test_unattended_it_gives_a_complete_shorter_answer_when_time_runs_out():
    options = MiningOptions.parse({"min_count": 2, "max_patterns": 10**9, "max_memory": "4GB"})
    result = mine_unattended(twins(300), options, seconds=0)
    assert result.cutback
    assert len(result) == len(mine(twins(300), replace(options, max_length=result.max_length)))


ENDLESS = """
import signal
import sys
from samples import events_of
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions

signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
events = events_of([(str(e), f"l{i % 50}", i, i) for e in range(2000) for i in range(150)])
options = MiningOptions.parse({"min_count": 2, "max_patterns": 10**9, "engine": sys.argv[1]})
try:
    mine(events, options, progress=lambda progress: print("mining", flush=True))
except KeyboardInterrupt:
    sys.exit(3)
"""


@pytest.mark.parametrize("engine", ["depthfirst", "levelwise"])
def test_ctrl_c_stops_a_search(engine):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", ENDLESS, engine], stdout=subprocess.PIPE, env=environment
    ) as child:
        try:
            assert child.stdout.readline() == b"mining\n"
            child.send_signal(signal.SIGINT)
            assert child.wait(30) == 3
        finally:
            child.kill()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_after_mining_can_mine():
    run(twins(14), min_count=2, threads=2)
    if IS_CHECKED:  # under the sanitizer, a child can hang if it is forked while other threads are exiting
        sleep(0.5)
    child = os.fork()
    if child == 0:
        signal.alarm(30)
        os._exit(len(run(twins(14), min_count=2, threads=2)) != 2**14 - 1)
    assert os.waitpid(child, 0)[1] == 0


def test_a_cutback_to_single_labels_states_a_true_threshold_for_occurrences():
    result = farpam.mine([list("a" * 50 + "b" * 40 + "c" * 30)], count_by="occurrences", max_patterns=2)
    assert (result.counts.tolist(), result.min_count) == ([50, 40], 40)
