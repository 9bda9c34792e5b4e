"""A long loop over readings can be stopped by a signal, as by Ctrl-C."""

import signal

import numpy as np

from farpam_core.signals._kernels import NO_BAND, find_crossings
from farpam_core.signals.curves import Curve

N_ROWS = 3 << 20


def test_a_signal_is_handled_before_a_long_curve_is_walked_to_its_end():
    """Each piece crosses the level at 0.5. Once the handler has moved that level, no more do."""
    offsets = np.array([0, N_ROWS])
    joined = np.arange(N_ROWS) < N_ROWS - 1
    curve = Curve(offsets, np.arange(N_ROWS) * 10, np.arange(N_ROWS) % 2.0, joined, np.empty((0, 2)))
    levels = np.array([[[0.5, np.inf]]])
    arguments = (curve, np.empty(0, np.uint8), levels, np.zeros(1), np.array([NO_BAND], np.uint8))

    def move_level(*_):
        levels[0, 0, 0] = 2

    previous = signal.signal(signal.SIGVTALRM, move_level)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.002)
        rows, *_ = find_crossings(*arguments)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, previous)
    assert len(rows) < N_ROWS - 1
