"""The kernels of the analyses keep to the memory budget, and stop when they are told to."""

import signal
import traceback
from dataclasses import replace

import numpy as np
import pytest

from farpam_core.analysis import _fisher
from farpam_core.analysis.rules import _folding
from farpam_core.analysis.rules.counting import RuleSearch, count_rules
from farpam_core.analysis.statistics import CountTables
from farpam_core.data import _sorting
from farpam_core.data.records import cut
from farpam_core.errors import LimitError
from farpam_core.matching.occurrences import completing_rows
from farpam_core.options.mining import RecordOptions
from farpam_core.runtime._control import Control, Reason, Stopped
from farpam_core.runtime.limits import Limits
from samples import events_of

ROOMY = Limits(n_threads=1, max_bytes=2**30)
ONE_MEGABYTE = Limits(n_threads=1, max_bytes=2**20)


def repeating(labels, n_events):
    """One record, in which the labels come in turn."""
    rows = [("m", labels[time % len(labels)], time, time) for time in range(n_events)]
    return cut(events_of(rows), RecordOptions.parse({"window": 100, "ties": "strict"}))


def interrupted_control():
    control = Control(1, 2**30, 1000)
    control.stop(Reason.INTERRUPTED)
    return control


def test_fishers_test_keeps_to_the_budget():
    tables = CountTables.of(np.array([5]), 200_000, np.array([9]), 200_000)
    assert tables.log_p_values(ROOMY)[0] < 0
    with pytest.raises(LimitError, match="more than 1 MB"):
        tables.log_p_values(ONE_MEGABYTE)


def test_fishers_test_can_be_interrupted():
    with pytest.raises(Stopped):
        _fisher.log_p_values(interrupted_control(), np.array([5]), 10, np.array([9]), 10)


def test_folding_rules_can_be_interrupted():
    with pytest.raises(Stopped):
        _folding.fold(interrupted_control(), np.array([[0]]), np.array([5]), np.array([[5, 0, 1]]))


def test_the_completions_of_patterns_count_against_the_budget():
    records = repeating("a", 10_000)
    patterns = [["a"] * length for length in range(1, 20)]
    assert sum(map(len, completing_rows(records, patterns, ROOMY))) > 189_000
    with pytest.raises(LimitError, match="more than 1 MB"):
        completing_rows(records, patterns, ONE_MEGABYTE)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [
        (replace(ROOMY, max_patterns=3), "there are more than 3 rules"),
        (ONE_MEGABYTE, "mining needs more than 1 MB of memory"),
    ],
)
def test_a_limit_on_rules_comes_with_their_own_remedies(limits, cause):
    search = RuleSearch(max_length=3, min_followed=1, is_then=np.ones(3, np.bool_))
    with pytest.raises(LimitError) as raised:
        count_rules(repeating("abc", 30_000), search, limits)
    assert str(raised.value).startswith(f"{cause}: give a shorter `window`, a higher min_followed")


def test_sorting_events_takes_signals_as_it_goes():
    n_rows = 3_000_000
    entity = np.arange(n_rows, dtype=np.int32) % 1000
    times = np.arange(n_rows, 0, -1)

    def interrupt(number, frame):
        raise InterruptedError

    # The timer counts only this process's own CPU time, so it goes off within the kernel however busy it is.
    previous = signal.signal(signal.SIGVTALRM, interrupt)
    try:
        with pytest.raises(InterruptedError) as raised:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.005)
            _sorting.distinct_rows(entity, entity, times, times, None)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert any("distinct_rows" in frame.name for frame in traceback.extract_tb(raised.tb))
