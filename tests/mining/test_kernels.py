"""What all kernels share: how OpenMP is loaded, the budget, and the assertions of the checked build."""

import os
import signal
import subprocess
import sys

import numpy as np
import pytest

from farpam_core.data._layout import Layout
from farpam_core.data._tree import Trie
from farpam_core.data.records import cut
from farpam_core.mining._containment import contained_by_one_more, uncontained
from farpam_core.mining.mine import mine
from farpam_core.options.mining import MiningOptions
from farpam_core.runtime._control import IS_CHECKED, Control, Reason, Stopped
from farpam_core.runtime._openmp import HAS_THREADS
from samples import events_of

EVENTS = events_of([(entity, f"l{i}", i, i) for entity in "xy" for i in range(10)])
OPTIONS = MiningOptions.parse({"min_count": 2})


def run_python(code, **variables):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("OMP_")}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path), **variables}
    return subprocess.run([sys.executable, "-P", "-c", code], env=environment, capture_output=True, text=True)


@pytest.mark.skipif(not HAS_THREADS or sys.platform != "linux", reason="it asks GCC's OpenMP library")
@pytest.mark.parametrize("kernel", ["data._layout", "matching._presence", "mining.depthfirst._engine"])
def test_waiting_threads_sleep_whichever_kernel_is_imported_first(kernel):
    code = f"import os, farpam_core.{kernel}; assert 'OMP_WAIT_POLICY' not in os.environ"
    by_default = run_python(code, OMP_DISPLAY_ENV="verbose")
    assert by_default.returncode == 0
    assert "GOMP_SPINCOUNT = '0'" in by_default.stderr


@pytest.mark.skipif(not HAS_THREADS, reason="there is no OpenMP library to ask")
def test_the_users_own_wait_policy_stands():
    chosen = run_python("import farpam_core.data._layout", OMP_DISPLAY_ENV="true", OMP_WAIT_POLICY="active")
    assert "OMP_WAIT_POLICY = 'ACTIVE'" in chosen.stderr.replace("='", " = '")


def lay_out(control):
    Layout(cut(EVENTS, OPTIONS), np.ones(10, np.bool_), control)


def mark_contained(control):
    contained_by_one_more(Trie(mine(EVENTS, OPTIONS).tree), 2, True, control)


def search_for_parts(control):
    tree = mine(EVENTS, OPTIONS).tree
    longest_first = np.arange(len(tree), dtype=np.int32)[::-1].copy()
    uncontained(Trie(tree), longest_first, np.array([0, len(tree)]), control)


@pytest.mark.parametrize("kernel", [lay_out, mark_contained, search_for_parts])
def test_kernels_keep_to_the_budget_and_can_be_interrupted(kernel):
    kernel(Control(n_threads=1, max_bytes=10**8, max_patterns=1))

    small = Control(n_threads=1, max_bytes=50, max_patterns=1)
    with pytest.raises(Stopped):
        kernel(small)
    assert small.reason == Reason.OUT_OF_MEMORY

    interrupted = Control(n_threads=1, max_bytes=10**8, max_patterns=1)
    interrupted.stop(Reason.INTERRUPTED)
    with pytest.raises(Stopped):
        kernel(interrupted)


WITNESS_WITHOUT_ROWS = """
import numpy as np
from farpam_core.data._layout import Layout
from farpam_core.data.records import cut
from farpam_core.matching._occurrences import one_per_record
from farpam_core.options.mining import MiningOptions
from farpam_core.runtime._control import Control
from samples import events_of

records = cut(events_of([("e", "a", 0, 0)]), MiningOptions.parse({}))
layout = Layout(records, np.ones(1, np.bool_), Control(1, 10**8, 1), keep_rows=False)
one_per_record(layout, np.zeros(1, np.int32))
"""


@pytest.mark.skipif(not IS_CHECKED, reason="only the checked build has assertions")
def test_a_broken_invariant_ends_the_checked_build():
    child = run_python(WITNESS_WITHOUT_ROWS)
    assert child.returncode == -signal.SIGABRT
    assert "broken invariant: the layout keeps its rows" in child.stderr
